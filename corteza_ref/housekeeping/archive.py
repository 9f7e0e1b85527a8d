"""Moving long-idle writers into packs. Nothing is removed until its pack has been read back."""

import itertools
import os
import stat
import zipfile
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from .. import private_files
from ..audit.lock import PayloadLock
from ..format import layout
from ..format.lines import open_regular
from ..reading.payloads import has_content
from ..reading.tree import PACK_SUFFIX, Streams, describe
from .job import Action, HousekeepingError, cutoff, working_in
from .manifest import FILES, IN_BACKUP, MANIFEST, Entry, chunks, is_in_backup, open_copy, pour, write_manifest
from .pins import is_pinned
from .writers import examine, is_held_open

DEFAULT_DAYS = 90
DEFAULT_FOLDER = "archive"
STAGING = ".packing.tmp"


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
    with nullcontext() if dry_run else working_in(folder):
        streams = Streams([folder])
        for stream in [Path(path) for path, _ in streams]:
            yield _consider(_Writer(folder, stream), before, None if dry_run else packs)
        yield from (Action(os.path.relpath(skip.path, folder), "kept", skip.reason) for skip in streams.failures)


def _consider(writer: "_Writer", before: float, packs: Path | None) -> Action:
    name = writer.relative(writer.stream)
    try:
        files = writer.files_if_idle(before)
        size = sum(status.st_size for status in files.values())
        if packs is None:
            return Action(name, "eligible", f"an idle writer of {len(files)} files", size)
        private_files.ensure_directory(packs)
        with nullcontext() if packs == writer.root else working_in(packs):
            pack = _pack(writer, files, packs)
        writer.remove(files)
        return Action(name, "archived", f"in {pack}", size)
    except _KeptError as reason:
        return Action(name, "kept", str(reason))
    except HousekeepingError as error:
        return Action(name, "failed", str(error))
    except OSError as error:
        return Action(name, "failed", describe(error))


class _Writer:
    def __init__(self, root: Path, stream: Path) -> None:
        self.root, self.stream = root, stream
        self.id = stream.name.removesuffix(layout.STREAM_SUFFIX)
        self._store = layout.store_path(stream.parent, self.id)
        self._reservation = layout.reservation_path(stream.parent, self.id)

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def files_if_idle(self, before: float) -> dict[Path, os.stat_result]:
        """The writer's stream, payloads and staging files. Anything else in its store is not known to be its own."""
        if is_in_backup(self.stream):
            raise _KeptError(IN_BACKUP)
        if self.stream.parent.name == layout.MAINTENANCE:
            raise _KeptError("an expiry log, which explains other writers' missing payloads")
        if self.id in ("", ".", "..") or not self.relative(self.stream).isprintable():
            raise _KeptError("its name is not a stream's")
        if self._store.is_symlink() or self._store.parent.is_symlink():
            raise _KeptError("its store is behind a symbolic link")
        files = {self.stream: self.stream.lstat()}
        for name in sorted(os.listdir(self._store)) if self._store.is_dir() else ():
            if name.endswith(layout.PIN_SUFFIX):
                raise _KeptError("it has a pinned payload")
            status = (self._store / name).lstat()
            if layout.is_hash(name.removesuffix(layout.STAGING_SUFFIX)) and stat.S_ISREG(status.st_mode):
                files[self._store / name] = status
        if any(status.st_mtime >= before for status in files.values()):
            raise _KeptError("it was used too recently")
        if is_held_open(self.stream):
            raise _KeptError("its writer is still running")
        health = examine(self.stream)
        if health.misnamed:
            raise _KeptError("it is not named after its stream id, so its store is not known")
        if not health.records or os.path.lexists(self._reservation):
            raise _KeptError("it has no records, or still has its reservation")
        return files

    def remove(self, files: dict[Path, os.stat_result]) -> None:
        """The stream goes last, so that a later run finds the writer again and finishes."""
        for path, status in files.items():
            if path != self.stream:
                digest = path.name.removesuffix(layout.STAGING_SUFFIX)
                with PayloadLock(self._store, digest):
                    self._require_unchanged(self.stream, files[self.stream])
                    self._require_unchanged(path, status, in_use=is_pinned(self._store, digest))
                    path.unlink()
        with suppress(OSError):  # There is no store, or it holds something unknown.
            self._store.rmdir()
        self._require_unchanged(self.stream, files[self.stream], in_use=is_held_open(self.stream))
        self.stream.unlink()

    def _require_unchanged(self, path: Path, packed: os.stat_result, in_use: bool = False) -> None:
        now = path.lstat()
        if in_use or (now.st_ino, now.st_size, now.st_mtime_ns) != (packed.st_ino, packed.st_size, packed.st_mtime_ns):
            raise HousekeepingError(f"{self.relative(path)} came into use; restore the writer's pack to make it whole")


def _pack(writer: _Writer, files: dict[Path, os.stat_result], packs: Path) -> Path:
    """Return a verified pack that holds all the files: one left by an interrupted run, or a new one."""
    for number in itertools.count(1):
        pack = packs / f"{writer.id}{f'.{number}' if number > 1 else ''}{PACK_SUFFIX}"
        if not os.path.lexists(pack):
            break
        with suppress(HousekeepingError, OSError):
            _verify(pack, writer, files)
            private_files.sync(packs)
            return pack
    staging = packs / STAGING
    staging.unlink(missing_ok=True)
    try:
        with (
            open(private_files.create_file(staging), "wb") as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as container,
        ):
            entries = [_add(container, path, writer.relative(path), status) for path, status in files.items()]
            with container.open(MANIFEST, "w", force_zip64=True) as manifest:
                write_manifest(manifest, entries)
        private_files.sync(staging)
        _verify(staging, writer, files)
        os.rename(staging, pack)
    except BaseException:
        with suppress(OSError):
            staging.unlink()
        raise
    private_files.sync(packs)
    return pack


def _add(container: zipfile.ZipFile, path: Path, name: str, status: os.stat_result) -> Entry:
    member = zipfile.ZipInfo.from_file(path, f"{FILES}/{name}", strict_timestamps=False)
    member.compress_type = zipfile.ZIP_DEFLATED
    with open_regular(path) as original, container.open(member, "w") as packed:
        size, digest = pour(chunks(original, status.st_size), packed.write)
    return Entry(name, "file", status.st_mtime_ns, size, digest)


def _verify(pack: Path, writer: _Writer, files: dict[Path, os.stat_result]) -> None:
    """Read each file back from the pack, and compare it with the one on disk."""
    with open_copy(pack) as copy:
        entries = {entry.path: entry for entry in copy.entries() if entry.kind == "file"}
        for path, status in files.items():
            entry = entries.get(writer.relative(path))
            if entry is None or entry.mtime_ns != status.st_mtime_ns or not has_content(path, entry.sha256):
                raise HousekeepingError(f"{writer.relative(path)} changed while it was being packed")
            copy.copy_out(entry)
