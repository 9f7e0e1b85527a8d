"""Amazon Bedrock Converse, whole replies only: its streams are binary. Replies name no model."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import objects_at, text_at


def matches(event: Mapping[str, Any]) -> bool:
    return "stopReason" in event


def read(event: Mapping[str, Any], reply: Reply) -> None:
    reply.note(stop_reason=event.get("stopReason"))
    for block in objects_at(event, "output", "message", "content"):
        reply.text.add(text_at(block, "text"))
        reply.thinking_blocks += "reasoningContent" in block
        reply.thinking.add(text_at(block, "reasoningContent", "reasoningText", "text"))
