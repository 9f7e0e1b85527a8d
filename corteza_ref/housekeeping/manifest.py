"""The format that backups and archive packs share.

`files/` holds the copies. `manifest.jsonl` has a header, a line for each entry, and a closing count.
A backup is a directory with that content, and a pack is a ZIP file with it.
"""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal, NamedTuple, cast

from ..format import layout
from ..format.lines import MalformedError, open_regular, parse_json, read_batches
from .job import HousekeepingError

FORMAT = "corteza-audit-copy"
VERSION = 1
MANIFEST = "manifest.jsonl"
FILES = layout.PACKED_FILES

IN_BACKUP = "it is part of a backup"

_HEADER_BYTES = 64
CHUNK_BYTES = 1024 * 1024
# zipfile raises RuntimeError for encryption and for methods that it lacks, and OverflowError for a bad offset.
_READ_ERRORS = (OSError, EOFError, KeyError, RuntimeError, OverflowError, ValueError, zipfile.BadZipFile, zlib.error)


class DamagedCopyError(HousekeepingError):
    """Part of a backup or pack cannot be read, or is not what its manifest says."""


class Entry(NamedTuple):
    path: str  # Relative to the audit directory, with forward slashes.
    kind: Literal["file", "directory", "missing"]
    mtime_ns: int = 0
    bytes: int = 0
    sha256: str | None = None
    reason: str | None = None  # Why a missing entry could not be copied.


class Problem(NamedTuple):
    path: str
    reason: str


def is_in_backup(path: Path) -> bool:
    """A backup looks like an audit directory, and its files are as old as the originals. No job may thin it out."""
    return any(folder.name == FILES and _is_manifest(folder.with_name(MANIFEST)) for folder in path.parents)


def _is_manifest(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_regular(path, follow_symlinks=True) as file:
        return FORMAT.encode() in file.read(_HEADER_BYTES)


def write_manifest(file: IO[bytes], entries: Iterable[Entry]) -> None:
    """Lines are put together by hand: encoding an object for each costs as much as hashing a small file twice."""
    file.write(f'{{"format":"{FORMAT}","version":{VERSION}}}\n'.encode())
    count = 0
    for path, kind, mtime_ns, size, sha256, reason in entries:
        last = f',"sha256":"{sha256}"' if sha256 else f',"reason":{json.dumps(reason)}' if reason else ""
        file.write(
            f'{{"path":{json.dumps(path)},"kind":"{kind}","mtime_ns":{mtime_ns},"bytes":{size}{last}}}\n'.encode()
        )
        count += 1
    file.write(f'{{"entries":{count}}}\n'.encode())


def chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Yield at most `size` bytes, so that a file which keeps growing still ends."""
    while size > 0 and (chunk := file.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk


class Digest:
    """The size and SHA-256 of the chunks that pass through `of`."""

    def __init__(self) -> None:
        self._hash, self._size = hashlib.sha256(), 0

    def of(self, source: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in source:
            self._hash.update(chunk)
            self._size += len(chunk)
            yield chunk

    def result(self) -> tuple[int, str]:
        return self._size, self._hash.hexdigest()


class Copy:
    """A backup or a pack, open for reading."""

    def __init__(self, path: Path, open_member: Callable[[str], IO[bytes]]) -> None:
        self.path = path
        self._open_member = open_member

    def entries(self) -> Iterator[Entry]:
        """Yield the manifest's entries. That it is whole is known only at the end."""
        lines = self._manifest_lines()
        header = next(lines, {})
        if header.get("format") != FORMAT:
            raise HousekeepingError(f"{self.path} is not a backup or a pack: its manifest has no header")
        if header.get("version") != VERSION:
            found = header.get("version")
            raise HousekeepingError(f"{self.path} has format version {found}, and this program reads version {VERSION}")
        for count, line in enumerate(lines):
            if line == {"entries": count}:
                return
            yield self._entry(line, count + 2)
        raise DamagedCopyError(f"the manifest of {self.path} is cut short")

    def copy_out(self, entry: Entry, write: Callable[[bytes], object] = len) -> None:
        """Pass a file's bytes to `write`, if given, and raise DamagedCopyError unless they are the right ones."""
        digest = Digest()
        for chunk in digest.of(self._chunks(entry)):
            write(chunk)
        if digest.result() != (entry.bytes, entry.sha256):
            raise DamagedCopyError(f"the copy of {entry.path} does not match its recorded hash")

    def _chunks(self, entry: Entry) -> Iterator[bytes]:
        try:
            with self._open_member(f"{FILES}/{entry.path}") as member:
                yield from chunks(member, entry.bytes + 1)
        except _READ_ERRORS as error:
            raise DamagedCopyError(f"the copy of {entry.path} cannot be read: {error}") from error

    def _manifest_lines(self) -> Iterator[dict[str, Any]]:
        try:
            with self._open_member(MANIFEST) as member:
                for batch in read_batches(cast(BinaryIO, member)):
                    yield from (line if isinstance(line, dict) else {} for line in map(parse_json, batch.lines))
        except (FileNotFoundError, KeyError):
            raise HousekeepingError(f"{self.path} has no {MANIFEST}: it is unfinished, or not a backup") from None
        except (MalformedError, *_READ_ERRORS) as error:
            raise DamagedCopyError(f"the manifest of {self.path} cannot be read: {error}") from error

    def _entry(self, line: dict[str, Any], number: int) -> Entry:
        entry = Entry._make(map(line.get, Entry._fields))
        if not (
            isinstance(entry.path, str)
            and (entry.kind in ("directory", "missing") or (entry.kind == "file" and layout.is_hash(entry.sha256)))
            and type(entry.mtime_ns) is type(entry.bytes) is int
            and max(abs(entry.mtime_ns) // 10**9, abs(entry.bytes)) < 2**62  # A wrong clock passes 2**63 ns in 2262.
        ):
            raise DamagedCopyError(f"line {number} of the manifest of {self.path} is not a valid entry or count")
        if not _stays_inside(entry.path):
            raise DamagedCopyError(f"line {number} of the manifest of {self.path} names a path outside the target")
        return entry


def _stays_inside(path: str) -> bool:
    try:
        parts = path.encode("utf-8", "surrogateescape").split(b"/")
    except UnicodeEncodeError:
        return False
    return "\x00" not in path and {b"", b".", b".."}.isdisjoint(parts)


@contextmanager
def open_copy(path: Path) -> Iterator[Copy]:
    if path.is_dir():
        yield Copy(path, lambda name: open_regular(f"{path}/{name}"))
        return
    with open_regular(path, follow_symlinks=True) as file:
        try:
            pack = zipfile.ZipFile(file)
        except _READ_ERRORS as error:
            raise DamagedCopyError(f"{path} is not a backup, or a pack that can be read: {error}") from error
        with pack:
            yield Copy(path, pack.open)
