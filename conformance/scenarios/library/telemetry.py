"""Replies in several providers' forms, with the generations, counters and drift that they must give.

Only what providers document plainly is asked. Where parsers may fairly differ, no answer is stated.
"""

import json
from collections.abc import Iterable
from typing import Any

from ...evidence.conversation import Expectation
from ...rules.telemetry import SPOKEN
from ..model import Restart, Scenario, Send, Step, Together
from ..steps import HOST_FILES, Json, counts, expect, host_path, on, scenario, send

_TEXT = f"Try the {SPOKEN}, très bon."
_OPUS, _SONNET, _NEWER_SONNET = "claude-opus-4-1-20250805", "claude-sonnet-4-20250514", "claude-sonnet-4-5-20250929"
_OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": f"Too much {SPOKEN}"}}

Reply = tuple[str, str]  # the provider, and the body


def _message(model: str | None = _OPUS, usage: Json | None = None, **fields: Any) -> Json:
    usual = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": _TEXT}]}
    whole = {**usual, "stop_reason": "end_turn", "model": model, "usage": usage, **fields}
    return {key: value for key, value in whole.items() if value is not None}


def _anthropic(model: str | None = _OPUS, usage: Json | None = None, **fields: Any) -> Reply:
    return "anthropic", json.dumps(_message(model, usage, **fields))


def _chat(model: str = "gpt-4o-2024-11-20", finish: str = "stop", text: str = _TEXT, **fields: Any) -> Reply:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
    return "openai", json.dumps({"object": "chat.completion", "model": model, "choices": [choice], **fields})


def _reasoned(tokens: int) -> Reply:
    details = {"reasoning_tokens": tokens}
    return _chat("o3", usage={"prompt_tokens": 14, "completion_tokens": 90, "completion_tokens_details": details})


def _gemini_chunk(output_tokens: int, **ending: str) -> Json:
    candidate = {"content": {"role": "model", "parts": [{"text": _TEXT}]}, **ending}
    usage = {"promptTokenCount": 17, "candidatesTokenCount": output_tokens, "totalTokenCount": 17 + output_tokens}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-flash"}


def _events(provider: str, *events: Json) -> Reply:
    names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    return provider, "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))


_CLAUDE_STREAM = _events(
    "anthropic",
    {"type": "message_start", "message": _message(_SONNET, counts(33, 1), content=[], stop_reason=None)},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": _TEXT}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 12}},
    {"type": "message_stop"},
)
_GEMINI_STREAM = _events("google", _gemini_chunk(8), _gemini_chunk(16, finishReason="STOP"))
_RESPONSE = {"object": "response", "model": "gpt-5-2025-08-07", "status": "completed", "usage": counts(19, 6)}
_RESPONSES_STREAM = _events("openai", {"type": "response.completed", "response": {**_RESPONSE, "output": []}})
_COHERE = "cohere", json.dumps({"text": _TEXT, "finish_reason": "COMPLETE", "meta": {"model": "command-r"}})
_THOUGHT = [{"type": "thinking", "thinking": f"Is {SPOKEN} jam?", "signature": "c2ln"}, {"type": "text", "text": _TEXT}]


def _parse(rule: str, about: str, reply: Reply, max_len: int | None = None, **generation: Any) -> Send:
    command = send("parse_reply", provider=reply[0], body=reply[1], max_len=max_len)
    return expect(command, Expectation(f"telemetry.{rule}", f"Parsing {about}", {"generation": generation}))


def _named(about: str, reply: Reply, model: str, family: str) -> Send:
    return _parse("model", about, reply, model=model, family=family)


def _short(about: str, reply: Reply, finish: str, max_len: int | None = None, **generation: Any) -> Send:
    usual = {"finish_reason": finish, "truncated_by_us": False, "raw_chars": len(_TEXT)}
    capped = {"hit_token_cap": finish == "length"}
    return _parse("short", about, reply, max_len, **usual | capped | generation)


def _count(*replies: Reply, times: int = 1, route: str | None = None) -> Send:
    bodies = [body for _, body in replies]
    return send(
        "count_replies", dir=host_path("counts"), provider=replies[0][0], bodies=bodies, times=times, route=route
    )


def _read(about: str, families: Json | None = None, drift: list[tuple[str, str]] | None = None) -> Send:
    answers = [Expectation("telemetry.counters", about, {"counters": {"families": families}})] if families else []
    if drift is not None:
        entries = [{"from_model": before, "to_model": after} for before, after in drift]
        answers.append(Expectation("telemetry.drift", about, {"counters": {"drift": entries}}))
    return expect(send("read_counters", dir=host_path("counts")), *answers)


def _tally(total: int, missing: int) -> Json:
    return {"total": total, "missing": missing}


def _scenario(name: str, about: str, *steps: Step | Iterable[Step]) -> Scenario:
    return scenario(f"telemetry.{name}", about, HOST_FILES, *steps, profiles=("telemetry",))


_BUILDS = [f"model-{number}" for number in range(24)]
_USUAL = _anthropic(_OPUS, counts(10, 2))

