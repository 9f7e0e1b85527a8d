"""Other ways to spell the same records."""

from __future__ import annotations

import json
import os
from typing import Any

from corteza_ref.audit import captures, requests, stream
from corteza_ref.audit.captures import Captures
from corteza_ref.audit.encoding import to_utf8
from corteza_ref.audit.manifest import capture_manifest
from corteza_ref.audit.requests import Attempt, Request
from corteza_ref.audit.runtime import Runtime
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.tools import ToolCall
from corteza_ref.audit.turn import Turn
from corteza_ref.audit.writer import Writer

from ..patching import before, conforming, replaces, skip, wrap, wraps

# What neither a schema nor the specification asks for.
_OPTIONAL = {
    "gap": {"first_failure", "last_failure"},
    "payload_omitted": {"kind"},
    "policy": {"tool"},
    "request_start": {"phase", "request_ts", "journal"},
    "request_end": {"phase", "request_ts", "elapsed_ms", "request_headers", "cancelled", "stop_reason", "http_status"},
    "request_error": {"phase", "request_ts", "elapsed_ms", "request_headers", "cancelled", "http_status"},
    "tool_event": {"tool", "elapsed_ms"},
    "tool_payload": {"turn", "tool", "stage", "truncated"},
    "turn_end": {"route", "journal", "elapsed_ms"},
    "turn_metadata": {"complete", "details"},
    "turn_start": {"provider", "model"},
}


def _respell(**style: Any) -> None:
    for module in (stream, captures):
        wrap(module, "to_json", lambda original, value: to_utf8(json.dumps(json.loads(original(value)), **style)))


def _random_id() -> str:
    return os.urandom(16).hex()


@conforming("reservation.name-taken", "usage.retry", "tool.every-decision", "tail.first-record")
def random_ids() -> None:
    """Every id is random, and none is built from another."""
    wrap(Runtime, "__init__", lambda original, runtime, **parts: original(runtime, **parts, new_id=_random_id))
    wrap(Writer, "_next_turn_id", lambda original, writer: original(writer) and _random_id())
    for span in (Request, ToolCall):
        wrap(span, "__init__", lambda original, new, turn, _, *rest: original(new, turn, _random_id(), *rest))
    before(Attempt, "_record_start", lambda attempt: setattr(attempt, "id", _random_id()))


@conforming("tail.torn-twice", "request.three-wires")
def sorted_keys() -> None:
    """Keys are in alphabetical order, so the envelope comes last and a fragment does not show its type."""
    _respell(sort_keys=True, ensure_ascii=False)


@conforming("turn.odd-text", "quota.store-exactly-full")
def ascii_escapes() -> None:
    """Records and JSON payloads escape all that is not ASCII, and have spaces after their separators."""
    _respell(ensure_ascii=True)


@conforming("gap.whole-turn", "usage.lost-start")
def extra_fields_and_events() -> None:
    """Each record has a field of the writer's own, and an event of its own follows each turn_start and gap."""

    @wraps(Stream, "append")
    def append(original: Any, into: Stream, event_type: str, fields: Any) -> Any:
        was_failing = into.gap.lost_records
        written = original(into, event_type, fields | {"x_host": {"zone": "test", "load": [0.5, None]}})
        if event_type == "turn_start":
            original(into, "x_load_sample", {"turn_id": fields["turn_id"], "load": 0.5})
        if was_failing and written:
            original(into, "x_recovered", {})
        return written


@conforming("turn.metadata-fails", "quota.both-limits")
def no_turn_metadata() -> None:
    """No turn_metadata is written, so the records do not say which limits were in force."""
    skip(Turn, "record_metadata")


@conforming("turn.every-ending", "tool.every-decision", "usage.fallback", "notice.capture-failure")
def only_required_fields() -> None:
    """Fields that are null or optional are left out."""

    @wraps(Stream, "write_record")
    def write_record(original: Any, into: Stream, event_type: str, timestamp: str, fields: Any) -> None:
        unwanted = _OPTIONAL.get(event_type, ())
        kept = {name: value for name, value in fields.items() if value is not None and name not in unwanted}
        original(into, event_type, timestamp, kept)


@conforming("usage.missing-counts")
def no_prices() -> None:
    """No cost is ever estimated."""
    skip(Attempt, "_cost")


@conforming("quota.turn-one-byte-short", "quota.store-one-byte-short")
def captures_in_reverse() -> None:
    """A request's parts are captured last to first, so other ones are omitted when a limit is reached."""

    @replaces(requests, "capture_manifest")
    def in_reverse(into: Captures, body: object) -> Any:
        planned = _Plan()
        manifest = capture_manifest(planned, body)
        for ref, payload in reversed(planned.captures):
            ref.update(into.put(*payload))
        return manifest


class _Plan(Captures):
    """Hands out empty references, to be filled in later."""

    def __init__(self) -> None:
        self.captures: list[tuple[dict[str, Any], tuple[Any, ...]]] = []

    def put(self, kind: str, payload_format: str, data: bytes) -> dict[str, Any]:
        self.captures.append(({}, (kind, payload_format, data)))
        return self.captures[-1][0]
