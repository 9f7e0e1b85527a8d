"""Cohere Chat, v1 and v2. Real replies name no model."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, object_at, objects_at, text_at

_V2_EVENTS = ("message-start", "content-start", "content-delta", "message-end")


def matches(event: Mapping[str, Any]) -> bool:
    return event.get("type") in _V2_EVENTS or any(key in event for key in ("event_type", "finish_reason", "meta"))


def read(event: Mapping[str, Any], reply: Reply) -> None:
    if event.get("type") in _V2_EVENTS:
        reply.note(response_id=event.get("id"))
        _read_body(object_at(event, "delta"), reply)
    elif event.get("event_type") == "stream-end":
        if text_at(event, "response", "text"):
            reply.forget_content()
        _read_body(object_at(event, "response"), reply)
        reply.note(stop_reason=event.get("finish_reason"))
    elif event.get("event_type") in (None, "text-generation"):
        _read_body(event, reply)


def _read_body(body: Mapping[str, Any], reply: Reply) -> None:
    reply.note(
        model=at(body, "meta", "model"),
        response_id=body.get("id") or body.get("response_id"),
        stop_reason=body.get("finish_reason"),
        usage=body.get("usage") or body.get("meta"),
    )
    reply.text.add(text_at(body, "text"))
    reply.calls_tools |= bool(body.get("tool_calls"))
    for block in (*objects_at(body, "message", "content"), object_at(body, "message", "content")):
        reply.text.add(text_at(block, "text"))
        reply.add_unblocked_thinking(text_at(block, "thinking"))
