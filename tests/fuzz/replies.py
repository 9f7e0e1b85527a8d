"""A provider's reply reads the same however it arrives, and yields only counts that can be stored and added."""

import json

import msgspec

from corteza_ref.providers.parser import ReplyParser
from corteza_ref.telemetry import Generation, parse_response
from tests.telemetry.replies import message, ndjson, sse

_CHAT = {
    "model": "gpt-4o",
    "choices": [{"index": 0, "delta": {"content": "é", "reasoning_content": "hm"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 9, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 2}},
}
_RESPONSE = {
    "object": "response",
    "model": "gpt-5",
    "status": "completed",
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "a"}]}],
    "usage": {"input_tokens": 9, "output_tokens": 4, "output_tokens_details": {"reasoning_tokens": 1}},
}
_GEMINI = {
    "modelVersion": "gemini-2.5-pro",
    "candidates": [{"content": {"parts": [{"text": "a", "thought": True}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 4, "thoughtsTokenCount": 1},
}
_CACHED = {"input_tokens": 1, "cache_creation_input_tokens": 5, "cache_creation": {"ephemeral_1h_input_tokens": 5}}


def seeds():
    delta = {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 7}}
    ollama = {"model": "llama3", "message": {"content": "a"}, "done": True, "prompt_eval_count": 9, "eval_count": 4}
    converse = {
        "output": {"message": {"content": [{"text": "a"}]}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 9},
    }
    cohere = {"text": "a", "finish_reason": "COMPLETE", "meta": {"billed_units": {"input_tokens": 9.0}}}
    for text in (
        sse({"type": "message_start", "message": message(usage=_CACHED)}, delta, {"type": "message_stop"}),
        sse(_CHAT, "[DONE]"),
        sse({"type": "response.completed", "response": _RESPONSE}, {"type": "error", "error": {"type": "busy"}}),
        json.dumps([_GEMINI, _GEMINI], indent=1),
        *map(ndjson, (message(), ollama, converse, cohere)),
    ):
        yield text.encode()


def probe(data):
    whole = _described(parse_response(data))
    parser, step = ReplyParser(keep_text=True), 1 + len(data) % 61
    for start in range(0, len(data), step):
        parser.feed(data[start : start + step])
    parser.feed(b"", final=True)
    assert _described(Generation.from_reply(parser.reply, None)) == whole
    if b"\r" not in data:
        assert _described(parse_response(data.replace(b"\n", b"\r\n"))) == whole


def _described(generation):
    fields = msgspec.to_builtins(generation)
    for name, value in fields.items():
        if name.endswith("_tokens") and value is not None:
            assert type(value) is int, name
            assert value >= 0, name
    return json.dumps(fields)
