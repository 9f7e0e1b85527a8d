"""The effects that have one record before them and one after: deliveries, dispatches, captures and expiries."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

from ...evidence import records
from .rows import ExpiryRow, base_name
from .state import Span, SpanKey, Stream
from .totals import tokens


class Pairing(NamedTuple):
    rule: str
    opener: str
    reusable: bool  # whether the same key may begin again
    unresolved: str = "effect.unresolved"


_PAIRINGS = {
    "delivery": Pairing("delivery.paired", "delivery_start", reusable=False),
    "dispatch": Pairing("auxiliary.paired", "auxiliary_dispatch", reusable=False),
    "capture": Pairing("evaluator.paired", "tool_capture_start", reusable=True),
    "expiry": Pairing("expiry.paired", "payload_expiry", reusable=True, unresolved="expiry.unresolved"),
}
_MESSAGE_FIELDS = ("room", "thread", "operation", "replaces", "turn", "text_hash", "generated_hash", "rich_hash")


def _name(key: SpanKey) -> str:
    return f"{key[0].capitalize()} {key[1]}"


def _begin(stream: Stream, key: SpanKey, record: records.Record, line: int) -> None:
    pairing = _PAIRINGS[key[0]]
    if key in stream.spans and stream.repeats(line):
        return
    if pairing.reusable:
        if key in stream.spans:
            abandon(stream, key)
    elif key in stream.spans or key in stream.closed_spans:
        stream.fail(pairing.rule, line, f"{_name(key)} is started a second time.")
    stream.spans[key] = Span(line, record)


def _end(stream: Stream, key: SpanKey, line: int) -> Any:
    """Close a span, and give the record that began it, if that is there."""
    pairing = _PAIRINGS[key[0]]
    span, closed = stream.spans.pop(key, None), stream.closed_spans.get(key, 0)
    stream.closed_spans[key] = line
    if span or (closed and stream.repeats(line)):
        return span and span.record
    if closed and not pairing.reusable:
        stream.fail(pairing.rule, line, f"{_name(key)} already ended on line {closed}.")
    else:
        clause = f"{_name(key)} ends, with no {'intent' if key[0] == 'expiry' else pairing.opener} before it"
        stream.missing(pairing.rule, line, clause, kind=pairing.opener, after=closed)
    return None


def abandon(stream: Stream, key: SpanKey) -> None:
    span = stream.spans.pop(key)
    if not any(hole.cause == "opaque" for hole in stream.holes.since(span.line)):
        stream.fail(_PAIRINGS[key[0]].unresolved, span.line, f"{_name(key)} has no ending.")


def on_delivery_start(stream: Stream, record: records.DeliveryStart, line: int) -> None:
    _begin(stream, ("delivery", record.delivery_id), record, line)
    if record.turn:
        stream.link(line, record.turn)


def on_delivery_end(stream: Stream, record: records.DeliveryEnd, line: int) -> None:
    start = _end(stream, ("delivery", record.delivery_id), line)
    if start is None:
        if record.turn:
            stream.link(line, record.turn)
    elif changed := [name for name in _MESSAGE_FIELDS if _differ(getattr(start, name), getattr(record, name))]:
        expected, found = (
            {name: msgspec.to_builtins(getattr(end, name)) for name in changed} for end in (start, record)
        )
        message = f"Delivery {record.delivery_id} ends with another {', '.join(changed)} than it started with."
        stream.fail("delivery.same-message", line, message, expected=expected, found=found)
    # A send that fails partway keeps the ids of its earlier parts, so only these two statuses are judged.
    if record.status == "confirmed" and record.acknowledged is False:
        stream.fail("delivery.acknowledgement", line, "A delivery is confirmed, but was not acknowledged.")
    elif record.status == "unconfirmed" and (record.acknowledged or record.event_ids):
        stream.fail("delivery.acknowledgement", line, "A delivery is unconfirmed, but was acknowledged.")


def _differ(first: object, second: object) -> bool:
    return first != second and first is not msgspec.UNSET and second is not msgspec.UNSET


def on_dispatch(stream: Stream, record: records.AuxiliaryDispatch, line: int) -> None:
    _begin(stream, ("dispatch", record.dispatch_id), record, line)
    if record.origin.parent_turn:
        stream.link(line, record.origin.parent_turn)


def on_exit(stream: Stream, record: records.AuxiliaryExit, line: int) -> None:
    _end(stream, ("dispatch", record.dispatch_id), line)
    if record.child:
        stream.judgement.exercise("auxiliary.lineage")
        stream.link(line, record.child, dispatch=record.dispatch_id)
        if base_name(record.child.stream) == stream.totals.stream_id:
            stream.fail("auxiliary.lineage", line, "The model subprocess's turn is in its dispatcher's stream.")
    on_derived_usage(stream, record, line)


def on_derived_usage(stream: Stream, record: records.AuxiliaryExit | records.MonitorVerdict, line: int) -> None:
    for target in record.usage_turns or ():
        stream.link(line, target, tokens(record.usage) if record.usage else None)


def on_capture_start(stream: Stream, record: records.ToolCaptureStart, line: int) -> None:
    _begin(stream, ("capture", f"{record.call_id} of turn {record.turn.turn_id}"), record, line)
    stream.link(line, record.turn)


def on_capture_end(stream: Stream, record: records.ToolCaptureEnd, line: int) -> None:
    start = _end(stream, ("capture", f"{record.call_id} of turn {record.turn.turn_id}"), line)
    if start and start.job_id != record.job_id:
        message = "A capture ends with another job id than it started with."
        stream.fail("job.id-on-records", line, message, expected=start.job_id, found=record.job_id)


def on_expiry(stream: Stream, record: records.PayloadExpiry, line: int) -> None:
    key = f"{base_name(record.store)}/{record.hash}"
    if record.status == "intent":
        _begin(stream, ("expiry", key), record, line)
    else:
        _end(stream, ("expiry", key), line)
    if stream.payload_rows is not None and record.status in ("intent", "removed", "failed"):
        stream.payload_rows.append(ExpiryRow(key, stream.source, line, record.status))
