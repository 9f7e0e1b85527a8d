"""Values that are empty, false, negative or huge, and each order of fallbacks in the specification's tables."""

import json
from typing import Any

from ..model import Send
from ..steps import (
    MODEL,
    OTHER_MODEL,
    Json,
    abort,
    begin,
    checkpoint,
    counts,
    end,
    failure,
    open_writer,
    reply,
    request,
    scenario,
    send,
    slow,
    tool_call,
)

_USER = {"role": "user", "content": "Hi"}
_SYSTEM, _DEVELOPER = ({"role": role, "content": f"The {role} says so."} for role in ("system", "developer"))
_TRICKY = 'a "quote } ] : ,", a brace { [ : , and a backslash \\'
_BODIES: list[Any] = [
    {"system": "First", "instructions": "Second", "messages": [_SYSTEM, _USER]},
    {"instructions": "Second", "system": None, "messages": [_SYSTEM, _USER]},
    {"system": "", "instructions": "Second", "tools": [], "messages": [_SYSTEM]},
    {"system": [], "tools": None, "messages": [_DEVELOPER]},
    {"instructions": "", "input": [_SYSTEM, _USER]},
    {"instructions": None, "input": [_USER, _DEVELOPER, _SYSTEM]},
    {"messages": [_DEVELOPER, _USER, _USER, {"role": "tool", "content": "system"}]},
    {"messages": [], "input": [_USER]},
    {"input": [_DEVELOPER], "messages": [_USER]},
    {"input": ""},
    {"input": [None, 0, False, "", "text", [], [_SYSTEM], {"type": "reasoning"}]},
    {"messages": [{"role": "user", "content": _TRICKY, "system": "no", "tools": [{"input": 1}]}], _TRICKY: _TRICKY},
    {"temperature": 0, "stream": False, "user": "", "stop": [], "penalty": -0.5, "top_p": 1e-7, "messages": [_USER]},
    {"seed": 2**63 - 1, "tools": [{"maximum": 2**53 + 1}], "messages": [{"role": "user", "id": -(2**53) - 1}]},
    {"__proto__": {"a": 1}, "constructor": 2, "System": 3, "metadata": {"system": 4, "messages": [5], "gone": None}},
    {},
    [_USER],
    None,
    0,
    "messages",
]
_TEXTS = [
    *(json.dumps(each, ensure_ascii=False) for each in _BODIES),
    "",
    ' \r\n\t{ "\\u0073ystem" : "Escaped key" , "messages" : [ ] }\r\n',
    '{"messages": [{"role": "user", "content": "Cut sh',
]

_READ, _WRITTEN = "cache_read_input_tokens", "cache_creation_input_tokens"
_NO_COUNTS = (None, -1, 2.5, "12", True)
_SPLIT = {"ephemeral_5m_input_tokens": 4, "ephemeral_1h_input_tokens": 0}


def _cached(in_prompt: Any, in_input: Any) -> Json:
    return {"prompt_tokens_details": {"cached_tokens": in_prompt}, "input_tokens_details": {"cached_tokens": in_input}}


