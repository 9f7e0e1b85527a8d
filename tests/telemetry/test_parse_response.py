import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corteza_ref.providers import framing
from corteza_ref.providers.parser import ReplyParser
from corteza_ref.telemetry import Generation, parse_response
from tests.providers.junk import junk
from tests.telemetry.replies import generation, message, ndjson, sse


def test_labelled_cases_pass_with_and_without_the_provider(shared_data):
    cases = [json.loads(line) for line in (shared_data / "provider-cases.jsonl").read_bytes().splitlines()]
    assert cases
    for case in cases:
        body = case["body"]
        forms = [body, body.encode()] if isinstance(body, str) else [body, json.dumps(body), json.dumps(body, indent=1)]
        for form in forms:
            for provider in (case["provider"], None):
                found = parse_response(form, provider)
                assert {key: getattr(found, key) for key in case["expect"]} == case["expect"], case["name"]


def chunk(delta=None, finish=None, model="gpt-4o", index=0, **fields):
    return {"model": model, "choices": [{"index": index, "delta": delta or {}, "finish_reason": finish}]} | fields


def gemini(parts, finish=None, **usage):
    candidate = {"content": {"parts": parts}, "finishReason": finish}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-pro"}


COUNTS = {"input_tokens": 7, "output_tokens": 2}
CHAT_COUNTS = {"prompt_tokens": 7, "completion_tokens": 2}
COHERE_COUNTS = {"tokens": COUNTS, "billed_units": {"input_tokens": 1, "output_tokens": 1}}
GEMINI_CHUNKS = [
    gemini([{"text": "hm", "thought": True}, {"text": "Eb"}], promptTokenCount=169, candidatesTokenCount=2),
    gemini([{"text": "b é"}], "STOP", promptTokenCount=7),
]
RESPONSE = {
    "object": "response",
    "model": "gpt-5",
    "status": "completed",
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "Ebb é"}]}],
    "usage": COUNTS,
}
STREAMS = {
    "anthropic": (
        "claude-opus-4-6",
        sse(
            {"type": "message_start", "message": message(content=[], stop_reason=None, usage={"input_tokens": 7})},
            {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Ebb é"}},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {"input_tokens": None, "output_tokens": 2},
            },
        ),
    ),
    "azure, two choices": (
        "gpt-4o",
        sse(
            {"model": "", "choices": []},
            chunk({"content": "Ebb é"}),
            chunk(finish="stop"),
            chunk({"content": "Flood"}, "length", index=1),
            {"model": "", "choices": [], "usage": CHAT_COUNTS},
            "[DONE]",
        ),
    ),
    "groq": ("gpt-4o", sse(chunk({"content": "Ebb é"}, "stop", x_groq={"usage": CHAT_COUNTS}), newline="\r")),
    "responses": (
        "gpt-5",
        sse(
            {"type": "response.output_text.delta", "delta": "Ebb é"},
            {"type": "response.completed", "response": RESPONSE},
        ),
    ),
    "gemini": ("gemini-2.5-pro", "\ufeff" + sse(*GEMINI_CHUNKS, newline="\r\n")),
    "gemini array": ("gemini-2.5-pro", json.dumps(GEMINI_CHUNKS, indent=2)),
    "cohere v1": (
        "unknown",
        ndjson(
            {"event_type": "stream-start", "is_finished": False},
            {"event_type": "text-generation", "text": "Ebb é"},
            {
                "event_type": "stream-end",
                "finish_reason": "COMPLETE",
                "response": {"text": "Ebb é", "meta": COHERE_COUNTS},
            },
        ),
    ),
    "cohere v2": (
        "unknown",
        sse(
            {"type": "content-delta", "delta": {"message": {"content": {"text": "Ebb é"}}}},
            {"type": "message-end", "delta": {"finish_reason": "COMPLETE", "usage": COHERE_COUNTS}},
        ).rstrip(),
    ),
    "ollama": (
        "qwen3:8b",
        ndjson(
            {"model": "qwen3:8b", "done": False, "message": {"content": "Ebb é"}},
            {"model": "qwen3:8b", "done": True, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 2},
        ),
    ),
    "converse": (
        "unknown",
        json.dumps(
            {
                "output": {"message": {"content": [{"text": "Ebb é"}]}},
                "stopReason": "end_turn",
                "usage": {"inputTokens": 7, "outputTokens": 2},
            }
        ),
    ),
    "data over several lines": (
        "gpt-5",
        "".join(f"data:{line}\n" for line in json.dumps(RESPONSE, indent=1).splitlines()) + "\n",
    ),
}


