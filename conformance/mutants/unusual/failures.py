"""Other ways to meet a failure."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import replace as replace_fields
from typing import Any

from corteza_ref.audit import notices
from corteza_ref.audit.store import PayloadStore
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.turn import Turn

from ...adapter.reference import server
from ..patching import before, conforming, replace, replaces, retry_failed_calls, wraps

_OTHER_NOTICES = ("audit log degraded", "audit store full")


@conforming("gap.one-record", "tail.cut-in-half", "quota.store-torn")
def retries_a_few_times() -> None:
    """A call that fails is made up to five times, so a short fault costs nothing and gives no notice."""
    retry_failed_calls(4)


@conforming("gap.repeated-outages", "tail.torn-twice", "usage.lost-request", "tool.torn")
def holds_failed_records() -> None:
    """A record whose write fails is kept, and written ahead of the next one, so no gap is needed."""
    held: defaultdict[object, deque[tuple[Any, ...]]] = defaultdict(deque)

    def catch_up(stream: Stream) -> None:
        queue = held[stream.file]
        try:
            while queue:
                stream.write_record(*queue[0])
                queue.popleft()
            if stream.gap.lost_records:
                stream.write_gap(stream.runtime.timestamp())
        except OSError:
            stream.runtime.notices.write_failure()

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, event_type: str, fields: Any) -> Any:
        if event_type == "payload_expiry":  # a removal has to wait for its record
            return original(stream, event_type, fields)
        with stream.lock:
            held[stream.file].append((event_type, stream.runtime.timestamp(), fields))
            catch_up(stream)
        return True

    @wraps(Turn, "_make_result")
    def make_result(original: Any, turn: Turn, status: str) -> Any:
        """The caller cannot be promised records that may never be written."""
        result = original(turn, status)
        waiting = held[turn.writer.stream.file]
        if any(kind.startswith("request_") and fields["turn_id"] == turn.id for kind, _, fields in waiting):
            return replace_fields(result, usage=turn._reported, usage_coverage="partial")
        return result

    before(Stream, "close", catch_up)


@conforming("tail.cut-before-newline", "gap.gap-lacks-newline")
def missing_newline_counted_as_lost() -> None:
    """A record that lacks only its LF is counted as lost, although readers will see it."""
    replace(Stream, "has_landed", lambda stream, line, written: False)


@conforming("gap.gap-fails", "gap.lost-after-gap")
def gap_for_each_record() -> None:
    """Each lost record gets a gap of its own."""

    @replaces(Stream, "write_gap")
    def write_gaps(stream: Stream, timestamp: str) -> None:
        while stream.gap.lost_records:
            stream.write_record("gap", timestamp, stream.gap.fields() | {"lost_records": 1})
            stream.gap.lost_records -= 1


@conforming("quota.damaged-reuse")
def damaged_payload_not_repaired() -> None:
    """A damaged payload is left as it is, and the capture is omitted for `capture_failure`."""

    @wraps(PayloadStore, "is_intact")
    def is_intact(original: Any, *arguments: Any) -> bool:
        if not original(*arguments):
            raise OSError("the stored payload is damaged")
        return True


@conforming("notice.failure-then-quota", notices=_OTHER_NOTICES)
def other_notice_texts() -> None:
    """The notices have other words, which the adapter's hello gives."""
    replace(notices, "WRITE_FAILURE", f"WARN {_OTHER_NOTICES[0]}: some records are missing")
    replace(notices, "QUOTA_REACHED", f"WARN {_OTHER_NOTICES[1]}: payloads are being left out")
    server.NOTICES.update(zip(("write_failure", "quota"), _OTHER_NOTICES, strict=True))
