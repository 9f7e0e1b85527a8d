"""What holds for any generation and any store of counters. Their values are judged against the scenario's answers."""

from __future__ import annotations

from ...evidence.schemas import violation
from ..judgement import Judgement
from .script import Script

# Every text that the scenarios have a model say holds this word.
SPOKEN = "marmalade"

_SHAPES = {"parse_reply": "generation", "read_counters": "counters"}


def judge_telemetry(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers(*_SHAPES):
        shape = _SHAPES[exchange.name]
        judgement.exercise("telemetry.schema")
        if flaw := violation(f"telemetry/{shape}.json", result[shape]):
            judgement.fail(
                "telemetry.schema", flaw.sentence(f"`{shape}` object"), expected=flaw.expected, found=flaw.found
            )
    for exchange, result in script.answers("read_counters"):
        files = (path for path, entry in exchange.after.items() if SPOKEN.encode() in (entry.content or b""))
        holder = next(files, None)
        message = "The text of a reply is in the telemetry store."
        judgement.require("telemetry.no-text", not holder and SPOKEN not in str(result), message, path=holder)
