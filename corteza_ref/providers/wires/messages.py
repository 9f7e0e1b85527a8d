"""Anthropic Messages."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, object_at, objects_at, text_at

_TYPES = ("message", "message_start", "content_block_start", "content_block_delta", "message_delta", "message_stop")
_FREE_REFUSALS = (None, "cyber", "cryptanalysis", "general_harms")
_RUN_IN_CONTAINER = ("code_execution", "bash_code_execution", "text_editor_code_execution")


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
        if block.get("type") == "fallback":
            reply.note(model=at(block, "to", "model"))
            _note_refusal(block.get("trigger"), reply)
        elif block.get("type") == "server_tool_use" and block.get("name") in _RUN_IN_CONTAINER:
            reply.billing.fees["containers"] = 1
    if at(details := message.get("stop_details") or at(event, "delta", "stop_details"), "type") == "refusal":
        _note_refusal(details, reply)
    # A stream opens with the model that was asked, although a fallback may serve it.
    for iteration in objects_at(message, "usage", "iterations"):
        if iteration.get("type") == "fallback_message":
            reply.note(model=iteration.get("model"))


def _note_refusal(details: object, reply: Reply) -> None:
    billing = reply.billing
    billing.refusals_are_free = billing.refusals_are_free is not False and at(details, "category") in _FREE_REFUSALS
