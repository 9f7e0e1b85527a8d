"""What each record contributes to an outline: which node it belongs to, under which parent, and in what words."""

from collections.abc import Callable
from typing import NamedTuple

from ..format.layout import STREAM_SUFFIX
from ..format.lines import Record, is_current
from ..providers.values import at, text_at
from .filters import turn_of
from .projection import read_counts

_MAX_WORD = 200
_HASH_PREFIX = 12

Key = tuple[str, str]  # A kind of node, and its id.


class Part(NamedTuple):
    node: Key | None  # None for a record that is a line of its own.
    parent: Key | None
    words: str
    opens: bool = False
    closes: bool = False


def format_cost(cost: float) -> str:
    return f"${cost:,.6f}" if cost == 0 or cost >= 1e-6 else "<$0.000001"


def part_of(record: Record) -> Part:
    if not is_current(record):
        return Part(None, None, _words(record["type"], f"of version {_word(repr(record['version']))}, not interpreted"))
    if record["type"] in ("turn_metadata", "turn_config"):
        return Part(_turn(record), None, "metadata incomplete" if record.get("complete") is False else "")
    return _PARTS.get(record["type"], _unknown)(record)


def _word(value: object) -> str:
    if not isinstance(value, (str, int, float)):
        return ""
    text = str(value)
    return text if len(text) <= _MAX_WORD else text[:_MAX_WORD] + "..."


def _words(*values: object) -> str:
    return "  ".join(filter(None, map(_word, values)))


def _labelled(label: str, value: object) -> str:
    return f"{label} {word}" if (word := _word(value)) else ""


def _key(kind: str, identity: str | None) -> Key | None:
    return (kind, identity) if identity else None


def _turn(record: Record) -> Key | None:
    return _key("turn", turn_of(record))


def _call(record: Record) -> Key | None:
    return _key("call", text_at(record, "call_id"))


def _origin(record: Record) -> Key | None:
    return _key("turn", text_at(record, "origin", "parent_turn", "turn_id"))


def _payload(label: str, ref: object) -> str:
    omitted = _labelled(" omitted:", at(ref, "reason")) if at(ref, "status") == "omitted" else ""
    return _labelled(label, (text_at(ref, "hash") or "")[:_HASH_PREFIX] + omitted)


def _usage(usage: object) -> str:
    counts = read_counts(usage)
    amounts = {
        "in": counts.input_tokens,
        "cache read": counts.cache_read_input_tokens or None,
        "cache write": counts.cache_creation_input_tokens or None,
        "out": counts.output_tokens,
    }
    known = [f"{amount:,} {name}" for name, amount in amounts.items() if amount is not None]
    cost = "cost unknown" if counts.cost is None else format_cost(counts.cost)
    return ", ".join([*known, cost]) if known else "usage unknown"


def _turn_start(record: Record) -> Part:
    parent = _key("dispatch", text_at(record, "origin", "dispatch_id")) or _origin(record)
    words = _words(record.get("ts"), record.get("role"), record.get("model"), _labelled("job", record.get("job_id")))
    return Part(_turn(record), parent, words, opens=True)


def _turn_end(record: Record) -> Part:
    ending = (at(record, "termination", "status"), at(record, "termination", "reason"), record.get("condition_message"))
    coverage = "partial coverage" if record.get("request_coverage") == "partial" else ""
    return Part(_turn(record), None, _words(*ending, _usage(record.get("usage")), coverage), closes=True)


def _request(record: Record) -> Part:
    node = _key("request", text_at(record, "attempt_id"))
    if record["type"] == "request_start":
        body = _payload("body", at(record, "manifest", "request"))
        return Part(node, _turn(record), _words(record.get("requested_model"), body), opens=True)
    served = record.get("reported_model") if record.get("reported_model") != record.get("requested_model") else None
    outcome = (record.get("status"), _labelled("HTTP", record.get("http_status")), record.get("condition_message"))
    words = _words(*outcome, _labelled("served by", served), _usage(record.get("usage")))
    return Part(node, _turn(record), words, closes=True)


def _tool_call(record: Record) -> Part:
    words = _words(record.get("tool"), _payload("arguments", record.get("arguments")))
    return Part(_call(record), _turn(record), words, opens=True)


def _policy(record: Record) -> Part:
    return Part(_call(record), _turn(record), _labelled("policy", at(record, "decision", "approval")))


