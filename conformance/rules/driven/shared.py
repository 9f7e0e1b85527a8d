"""What several profiles share: links to turns, derived usage, required writes and files that must stay as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...evidence.playthrough import Exchange
from ..at_rest import arithmetic
from ..judgement import Judgement
from .script import Script, ScriptedTurn


def require_link(
    script: Script, judgement: Judgement, rule: str, name: str, ref: object, turn: ScriptedTurn, **place: Any
) -> None:
    message = f"`{name}` does not lead to the right turn."
    judgement.require(rule, script.leads_to(ref, turn), message, expected=script.ref_of(turn), found=ref, **place)


def require_derived(
    script: Script,
    judgement: Judgement,
    rule: str,
    holder: dict[str, Any],
    turns: Sequence[ScriptedTurn | None],
    **place: Any,
) -> None:
    """`holder` has passed its schema. Nothing is judged unless all of the turns have their ending on record."""
    ended = [turn for turn in turns if turn and turn.written("turn_end")]
    if len(ended) < len(turns):
        return
    listed = holder.get("usage_turns", [])
    holds = len(listed) == len(ended) and all(any(script.leads_to(ref, turn) for ref in listed) for turn in ended)
    details = {"expected": [script.ref_of(turn) for turn in ended], "found": listed, **place}
    judgement.require(rule, holds, "`usage_turns` are not the turns that did the work.", **details)
    if not ended:
        return  # the sum of no turns may be null or zero

    total = arithmetic.add_up(arithmetic.normalise(turn.written("turn_end")[0].record.get("usage")) for turn in ended)
    found = holder.get("usage") or None
    wrong = arithmetic.differences(total, found)
    message = f"Derived usage differs from the canonical usage of its turns in {', '.join(wrong)}."
    expected = {key: arithmetic.count(total, key) for key in wrong if key in arithmetic.SOURCES}
    judgement.require(rule, not wrong, message, expected=expected, found=found, **place)


def judge_required_write(judgement: Judgement, rule: str, exchange: Exchange, result: dict[str, Any]) -> None:
    if not exchange.faulted:
        if "failed" in result:
            judgement.fail(rule, f"`{exchange.name}` failed although nothing went wrong.", found=result["failed"])
    elif not exchange.outlasted:
        message = f"`{exchange.name}` could not write, and its caller was not told."
        judgement.require(rule, "failed" in result, message, expected="an error", found="success")


def changed_files(exchange: Exchange) -> set[str]:
    """The files that a command found, and then changed or removed."""
    found = ((path, entry.content) for path, entry in exchange.before.items() if entry.content is not None)
    return {path for path, content in found if path not in exchange.after or exchange.after[path].content != content}