SCENARIOS = [
    _scenario(
        "models",
        "Each place that a model id can be in, families, and replies that name no model.",
        _named("a Messages reply", _anthropic(), _OPUS, "opus"),
        _named("an older Claude id", _anthropic("claude-3-5-haiku-20241022"), "claude-3-5-haiku-20241022", "haiku"),
        _named("a new Claude tier", _anthropic("claude-ballad-7-20290101"), "claude-ballad-7-20290101", "ballad"),
        _named("a Messages stream", _CLAUDE_STREAM, _SONNET, "sonnet"),
        _named("a dated id", _chat(), "gpt-4o-2024-11-20", "gpt-4o"),
        _named("a date with no dashes", _chat("qwen-max-20250125"), "qwen-max-20250125", "qwen-max"),
        _named("digits that are no date", _chat("gpt-4-0613"), "gpt-4-0613", "gpt-4-0613"),
        _named("a body that is no object", ("openai", "null"), "unknown", "unknown"),
        _named("an id with no date", _chat("grok-4"), "grok-4", "grok-4"),
        _named("a Responses stream", _RESPONSES_STREAM, "gpt-5-2025-08-07", "gpt-5"),
        _named("a Gemini stream", _GEMINI_STREAM, "gemini-2.5-flash", "gemini-2.5-flash"),
        _named("a Cohere reply", _COHERE, "command-r", "command-r"),
        _named("a reply with no model", _anthropic(None), "unknown", "unknown"),
        _named("a proxy's error page", ("openai", "<h1>502 Bad Gateway</h1>"), "unknown", "unknown"),
        _named("an empty body", ("openai", ""), "unknown", "unknown"),
    ),
    _scenario(
        "counts",
        "Counts that are reported, zero or missing, and streams with running totals.",
        _parse("counts", "a count of zero", _anthropic(usage=counts(25, 0)), **counts(25, 0, reasoning_tokens=None)),
        _parse("counts", "a reply with no usage", _chat(), input_tokens=None, output_tokens=None, had_thinking=None),
        _parse("counts", "a reply with half its usage", _chat(usage={"prompt_tokens": 9}), output_tokens=None),
        _parse("counts", "reasoning tokens", _reasoned(64), **counts(14, 90, reasoning_tokens=64, had_thinking=True)),
        _parse("counts", "zero reasoning tokens", _reasoned(0), reasoning_tokens=0, had_thinking=False),
        _parse("counts", "a thinking block", _anthropic(content=_THOUGHT), reasoning_tokens=None, had_thinking=True),
        _parse("counts", "a Messages stream", _CLAUDE_STREAM, **counts(33, 12)),
        _parse("counts", "a Gemini stream", _GEMINI_STREAM, **counts(17, 16)),
    ),
    _scenario(
        "short",
        "The four kinds of short, alone and together, and a long reply that nobody asked to clip.",
        _short("a finished reply", _anthropic(), "stop"),
        _short("a Messages reply at its cap", _anthropic(stop_reason="max_tokens"), "length"),
        _short("a clipped reply", _chat(), "stop", 8, truncated_by_us=True),
        _short("a capped and clipped reply", _chat(finish="length"), "length", 8, truncated_by_us=True),
        _short("a reply of just `max_len`", _chat(), "stop", len(_TEXT)),
        _short("a long reply", _chat(text="word " * 1000 + "end"), "stop", raw_chars=5003),
        _parse("short", "an error body", ("anthropic", json.dumps(_OVERLOADED)), finish_reason="error"),
    ),
    _scenario(
        "counters",
        "Calls with and without counts, failed and unidentified ones, and then two processes counting at once.",
        _count(_anthropic(_SONNET, counts(100, 0)), _anthropic(_NEWER_SONNET, content=_THOUGHT), _CLAUDE_STREAM),
        _count(_anthropic(None, counts(7, 1)), ("anthropic", json.dumps(_OVERLOADED))),
        _read(
            "Counting five calls",
            {
                "sonnet": {"calls": 3, "input_tokens": _tally(133, 1), "output_tokens": _tally(12, 1)},
                "unknown": {"calls": 2, "input_tokens": _tally(7, 1)},
            },
        ),
        Together(tuple(on(process, _count(_USUAL, times=60)) for process in ("main", "second"))),
        _read("Counting from two processes", {"opus": {"calls": 120, "input_tokens": _tally(1200, 0)}}),
    ),
    _scenario(
        "drift",
        "A thousand identical calls, a new snapshot, another route, a restart, and more changes than the log keeps.",
        [_count(_anthropic(_SONNET), times=100)] * 10,  # in parts, so that a busy machine meets no timeout
        _read("A thousand identical calls", {"sonnet": {"calls": 1000}}, drift=[]),
        _count(_anthropic(None), _anthropic(_SONNET), _anthropic(_NEWER_SONNET)),
        _count(_USUAL, route="planning"),
        _count(_anthropic(_NEWER_SONNET)),
        _read("One change of snapshot", drift=[(_SONNET, _NEWER_SONNET)]),
        Restart(),
        _count(_USUAL),
        _read("A change across a restart", drift=[(_NEWER_SONNET, _OPUS), (_SONNET, _NEWER_SONNET)]),
        _count(*map(_anthropic, _BUILDS)),
        _read("Over 20 changes", drift=list(zip(_BUILDS[-2::-1], _BUILDS[::-1], strict=False))[:20]),
    ),
]
