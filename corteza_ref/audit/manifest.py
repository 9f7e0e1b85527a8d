"""The manifest of a request: its exact body, and the parts of it that repeat from one request to the next."""

import json

import msgspec

from ..interrupts import ignoring
from .captures import Captures
from .encoding import JsonObject, to_json, to_utf8

_PART_KEYS = frozenset({"system", "instructions", "tools", "messages", "input"})


def as_sent(body: object) -> str | bytes:
    """A copy that the host cannot change."""
    if isinstance(body, str):
        return body
    return bytes(body) if isinstance(body, bytes | bytearray | memoryview) else to_json(body)


def capture_manifest(captures: Captures, body: object) -> JsonObject:
    sent = to_utf8(as_sent(body))
    parsed = _parse(sent)
    parts = parsed or {}
    messages = _messages(parts)
    return {
        "request": captures.put("request", "text", sent),
        "system": captures.json("context", _system(parts, messages)),
        "tools": captures.json("context", parts.get("tools")),
        "messages": [captures.json("context", message) for message in messages],
        "settings": captures.json("context", parsed and _settings(parsed)),
    }


def _parse(body: bytes) -> JsonObject | None:
    # Python's parser is slower, but takes the lone surrogates and NaNs that Python's encoder sends.
    for parse in (msgspec.json.decode, json.loads):
        with ignoring(ValueError, RecursionError):
            value = parse(body)
            return value if isinstance(value, dict) else None
    return None


def _messages(parts: JsonObject) -> list[object]:
    messages = parts.get("messages")
    if messages is None:
        messages = parts.get("input")
    if messages is None:
        return []
    return messages if isinstance(messages, list) else [messages]


def _system(parts: JsonObject, messages: list[object]) -> object:
    for key in ("system", "instructions"):
        if parts.get(key) is not None:
            return parts[key]
    return [item for item in messages if isinstance(item, dict) and item.get("role") in ("system", "developer")] or None


def _settings(parts: JsonObject) -> JsonObject:
    return {key: value for key, value in parts.items() if key not in _PART_KEYS}
