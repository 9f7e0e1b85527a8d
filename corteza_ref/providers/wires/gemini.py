"""Google Gemini. Each chunk of a stream has the shape of a whole reply."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import first_alternative, objects_at, text_at


def matches(event: Mapping[str, Any]) -> bool:
    return any(key in event for key in ("candidates", "usageMetadata", "modelVersion", "promptFeedback"))


def read(event: Mapping[str, Any], reply: Reply) -> None:
    candidate = first_alternative(event, "candidates")
    block_reason = text_at(event, "promptFeedback", "blockReason")
    if block_reason and block_reason.endswith("_UNSPECIFIED"):
        block_reason = None
    reply.blocked |= block_reason is not None
    reply.note(
        model=event.get("modelVersion"),
        response_id=event.get("responseId"),
        stop_reason=block_reason or candidate.get("finishReason"),
        usage=event.get("usageMetadata"),
    )
    for part in objects_at(candidate, "content", "parts"):
        reply.calls_tools |= bool(part.get("functionCall"))
        if part.get("thought"):
            reply.add_unblocked_thinking(text_at(part, "text"))
        else:
            reply.text.add(text_at(part, "text"))
