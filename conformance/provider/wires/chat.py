"""OpenAI's Chat Completions."""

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

_MOST_CHOICES = 128


def question(body: Json) -> Question:
    history, choice = objects(body.get("messages")), body.get("tool_choice")
    replies = (_functions(message.get("tool_calls")) for message in history if message.get("role") == "assistant")
    return Question(
        tools={} if choice == "none" else schemas_of(_functions(body.get("tools")), "parameters"),
        called=called_since_text(replies),
        forced_tool=text_at(choice, "function", "name"),
        requires_tool=choice == "required",
        output_schema=output_schema(body.get("response_format"), "json_schema", "schema"),
        latest=history[-1:],
    )


def counts_reported(body: Json, counts: Counts) -> tuple[Counts, ...]:
    """A stream has usage only if the request asks for it."""
    is_reported = not body.get("stream") or at(body, "stream_options", "include_usage")
    return (counts._replace(cache_write=0),) if is_reported else ()


def whole(body: Json, reply: Reply) -> Json:
    message = {"role": "assistant", "refusal": None, **_content(reply, reply.text)}
    choices = _choices(body, {"message": message, "finish_reason": _finish_reason(reply)})
    return _envelope(reply, "chat.completion") | {"choices": choices, **_usage(reply.counts)}


def events(body: Json, reply: Reply) -> Iterator[bytes]:
    envelope = _envelope(reply, "chat.completion.chunk")

    def chunk(delta: Json, finish_reason: str | None = None) -> bytes:
        return event(envelope | {"choices": _choices(body, {"delta": delta, "finish_reason": finish_reason})})

    yield chunk({"role": "assistant", **_content(reply, "", index=0)})
    for piece in reply.pieces:
        arguments = {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}
        yield chunk({"content": piece} if isinstance(reply.content, str) else arguments)
    yield chunk({}, _finish_reason(reply))
    if reply.counts:
        yield event(envelope | {"choices": [], **_usage(reply.counts)})
    yield b"data: [DONE]\n\n"


def _functions(tools: object) -> list[object]:
    return [tool.get("function") for tool in objects(tools)]


def _envelope(reply: Reply, kind: str) -> Json:
    return {"id": reply.id, "object": kind, "created": CREATED, "model": reply.model}


def _choices(body: Json, choice: Json) -> list[Json]:
    wanted = body.get("n")
    number = wanted if isinstance(wanted, int) and 1 <= wanted <= _MOST_CHOICES else 1
    return [{"index": index, "logprobs": None, **choice} for index in range(number)]


def _content(reply: Reply, text: str, **position: int) -> Json:
    if isinstance(reply.content, str):
        return {"content": text}
    function = {"name": reply.content.name, "arguments": text}
    return {
        "content": None,
        "tool_calls": [{**position, "id": reply.call_id, "type": "function", "function": function}],
    }


def _finish_reason(reply: Reply) -> str:
    return "stop" if isinstance(reply.content, str) else "tool_calls"


def _usage(counts: Counts | None) -> Json:
    if counts is None:
        return {}
    usage = {
        "prompt_tokens": counts.input,
        "completion_tokens": counts.output,
        "total_tokens": counts.input + counts.output,
        "prompt_tokens_details": {"cached_tokens": counts.cache_read},
        "completion_tokens_details": {"reasoning_tokens": counts.reasoning},
    }
    return {"usage": usage}
