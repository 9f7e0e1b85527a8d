"""Derived usage repeats the canonical usage of the turns that it cites."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ...evidence import records
from ...evidence.script import Script, ScriptedTurn
from ...evidence.streams import AnyLine
from ..judgement import Judgement
from ..rows import ShareRow, TreeScan
from ..rule import Rule, on_record
from ..scan import StreamScan
from . import arithmetic
from .arithmetic import tokens_of

USAGE_DERIVED = Rule(
    "usage.derived",
    statement="Derived usage repeats the canonical token counts of the turns that it cites.",
    hint="List every originating turn in `usage_turns`. Sum only `turn_end` usage, never derived usage.",
    requirements="JOB-3 JOURNAL-3",
    level="warning",
    profile="jobs",
)


@on_record[records.AuxiliaryExit]
@on_record[records.MonitorVerdict]
def _on_derived(stream: StreamScan, record: records.AuxiliaryExit | records.MonitorVerdict, line: int) -> None:
    for target in record.usage_turns or ():
        stream.link(line, target, tokens_of(record.usage) if record.usage else None)


def judge_shares(tree: TreeScan, groups: Iterable[list[ShareRow]]) -> None:
    for group in groups:
        shares = [row.share for row in group if row.share is not None]
        if len(shares) == len(group):
            claim = group[0]
            tree.judgement.exercise(USAGE_DERIVED)
            expected = tuple(map(arithmetic.sum_known, zip(*shares, strict=True)))
            if claim.derived != expected:
                message = "Derived usage is not the canonical usage of the turns in `usage_turns`."
                details = {"expected": _named(expected), "found": _named(claim.derived)}
                tree.fail(USAGE_DERIVED, claim.source, claim.line, message, **details)


def _named(tokens: Sequence[int | None]) -> dict[str, int | None]:
    return {"input_tokens": tokens[0], "output_tokens": tokens[1]}


def require_derived(
    script: Script,
    judgement: Judgement,
    rule: Rule,
    holder: AnyLine | dict[str, Any],
    turns: Sequence[ScriptedTurn | None],
    **place: Any,
) -> None:
    """`holder` has passed its schema. Nothing is judged unless all of the turns have their ending on record."""
    ended = [turn for turn in turns if turn and turn.written(records.TurnEnd)]
    if len(ended) < len(turns):
        return
    listed = holder.get("usage_turns") or []
    holds = len(listed) == len(ended) and all(any(script.leads_to(ref, turn) for ref in listed) for turn in ended)
    details = {"expected": [script.ref_of(turn) for turn in ended], "found": listed, **place}
    judgement.require(rule, holds, "`usage_turns` are not the turns that did the work.", **details)
    if not ended:
        return  # the sum of no turns may be null or zero

    total = arithmetic.add_up(arithmetic.normalise(turn.written(records.TurnEnd)[0].get("usage")) for turn in ended)
    found = holder.get("usage") or None
    wrong = arithmetic.differences(total, found)
    message = f"Derived usage differs from the canonical usage of its turns in {', '.join(wrong)}."
    expected = {key: arithmetic.count(total, key) for key in wrong if key in arithmetic.SOURCES}
    judgement.require(rule, not wrong, message, expected=expected, found=found, **place)
