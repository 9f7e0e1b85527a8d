"""Anthropic's Messages."""

from __future__ import annotations

from collections.abc import Iterator

from ...evidence.served import Counts
from .common import Json, Question, Reply, at, called_since_text, event, objects, schemas_of, text_at


def question(body: Json) -> Question:
    history, choice = objects(body.get("messages")), at(body, "tool_choice", "type")
    replies = (objects(message.get("content")) for message in history if message.get("role") == "assistant")
    return Question(
        tools={} if choice == "none" else schemas_of(objects(body.get("tools")), "input_schema"),
        called=called_since_text(replies),
        forced_tool=text_at(body, "tool_choice", "name"),
        requires_tool=choice == "any",
        output_schema=at(body, "output_config", "format", "schema") or at(body, "output_format", "schema"),
        latest=history[-1:],
    )


def counts_reported(body: Json, counts: Counts) -> tuple[Counts, ...]:
    return (_at_start(counts), counts) if body.get("stream") else (counts,)


def whole(body: Json, reply: Reply) -> Json:
    is_text = isinstance(reply.content, str)
    return {
        "id": reply.id,
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [_block(reply)],
        "stop_reason": "end_turn" if is_text else "tool_use",
        "stop_sequence": None,
        **_usage(reply.counts),
    }


def events(body: Json, reply: Reply) -> Iterator[bytes]:
    message, is_text = whole(body, reply), isinstance(reply.content, str)
    opening = {"content": [], "stop_reason": None, **_usage(reply.counts and _at_start(reply.counts))}
    yield event({"type": "message_start", "message": message | opening})
    empty: Json = {"text": ""} if is_text else {"input": {}}
    yield event({"type": "content_block_start", "index": 0, "content_block": _block(reply) | empty})
    yield event({"type": "ping"})
    kind, key = ("text_delta", "text") if is_text else ("input_json_delta", "partial_json")
    for piece in reply.pieces:
        yield event({"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: piece}})
    yield event({"type": "content_block_stop", "index": 0})
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield event({"type": "message_delta", "delta": stop, **_usage(reply.counts)})
    yield event({"type": "message_stop"})


def _at_start(counts: Counts) -> Counts:
    return counts._replace(output=counts.reasoning + 1)


def _block(reply: Reply) -> Json:
    if isinstance(reply.content, str):
        return {"type": "text", "text": reply.content}
    return {"type": "tool_use", "id": reply.call_id, "name": reply.content.name, "input": reply.content.arguments}


def _usage(counts: Counts | None) -> Json:
    if counts is None:
        return {}
    usage = {
        "input_tokens": counts.input,
        "output_tokens": counts.output,
        "cache_read_input_tokens": counts.cache_read,
        "cache_creation_input_tokens": counts.cache_write,
        "cache_creation": {"ephemeral_5m_input_tokens": counts.cache_write, "ephemeral_1h_input_tokens": 0},
        "output_tokens_details": {"thinking_tokens": counts.reasoning},
    }
    return {"usage": usage}
