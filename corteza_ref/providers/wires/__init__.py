"""Recognises which wire a JSON value belongs to, and reads it into a `Reply`.

Each wire's module has `matches(event)` and `read(event, reply)`, for whole replies and stream events alike.
"""

from collections.abc import Mapping
from typing import Any

from ..model_ids import identifier
from ..reply import Reply
from ..values import at, text_at
from . import chat_completions, cohere, converse, gemini, messages, ollama, responses

_WIRES = {
    "messages": messages,
    "responses": responses,
    "chat_completions": chat_completions,
    "gemini": gemini,
    "ollama": ollama,
    "converse": converse,
    "cohere": cohere,
}


def read_event(event: Mapping[str, Any], reply: Reply) -> None:
    # These paths hold on any wire, known or not.
    reply.note(model=at(event, "model"), usage=at(event, "usage"))
    reply.note(model=at(event, "meta", "model"))
    reply.error = reply.error or _error_kind(event) or _error_kind(at(event, "response"))
    for name, wire in _WIRES.items():
        if wire.matches(event):
            reply.wire = name
            wire.read(event, reply)
            return


def _error_kind(event: object) -> str | None:
    """The provider's code for a failure. Never its message, which can quote the prompt or the key."""
    if not isinstance(event, Mapping):
        return None
    # Cohere and Bedrock answer a bad request with little more than a message.
    bare_message = text_at(event, "message") and event.keys() <= {"message", "id", "code", "request_id", "__type"}
    if not (event.get("error") or bare_message or "error" in (event.get("type"), event.get("object"))):
        return None
    codes = (at(event, "error", "type"), at(event, "error", "status"), at(event, "error", "code"), event.get("code"))
    return next((code for code in map(identifier, codes) if code and " " not in code), "error")
