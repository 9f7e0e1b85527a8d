"""Recognises which wire a JSON value belongs to, and reads it into a `Reply`.

Each wire's module has `matches(event)` and `read(event, reply)`, for whole replies and stream events alike.
"""

from collections.abc import Mapping
from typing import Any

from ..model_ids import identifier
from ..reply import Reply
from ..usage import counts_with_implied
from ..values import at, first_alternative, text_at
from . import chat_completions, cohere, converse, gemini, media, messages, ollama, responses

_WIRES = {
    "messages": messages,
    "responses": responses,
    "chat_completions": chat_completions,
    "gemini": gemini,
    "ollama": ollama,
    "converse": converse,
    "media": media,
    "cohere": cohere,
}
# Cohere, Bedrock and many gateways answer a bad request with little more than a message.
_BARE_ERROR_KEYS = {"message", "detail", "id", "code", "statusCode", "request_id", "__type"}


def read_event(event: Mapping[str, Any], reply: Reply) -> None:
    # These paths hold on any wire, known or not.
    reply.note(model=at(event, "model"), usage=at(event, "usage"))
    reply.note(model=at(event, "meta", "model"))
    reply.billing.note_terms(service_tier=event.get("service_tier"))
    # Responses, Cohere, Groq and OpenRouter each report a failure inside a part of their own.
    for part in (event, *map(event.get, ("response", "delta", "x_groq")), first_alternative(event, "choices")):
        reply.error = reply.error or _error_kind(part)
    for name, wire in _WIRES.items():
        if wire.matches(event):
            reply.wire = name
            wire.read(event, reply)
            break
    # Bedrock adds its own counts to the last event of any model's stream.
    if metrics := event.get("amazon-bedrock-invocationMetrics"):
        reply.saw_end_marker = True
        if None in counts_with_implied(reply.raw_usage):
            reply.note(usage=metrics)


def _error_kind(event: object) -> str | None:
    """The provider's code for a failure. Never its message, which can quote the prompt or the key."""
    if not event or not isinstance(event, Mapping):
        return None
    bare_message = (text_at(event, "message") or event.get("detail")) and event.keys() <= _BARE_ERROR_KEYS
    if not (event.get("error") or bare_message or "error" in (event.get("type"), event.get("object"))):
        return None
    codes = (at(event, "error", "type"), at(event, "error", "status"), at(event, "error", "code"), event.get("code"))
    return next((code for code in map(identifier, codes) if code and " " not in code), "error")
