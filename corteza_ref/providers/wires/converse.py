"""Amazon Bedrock Converse. Only a prompt router names a model. Each event of a stream sits under its kind."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, object_at, objects_at, text_at


def matches(event: Mapping[str, Any]) -> bool:
    named = any(key in event for key in ("stopReason", "messageStart", "contentBlockDelta", "messageStop"))
    return named or at(event, "metadata", "usage") is not None


def read(event: Mapping[str, Any], reply: Reply) -> None:
    totals = object_at(event, "metadata") or event
    reply.note(stop_reason=event.get("stopReason") or at(event, "messageStop", "stopReason"), usage=totals.get("usage"))
    reply.note(model=at(totals, "trace", "promptRouter", "invokedModelId"))
    reply.billing.note_terms(
        service_tier=at(totals, "serviceTier", "type"), speed=at(totals, "performanceConfig", "latency")
    )
    if at(totals, "trace", "guardrail"):
        reply.billing.fees["guardrails"] = 1
    for block in objects_at(event, "output", "message", "content"):
        reply.text.add(text_at(block, "text"))
        reply.thinking_blocks += "reasoningContent" in block
        reply.thinking.add(text_at(block, "reasoningContent", "reasoningText", "text"))
    delta = object_at(event, "contentBlockDelta", "delta")
    reply.text.add(text_at(delta, "text"))
    if "reasoningContent" in delta:
        reply.thinking_blocks = 1
        reply.thinking.add(text_at(delta, "reasoningContent", "text"))
