"""Supervised evaluators: their captures, their share of the turn's allowance, and their failures."""

from ..model import Effect, Send
from ..steps import Json, begin, begin_call, body, end, end_call, keep, kept, on, open_writer, request, scenario, send

_PROFILES = ("evaluators",)


def _evaluate(call: str, outcome: Json, *, fatal: bool = False) -> tuple[Send, ...]:
    command = send("evaluate", Effect("code", outcome, fatal), writer="e", context=kept(call, "context"))
    return on("evaluator", keep("evaluated", command))


def _call(turn: str, call: str, output: str) -> tuple[Send, ...]:
    admitted = f"[{call}, cut]"
    evaluated = _evaluate(call, {"status": "complete", "output": output, "admitted": admitted})
    return begin_call(turn, call), *evaluated, end_call(turn, call, admitted, receipt=kept("evaluated", "receipt"))


def _failed_call(call: str, outcome: Json, *, fatal: bool = False) -> tuple[Send, ...]:
    return begin_call("t", call), *_evaluate(call, outcome, fatal=fatal), end_call("t", call, "Failed.", success=False)


SCENARIOS = [
    scenario(
        "evaluator.captures",
        "A warm evaluator serves two turns, and captures what it then cuts.",
        open_writer(),
        begin("t1"),
        _call("t1", "first", "[1] 3.14 é\n" * 300),
        end("t1"),
        begin("t2"),
        _call("t2", "second", "[1] 2.72 字\n" * 200),
        end("t2"),
        profiles=_PROFILES,
    ),
    scenario(
        "evaluator.allowance",
        "An evaluator and its parent spend one `turn_bytes` between them. The next turn has all of it again.",
        open_writer(turn_bytes=10_000),
        begin("t1"),
        request("t1", sent=body("a" * 1500)),
        _call("t1", "too-large", "b" * 8000),
        _call("t1", "fits", "c" * 4000),
        request("t1", sent=body("d" * 3000)),
        _call("t1", "now-too-large", "e" * 4000),
        _call("t1", "still-fits", "f" * 1000),
        end("t1"),
        begin("t2"),
        _call("t2", "afresh", "g" * 9000),
        end("t2"),
        profiles=_PROFILES,
    ),
    scenario(
        "evaluator.nothing-left",
        "The parent's turn has no allowance left, so the evaluator has none either.",
        open_writer(turn_bytes=0),
        begin("t"),
        _call("t", "refused", "a" * 50),
        end("t"),
        profiles=_PROFILES,
    ),
    scenario(
        "evaluator.failures",
        "The code raises an error, then is interrupted, and then the evaluator is killed while it runs.",
        open_writer(),
        begin("t"),
        _failed_call("raises", {"status": "error", "error": {"class": "simpleError", "message": "No such object"}}),
        _failed_call("interrupted", {"status": "interrupted"}),
        _failed_call("dies", {"status": "interrupted"}, fatal=True),
        end("t"),
        profiles=_PROFILES,
    ),
]