@pytest.mark.parametrize(("model", "stream"), STREAMS.values(), ids=STREAMS)
def test_each_wire_whole_and_byte_by_byte(model, stream):
    whole = parse_response(stream)
    assert (whole.model, whole.text, whole.raw_chars, whole.finish_reason) == (model, "Ebb é", 5, "stop")
    assert (whole.input_tokens, whole.output_tokens) == (7, 2)
    parser = ReplyParser(keep_text=True)
    for byte in stream.encode():
        parser.feed(bytes([byte]))
    parser.feed(b"", final=True)
    assert Generation.from_reply(parser.reply) == whole


@pytest.mark.parametrize("stream", [stream for _, stream in STREAMS.values()], ids=STREAMS)
def test_a_stream_cut_anywhere_invents_nothing(stream):
    for end in range(0, len(stream), 3):
        cut = parse_response(stream[:end])
        assert cut.finish_reason in (None, "stop")
        assert cut.output_tokens in (None, 2)
        assert "Ebb é".startswith(cut.text)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (message(stop_reason="model_context_window_exceeded"), "length"),
        (message(stop_reason="tool_use"), "tool_calls"),
        (message(stop_reason="pause_turn"), "other"),
        (message(stop_reason="max_tokens", content=[]), "length"),
        (chunk(finish="function_call"), "tool_calls"),
        (chunk(finish="REASON_MAX_LEN"), "length"),
        (gemini([{"functionCall": {"name": "tide"}}], "STOP"), "tool_calls"),
        (gemini([], "RECITATION"), "content_filter"),
        (gemini([], "MALFORMED_FUNCTION_CALL"), "error"),
        ({"promptFeedback": {"blockReason": "OTHER"}}, "content_filter"),
        (RESPONSE | {"status": "cancelled"}, "cancelled"),
        (RESPONSE | {"status": "queued"}, None),
        (RESPONSE | {"status": "incomplete", "incomplete_details": {"reason": "steered"}}, "other"),
        ({"text": "", "finish_reason": "ERROR_LIMIT"}, "length"),
        ({"text": "", "finish_reason": "ERROR_TOXIC"}, "content_filter"),
        (gemini([], "STOP") | {"promptFeedback": {"blockReason": "BLOCK_REASON_UNSPECIFIED"}}, "stop"),
        (sse(gemini([]), newline="\r\n") + json.dumps({"error": {"status": "UNAVAILABLE"}}, indent=2), "error"),
        (sse(gemini([])) + ndjson({"error": {"status": "UNAVAILABLE"}}), "error"),
        ({"choices": [{"finish_reason": None, "error": {"code": 502}}]}, "error"),
        (sse(chunk(), chunk(x_groq={"error": "over_capacity"})), "error"),
        (sse({"type": "message-end", "delta": {"error": "internal"}}), "error"),
        (sse({"type": "response.completed", "response": {"usage": COUNTS}}), "stop"),
        (sse({"type": "response.failed", "response": {"error": None}}), "error"),
        ({"detail": "Unauthorized"}, "error"),
        ({"statusCode": 401, "message": "Access denied"}, "error"),
        ({"error": "model 'x' not found"}, "error"),
        ({"id": "1", "message": "invalid request"}, "error"),
        ([{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}}], "error"),
        (ndjson({"model": "m", "done": False}, {"error": "out of memory"}), "error"),
        ("event: error\ndata: upstream went away\n\n" + sse(chunk(finish="stop")), "error"),
    ],
)
def test_finish_reasons(body, reason):
    found = parse_response(body)
    assert (found.finish_reason, found.hit_token_cap) == (reason, reason == "length")