# Each list is the usage of one turn's requests.
_USAGES: list[list[Json]] = [
    [counts(11, 3, prompt_tokens=500, completion_tokens=70, total_tokens=1)],
    [counts(0, 0, prompt_tokens=500, completion_tokens=70, total_tokens=570)],
    [{"prompt_tokens": 0, "completion_tokens": 0}, {"input_tokens": 4, "completion_tokens": 6}],
    [{"input_tokens": bad, "output_tokens": bad, "prompt_tokens": 8, "completion_tokens": 2} for bad in _NO_COUNTS],
    [counts(5, 1, **{_READ: bad, _WRITTEN: bad}) for bad in _NO_COUNTS],
    [counts(5, 1, **{_READ: 30}, **_cached(20, 10)), counts(5, 1, **_cached(200, 100))],
    [counts(5, 1, **{_READ: 0, _WRITTEN: 0}, **_cached(20, 10)), counts(5, 1, **_cached(0, 100))],
    [counts(5, 1, **{_READ: None}, **_cached(None, 7)), counts(5, 1, prompt_tokens_details=None, cache_creation=None)],
    [counts(5, 1), counts(5, 1, cache_creation={"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 9})],
    [counts(5, 1, cache_creation={f"ephemeral_{life}_input_tokens": 9}) for life in ("5m", "1h", "5m")],
    [counts(5, 1, cache_creation={**_SPLIT, "ephemeral_1h_input_tokens": bad}) for bad in _NO_COUNTS[1:]],
    [counts(2**31 - 1, 1), counts(2**31, 2**32 + 1, **{_READ: 2**33}), counts(10**14 + 1, 0)],
    [counts(5, 1, tier="", flag=False, unset=None, share=0.125, nested={"list": [0, {"deep": -1}]})],
    [counts(5, 1), {"input_tokens": 0}, counts(7, 2)],
    [{"output_tokens": 3, "input_tokens": -4, "total_tokens": 0}, counts(5, 1)],
    [counts(5, 1), {"total_tokens": 40}],
    [counts(5, 1), {"input_tokens": 6, "output_tokens": "3", "total_tokens": -9}],
    [{}, counts(5, 1)],
]

_TOTALS: list[Json] = [
    counts(0, 0, total_tokens=0, cost=0),
    {"prompt_tokens": 61, "completion_tokens": 7, "total_tokens": 99},
    counts(2**32 + 5, 1, cost=0.000123456789, reasoning_tokens=4, **{_READ: 8}),
    {"output_tokens": 7},
]
_ROUNDS: list[list[Json]] = [
    [counts(0, 0, total_tokens=0, cost=0)],
    [counts(5, 1, total_tokens=90, cost=0.25), counts(7, 2, total_tokens=9, cost=0), counts(2**32, 0, cost=1e-7)],
    [counts(5, 1, cost=0.25), counts(7, 2), counts(1, 1, cost=0.5)],
    [{"input_tokens": 5, "output_tokens": None, _READ: 3}, {"input_tokens": 1, _WRITTEN: 4, "cache_creation": _SPLIT}]
    * 2,
]
_FAILED = failure(usage=counts(30, 2), http_status=529, response_id="reply-0", stop_reason="overloaded", model=MODEL)


def _turn_of(name: str, *work: Send, reported: Json | None = None, request_events: bool = True) -> list[Send]:
    return [begin(name, request_events=request_events), *work, end(name, reported=reported)]


def _asks(turn: str, *outcomes: Json, **fields: Any) -> Send:
    return request(turn, *outcomes, sent="{}", **fields)


SCENARIOS = [
    scenario(
        "values.bodies",
        "Bodies have each order of fallbacks, empty and false parts, numbers past 2^53, or are no object.",
        open_writer(),
        _turn_of("t", *(request("t", sent=text) for text in _TEXTS)),
    ),
    scenario(
        "values.counts",
        "Counts come under two names at once, and are zero, null, negative, fractional, text or past 2^32.",
        open_writer(),
        *(
            _turn_of(f"t{number}", *(_asks(f"t{number}", reply(usage)) for usage in usages))
            for number, usages in enumerate(_USAGES)
        ),
    ),
    scenario(
        "values.totals",
        "Reported totals and checkpoints are zero, partial, priced or not, or under a provider's names.",
        open_writer(),
        *(_turn_of(f"r{number}", _asks(f"r{number}", _FAILED), reported=total) for number, total in enumerate(_TOTALS)),
        *(
            _turn_of(f"c{number}", *(send("checkpoint", turn=f"c{number}", usage=usage) for usage in rounds))
            for number, rounds in enumerate(_ROUNDS)
        ),
        _turn_of("both", checkpoint("both", 500, 40), _asks("both", _FAILED)),
        _turn_of("zeros", checkpoint("zeros", 500, 40), _asks("zeros", failure(usage=counts(0, 0)))),
        _turn_of("unknown", checkpoint("unknown", 500, 40), _asks("unknown", failure())),
    ),
    scenario(
        "values.endings",
        "Each way to end a turn meets complete and partial coverage, and replies differ from what came before them.",
        open_writer(),
        *(
            (begin(turn := f"{status}-{outcome['status']}"), _asks(turn, outcome), close(turn, status))
            for close, statuses in ((end, ("incomplete", "cancelled")), (abort, ("interrupted", "unknown")))
            for status in statuses
            for outcome in (reply(counts(21, 5)), _FAILED)
        ),
        begin("t"),
        _asks("t", _FAILED, {"status": "error"}, {"status": "complete", "usage": counts(4, 1)}),
        _asks("t", reply(counts(6, 2), status="interrupted"), provider="openai", wire="responses", model=OTHER_MODEL),
        _asks("t", _FAILED, reply(counts(8, 3), response_id="reply-1", stop_reason="max_tokens", http_status=201)),
        end("t", "incomplete", reported=None, reason="max_tokens"),
        (begin("quiet"), send("end_turn", turn="quiet", status="error", error={"class": "TypeError", "message": ""})),
        (begin("reasoned"), end("reasoned", reason="reply")),
    ),
    scenario(
        "values.tools",
        "Arguments are null, false, zero, empty or text, and so are outputs and previews.",
        open_writer(),
        begin("t"),
        (tool_call("t", arguments=value) for value in (None, False, 0, "", [], "null", [None, {"a": None}], -0.5)),
        tool_call("t", "Something", admitted="", tool="autre outil"),
        tool_call("t", "", admitted="[no output]", success=False),
        slow("tool", tool_call("t", "abc", admitted="abd", approval="ask")),
        tool_call("t", '{"looks": "like JSON"}\n'),
        end("t"),
        profiles=("tools",),
    ),
]
