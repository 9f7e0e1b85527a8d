"""Packs, each a ZIP file of one writer's files with the manifest last, and the traces that say where they went."""

import json
import os
import tempfile
import time
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from .. import private_files
from ..audit.clock import format_timestamp
from ..format.layout import ARCHIVED_SUFFIX
from ..format.lines import MalformedError, open_regular, parse_json
from . import owners, zips
from .manifest import FILES, MANIFEST, Copy, DamagedCopyError, Digest, Entry, chunks, write_manifest
from .stores import PACKING

TRACE_VERSION = 1

_IN_MEMORY_BYTES = 1024 * 1024
_MAX_TRACE_BYTES = 64 * 1024


def write_pack(file: BinaryIO, root: Path, paths: Iterable[str]) -> None:
    """Pack the files that have these paths within `root`."""

    def add(path: str) -> Entry:
        with open_regular(f"{root}/{path}") as original:
            status, digest = os.fstat(original.fileno()), Digest()
            pack.add(f"{FILES}/{path}", status.st_mtime, digest.of(chunks(original, status.st_size)))
        return Entry(path, "file", status.st_mtime_ns, *digest.result())

    with (
        tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as directory,
        tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as manifest,
    ):
        pack = zips.ZipWriter(file, directory)
        write_manifest(manifest, map(add, paths))
        size = manifest.tell()
        manifest.seek(0)
        pack.add(MANIFEST, time.time(), chunks(manifest, size))
        pack.finish()


@contextmanager
def open_pack(path: Path) -> Iterator[Copy]:
    """Open a pack in flat memory. Its files can be read only in the manifest's order, which is their own."""
    with open_regular(path) as file, open_regular(path) as manifest_file:
        try:
            last = deque(zips.members(file), maxlen=1)
        except zipfile.BadZipFile as error:
            raise DamagedCopyError(f"{path} cannot be read: {error}") from error
        files = zips.members(file)

        def open_member(name: str) -> IO[bytes]:
            for member in last if name == MANIFEST else files:
                if member.filename == name:
                    return zips.open_member(manifest_file if name == MANIFEST else file, member)
            raise KeyError(name)

        yield Copy(path, open_member)


def trace_path(stream: Path) -> Path:
    return stream.with_name(stream.stem + ARCHIVED_SUFFIX)


def write_trace(stream: Path, pack: Path, owner: owners.Owner) -> None:
    """Durably, since the stream is removed next."""
    now = format_timestamp(time.time_ns() // 1_000_000)
    trace = {"version": TRACE_VERSION, "stream_id": stream.stem, "pack": str(pack), "archived_at": now}
    with owners.staged(stream.with_name(PACKING), trace_path(stream), owner) as file:
        file.write(json.dumps(trace).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
    private_files.sync(stream.parent)


def traced_pack(trace: Path) -> str:
    """Where a trace says that its pack is, in words for a message."""
    with open_regular(trace) as file:
        try:
            return str(parse_json(file.read(_MAX_TRACE_BYTES))["pack"])
        except (MalformedError, KeyError, TypeError):
            return "that this damaged trace once named"
