"""A private, verified copy of an audit directory, which may be in use."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from .. import private_files
from ..format import layout
from ..format.lines import open_regular
from ..reading.tree import describe, walk
from .job import HousekeepingError, working_in
from .manifest import FILES, MANIFEST, Copy, Entry, Problem, chunks, pour, write_manifest

REPORT = "report.json"
REPORT_VERSION = 1

_UNVERIFIED_MANIFEST = MANIFEST + layout.STAGING_SUFFIX
_TRANSIENT_SUFFIXES = (layout.STAGING_SUFFIX, layout.LOCK_SUFFIX, layout.RESERVATION_SUFFIX)

Status = Literal["complete", "partial", "failed"]


@dataclass
class BackupReport:
    source: str
    destination: str
    status: Status = "failed"
    files: int = 0
    bytes: int = 0
    missing: list[Problem] = field(default_factory=list)
    damaged: list[Problem] = field(default_factory=list)  # Copied faithfully, but already wrong at the source.
    error: str | None = None

    def as_json(self) -> dict[str, Any]:
        problems = {name: [problem._asdict() for problem in getattr(self, name)] for name in ("missing", "damaged")}
        return {"version": REPORT_VERSION, **vars(self), **problems}


class _UnreadableError(Exception):
    """The source failed, which costs one file. A failure of the destination ends the backup."""


def backup(source: str | os.PathLike[str], destination: str | os.PathLike[str]) -> BackupReport:
    """Copy `source` into `destination`, a new or empty directory. Failures are in the report, not raised."""
    root, copy = Path(os.path.realpath(source)), Path(os.path.realpath(destination))
    report = BackupReport(str(root), str(copy))
    try:
        if copy.is_relative_to(root):
            raise HousekeepingError("the destination is inside the directory to be backed up")
        # An archive job could move a writer from where the copying has yet to look to where it has looked already.
        with working_in(root, only_reading=True):
            private_files.ensure_directory(copy)
            with working_in(copy):
                _back_up(root, copy, report)
    except HousekeepingError as error:
        report.status, report.error = "failed", str(error)
    except OSError as error:
        report.status, report.error = "failed", f"{error.filename or copy}: {describe(error)}"
    return report


def _back_up(root: Path, copy: Path, report: BackupReport) -> None:
    if os.listdir(copy):
        raise HousekeepingError(f"{copy} is not empty, and a backup never overwrites")
    os.chmod(copy, private_files.DIRECTORY_MODE)
    private_files.make_directory(copy / FILES)
    with open(private_files.create_file(copy / _UNVERIFIED_MANIFEST), "wb") as manifest:
        write_manifest(manifest, _Copier(root, copy / FILES, report).copy_all())
    if any(problem.path == "." for problem in report.missing):
        raise HousekeepingError(f"{root} could not be listed")
    if report.missing and not report.files:
        raise HousekeepingError("no file could be copied")
    _verify(copy)
    report.status = "partial" if report.missing else "complete"
    # The manifest's name is what makes this a backup, and the report is written only once that is true.
    os.rename(copy / _UNVERIFIED_MANIFEST, copy / MANIFEST)
    private_files.replace_file(copy / REPORT, json.dumps(report.as_json(), indent=2).encode() + b"\n")


def _verify(copy: Path) -> None:
    """Read everything back as a restore would, and make it durable."""

    def open_synced(name: str) -> BinaryIO:
        private_files.sync(path := copy / (_UNVERIFIED_MANIFEST if name == MANIFEST else name))
        return open_regular(path)

    written = Copy(copy, open_synced)
    for entry in written.entries():
        if entry.kind == "file":
            written.copy_out(entry)
        elif entry.kind == "directory":
            private_files.sync(copy / FILES / entry.path)
    private_files.sync(copy / FILES)


class _Copier:
    def __init__(self, root: Path, files: Path, report: BackupReport) -> None:
        self._root, self._files, self._report = root, files, report

    def copy_all(self) -> Iterator[Entry]:
        # A payload is stored before the record that cites it. So with streams copied first,
        # and the tree listed afresh, no record in the backup cites a payload that came too late for it.
        done = set()
        for found in walk(self._root, lambda _: None, into_stores=False):
            if found.name.endswith(layout.STREAM_SUFFIX) and found.is_file(follow_symlinks=False):
                done.add(found.path)
                yield from self._copy(found)
        for found in walk(self._root, lambda error: self._note_failure(error.filename, error), into_stores=True):
            if found.path not in done:
                yield from self._copy(found)
        yield from (Entry(path, "missing", reason=reason) for path, reason in self._report.missing)

    def _copy(self, found: os.DirEntry[str]) -> Iterator[Entry]:
        path = os.path.relpath(found.path, self._root)
        if found.is_symlink():
            self._report.missing.append(Problem(path, "a symbolic link, not followed"))
            return
        try:
            mtime_ns = found.stat(follow_symlinks=False).st_mtime_ns
            original = None if found.is_dir() else open_regular(found.path)
        except OSError as error:
            self._note_failure(found.path, error)
            return
        if original is None:
            private_files.ensure_directory(self._files / path)
            yield Entry(path, "directory", mtime_ns)
            return
        with original:
            try:
                entry = self._copy_file(original, path)
            except _UnreadableError as error:
                os.unlink(self._files / path)
                self._report.missing.append(Problem(path, str(error)))
                return
        self._report.files += 1
        self._report.bytes += entry.bytes
        if layout.is_hash(found.name) and entry.sha256 != found.name:
            self._report.damaged.append(Problem(path, "its content does not match the hash that names it"))
        yield entry

    def _copy_file(self, original: BinaryIO, path: str) -> Entry:
        status, target = os.fstat(original.fileno()), self._files / path
        private_files.ensure_directory(target.parent)
        with open(private_files.create_file(target), "wb") as file:
            size, digest = pour(_source_chunks(original, status.st_size), file.write)
        if size < status.st_size:
            raise _UnreadableError("it shrank while it was being copied")
        os.utime(target, ns=(status.st_mtime_ns, status.st_mtime_ns))
        return Entry(path, "file", status.st_mtime_ns, size, digest)

    def _note_failure(self, path: str, error: OSError) -> None:
        # A live writer's staging files, locks and reservations come and go. Their going loses nothing.
        if not (isinstance(error, FileNotFoundError) and path.endswith(_TRANSIENT_SUFFIXES)):
            self._report.missing.append(Problem(os.path.relpath(path, self._root), describe(error)))


def _source_chunks(original: BinaryIO, size: int) -> Iterator[bytes]:
    try:
        yield from chunks(original, size)
    except OSError as error:
        raise _UnreadableError(describe(error)) from error
