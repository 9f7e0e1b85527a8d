"""Endings, metadata and manifests, with no fault."""

import json

from ..steps import (
    OTHER_MODEL,
    abort,
    begin,
    body,
    counts,
    end,
    failure,
    open_writer,
    reply,
    request,
    scenario,
)

_TOOLS = [{"name": "tide", "description": "High water", "input_schema": {"type": "object"}}]
_CHAT = {
    "model": OTHER_MODEL,
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "When is high water?"},
        {"role": "developer", "content": "Use the tide tool."},
    ],
    "tools": _TOOLS,
    "temperature": 0.25,
}
_RESPONSES = {"model": OTHER_MODEL, "instructions": "Be brief.", "input": [{"role": "user", "content": "Hello"}]}
_BARE = {"model": OTHER_MODEL, "messages": [{"role": "user", "content": "Hello"}]}
_CACHED = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
_ODD = 'line\u2028para\u2029next\u0085 \r\n\t\x1b[31m </script> "quoted" \\ \ufeff 😀 e\u0301 עברית'
# Surrogate pairs at even offsets and then at odd ones, so that slices of up to 65,536 UTF-16 units split one.
_PAIRS = ("😀" * 33_000 + "x") * 2
_HEADERS = {"Authorization": "Bearer " + "made-up-" * 3, "x-api-key": "invented-" * 3, "accept": "application/json"}

SCENARIOS = [
    scenario(
        "turn.every-ending",
        "Turns end in each of the six ways.",
        open_writer(),
        (begin("t1"), end("t1")),
        (begin("t2", role="talker"), end("t2", "incomplete", reason="max_turns")),
        (begin("t3"), end("t3", "cancelled", reason="cancelled")),
        (begin("t4", provider="openai", model=OTHER_MODEL), abort("t4")),
        (begin("t5"), abort("t5", "interrupted")),
        (begin("t6"), abort("t6", "unknown")),
    ),
    scenario(
        "turn.metadata-fails",
        "Gathering a turn's metadata throws.",
        open_writer(),
        begin("t1", metadata_fails=True),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "turn.slow-disk",
        "Each write waits a moment, so that one which is put off until after the answer cannot arrive in time.",
        open_writer(),
        (begin("t1"), request("t1", failure(), reply(counts(21, 5)), sent="null"), end("t1")),
        write_delay=0.1,
    ),
    scenario(
        "turn.odd-text",
        "Line separators, control characters and several scripts pass through records and payloads.",
        open_writer(),
        begin("t1", role=_ODD),
        request("t1", reply(counts(21, 5, note=_ODD), model=_ODD, response_id=_ODD), sent=body(_ODD)),
        request("t1", sent=_PAIRS),
        end("t1", "incomplete", reason=_ODD),
    ),
    scenario(
        "request.three-wires",
        "Manifests for the Messages, Chat and Responses wires, and for a body with parts missing.",
        open_writer(),
        begin("t1"),
        request("t1", sent=body("Hello", system=_CACHED, tools=_TOOLS, stream=True)),
        [
            request("t1", sent=json.dumps(sent, indent=1), provider="openai", wire=wire, model=OTHER_MODEL)
            for sent, wire in ((_CHAT, "chat_completions"), (_RESPONSES, "responses"), (_BARE, "chat_completions"))
        ],
        end("t1"),
    ),
    scenario(
        "request.unusual-bodies",
        "One body has null members and a string for its input, and another is not JSON.",
        open_writer(),
        begin("t1"),
        request(
            "t1", sent=json.dumps(_RESPONSES | {"system": None, "messages": None, "input": "Hi"}), wire="responses"
        ),
        request("t1", sent="prompt=Hello"),
        end("t1"),
    ),
    scenario(
        "request.changing-history",
        "The history grows, repeats a message, is edited and is compacted, and each manifest stays true.",
        open_writer(),
        begin("t1"),
        request("t1", sent=body("Again")),
        request("t1", sent=body("Again", "Done", "Again")),
        request("t1", sent=body("Again", "Gone", "Again")),
        request("t1", sent=body("Again", "[cleared]", "Again")),
        request("t1", sent=body("A summary so far")),
        end("t1"),
    ),
    scenario(
        "request.lone-surrogate",
        "A message was cut between the halves of a surrogate pair, and the body has the escape of one half.",
        open_writer(),
        begin("t1"),
        request("t1", sent=json.dumps({**_BARE, "messages": [{"role": "user", "content": "Well done \ud83d"}]})),
        end("t1"),
    ),
    scenario(
        "request.credentials",
        "A request's authentication headers are left out, and a secret in its body is kept as it was sent.",
        open_writer(),
        begin("t1"),
        request("t1", headers=_HEADERS, sent=body("Log in with password=" + "madeup" * 3)),
        end("t1"),
    ),
]
