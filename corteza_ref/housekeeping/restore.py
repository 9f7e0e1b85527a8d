"""Bringing back a backup or an archive pack. Nothing is overwritten, and nothing outside the target is written."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import private_files
from ..format import layout
from ..format.tree import describe
from ..reading.payloads import has_content
from . import owners
from .job import HousekeepingError, working_in
from .manifest import FILES, Copy, DamagedCopyError, Entry, Problem, open_copy
from .packs import trace_path
from .stores import RESTORING


@dataclass
class RestoreReport:
    restored: int = 0
    already_present: int = 0
    missing: list[Problem] = field(default_factory=list)


class _InTheWayError(Exception):
    """Something in the target stands where an entry belongs."""


def restore(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> RestoreReport:
    """Restore files byte for byte, with their modification times, and list those that could not be.

    Raises HousekeepingError, having written nothing, if the source's manifest cannot be trusted.
    """
    root = Path(os.path.realpath(target))
    if root.is_relative_to(os.path.realpath(source)):
        raise HousekeepingError("the target is inside the backup")
    with open_copy(Path(source)) as copy:
        for _ in copy.entries():
            pass
        restorer = _Restorer(copy, root)
        with working_in(root):
            report = restorer.restore_all()
            if not report.missing and not copy.path.is_dir():
                _remove_traces(copy, root)
            return report


def _remove_traces(pack: Copy, root: Path) -> None:
    for entry in pack.entries():
        if entry.path.endswith(layout.STREAM_SUFFIX) and os.path.lexists(trace := trace_path(root / entry.path)):
            private_files.sync(root / entry.path)  # After a power cut too, one of the two is there.
            private_files.sync(trace.parent)
            trace.unlink()


class _Restorer:
    def __init__(self, copy: Copy, root: Path) -> None:
        self._copy, self._root = copy, root
        self._report = RestoreReport()
        self._checked = {""}
        self._created: set[str] = set()
        self._target_owner = owners.owner_of(root)
        existing = next(folder for folder in (root, *root.parents) if os.path.lexists(folder))
        self._default_owner = owners.owner_of(copy.path, existing)
        owners.ensure_directory(root, self._owner(""))

    def _owner(self, path: str) -> owners.Owner:
        """The target's owner. If that is root, or the target is new, the owner of the copy."""
        return self._target_owner or owners.owner_of(f"{self._copy.path}/{FILES}/{path}") or self._default_owner

    def restore_all(self) -> RestoreReport:
        directories = []
        for entry in self._entries():
            try:
                if entry.kind == "missing":
                    self._report.missing.append(Problem(entry.path, f"the backup lacks it: {entry.reason}"))
                elif entry.kind == "directory":
                    self._ensure_directory(entry.path)
                    directories.append(entry)
                else:
                    self._restore_file(entry)
            except (DamagedCopyError, _InTheWayError) as error:
                self._report.missing.append(Problem(entry.path, str(error)))
            except OSError as error:
                self._report.missing.append(Problem(entry.path, describe(error)))
        # Last, because filling a directory changes its time.
        for entry in directories:
            if entry.path in self._created:
                os.utime(self._root / entry.path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)
        return self._report

    def _entries(self) -> Iterator[Entry]:
        """A copied file that has the staging name comes last, or restoring its neighbours would remove it."""
        last = []
        for entry in self._copy.entries():
            if os.path.basename(entry.path) == RESTORING:
                last.append(entry)
            else:
                yield entry
        yield from last

    def _ensure_directory(self, path: str) -> None:
        step = ""
        for name in () if path in self._checked else path.split("/"):
            step = os.path.join(step, name)
            if step in self._checked:
                continue
            directory = self._root / step
            if not os.path.lexists(directory):
                private_files.make_directory(directory)
                owners.give(directory, self._owner(step))
                self._created.add(step)
            elif directory.is_symlink() or not directory.is_dir():
                raise _InTheWayError(f"{step} in the target is a symbolic link or a file, not a directory")
            self._checked.add(step)

    def _restore_file(self, entry: Entry) -> None:
        self._ensure_directory(os.path.dirname(entry.path))
        target = self._root / entry.path
        if os.path.lexists(target):
            if not has_content(target, entry.sha256):
                raise _InTheWayError("the target has something else of that name, which was kept")
            self._report.already_present += 1
            return
        with owners.staged(target.with_name(RESTORING), target, self._owner(entry.path)) as file:
            self._copy.copy_out(entry, file.write)
            file.flush()
            os.utime(file.fileno(), ns=(entry.mtime_ns, entry.mtime_ns))
        self._report.restored += 1
