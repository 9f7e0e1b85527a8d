"""Google Gemini. Each chunk of a stream has the shape of a whole reply."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..usage import counts_with_implied
from ..values import at, first_alternative, object_at, objects_at, text_at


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
    for alternative in objects_at(event, "candidates"):
        _read_grounding(object_at(alternative, "groundingMetadata"), reply)
    # Until its last chunk, a stream's total may be that of the prompt alone.
    implies_none = at(reply.raw_usage, "candidatesTokenCount") is None and not counts_with_implied(reply.raw_usage)[1]
    reply.billing.fees["uncounted_text"] = int(implies_none and reply.text.chars > 0)


def _read_grounding(grounding: Mapping[str, Any], reply: Reply) -> None:
    fees = reply.billing.fees
    for key in ("webSearchQueries", "imageSearchQueries"):
        if isinstance(queries := grounding.get(key), list):
            # Chunks repeat the queries, and each distinct one is billed once.
            reply.search_queries.update(f"{key} {query}" for query in queries if query and isinstance(query, str))
            fees["web_searches"] = len(reply.search_queries)
    if any("maps" in chunk for chunk in objects_at(grounding, "groundingChunks")):
        fees["map_searches"] = 1
    if grounding.get("retrievalQueries"):
        fees["storage_searches"] = 1
