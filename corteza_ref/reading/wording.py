"""What each record contributes to an outline: which node it belongs to, under which parent, and in what words."""

from collections.abc import Callable

import msgspec

from ..format.events import EVENTS
from ..format.layout import STREAM_SUFFIX
from ..format.lines import Record, is_current
from ..providers.values import at, text_at
from .filters import turn_of
from .projection import Counts, read_counts

_MAX_WORD = 200
_HASH_PREFIX = 12

# A record's node (None for a line of its own), that node's parent, its words, and whether it opens and closes the node.
# A node's key is its kind and its id, such as `turn w1:t1`.
Part = tuple[str | None, str | None, str, bool, bool]
_Described = tuple[str | None, str | None, str]


def format_cost(cost: float) -> str:
    return f"${cost:,.6f}" if cost == 0 or cost >= 1e-6 else "<$0.000001"


def part_of(record: Record) -> Part:
    kind = record["type"]
    if not is_current(record):
        return None, None, _words(kind, f"of version {_word(repr(record['version']))}, not interpreted"), False, False
    if kind == "tool_event":
        return *_tool_event(record), False, record.get("outcome") not in ("approval", "gate", "start")
    if kind == "payload_expiry":
        opens = record.get("status") == "intent"
        return *_expiry(record, opens), opens, not opens
    event = EVENTS.get(kind)
    if event is None:
        return *_unknown(record), False, False
    return *_DESCRIBERS.get(kind, _by_the_table)(record), event.starts is not None, event.ends is not None


def _word(value: object) -> str:
    if type(value) is not str:
        if not isinstance(value, (int, float)):
            return ""
        value = str(value)
    return value if len(value) <= _MAX_WORD else value[:_MAX_WORD] + "..."


def _words(*values: object) -> str:
    words = []
    for value in values:
        if type(value) is str and len(value) <= _MAX_WORD:
            if value:
                words.append(value)
        elif value is not None and (word := _word(value)):
            words.append(word)
    return "  ".join(words)


def _labelled(label: str, value: object) -> str | None:
    return f"{label} {word}" if value is not None and (word := _word(value)) else None


def _key(kind: str, identity: object) -> str | None:
    return f"{kind} {identity}" if identity and type(identity) is str else None


def _turn(record: Record) -> str | None:
    turn_id = record.get("turn_id")
    return "turn " + turn_id if turn_id and type(turn_id) is str else _key("turn", turn_of(record))


def _call(record: Record) -> str | None:
    return _key("call", record.get("call_id"))


def _origin(record: Record) -> str | None:
    return _key("turn", at(record, "origin", "parent_turn", "turn_id"))


def _payload(label: str, ref: object) -> str | None:
    if type(ref) is not dict:
        return None
    digest = found[:_HASH_PREFIX] if type(found := ref.get("hash")) is str else ""
    if ref.get("status") == "omitted":
        return _labelled(label, digest + (_labelled(" omitted:", ref.get("reason")) or ""))
    return f"{label} {digest}" if digest else None


def _usage(usage: object) -> str:
    try:
        counts = msgspec.convert(usage or {}, Counts)
    except (msgspec.ValidationError, UnicodeError):
        counts = read_counts(usage)
    words = "" if counts.input_tokens is None else f"{counts.input_tokens:,} in, "
    if counts.cache_read_input_tokens:
        words += f"{counts.cache_read_input_tokens:,} cache read, "
    if counts.cache_creation_input_tokens:
        words += f"{counts.cache_creation_input_tokens:,} cache write, "
    if counts.output_tokens is not None:
        words += f"{counts.output_tokens:,} out, "
    return words + ("cost unknown" if counts.cost is None else format_cost(counts.cost)) if words else "usage unknown"


def _turn_start(record: Record) -> _Described:
    parent = _key("dispatch", at(record, "origin", "dispatch_id")) or _origin(record)
    words = _words(record.get("ts"), record.get("role"), record.get("model"), _labelled("job", record.get("job_id")))
    return _turn(record), parent, words


def _turn_detail(record: Record) -> _Described:
    return _turn(record), None, "metadata incomplete" if record.get("complete") is False else ""


def _turn_end(record: Record) -> _Described:
    ending = (at(record, "termination", "status"), at(record, "termination", "reason"), record.get("condition_message"))
    coverage = "partial coverage" if record.get("request_coverage") == "partial" else None
    return _turn(record), None, _words(*ending, _usage(record.get("usage")), coverage)


def _request_start(record: Record) -> _Described:
    body = _payload("body", at(record, "manifest", "request"))
    return _key("request", record.get("attempt_id")), _turn(record), _words(record.get("requested_model"), body)


