"""Ollama's chat and generate endpoints."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, text_at


def matches(event: Mapping[str, Any]) -> bool:
    return "done" in event or "eval_count" in event


def read(event: Mapping[str, Any], reply: Reply) -> None:
    reply.note(
        # Early versions give no reason.
        stop_reason=event.get("done_reason") or ("stop" if event.get("done") is True else None),
        usage={key: event[key] for key in ("prompt_eval_count", "eval_count") if key in event},
    )
    reply.text.add(text_at(event, "message", "content") or text_at(event, "response"))
    reply.add_unblocked_thinking(text_at(event, "message", "thinking") or text_at(event, "thinking"))
    reply.calls_tools |= bool(at(event, "message", "tool_calls"))
