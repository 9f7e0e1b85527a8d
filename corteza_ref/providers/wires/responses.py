"""OpenAI Responses."""

from collections.abc import Mapping
from typing import Any

from ..model_ids import identifier
from ..reply import Reply
from ..values import at, count_at, object_at, objects_at, text_at

# Calls that the host has to answer, unlike those that the provider runs itself.
_HOST_CALLS = ("function_call", "custom_tool_call", "computer_call", "local_shell_call", "apply_patch_call")
_FEE_OF_CALL = {
    "web_search_call": "web_searches",
    "file_search_call": "storage_searches",
    "x_search_call": "social_searches",
    "code_interpreter_call": "containers",
    "shell_call": "containers",
    "image_generation_call": "images",
}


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
        case "response.output_item.done":
            _charge_item(object_at(event, "item"), reply)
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
        reply.billing.fees.clear()
    for item in items:
        _count_item(item, reply)
        _charge_item(item, reply)
        text = reply.thinking if item.get("type") == "reasoning" else reply.text
        for part in objects_at(item, "summary") + objects_at(item, "content"):
            text.add(text_at(part, "text") or text_at(part, "refusal"))
    reply.billing.note_terms(service_tier=response.get("service_tier"))
    if response.get("usage"):
        _read_tool_usage(response, reply)


def _read_tool_usage(response: Mapping[str, Any], reply: Reply) -> None:
    """The provider's own account of its tools, where it gives one, replaces our count of their calls."""
    if (searches := count_at(response, "tool_usage", "web_search", "num_requests")) is not None:
        reply.billing.fees["web_searches"] = searches
    drawing = object_at(response, "tool_usage", "image_gen")
    tool = next((tool for tool in objects_at(response, "tools") if tool.get("type") == "image_generation"), None)
    if count_at(drawing, "output_tokens") and (model := identifier(at(tool, "model"))):
        reply.billing.other_models[model] = drawing
        reply.billing.fees.pop("images", None)


def _count_item(item: Mapping[str, Any], reply: Reply) -> None:
    reply.thinking_blocks += item.get("type") == "reasoning"
    reply.calls_tools |= _is_for_host(item)


def _charge_item(item: Mapping[str, Any], reply: Reply) -> None:
    fee = _FEE_OF_CALL.get(text_at(item, "type") or "")
    only_reads_page = at(item, "action", "type") in ("open_page", "find", "find_in_page")
    if fee and not (_is_for_host(item) or only_reads_page or item.get("status") == "failed"):
        reply.billing.fees[fee] = reply.billing.fees.get(fee, 0) + 1


def _is_for_host(item: Mapping[str, Any]) -> bool:
    if item.get("type") == "shell_call":
        return at(item, "environment", "type") in (None, "local")
    return item.get("type") in _HOST_CALLS or item.get("execution") == "client"
