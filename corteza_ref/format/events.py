"""What each event type is. A new type needs its schema and one row here."""

from typing import NamedTuple


class EventType(NamedTuple):
    """`starts` and `ends` name a piece of work, whose two records are joined by the field `joins_by`."""

    starts: str | None = None
    ends: str | None = None
    joins_by: str | None = None
    in_turn: bool = False  # its `turn_id` names a turn of the same stream
    needs_open_turn: bool = False  # it begins something, so it cannot be a straggler after the turn's end
    own_call: bool = False  # it comes from a call of its own into the writer; other types may share one


EVENTS = {
    "turn_start": EventType(starts="turn", joins_by="turn_id", own_call=True),
    "turn_metadata": EventType(in_turn=True, needs_open_turn=True),
    "turn_config": EventType(in_turn=True, needs_open_turn=True),
    "turn_end": EventType(ends="turn", joins_by="turn_id", in_turn=True, own_call=True),
    "request_start": EventType(
        starts="attempt", joins_by="attempt_id", in_turn=True, needs_open_turn=True, own_call=True
    ),
    "request_end": EventType(ends="attempt", joins_by="attempt_id", in_turn=True),
    "request_error": EventType(ends="attempt", joins_by="attempt_id", in_turn=True),
    # A call ends with the `tool_event` whose outcome is final.
    "tool_call": EventType(starts="call", joins_by="call_id", in_turn=True, needs_open_turn=True, own_call=True),
    "policy": EventType(joins_by="call_id", in_turn=True),
    "tool_event": EventType(joins_by="call_id", in_turn=True),
    # An evaluator writes these two for a turn in its parent's stream.
    "tool_payload": EventType(joins_by="call_id"),
    "payload_omitted": EventType(),
    "tool_capture_start": EventType(starts="capture", joins_by="call_id"),
    "tool_capture_end": EventType(ends="capture", joins_by="call_id"),
    "tool_capture_child": EventType(joins_by="call_id", in_turn=True),
    "delivery_start": EventType(starts="delivery", joins_by="delivery_id", own_call=True),
    "delivery_end": EventType(ends="delivery", joins_by="delivery_id", own_call=True),
    "auxiliary_turn": EventType(in_turn=True),
    "auxiliary_dispatch": EventType(starts="dispatch", joins_by="dispatch_id", own_call=True),
    "auxiliary_exit": EventType(ends="dispatch", joins_by="dispatch_id", own_call=True),
    "monitor_verdict": EventType(),
    "gap": EventType(),
    # Its `status` says whether it starts or ends an expiry.
    "payload_expiry": EventType(joins_by="hash"),
}


def types_of(work: str) -> tuple[str, ...]:
    """The types that start or end a piece of work, such as `attempt`, with the start first."""
    return tuple(name for name, event in EVENTS.items() if work in (event.starts, event.ends))