def _request_ending(record: Record) -> _Described:
    served = record.get("reported_model") if record.get("reported_model") != record.get("requested_model") else None
    outcome = (record.get("status"), _labelled("HTTP", record.get("http_status")), record.get("condition_message"))
    words = _words(*outcome, _labelled("served by", served), _usage(record.get("usage")))
    return _key("request", record.get("attempt_id")), _turn(record), words


def _tool_call(record: Record) -> _Described:
    return _call(record), _turn(record), _words(record.get("tool"), _payload("arguments", record.get("arguments")))


def _policy(record: Record) -> _Described:
    return _call(record), _turn(record), _labelled("policy", at(record, "decision", "approval")) or ""


def _tool_event(record: Record) -> _Described:
    outcome = record.get("outcome")
    if outcome == "start":
        words = "started"
    elif outcome == "approval":
        words = "approved" if at(record, "decision", "approved") else "not approved"
    elif outcome == "gate":
        words = _labelled("gate", at(record, "decision", "action")) or ""
    else:
        failed = "failed" if outcome == "ran" and record.get("success") is False else None
        words = _words(outcome, failed, _payload("result", record.get("result")))
    return _call(record), _turn(record), words


def _tool_payload(record: Record) -> _Described:
    preview = _payload("cut to", record.get("admitted")) if record.get("truncated") else None
    words = _words(_payload("output", record.get("full")), preview)
    turn_stream = text_at(record, "turn", "stream")
    if turn_stream and not turn_stream.endswith(f"{record.get('stream_id')}{STREAM_SUFFIX}"):
        return _evaluator(record), _call(record), words
    return _call(record), _turn(record), words


def _evaluator(record: Record) -> str:
    return f"capture for {_word(record.get('call_id'))} in {_word(record.get('stream_id'))}"


def _capture(record: Record) -> _Described:
    return _evaluator(record), _call(record), _word(record.get("status"))


def _capture_child(record: Record) -> _Described:
    return _call(record), _turn(record), _labelled("evaluator bytes", at(record, "capture", "bytes")) or ""


def _delivery_start(record: Record) -> _Described:
    words = _words(record.get("operation"), record.get("room"))
    return _key("delivery", record.get("delivery_id")), _turn(record), words


def _delivery_end(record: Record) -> _Described:
    ids = record.get("event_ids")
    events = ", ".join(map(_word, ids)) if isinstance(ids, list) else ids
    words = _words(record.get("status"), events, record.get("condition_message"))
    return _key("delivery", record.get("delivery_id")), _turn(record), words


def _dispatch(record: Record) -> _Described:
    return _key("dispatch", record.get("dispatch_id")), _origin(record), _word(at(record, "origin", "kind"))


def _auxiliary_turn(record: Record) -> _Described:
    return _key("turn", at(record, "child", "turn_id")), _turn(record), ""


def _verdict(record: Record) -> _Described:
    return None, None, _words("monitor verdict", record.get("approval_request_id"), record.get("verdict"))


def _gap(record: Record) -> _Described:
    period = f"from {_word(record.get('first_failure'))} to {_word(record.get('last_failure'))}"
    return None, None, f"! gap: records lost {period}: {_word(record.get('lost_records'))}"


def _omission(record: Record) -> _Described:
    return None, _turn(record), _words(_payload("payload", record.get("payload")), record.get("kind"))


def _expiry(record: Record, opens: bool) -> _Described:
    node = f"expiry of {_word(record.get('hash'))[:_HASH_PREFIX]} by {_word(record.get('stream_id'))}"
    return node, None, _word(record.get("ts" if opens else "status"))


def _by_the_table(record: Record) -> _Described:
    """A type that has no words of its own here."""
    event = EVENTS[record["type"]]
    if not (work := event.starts or event.ends):
        return _unknown(record)
    words = _words(record.get("status"), record.get("condition_message"))
    return _key(work, record.get(event.joins_by or "")), _turn(record), words


def _unknown(record: Record) -> _Described:
    return None, _turn(record), _words("record", record["type"], record.get("ts"))


_DESCRIBERS: dict[str, Callable[[Record], _Described]] = {
    "turn_start": _turn_start,
    "turn_metadata": _turn_detail,
    "turn_config": _turn_detail,
    "turn_end": _turn_end,
    "request_start": _request_start,
    "request_end": _request_ending,
    "request_error": _request_ending,
    "tool_call": _tool_call,
    "policy": _policy,
    "tool_payload": _tool_payload,
    "tool_capture_start": _capture,
    "tool_capture_end": _capture,
    "tool_capture_child": _capture_child,
    "delivery_start": _delivery_start,
    "delivery_end": _delivery_end,
    "auxiliary_dispatch": _dispatch,
    "auxiliary_turn": _auxiliary_turn,
    "monitor_verdict": _verdict,
    "gap": _gap,
    "payload_omitted": _omission,
}
