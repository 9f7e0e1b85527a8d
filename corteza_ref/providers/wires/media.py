"""OpenAI's embeddings, images and audio. They have usage, but no message and no stop reason."""

from collections.abc import Mapping
from typing import Any

from ..model_ids import identifier
from ..reply import Reply
from ..values import object_at

_LAST_EVENTS = ("image_generation.completed", "image_edit.completed", "transcript.text.done", "speech.audio.done")


def matches(event: Mapping[str, Any]) -> bool:
    return event.get("type") in _LAST_EVENTS or isinstance(event.get("data"), list)


def read(event: Mapping[str, Any], reply: Reply) -> None:
    reply.saw_end_marker = True
    svg_usage = object_at(event, "svg_usage")
    if model := identifier(svg_usage.get("model")):
        reply.billing.other_models[model] = svg_usage
