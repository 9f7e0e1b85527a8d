"""Moving long-idle writers into packs.

Invariants:
- Nothing is removed until its pack is on the disk and has been read back.
- A pack that lies outside the writer's audit directory has its trace there before anything is removed.
- The stream goes last, so that a later run finds the writer again and finishes.
- No list of a writer's files is held in memory.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from .. import private_files
from ..audit.lock import PayloadLock
from ..format import layout
from ..format.lines import open_regular
from ..format.tree import describe, walk
from ..reading.payloads import file_hash
from . import owners
from .job import Action, HousekeepingError, cutoff, explain, working_in
from .manifest import IN_BACKUP, Entry, is_in_backup
from .packs import open_pack, write_pack, write_trace
from .pins import is_pinned
from .stores import PACKING, audit_root, staged_hash
from .writers import is_held_open, records_in

DEFAULT_DAYS = 90
DEFAULT_FOLDER = layout.ARCHIVE


class _KeptError(Exception):
    """The writer stays where it is, for this reason."""


def archive(
    root: str | os.PathLike[str],
    days: float = DEFAULT_DAYS,
    dry_run: bool = True,
    to: str | os.PathLike[str] | None = None,
) -> Iterator[Action]:
    """Consider each writer under `root`, and unless `dry_run`, move the idle ones into packs in `to`."""
    folder, before = Path(os.path.realpath(root)), cutoff(days)
    packs = folder / DEFAULT_FOLDER if to is None else Path(os.path.realpath(to))
    os.scandir(folder).close()
    if packs.is_symlink():
        raise HousekeepingError(f"{packs} is a symbolic link: name the place for packs explicitly")
    unlisted: list[OSError] = []
    with nullcontext() if dry_run else working_in(audit_root(folder)):
        for found in walk(folder, unlisted.append, into_stores=False):
            if found.name.endswith(layout.STREAM_SUFFIX) and not found.is_dir:
                yield _consider(_Writer(folder, Path(found.path), before), None if dry_run else packs)
    yield from (Action(os.path.relpath(error.filename, folder), "kept", describe(error)) for error in unlisted)


def _consider(writer: "_Writer", packs: Path | None) -> Action:
    try:
        count, size = writer.measure_if_idle()
        if packs is None:
            return Action(writer.name, "eligible", f"an idle writer of {count} files", size)
        owner = owners.owner_of(writer.stream)
        owners.ensure_directory(packs, owner)
        with nullcontext() if packs == audit_root(writer.root) else working_in(packs):
            pack = _pack(writer, count, packs, owner)
            writer.require_idle()
            if not pack.is_relative_to(audit_root(writer.stream.parent)):
                write_trace(writer.stream, pack, owner)
            writer.remove(pack)
        return Action(writer.name, "archived", f"in {pack}", size)
    except _KeptError as reason:
        return Action(writer.name, "kept", str(reason))
    except (HousekeepingError, OSError) as error:
        return Action(writer.name, "failed", explain(error))


class _Writer:
    def __init__(self, root: Path, stream: Path, before: float) -> None:
        self.root, self.stream, self._before = root, stream, before
        self.name = os.path.relpath(stream, root)
        self.id = stream.name.removesuffix(layout.STREAM_SUFFIX)
        self._store = layout.store_path(stream.parent, self.id)
        self._packed_state: tuple[int, ...] = ()

    def measure_if_idle(self) -> tuple[int, int]:
        """The number and the size of its files. Raises _KeptError unless it may be archived."""
        if is_in_backup(self.stream):
            raise _KeptError(IN_BACKUP)
        if self.stream.parent.name == layout.MAINTENANCE:
            raise _KeptError("an expiry log, which explains other writers' missing payloads")
        if self.id in ("", ".", "..") or not self.name.isprintable():
            raise _KeptError("its name is not a stream's")
        if self.stream.is_symlink() or not self.stream.is_file():
            raise _KeptError("it is not a regular file")
        if self._store.is_symlink() or self._store.parent.is_symlink():
            raise _KeptError("its store is behind a symbolic link")
        self._packed_state = self._stream_state()
        count = size = 0
        for _, status in self.files():
            count, size = count + 1, size + status.st_size
        if is_held_open(self.stream):
            raise _KeptError("its writer is still running")
        has_records = False
        for record in records_in(self.stream):
            has_records = True
            if record.get("stream_id") != self.id:
                raise _KeptError("it is not named after its stream id, so its store is not known")
        if not has_records or os.path.lexists(layout.reservation_path(self.stream.parent, self.id)):
            raise _KeptError("it has no records, or still has its reservation")
        return count, size

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Its stream, payloads and staging files. Anything else in its store is not known to be its own."""
        yield self.name, self._old(self.stream.lstat())
        if not self._store.is_dir():
            return
        store = os.path.relpath(self._store, self.root)
        with os.scandir(self._store) as listing:
            for found in listing:
                if found.name.endswith(layout.PIN_SUFFIX):
                    raise _KeptError("it has a pinned payload")
                if _hash_in(found.name) and found.name.isprintable() and found.is_file(follow_symlinks=False):
                    yield f"{store}/{found.name}", self._old(found.stat(follow_symlinks=False))

    def _old(self, status: os.stat_result) -> os.stat_result:
        if status.st_mtime >= self._before:
            raise _KeptError("it was used too recently")
        return status

    def remove(self, pack: Path) -> None:
        with open_pack(pack) as copy:
            for entry in copy.entries():
                folder, name = os.path.split(f"{self.root}/{entry.path}")
                if folder == str(self._store) and (digest := _hash_in(name)):
                    self._remove_payload(entry, digest)
        with suppress(OSError):  # There is no store, or it holds something unknown.
            self._store.rmdir()
        self.require_idle()
        self.stream.unlink()

    def _remove_payload(self, entry: Entry, digest: str) -> None:
        path = f"{self.root}/{entry.path}"
        with suppress(FileNotFoundError), PayloadLock(self._store, digest):  # An interrupted run has removed it.
            if self._stream_state() != self._packed_state:
                raise _came_into_use(self.name)
            if not _is_as_packed(os.lstat(path), entry) or is_pinned(self._store, digest):
                raise _came_into_use(entry.path)
            os.unlink(path)

    def require_idle(self) -> None:
        if is_held_open(self.stream) or self._stream_state() != self._packed_state:
            raise _came_into_use(self.name)

    def _stream_state(self) -> tuple[int, ...]:
        status = os.lstat(self.stream)
        return status.st_ino, status.st_size, status.st_mtime_ns


