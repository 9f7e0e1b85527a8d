"""OpenAI Chat Completions, which xAI, Groq, OpenRouter, Azure and many others also speak."""

from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from ..values import at, first_alternative, object_at, objects_at, text_at


def matches(event: Mapping[str, Any]) -> bool:
    return "choices" in event


def read(event: Mapping[str, Any], reply: Reply) -> None:
    choice = first_alternative(event, "choices")
    reply.note(response_id=event.get("id"), stop_reason=choice.get("finish_reason"))
    if not event.get("usage"):
        reply.note(usage=at(event, "x_groq", "usage") or choice.get("usage"))
    message = object_at(choice, "message") or object_at(choice, "delta")
    reply.text.add(text_at(message, "content") or text_at(message, "refusal") or text_at(choice, "text"))
    reply.add_unblocked_thinking(text_at(message, "reasoning_content") or text_at(message, "reasoning"))
    for part in objects_at(message, "content"):
        reply.text.add(text_at(part, "text"))
        for thought in objects_at(part, "thinking"):  # Mistral
            reply.add_unblocked_thinking(text_at(thought, "text"))
    # This wire shows that the provider searched or ran tools, but not how often it charges for them.
    cites_pages = any(note.get("type") == "url_citation" for note in objects_at(message, "annotations"))
    if cites_pages or message.get("executed_tools") or event.get("web_search"):  # OpenAI, Groq, Z.ai
        reply.billing.fees["uncounted_tools"] = 1
