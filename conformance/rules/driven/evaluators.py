"""An evaluator captures for its parent's call, out of its parent's allowance."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from corteza_ref.format.layout import TOOL_WORKERS

from ...evidence.conversation import Exchange
from ..judgement import Judgement
from ..live.records import payload_refs
from .demands import require_link, require_value
from .limits import DEFAULT_LIMITS, stored_sizes
from .script import Script, ScriptedTurn, Written
from .tools import judge_output

_STEPS = ("tool_capture_start", "tool_payload", "tool_capture_end")


class _Evaluation(NamedTuple):
    exchange: Exchange
    turn: ScriptedTurn
    call: Exchange  # the parent's `begin_call`
    records: list[Written]

    @property
    def stored_bytes(self) -> int:
        return sum(stored_sizes(self.records).values())


def judge_evaluators(script: Script, judgement: Judgement) -> None:
    evaluations = list(_evaluations(script))
    for evaluation in evaluations:
        if not evaluation.exchange.faulted and evaluation.exchange.error is None:
            _judge_records(script, evaluation, judgement)
        _judge_link(script, evaluation, judgement)
    if not any(exchange.faulted for exchange in script.act.exchanges):
        for turn in script.turns:
            if own := [evaluation for evaluation in evaluations if evaluation.turn is turn]:
                _judge_spending(script, turn, own, judgement)


def _evaluations(script: Script) -> Iterator[_Evaluation]:
    for exchange in script.commands("evaluate"):
        call = script.source_of(exchange, "context")
        if call and exchange.performed and (turn := script.turn(call, call.command["turn"])):
            yield _Evaluation(exchange, turn, call, script.written(*_STEPS, during=exchange))


def _judge_records(script: Script, evaluation: _Evaluation, judgement: Judgement) -> None:
    rule = "evaluator.as-it-happened"
    exchange, turn, call, records = evaluation
    run = exchange.performed[0]
    due = _STEPS[:1] if exchange.result is None else _STEPS if "output" in run.outcome else _STEPS[::2]
    found = tuple(each.type for each in records if each.type in due)[-len(due) :]
    details = {"expected": due, "found": found, **(records[0].place if records else {})}
    if not judgement.require(rule, found == due, "The evaluator's stream lacks this call's records.", **details):
        return
    steps = {each.type: each for each in records if each.type in due}
    start = steps["tool_capture_start"]
    message = "The code ran before this tool_capture_start was in the stream."
    judgement.require("effect.announced", start.is_on(run.disk), message, **start.place)
    nested = str(PurePosixPath(start.path).parent) == TOOL_WORKERS
    judgement.require(rule, nested, f"An evaluator's stream is not in {TOOL_WORKERS}/.", **start.place)
    for written in steps.values():
        for announced in script.written("tool_call", during=call):
            require_value(judgement, rule, written, "call_id", announced.record["call_id"])
        if "turn" in written.record:
            require_link(script, judgement, rule, "turn", written.record["turn"], turn, **written.place)
    if "tool_payload" in steps:
        judge_output(steps["tool_payload"], run.outcome, judgement, rule)
    if "tool_capture_end" in steps:
        require_value(judgement, rule, steps["tool_capture_end"], "status", run.outcome["status"])


def _judge_link(script: Script, evaluation: _Evaluation, judgement: Judgement) -> None:
    rule = "evaluator.charged"
    for ending in evaluation.turn.commands("end_call"):
        if ending.command["call"] != evaluation.call.command["call"] or ending.excused:
            continue
        links = evaluation.turn.written("tool_capture_child", during=ending)
        due = int(ending.command.get("receipt") is not None)
        message = f"The parent wrote {len(links)} tool_capture_child records for a call that owes {due}."
        if not judgement.require(rule, len(links) == due, message) or not links or evaluation.exchange.faulted:
            continue
        require_value(judgement, rule, links[0], "capture.bytes", evaluation.stored_bytes)
        for written in evaluation.records[:1]:
            found = links[0].record["capture"]["stream"]
            holds = script.relative(found) == written.path
            message = "`capture.stream` is not the evaluator's stream."
            judgement.require(rule, holds, message, expected=written.path, found=found, **links[0].place)


def _judge_spending(script: Script, turn: ScriptedTurn, evaluations: list[_Evaluation], judgement: Judgement) -> None:
    """Bytes that both sides store may be charged once or twice, so each test takes the total that is kinder."""
    opening = script.openings.get(turn.writer)
    limit = (DEFAULT_LIMITS | (opening.command.get("limits", {}) if opening else {}))["turn_bytes"]
    charged: list[Written] = []  # of the evaluations that were handed back
    their_bytes = 0
    for exchange in script.act.exchanges:
        evaluation = next((each for each in evaluations if each.exchange is exchange), None)
        own = [each for each in turn.records if each.path == turn.stream and each.is_on(exchange.after)]
        fresh = evaluation.records if evaluation else [each for each in own if each.arrived_during(exchange)]
        if not evaluation and not charged:
            continue  # the usual rules on limits still apply
        rule = "evaluator.allowance" if evaluation else "evaluator.charged"
        least = sum(stored_sizes(own + charged + fresh).values())
        most = sum(stored_sizes(own).values()) + their_bytes + (evaluation.stored_bytes if evaluation else 0)
        for written in fresh:
            _judge_refs(written, rule, limit, least, most, judgement)
        if evaluation and (exchange.result or {}).get("receipt") is not None:
            charged += evaluation.records
            their_bytes += evaluation.stored_bytes


def _judge_refs(written: Written, rule: str, limit: int, least: int, most: int, judgement: Judgement) -> None:
    for ref in payload_refs(written.record):
        if ref["status"] == "stored" and least > limit:
            message = "With its evaluators' captures, the turn went past `turn_bytes`."
            judgement.fail(rule, message, expected=f"at most {limit} bytes", found=least, **written.place)
        elif ref.get("reason") == "per_turn":
            message = f"{ref['bytes']} bytes were omitted with at most {most} in use, and `turn_bytes` is {limit}."
            judgement.require(rule, most + ref["bytes"] > limit, message, **written.place)
