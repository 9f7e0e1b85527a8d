"""What holds for any generation and any store of counters. Each scenario states their values, and names the rule."""

from __future__ import annotations

from ..evidence.schemas import violation
from ..evidence.script import Script
from .judgement import Judgement
from .rule import Rule, on_script

TELEMETRY_SCHEMA = Rule(
    "telemetry.schema",
    statement="Generations, counters and drift entries follow their schemas.",
    hint="Compare the value with `schemas/telemetry/`. Counts are integers or null.",
    requirements="GEN-7 COUNT-7",
    source="reading",
    needs="script",
)
TELEMETRY_MODEL = Rule(
    "telemetry.model",
    statement="Every reply gives a generation, with its model id and family, or `unknown`.",
    hint="Look at `model`, `modelVersion`, `meta.model` and a stream's first event. A Claude id's family is its tier "
    "word, and any other id only loses a final date.",
    requirements="MODEL-1 MODEL-2 MODEL-3 MODEL-4",
    needs="script",
    leads_to="telemetry.counters telemetry.drift",
)
TELEMETRY_COUNTS = Rule(
    "telemetry.counts",
    statement="A generation's counts are the provider's own: null when unreported, and the last of a stream.",
    hint="Never default a count to 0. Counts in a stream are running totals, so replace them and do not add.",
    requirements="GEN-1 GEN-2 GEN-3",
    needs="script",
    leads_to="telemetry.counters",
)
TELEMETRY_SHORT = Rule(
    "telemetry.short",
    statement="A generation keeps apart a finished reply, the provider's cap, our own clipping and an error.",
    hint="Take `finish_reason` from the provider alone. Measure `raw_chars` first, and clip only to a given `max_len`.",
    requirements="GEN-4 GEN-5 GEN-6",
    needs="script",
)
TELEMETRY_COUNTERS = Rule(
    "telemetry.counters",
    statement="Counters count every call by family, from any number of processes, and count a missing figure as "
    "missing.",
    hint="Add to `missing` where a count is null, keep unidentified calls under `unknown`, and update the store under "
    "a lock.",
    requirements="COUNT-1 COUNT-2 COUNT-6",
    needs="script",
)
TELEMETRY_DRIFT = Rule(
    "telemetry.drift",
    statement="The drift log has the newest 20 changes of a route's exact model id, and nothing else.",
    hint="Keep the last known id of each route in the store. A first call, a repeat and `unknown` are no change.",
    requirements="COUNT-3 COUNT-4",
    needs="script",
)
TELEMETRY_NO_TEXT = Rule(
    "telemetry.no-text",
    statement="The counters and the drift log hold no conversation text.",
    hint="Store ids, numbers and times. Keep the reply, its reasoning and error messages out of the store.",
    requirements="COUNT-5",
    needs="script",
)


# Every text that the scenarios have a model say holds this word.
SPOKEN = "marmalade"
_SHAPES = {"parse_reply": "generation", "read_counters": "counters"}


@on_script
def _judge_telemetry(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers(*_SHAPES):
        shape = _SHAPES[exchange.name]
        judgement.exercise(TELEMETRY_SCHEMA)
        if flaw := violation(f"telemetry/{shape}.json", result[shape]):
            judgement.fail(
                TELEMETRY_SCHEMA, flaw.sentence(f"`{shape}` object"), expected=flaw.expected, found=flaw.found
            )
    for exchange, result in script.answers("read_counters"):
        files = (path for path, entry in exchange.after.items() if SPOKEN.encode() in (entry.content or b""))
        holder = next(files, None)
        message = "The text of a reply is in the telemetry store."
        judgement.require(TELEMETRY_NO_TEXT, not holder and SPOKEN not in str(result), message, path=holder)
