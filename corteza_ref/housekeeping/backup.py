"""A private, verified copy of an audit directory, which may be in use."""

import ctypes
import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .. import private_files
from ..format import layout
from ..format.lines import open_regular
from ..format.tree import Node, describe, raise_error, walk
from . import owners
from .job import HousekeepingError, working_in
from .manifest import CHUNK_BYTES, FILES, MANIFEST, Copy, Entry, Problem, write_manifest
from .stores import audit_root

REPORT = "report.json"
REPORT_VERSION = 1

# A sync of each file costs a wait for the disk. One sync of the file system costs a wait for others' writes too.
_MOST_SYNCED_SINGLY = 50
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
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


class _UnreadableError(HousekeepingError):
    """The source failed, which costs one file. A failure of the destination ends the backup."""


def backup(source: str | os.PathLike[str], destination: str | os.PathLike[str]) -> BackupReport:
    """Copy `source` into `destination`, a new or empty directory. Failures are in the report, not raised."""
    root, copy = Path(os.path.realpath(source)), Path(os.path.realpath(destination))
    report = BackupReport(str(root), str(copy))
    try:
        if copy.is_relative_to(root):
            raise HousekeepingError("the destination is inside the directory to be backed up")
        # An archive job could move a writer from where the copying has yet to look to where it has looked already.
        with working_in(audit_root(root), only_reading=True):
            os.stat(root)
            made = owners.missing_directories(copy)
            private_files.ensure_directory(copy)
            with working_in(copy) as descriptor:
                _back_up(root, copy, descriptor, report)
            # Last, so that while root writes in the backup, no one else can.
            owner = owners.owner_of(root)
            for path in (*copy.iterdir(), copy, *made):
                owners.give(path, owner)
    except HousekeepingError as error:
        report.status, report.error = "failed", str(error)
    except OSError as error:
        report.status, report.error = "failed", f"{error.filename or copy}: {describe(error)}"
    return report


def _back_up(root: Path, copy: Path, descriptor: int, report: BackupReport) -> None:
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
    with ThreadPoolExecutor(1) as pool:
        synced = pool.submit(_sync, copy, descriptor, report.files)
        _verify(copy)
        synced.result()
    report.status = "partial" if report.missing else "complete"
    # The manifest's name is what makes this a backup, and the report is written only once that is true.
    os.rename(copy / _UNVERIFIED_MANIFEST, copy / MANIFEST)
    private_files.replace_file(copy / REPORT, json.dumps(report.as_json(), indent=2).encode() + b"\n")


def _verify(copy: Path) -> None:
    """Read the manifest back, and each file that it lists."""
    files = f"{copy}/{FILES}/"
    for entry in Copy(copy, lambda _: open_regular(copy / _UNVERIFIED_MANIFEST)).entries():
        if entry.kind == "file":
            descriptor = os.open(files + entry.path, _READ)
            try:
                found = _hash_and_copy(descriptor, entry.bytes + 1)
            finally:
                os.close(descriptor)
            if found != (entry.bytes, entry.sha256):
                raise HousekeepingError(f"the copy of {entry.path} does not match its recorded hash")


def _hash_and_copy(source: int, limit: int, target: int | None = None) -> tuple[int, str]:
    """The size and SHA-256 of up to `limit` bytes. For a small file, a file object would cost more than this does."""
    digest, size = hashlib.sha256(), 0
    while size < limit:
        try:
            chunk = os.read(source, min(limit - size, CHUNK_BYTES))
        except OSError as error:
            raise _UnreadableError(describe(error)) from error
        if not chunk:
            break
        digest.update(chunk)
        size += len(chunk)
        if target is not None:
            private_files.write_all(target, chunk)
    return size, digest.hexdigest()


def _sync(copy: Path, descriptor: int, file_count: int) -> None:
    """`descriptor` was opened before anything was written, so that syncfs reports every error since."""
    if sys.platform == "linux" and file_count > _MOST_SYNCED_SINGLY:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return
    for found in walk(copy, raise_error, into_stores=True):
        private_files.sync(Path(found.path))
    private_files.sync(copy)


class _Copier:
    def __init__(self, root: Path, files: Path, report: BackupReport) -> None:
        self._root, self._files, self._report = root, f"{files}/", report
        self._prefix = os.path.join(root, "")
        self._folders = {""}

    def copy_all(self) -> Iterator[Entry]:
        """Streams, then the tree as listed afresh, then the expiry logs.

        A payload is stored before the record that cites it, and logged before it is expired. So each payload that
        a copied record cites is either in the backup, or explained there.
        """
        done: set[str] = set()
        for found in self._streams(logs=False):
            done.add(found.path)
            yield from self._copy(found)
        for found in walk(self._root, lambda error: self._note_failure(error.filename, error), into_stores=True):
            if found.path not in done and not (_is_stream(found) and _is_log(found)):
                yield from self._copy(found)
        for found in self._streams(logs=True):
            yield from self._copy(found)
        yield from (Entry(path, "missing", reason=reason) for path, reason in self._report.missing)

    def _streams(self, logs: bool) -> Iterator[Node]:
        listed = walk(self._root, lambda _: None, into_stores=False)
        return (found for found in listed if _is_stream(found) and _is_log(found) == logs)

    def _copy(self, found: Node) -> Iterator[Entry]:
        path = found.path.removeprefix(self._prefix)
        try:
            if not (found.is_file or found.is_dir):
                raise OSError("a symbolic link, not followed" if found.is_link else "Not a regular file")
            source = os.open(found.path, _READ)
        except OSError as error:
            self._note_failure(found.path, error)
            return
        try:
            status = os.fstat(source)
            if stat.S_ISDIR(status.st_mode):
                self._ensure_folder(path)
                yield Entry(path, "directory", status.st_mtime_ns)
            else:
                yield self._copy_file(source, status, path)
        except _UnreadableError as error:
            os.unlink(self._files + path)
            self._report.missing.append(Problem(path, str(error)))
        finally:
            os.close(source)

    def _copy_file(self, source: int, status: os.stat_result, path: str) -> Entry:
        folder, _, name = path.rpartition("/")
        self._ensure_folder(folder)
        target = private_files.create_file(self._files + path)
        try:
            size, digest = _hash_and_copy(source, status.st_size, target)
            os.utime(target, ns=(status.st_mtime_ns, status.st_mtime_ns))
            owners.give(target, owners.owner_in(status))
        finally:
            os.close(target)
        if size < status.st_size:
            raise _UnreadableError("it shrank while it was being copied")
        self._report.files += 1
        self._report.bytes += size
        if digest != name and layout.is_hash(name):
            self._report.damaged.append(Problem(path, "its content does not match the hash that names it"))
        return Entry(path, "file", status.st_mtime_ns, size, digest)

    def _ensure_folder(self, path: str) -> None:
        if path not in self._folders:
            self._ensure_folder(path.rpartition("/")[0])
            owners.ensure_directory(Path(self._files, path), owners.owner_of(self._root / path))
            self._folders.add(path)

    def _note_failure(self, path: str, error: OSError) -> None:
        # A live writer's staging files, locks and reservations come and go. Their going loses nothing.
        if isinstance(error, FileNotFoundError) and path.endswith(_TRANSIENT_SUFFIXES):
            return
        self._report.missing.append(Problem(os.path.relpath(path, self._root), describe(error)))


def _is_stream(found: Node) -> bool:
    return found.name.endswith(layout.STREAM_SUFFIX) and found.is_file


def _is_log(stream: Node) -> bool:
    return os.path.basename(os.path.dirname(stream.path)) == layout.MAINTENANCE