def _hash_in(name: str) -> str | None:
    return name if layout.is_hash(name) else staged_hash(name)


def _is_as_packed(status: os.stat_result, entry: Entry) -> bool:
    return (status.st_size, status.st_mtime_ns) == (entry.bytes, entry.mtime_ns)


def _came_into_use(name: str) -> HousekeepingError:
    return HousekeepingError(f"{name} came into use; restore the writer's pack to make it whole")


def _pack(writer: _Writer, count: int, packs: Path, owner: owners.Owner) -> Path:
    """Return a verified pack that holds all the files: one left by an interrupted run, or a new one."""
    for number in itertools.count(1):
        pack = packs / f"{writer.id}{f'.{number}' if number > 1 else ''}{layout.PACK_SUFFIX}"
        if not os.path.lexists(pack):
            with owners.staged(packs / PACKING, pack, owner) as file:
                write_pack(file, writer.root, (path for path, _ in writer.files()))
                os.fsync(file.fileno())
                _verify(packs / PACKING, writer, count)
            break
        with suppress(HousekeepingError, OSError):
            _verify(pack, writer, count)
            break
    private_files.sync(packs)
    return pack


def _verify(pack: Path, writer: _Writer, count: int) -> None:
    """Read each file back from the pack, and compare it with the one on disk."""
    with open_pack(pack) as copy:
        for entry in copy.entries():
            copy.copy_out(entry)
            with suppress(FileNotFoundError), open_regular(f"{writer.root}/{entry.path}") as file:
                if not _is_as_packed(os.fstat(file.fileno()), entry) or file_hash(file) != entry.sha256:
                    raise HousekeepingError(f"{entry.path} changed while it was being packed")
                count -= 1
    if count:
        raise HousekeepingError(f"the files of {writer.name} changed while they were being packed")
