"""Work that is past any small buffer, list or counter."""

from ..model import PLACEHOLDER, Damage, Send
from ..steps import (
    Json,
    begin,
    body,
    checkpoint,
    counts,
    end,
    error,
    failure,
    open_writer,
    optional,
    reply,
    request,
    scenario,
    tear,
    tool_call,
    under,
    whole_turn,
)

_MIB = 1 << 20
_LONG_TEXT = "Très long, 長い. " * 7000  # 140 kB, with characters across each power of two
_LARGE = body(_LONG_TEXT * 8)
_LONG_REPLY = reply(counts(21, 5, note=_LONG_TEXT))


def _history(length: int) -> str:
    return body(*(f"Message {number}" for number in range(length)))


_LONG_HISTORY = _history(1100)


def _tripled(turn: str, letter: str, size: int) -> Send:
    """A system message is captured in the body, as a message and as the system prompt: three times its size."""
    between = ['{"messages":[{"role":"system","content":"', '"}]}']
    text: Json = {PLACEHOLDER: "repeat", "text": letter, "times": size, "between": between}
    return request(turn, sent=text)


SCENARIOS = [
    scenario(
        "scale.default-limits",
        "One turn captures a little over the default 256 MiB. The next still has room, and a record of 5 MiB.",
        open_writer(),
        begin("t1"),
        (_tripled("t1", letter, 17 * _MIB) for letter in "abcde"),
        _tripled("t1", "f", _MIB // 2),
        end("t1"),
        begin("t2"),
        _tripled("t2", "g", _MIB),
        request("t2", reply(counts(21, 5, note={PLACEHOLDER: "repeat", "text": "h", "times": 5 * _MIB}))),
        end("t2"),
        (begin("t3"), end("t3")),  # in the same stream, however long that now is
    ),
    scenario(
        "scale.long-outage",
        "Over a thousand records are lost in one outage, most of them omissions.",
        open_writer(quota_bytes=0),
        begin("t"),
        under(error(operation="write"), *[request("t", sent=_history(30))] * 30),
        end("t"),
    ),
    scenario(
        "scale.many-outages",
        "Forty outages follow each other, and every other one begins with a torn line.",
        open_writer(),
        *((*under(tear() if turn % 2 else error(), begin(f"t{turn}")), end(f"t{turn}")) for turn in range(40)),
    ),
    scenario(
        "scale.many-turns",
        "One writer has 130 turns open at once, and writes thousands of records in one of them.",
        open_writer(quota_bytes=0),
        (begin(f"t{turn}") for turn in range(130)),
        request("t0", reply(counts(3, 1)), sent="{}"),
        (end(f"t{turn}") for turn in range(1, 130)),
        request("t0", sent=_history(2100)),
        end("t0"),
    ),
    scenario(
        "scale.long-turn",
        "One turn has 260 requests, one request has 40 attempts, and one turn has 260 checkpoints.",
        open_writer(),
        begin("t1"),
        (request("t1", reply(counts(100 + number, 7)), sent="{}") for number in range(260)),
        end("t1"),
        begin("t2"),
        request("t2", *[failure(usage=counts(9, 1))] * 39, reply(counts(21, 5)), sent="{}"),
        end("t2", reported=None),
        begin("t3", request_events=False),
        (checkpoint("t3", 50 + number, 3, cost=0.00004) for number in range(260)),
        end("t3", reported=None),
    ),
    scenario(
        "scale.many-messages",
        "A history of 1,100 messages nearly fills its turn and its store, and is then sent again.",
        open_writer(turn_bytes=2 * len(_LONG_HISTORY), quota_bytes=2 * len(_LONG_HISTORY)),  # the body, and its parts
        begin("t"),
        [request("t", sent=_LONG_HISTORY)] * 2,
        end("t"),
    ),
    scenario(
        "scale.long-texts",
        "Records pass 64 KiB and payloads 1 MiB. They are cut late, and a payload's last byte is damaged.",
        open_writer(),
        begin("t1"),
        under(optional(tear(_MIB + 1, "store", attempts=0)), request("t1", sent=_LARGE)),
        request("t1", _LONG_REPLY),
        under(optional(tear(70_001, attempts=0)), request("t1", _LONG_REPLY)),
        under(optional(tear(70_001, attempts=1)), request("t1", _LONG_REPLY)),
        under(optional(tear(70_001, "store", attempts=1)), request("t1", sent=_LONG_TEXT)),
        under(optional(tear(70_001)), request("t1", _LONG_REPLY)),
        end("t1"),
        Damage(_LARGE, "last-byte"),
        whole_turn("t2", sent=_LARGE),
    ),
    scenario(
        "scale.many-calls",
        "One turn has seventy tool calls, and one of them has long arguments and a long output.",
        open_writer(),
        begin("t"),
        (tool_call("t", approval="deny") for _ in range(70)),
        tool_call("t", _LONG_TEXT * 8, admitted=_LONG_TEXT, arguments={"text": _LONG_TEXT}),
        end("t"),
        profiles=("tools",),
    ),
]