def _tool_event(record: Record) -> Part:
    outcome = record.get("outcome")
    if outcome == "approval":
        words = "approved" if at(record, "decision", "approved") else "not approved"
    elif outcome == "gate":
        words = _labelled("gate", at(record, "decision", "action"))
    elif outcome == "start":
        words = "started"
    else:
        failed = "failed" if outcome == "ran" and record.get("success") is False else ""
        words = _words(outcome, failed, _payload("result", record.get("result")))
    return Part(_call(record), _turn(record), words, closes=outcome not in ("approval", "gate", "start"))


def _tool_payload(record: Record) -> Part:
    preview = _payload("cut to", record.get("admitted")) if record.get("truncated") else ""
    words = _words(_payload("output", record.get("full")), preview)
    turn_stream = text_at(record, "turn", "stream")
    if turn_stream and not turn_stream.endswith(f"{record.get('stream_id')}{STREAM_SUFFIX}"):
        return Part(_evaluator(record), _call(record), words)
    return Part(_call(record), _turn(record), words)


def _evaluator(record: Record) -> Key:
    return "capture", f"for {_word(record.get('call_id'))} in {_word(record.get('stream_id'))}"


def _capture(record: Record) -> Part:
    opens = record["type"] == "tool_capture_start"
    return Part(_evaluator(record), _call(record), _words(record.get("status")), opens=opens, closes=not opens)


def _capture_child(record: Record) -> Part:
    return Part(_call(record), _turn(record), _labelled("evaluator bytes", at(record, "capture", "bytes")))


def _delivery(record: Record) -> Part:
    node = _key("delivery", text_at(record, "delivery_id"))
    if record["type"] == "delivery_start":
        return Part(node, _turn(record), _words(record.get("operation"), record.get("room")), opens=True)
    ids = record.get("event_ids")
    events = ", ".join(map(_word, ids)) if isinstance(ids, list) else ids
    return Part(node, _turn(record), _words(record.get("status"), events, record.get("condition_message")), closes=True)


def _dispatch(record: Record) -> Part:
    node = _key("dispatch", text_at(record, "dispatch_id"))
    if record["type"] == "auxiliary_dispatch":
        return Part(node, _origin(record), _words(at(record, "origin", "kind")), opens=True)
    return Part(node, None, _words(record.get("status"), record.get("condition_message")), closes=True)


def _auxiliary_turn(record: Record) -> Part:
    return Part(_key("turn", text_at(record, "child", "turn_id")), _turn(record), "")


def _verdict(record: Record) -> Part:
    return Part(None, None, _words("monitor verdict", record.get("approval_request_id"), record.get("verdict")))


def _gap(record: Record) -> Part:
    period = f"from {_word(record.get('first_failure'))} to {_word(record.get('last_failure'))}"
    return Part(None, None, f"! gap: records lost {period}: {_word(record.get('lost_records'))}")


def _omission(record: Record) -> Part:
    return Part(None, _turn(record), _words(_payload("payload", record.get("payload")), record.get("kind")))


def _expiry(record: Record) -> Part:
    opens = record.get("status") == "intent"
    node = _key("expiry", f"of {_word(record.get('hash'))[:_HASH_PREFIX]} by {_word(record.get('stream_id'))}")
    return Part(node, None, _words(record.get("ts" if opens else "status")), opens=opens, closes=not opens)


def _unknown(record: Record) -> Part:
    return Part(None, _turn(record), _words("record", record["type"], record.get("ts")))


_PARTS: dict[str, Callable[[Record], Part]] = {
    "turn_start": _turn_start,
    "turn_end": _turn_end,
    "request_start": _request,
    "request_end": _request,
    "request_error": _request,
    "tool_call": _tool_call,
    "policy": _policy,
    "tool_event": _tool_event,
    "tool_payload": _tool_payload,
    "tool_capture_start": _capture,
    "tool_capture_end": _capture,
    "tool_capture_child": _capture_child,
    "delivery_start": _delivery,
    "delivery_end": _delivery,
    "auxiliary_dispatch": _dispatch,
    "auxiliary_exit": _dispatch,
    "auxiliary_turn": _auxiliary_turn,
    "monitor_verdict": _verdict,
    "gap": _gap,
    "payload_omitted": _omission,
    "payload_expiry": _expiry,
}
