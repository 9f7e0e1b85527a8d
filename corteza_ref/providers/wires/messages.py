"""Anthropic Messages."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, object_at, objects_at, text_at

_TYPES = ("message", "message_start", "content_block_start", "content_block_delta", "message_delta", "message_stop")


def matches(event: Mapping[str, Any]) -> bool:
    return event.get("type") in _TYPES or "stop_reason" in event


def read(event: Mapping[str, Any], reply: Reply) -> None:
    message = object_at(event, "message") or event
    reply.note(model=message.get("model"), response_id=message.get("id"), usage=message.get("usage"))
    reply.note(stop_reason=message.get("stop_reason") or at(event, "delta", "stop_reason"))
    for block in (*objects_at(message, "content"), object_at(event, "content_block"), object_at(event, "delta")):
        reply.thinking_blocks += block.get("type") in ("thinking", "redacted_thinking")
        reply.thinking.add(text_at(block, "thinking"))
        reply.text.add(text_at(block, "text"))