THINKING = {"type": "thinking", "thinking": "Neaps."}


@pytest.mark.parametrize(
    ("body", "had_thinking", "blocks", "chars"),
    [
        (message(), False, 0, 0),
        (message(content=[THINKING, THINKING]), True, 2, 12),
        (message(content=[{"type": "redacted_thinking", "data": "AA"}]), True, 1, None),
        (message(content=[THINKING], usage={"output_tokens_details": {"thinking_tokens": 0}}), False, 1, 6),
        (sse({"type": "message_start", "message": message(stop_reason=None)}), None, None, None),
        (chunk({"content": "x"}, "stop"), None, None, None),
        (chunk({"reasoning_content": "Neaps."}, "stop"), True, 1, 6),
        (chunk(usage={"completion_tokens_details": {"reasoning_tokens": 9}}), True, None, None),
        (RESPONSE | {"output": [{"type": "reasoning", "summary": [{"text": "Neaps."}]}]}, True, 1, 6),
    ],
)
def test_thinking_has_three_values(body, had_thinking, blocks, chars):
    found = parse_response(body)
    assert (found.had_thinking, found.thinking_blocks, found.thinking_chars) == (had_thinking, blocks, chars)


@pytest.mark.parametrize(("max_len", "length"), [(None, 5000), (5000, 5000), (1900, 1900), (0, 0)])
def test_clipping_changes_only_the_text(max_len, length):
    found = parse_response(message(content=[{"type": "text", "text": "é" * 5000}]), max_len=max_len)
    assert (len(found.text), found.truncated_by_us) == (length, length < 5000)
    assert (found.raw_chars, found.finish_reason, found.hit_token_cap) == (5000, "stop", False)


def test_a_failed_call_is_a_row_without_the_errors_text():
    raised = Generation.failed(TimeoutError("my prompt"), "openai", requested_model="gpt-4o")
    answered = parse_response({"error": {"type": "overloaded_error", "message": "my prompt"}})
    assert (raised.error, answered.error) == ("TimeoutError", "overloaded_error")
    for row in (raised, answered):
        assert (row.finish_reason, row.raw_chars, row.family, row.input_tokens) == ("error", 0, "unknown", None)
        assert "my prompt" not in json.dumps(row.as_dict())


def test_the_provider_is_inferred_unless_given():
    bodies = [message(), chunk(model="grok-3"), gemini([]), chunk(model="llama3")]
    assert [parse_response(body).provider for body in bodies] == ["anthropic", "xai", "google", "unknown"]
    assert parse_response(message(), "bedrock").provider == "bedrock"


@pytest.mark.parametrize(
    "body",
    [None, 7, "", b"\xff\xfe\0", "<html>502</html>", "[" * 100_000, '{"a":' * 100_000, '{"a":' + "9" * 5000 + "}", {}],
    ids=lambda body: repr(body)[:12],
)
def test_the_unidentifiable_is_unknown(body):
    assert parse_response(body) == Generation("", None, 0, False)


def test_what_cannot_be_an_id_is_unknown():
    assert {generation(model).model for model in ("\ud800", "a\nb", "x" * 5000, " ", 4)} == {"unknown"}


def test_an_oversized_event_is_skipped_and_the_rest_read(monkeypatch):
    monkeypatch.setattr(framing, "MAX_EVENT_CHARS", 500)
    found = parse_response(sse(chunk({"content": "x" * 600}), chunk({"content": "y"}, "stop", usage=CHAT_COUNTS)))
    assert (found.text, found.input_tokens) == ("y", 7)


@given(st.lists(junk, max_size=4), st.binary())
def test_nothing_raises(events, noise):
    for body in (events, sse(*map(json.dumps, events)), ndjson(*events).encode() + noise, noise):
        assert parse_response(body).raw_chars >= 0
