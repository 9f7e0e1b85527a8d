"""Mistakes in counting lost records, and in recovering from their loss."""

from __future__ import annotations

import errno
import json
from collections import Counter
from contextlib import suppress
from typing import Any

from corteza_ref.audit import stream as stream_module
from corteza_ref.audit.gaps import Gap
from corteza_ref.audit.requests import Attempt
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.writer import Writer

from ..patching import A_WRITE, Swept, Unswept, before, mutant, replace, replaces, skip, swallow, wrap, wraps

_ONCE = Swept("error-once", A_WRITE)
_TWICE = Swept("error-twice", A_WRITE)


@mutant("gap.exact-count", "gap.one-record", _ONCE)
def loss_uncounted() -> None:
    """A record that cannot be written is dropped, and no gap follows."""
    skip(Gap, "count")


@mutant("gap.exact-count", "gap.whole-turn", _TWICE)
def outages_counted() -> None:
    """A gap says that one record was lost, however long the outage."""
    wrap(Gap, "fields", lambda original, gap: original(gap) | {"lost_records": 1})


@mutant("gap.exact-count", "gap.gap-fails", _TWICE)
def count_lost_when_gap_fails() -> None:
    """The count is reset before the gap is written, and goes with it if that fails."""

    @replaces(Stream, "write_gap")
    def write_gap(stream: Stream, timestamp: str) -> None:
        fields = stream.gap.fields()
        stream.gap.clear()
        stream.write_record("gap", timestamp, fields)


@mutant("gap.exact-count", "gap.gap-torn", Unswept("No kind of fault fails one write and then cuts the next."))
def count_lost_when_gap_is_short() -> None:
    """A gap that was written short is taken as written, and its count is reset, as in Corteza 0.8.1."""

    @wraps(Stream, "finish_short_write")
    def finish(original: Any, stream: Stream, descriptor: int, line: bytes, written: int) -> None:
        if stream.gap.lost_records:
            stream.file.mid_line = not line[:written].endswith(b"\n")
        else:
            original(stream, descriptor, line, written)


@mutant("gap.exact-count", "gap.gap-fails", _TWICE)
def failed_gap_counted() -> None:
    """A gap that cannot be written is itself counted as a lost record."""

    @wraps(Stream, "write_gap")
    def write_gap(original: Any, stream: Stream, timestamp: str) -> None:
        try:
            original(stream, timestamp)
        except OSError:
            stream.gap.count(timestamp)
            raise


@mutant("gap.exact-count", "gap.repeated-outages", Swept("two-outages", A_WRITE))
def count_never_reset() -> None:
    """Each gap gives the running total, so the second counts the first one's records again."""
    declared: Counter[Gap] = Counter()
    before(Gap, "clear", lambda gap: declared.update({gap: gap.lost_records}))
    wrap(Gap, "fields", lambda original, gap: original(gap) | {"lost_records": declared[gap] + gap.lost_records})


@mutant("gap.exact-count", "gap.two-writers", Swept("error-once", "stream:write:turn_end:1"))
def count_shared_by_writers() -> None:
    """The writers of a process share one count, so a gap can land in a stream that lost nothing."""
    shared = Gap()
    replace(stream_module, "Gap", lambda: shared)


@mutant("gap.exact-count", "gap.unbuildable", Unswept("A sweep fails calls, and cannot hand the writer a value."))
def build_failure_uncounted() -> None:
    """A record that cannot be turned into JSON vanishes with no gap."""
    skip(Writer, "count_lost")

    @wraps(Attempt, "_ending_fields")
    def ending_fields(original: Any, attempt: Attempt, *arguments: Any) -> Any:
        json.dumps(attempt._reply)
        return original(attempt, *arguments)


@mutant("gap.exact-count", "reservation.removal-fails", Swept("error-once", "reservation:rmdir:1"))
def cleanup_failure_counted() -> None:
    """When the reservation cannot be removed, the record that was just written is counted as lost."""

    @wraps(Stream, "write_record")
    def write_record(original: Any, stream: Stream, *arguments: Any) -> None:
        original(stream, *arguments)
        if stream.file.reserved:
            stream.file.reserved = False
            raise OSError(errno.EIO, "the reservation could not be removed")


@mutant("gap.exact-count", "gap.lost-omissions", Swept("error-once", "stream:write:payload_omitted:1"))
def lost_omission_uncounted() -> None:
    """A payload_omitted that cannot be written is not counted, as if it were no record."""

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, event_type: str, fields: Any) -> Any:
        if not (written := original(stream, event_type, fields)) and event_type == "payload_omitted":
            stream.gap.lost_records -= 1
        return written


@mutant("gap.exact-count", None, Swept("error-once", "stream:write:32"))
def fork_inherits_count() -> None:
    """A forked child declares its parent's loss again, in its own stream."""

    @wraps(Stream, "after_fork")
    def after_fork(original: Any, stream: Stream) -> None:
        gap = stream.gap
        original(stream)
        stream.gap = gap


@mutant("gap.comes-first", "gap.one-record", _ONCE)
def gap_after_next_record() -> None:
    """The gap is written after the first record that succeeds, not before it."""
    write_gap = Stream.write_gap
    skip(Stream, "write_gap")

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, *record: Any) -> Any:
        if (written := original(stream, *record)) and stream.gap.lost_records:
            with suppress(OSError):
                write_gap(stream, stream.runtime.timestamp())
        return written


@mutant("gap.comes-first", "gap.gap-fails", _TWICE)
def record_overtakes_failed_gap() -> None:
    """When the gap cannot be written, the record behind it is written all the same."""
    swallow(Stream, "write_gap")


@mutant("gap.recovery", "gap.one-record", _ONCE)
def recording_off_for_good() -> None:
    """One failure switches recording off for the rest of the process."""
    _give_up(lambda stream, error: True)


@mutant("gap.recovery", "gap.whole-turn", Swept("error-thrice", A_WRITE))
def recording_off_after_three_failures() -> None:
    """Three failures in a row switch recording off."""
    _give_up(lambda stream, error: stream.gap.lost_records >= 2)


@mutant("gap.recovery", "gap.io-error", Swept("io-error-twice", A_WRITE))
def only_full_disk_survived() -> None:
    """Recording resumes after ENOSPC, but any other error ends it."""
    _give_up(lambda stream, error: error.errno != errno.ENOSPC)


def _give_up(is_hopeless: Any) -> None:
    abandoned: set[Stream] = set()

    @wraps(Stream, "write_record")
    def write_record(original: Any, stream: Stream, *arguments: Any) -> None:
        if stream in abandoned:
            raise OSError("recording is off")
        try:
            original(stream, *arguments)
        except OSError as error:
            if is_hopeless(stream, error):
                abandoned.add(stream)
            raise
