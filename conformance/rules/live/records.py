"""What the live rules need to know of a record. Its shape is not trusted: the rules at rest judge that."""

from __future__ import annotations

from typing import Any

from corteza_ref.format.layout import is_hash
from corteza_ref.format.lines import Record

REQUEST_TYPES = ("request_start", "request_end", "request_error")

# Each of these is sure to come from a call of its own into the writer. Other records may share a call with them.
STEP_TYPES = frozenset(
    {
        "turn_start",
        "turn_end",
        "request_start",
        "tool_call",
        "delivery_start",
        "delivery_end",
        "auxiliary_dispatch",
        "auxiliary_exit",
    }
)

_REF_FIELDS = ("arguments", "result", "full", "admitted", "payload")
_IDENTIFYING_FIELDS = ("type", "turn_id", "call_id", "attempt_id", "delivery_id", "dispatch_id", "outcome")


def identity(record: Record) -> str:
    """The same for a record and for that record built again a moment later."""
    return repr([record.get(name) for name in _IDENTIFYING_FIELDS])


def turn_of(record: Record) -> str:
    return repr(record.get("turn_id"))


def declared_lost(record: Record) -> int:
    """What a gap says was lost; nothing for any other record."""
    count = record.get("lost_records") if record["type"] == "gap" else 0
    return int(count) if isinstance(count, int | float) and 0 < count < 2**63 else 0


def payload_refs(record: Record) -> list[dict[str, Any]]:
    values = [record.get(name) for name in _REF_FIELDS]
    if isinstance(manifest := record.get("manifest"), dict):
        for part in manifest.values():
            values += part if isinstance(part, list) else [part]
    return [value for value in values if isinstance(value, dict) and is_hash(value.get("hash")) and "status" in value]
