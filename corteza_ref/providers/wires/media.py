"""OpenAI's embeddings, images and audio. They have usage, but no message and no stop reason."""

from collections.abc import Mapping
from typing import Any

from ..model_ids import identifier
from ..reply import Reply
from ..usage import INPUT, OUTPUT, find_count
from ..values import object_at, objects_at

_LAST_EVENTS = ("image_generation.completed", "image_edit.completed", "transcript.text.done", "speech.audio.done")


def matches(event: Mapping[str, Any]) -> bool:
    return event.get("type") in _LAST_EVENTS or isinstance(event.get("data"), list)


def read(event: Mapping[str, Any], reply: Reply) -> None:
    reply.saw_end_marker = True
    svg_usage = object_at(event, "svg_usage")
    if model := identifier(svg_usage.get("model")):
        reply.billing.other_models[model] = svg_usage
    # An embedding has no output, and most providers leave that count out. In a record it would read as unknown.
    has_only_input = find_count(reply.raw_usage, INPUT) is not None and find_count(reply.raw_usage, OUTPUT) is None
    if has_only_input and any("embedding" in item for item in objects_at(event, "data")):
        reply.note(usage={"completion_tokens": 0})
