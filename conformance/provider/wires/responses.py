"""OpenAI's Responses."""

from __future__ import annotations

from collections.abc import Iterator

from ...evidence.served import Counts
from .common import (
    CREATED,
    Json,
    Question,
    Reply,
    at,
    called_since_text,
    event,
    objects,
    output_schema,
    schemas_of,
    text_at,
)


def question(body: Json) -> Question:
    history, choice = objects(body.get("input")), body.get("tool_choice")
    replies = ([item] for item in history if item.get("type") == "function_call" or item.get("role") == "assistant")
    has_results = any(item.get("type") == "function_call_output" for item in history)
    return Question(
        tools={} if choice == "none" else schemas_of(objects(body.get("tools")), "parameters"),
        called=called_since_text(replies),
        forced_tool=text_at(choice, "name"),
        requires_tool=choice == "required",
        output_schema=output_schema(at(body, "text", "format"), "schema"),
        latest=history[-1:] or body.get("input"),
        continues=text_at(body, "previous_response_id") if has_results else None,
    )


def counts_reported(body: Json, counts: Counts) -> tuple[Counts, ...]:
    return (counts._replace(cache_write=0),)


def whole(body: Json, reply: Reply) -> Json:
    return {
        "id": reply.id,
        "object": "response",
        "created_at": CREATED,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": reply.model,
        "output": [_item(reply)],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": reply.counts and _usage(reply.counts),
    }


def events(body: Json, reply: Reply) -> Iterator[bytes]:
    for number, (name, fields) in enumerate(_events(whole(body, reply), reply)):
        yield event({"type": f"response.{name}", "sequence_number": number, **fields})


def _events(response: Json, reply: Reply) -> Iterator[tuple[str, Json]]:
    item, is_text = _item(reply), isinstance(reply.content, str)
    begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    empty: Json = {"content": []} if is_text else {"arguments": ""}
    yield "output_item.added", {"output_index": 0, "item": item | empty | {"status": "in_progress"}}
    place = {"item_id": item["id"], "output_index": 0}
    if is_text:
        place["content_index"] = 0
        yield "content_part.added", place | {"part": _part("")}
        yield from (("output_text.delta", place | {"delta": piece, "logprobs": []}) for piece in reply.pieces)
        yield "output_text.done", place | {"text": reply.text, "logprobs": []}
        yield "content_part.done", place | {"part": _part(reply.text)}
    else:
        yield from (("function_call_arguments.delta", place | {"delta": piece}) for piece in reply.pieces)
        yield "function_call_arguments.done", place | {"name": item["name"], "arguments": reply.text}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield "completed", {"response": response}


def _item(reply: Reply) -> Json:
    item = {"id": f"item_{reply.id}", "status": "completed"}
    if isinstance(reply.content, str):
        return {**item, "type": "message", "role": "assistant", "content": [_part(reply.content)]}
    return item | {
        "type": "function_call",
        "call_id": reply.call_id,
        "name": reply.content.name,
        "arguments": reply.text,
    }


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def _usage(counts: Counts) -> Json:
    return {
        "input_tokens": counts.input,
        "output_tokens": counts.output,
        "total_tokens": counts.input + counts.output,
        "input_tokens_details": {"cached_tokens": counts.cache_read, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": counts.reasoning},
    }
