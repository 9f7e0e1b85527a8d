"""OpenAI Responses."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, object_at, objects_at, text_at

# Calls that the host has to answer, unlike those that the provider runs itself.
_HOST_CALLS = ("function_call", "custom_tool_call", "computer_call", "local_shell_call", "apply_patch_call")


def matches(event: Mapping[str, Any]) -> bool:
    if event.get("object") == "response" or (text_at(event, "type") or "").startswith("response."):
        return True
    return "status" in event and isinstance(event.get("output"), list)


def read(event: Mapping[str, Any], reply: Reply) -> None:
    match event.get("type"):
        case "response.output_text.delta" | "response.refusal.delta":
            reply.text.add(text_at(event, "delta"))
        case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
            reply.thinking.add(text_at(event, "delta"))
        case "response.output_item.added":
            _count_item(object_at(event, "item"), reply)
        case None:
            _read_response(event, reply)
        case "response.completed" | "response.incomplete" | "response.failed" as closing:
            reply.note(stop_reason=closing.removeprefix("response."))
            _read_response(object_at(event, "response"), reply)
        case _:
            _read_response(object_at(event, "response"), reply)


def _read_response(response: Mapping[str, Any], reply: Reply) -> None:
    reply.note(model=response.get("model"), response_id=response.get("id"), usage=response.get("usage"))
    if response.get("status") not in ("queued", "in_progress"):
        reply.note(stop_reason=at(response, "incomplete_details", "reason") or response.get("status"))
    if items := objects_at(response, "output"):
        reply.forget_content()
    for item in items:
        _count_item(item, reply)
        text = reply.thinking if item.get("type") == "reasoning" else reply.text
        for part in objects_at(item, "summary") + objects_at(item, "content"):
            text.add(text_at(part, "text") or text_at(part, "refusal"))


def _count_item(item: Mapping[str, Any], reply: Reply) -> None:
    reply.thinking_blocks += item.get("type") == "reasoning"
    reply.calls_tools |= item.get("type") in _HOST_CALLS
