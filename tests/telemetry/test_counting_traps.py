"""Replies whose counts are easy to add twice, take from the wrong event, or turn into zero."""

import pytest

from corteza_ref.telemetry import parse_response
from tests.telemetry.replies import message, ndjson, sse


def gemini(**usage):
    return {"candidates": [{}], "usageMetadata": usage}


def chat(**fields):
    return {"choices": [], **fields}


def start(**usage):
    return {"type": "message_start", "message": message(stop_reason=None, usage=usage)}


def delta(**usage):
    return {"type": "message_delta", "delta": {}, "usage": usage}


REASONED = {"prompt_tokens": 8, "completion_tokens": 3, "completion_tokens_details": {"reasoning_tokens": 40}}
UNITS = {"billed_units": {"input_tokens": 1.0, "output_tokens": 6.0}}
# Each gives input, output and reasoning.
TRAPS = {
    "anthropic: input grows": (
        sse(start(input_tokens=8, output_tokens=1), delta(input_tokens=90, output_tokens=5), delta(output_tokens=6)),
        (90, 6, None),
    ),
    "anthropic: an error midway": (
        sse(start(input_tokens=8, output_tokens=1), {"type": "error", "error": {"type": "overloaded_error"}}),
        (8, 1, None),
    ),
    "anthropic: cache and iterations stay outside": (
        message(usage={"input_tokens": 0, "cache_read_input_tokens": 70, "iterations": [{"input_tokens": 900}]}),
        (0, None, None),
    ),
    "chat: cut before its usage": (sse(chat(usage=None)) + 'data: {"choices":[],"usage":{"prompt_to', (None,) * 3),
    "chat: null after its usage": (sse(chat(usage=REASONED), chat(usage=None), "[DONE]"), (8, 3, 40)),
    "chat: counts of the wrong type": (chat(usage={"prompt_tokens": True, "completion_tokens": -1}), (None,) * 3),
    "openrouter: comments": (": PROCESSING\n\n" + sse(chat(usage=REASONED)), (8, 3, 40)),
    "xai: reasoning stays outside": (chat(model="grok-4", usage=REASONED | {"total_tokens": 51}), (8, 3, 40)),
    "responses: a failure has usage": (
        sse({"type": "response.failed", "response": {"usage": {"input_tokens": 8, "output_tokens": 0}}}),
        (8, 0, None),
    ),
    "gemini: counts restart, then vanish": (
        sse(
            gemini(promptTokenCount=80, candidatesTokenCount=30, thoughtsTokenCount=4),
            gemini(promptTokenCount=8, candidatesTokenCount=2),
            gemini(trafficType="ON_DEMAND"),
            newline="\r\n",
        ),
        (8, 2, 4),
    ),
    "gemini: only thoughts": (
        gemini(promptTokenCount=8, toolUsePromptTokenCount=5, thoughtsTokenCount=40, totalTokenCount=53),
        (8, None, 40),
    ),
    "cohere: only billed": ({"finish_reason": "COMPLETE", "usage": UNITS}, (1, 6, None)),
    "cohere: actual before billed": (
        {"text": "", "meta": UNITS | {"tokens": {"input_tokens": 400.0, "output_tokens": 7.0}}},
        (400, 7, None),
    ),
    "ollama: a cached prompt": (ndjson({"done": False}, {"done": True, "eval_count": 0}), (None, 0, None)),
}


@pytest.mark.parametrize(("body", "counts"), TRAPS.values(), ids=TRAPS)
def test_counts_are_the_last_that_the_provider_reported(body, counts):
    found = parse_response(body)
    assert (found.input_tokens, found.output_tokens, found.reasoning_tokens) == counts
