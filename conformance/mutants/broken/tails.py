"""Mistakes with a write that stops short."""

from __future__ import annotations

import os
from typing import Any

from corteza_ref.audit.stream import Stream
from corteza_ref.private_files import write_all

from ..patching import A_WRITE, Swept, mutant, replace, replaces, swallow, wrap, wraps

_TEAR = Swept("tear-once", A_WRITE)
_SHORT_WRITE = Swept("short-write", A_WRITE)


@mutant("tail.glued", "tail.short-write", _SHORT_WRITE)
def short_write_taken_for_success() -> None:
    """The count that a write returns is ignored, so the next record goes on from the fragment."""
    replace(Stream, "finish_short_write", lambda stream, descriptor, line, written: None)


@mutant("gap.after-torn-line", "tail.short-write", _SHORT_WRITE)
def short_write_left_torn() -> None:
    """A short write is taken for a success. Its line is ended before the next record, as in Corteza 0.8.1."""

    @replaces(Stream, "finish_short_write")
    def finish(stream: Stream, descriptor: int, line: bytes, written: int) -> None:
        stream.file.mid_line = not line[:written].endswith(b"\n")


@mutant("tail.glued", "tail.short-write", _SHORT_WRITE)
def short_write_started_again() -> None:
    """After a short write the whole record is sent again, straight after its own fragment."""
    replace(Stream, "finish_short_write", lambda stream, descriptor, line, written: write_all(descriptor, line))


@mutant(
    "record.json", "tail.short-write-in-character", Swept("short-write", "stream:write:turn_start:1", "gap.exact-count")
)
def short_write_resumed_by_characters() -> None:
    """The count of bytes written is used as an index into the record's text, so the rest starts too late."""

    @wraps(Stream, "finish_short_write")
    def finish(original: Any, stream: Stream, descriptor: int, line: bytes, written: int) -> None:
        original(stream, descriptor, line[:written] + line.decode()[written:].encode(), written)


@mutant("tail.glued", "tail.cut-in-half", _TEAR)
def lines_glued() -> None:
    """The next record is appended straight to a fragment, and no reader sees either."""
    replace(Stream, "after_torn_line", lambda stream, line: line)


@mutant("tail.glued", "tail.cut-before-newline", Swept("tear-newline-once", A_WRITE))
def whole_records_glued() -> None:
    """A record that lacks only its LF is taken as finished, so two objects share a line."""

    @wraps(Stream, "has_landed")
    def has_landed(original: Any, stream: Stream, line: bytes, written: int) -> bool:
        stream.file.mid_line = not original(stream, line, written)
        return not stream.file.mid_line


@mutant("tail.glued", "tail.newline-fails-too", Swept("tear-twice", A_WRITE))
def tear_forgotten_too_soon() -> None:
    """The tear is forgotten when its LF is sent, even if that write fails."""

    @wraps(Stream, "after_torn_line")
    def after_torn_line(original: Any, stream: Stream, line: bytes) -> Any:
        stream.file.mid_line = False
        return original(stream, line)


@mutant("tail.append-only", "tail.cut-in-half", _TEAR)
def fragment_truncated() -> None:
    """A fragment is taken back by truncating the stream."""

    @replaces(Stream, "after_torn_line")
    def truncate(stream: Stream, line: bytes) -> bytes:
        os.truncate(stream.path, stream.path.read_bytes().rfind(b"\n") + 1)
        return line


@mutant("tail.blank-line", "gap.one-record", Swept("error-once", A_WRITE))
def blank_line_after_failure() -> None:
    """Any failed write is followed by an LF, even one that left no fragment."""
    wrap(Stream, "write_failed", lambda original, stream, error: setattr(stream.file, "mid_line", True))


@mutant("gap.after-torn-line", "tail.one-error", _TEAR)
def torn_record_uncounted() -> None:
    """A fragment is ended with an LF, but its record is neither finished nor counted as lost."""
    swallow(Stream, "finish_short_write")


@mutant("gap.recovery", "tail.cut-in-character", Swept("tear-character"))
def torn_character_stops_recording() -> None:
    """The stream is read as text to see how it ends, which fails for good once it holds half a character."""

    @replaces(Stream, "after_torn_line")
    def after_torn_line(stream: Stream, line: bytes) -> bytes:
        return line if stream.path.read_text("utf-8").endswith("\n") else b"\n" + line
