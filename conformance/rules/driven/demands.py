"""Demands that several profiles make: of due records, fields, links to turns, derived usage and required writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...evidence.conversation import Exchange
from ..at_rest import arithmetic
from ..judgement import Judgement
from .script import Script, ScriptedTurn, Written

# The schemas let any nullable field be left out. These are promised wherever the host supplied them.
_NEEDED_WHEN_KNOWN = ("requested_model", "reported_model", "raw_usage")


def require_written(judgement: Judgement, exchange: Exchange, found: list[Written], due: int, what: str) -> bool:
    """Whether a command that met no fault left the records that were due from it."""
    message = f"`{exchange.name}` was answered, and the stream had {len(found)} of its {due} {what} records."
    return judgement.require("stream.written-on-return", len(found) >= due, message)


def require_fields(judgement: Judgement, rule: str, written: Written, expected: dict[str, Any]) -> None:
    judgement.exercise(rule)
    for key, value in expected.items():
        found = written.record.get(key)
        if found != value and (found is not None or key in _NEEDED_WHEN_KNOWN):
            message = f"This {written.type} has the wrong `{key}`."
            judgement.fail(rule, message, expected=value, found=found, **written.place)


def require_value(judgement: Judgement, rule: str, written: Written, key: str, expected: object) -> None:
    """For a field that the specification asks for, although its schema lets it be left out. `key` may be dotted."""
    found: Any = written.record
    for name in key.split("."):
        found = (found or {}).get(name)
    message = f"This {written.type} has the wrong `{key}`."
    judgement.require(rule, found == expected, message, expected=expected, found=found, **written.place)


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
