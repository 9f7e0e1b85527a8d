"""Other ways to get bytes onto the disk."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from corteza_ref.audit.files import Files
from corteza_ref.audit.store import PayloadStore
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.writer import Writer
from corteza_ref.format import layout

from ..patching import after, conforming, replace, replaces, wrap, wraps

_FIRST_PIECE = 100


@conforming("tail.cut-in-half", "usage.lost-start")
def reopens_for_each_append() -> None:
    """The stream is opened and closed for each record."""

    @wraps(Stream, "write_record")
    def write_record(original: Any, stream: Stream, *record: Any) -> None:
        try:
            original(stream, *record)
        finally:
            stream.file.close()


@conforming("gap.lost-after-gap", "tail.cut-before-newline", "usage.lost-ending")
def several_writes_a_record() -> None:
    """A record takes three writes: its start, the rest, and its LF."""

    @wraps(Files, "write")
    def write(original: Any, descriptor: int, data: bytes) -> Any:
        if data[-1:] != b"\n" or len(data) == 1:
            return original(descriptor, data)
        is_start = data[:1] in (b"{", b"\n") and len(data) > _FIRST_PIECE + 1
        return original(descriptor, data[: _FIRST_PIECE if is_start else -1])


@conforming("gap.one-record", "reservation.killed-in-first-write")
def syncs_each_record() -> None:
    """Each record is flushed to the disk. A flush that fails costs no record."""

    @wraps(Stream, "write_record")
    def write_record(original: Any, stream: Stream, *record: Any) -> None:
        original(stream, *record)
        with suppress(OSError):
            os.fdatasync(stream.file.open())


@conforming("notice.two-writers", "quota.store-torn")
def writes_from_another_thread() -> None:
    """Each record and payload is written by a new thread, which the caller waits for."""

    def on_a_thread(original: Any, *arguments: Any) -> Any:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(original, *arguments).result()

    wrap(Stream, "write_record", on_a_thread)
    wrap(PayloadStore, "write", on_a_thread)


@conforming("reservation.refused", "reservation.name-taken", "reservation.many-writers", "journal.reopened")
def reserves_at_open() -> None:
    """The stream is reserved and created when the writer is made, not for its first record."""
    after(Writer, "__init__", lambda writer, *directory: writer._prepare())


@conforming("quota.store-torn", "quota.killed-in-capture")
def random_staging_names() -> None:
    """A payload is staged under a hidden, random name."""
    replace(layout, "staging_path", lambda store, digest: f"{store}/.incoming-{os.urandom(8).hex()}")


@conforming("quota.store-torn", "quota.damaged-reuse")
def links_payloads_into_place() -> None:
    """A payload is put in place by a hard link, and its staging name is then removed."""

    @replaces(Files, "rename")
    def link(staging: str, path: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(path)
        os.link(staging, path)
        with suppress(OSError):
            os.unlink(staging)
