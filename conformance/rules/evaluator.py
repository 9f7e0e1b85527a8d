"""An evaluator captures for its parent's call, out of its parent's allowance."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from corteza_ref.format.layout import TOOL_WORKERS

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.script import Script, ScriptedTurn, arrived_during
from ..evidence.streams import AnyLine
from .compare import require_link, require_value
from .effect import Pairing, begin_effect, end_effect, require_announced
from .job import fail_job_id
from .judgement import Judgement
from .quota.limits import limits_in_force, stored_sizes
from .rows import StreamLinkRow, base_name
from .rule import Rule, on_record, on_script
from .scan import OpenTurn, StreamScan
from .tool import judge_output, unknown_call
from .turn import turn_of_stray

EVALUATOR_PAIRED = Rule(
    "evaluator.paired",
    statement="Each `tool_capture_end` follows the `tool_capture_start` of its call.",
    hint="Write `tool_capture_start` before evaluating, and one ending on every path.",
    requirements="EVAL-1",
    source="behaviour",
    exercised_by=("tool_capture_end",),
)
EVALUATOR_IDENTITY = Rule(
    "evaluator.identity",
    statement="An evaluator's capture names the turn and the call that it was made for, in a stream of its own.",
    hint="Hand the parent's turn reference and call id to the evaluator for each call, and copy them back unchanged.",
    requirements="EVAL-1 EVAL-4",
    exercised_by=("tool_capture_child",),
)
EVALUATOR_AS_IT_HAPPENED = Rule(
    "evaluator.as-it-happened",
    statement="An evaluator records each call under `tool-workers/`: its start, its output before the cap, and how it "
    "ended.",
    hint="Write `tool_capture_start` before running the code. Capture the whole output before cutting it, and name "
    "the parent's turn and call in every record.",
    requirements="EVAL-1 EVAL-2",
    needs="script",
)
EVALUATOR_ALLOWANCE = Rule(
    "evaluator.allowance",
    statement="An evaluator captures within what is left of its parent turn's `turn_bytes`.",
    hint="Work out what the turn has left at each call, put it in the context, and use it as the evaluator's "
    "`turn_bytes` for that call.",
    requirements="EVAL-3",
    needs="script",
)
EVALUATOR_CHARGED = Rule(
    "evaluator.charged",
    statement="A parent links to the capture that an evaluator hands back, and charges its bytes to the turn.",
    hint="Write `tool_capture_child` with the evaluator's stream and the bytes that it stored, and add them to the "
    "turn's total. Write none when the evaluator failed or died.",
    requirements="EVAL-3 EVAL-4",
    needs="script",
)


_CAPTURE = Pairing("capture", "tool_capture_start", EVALUATOR_PAIRED, reusable=True)
_STEPS = ("tool_capture_start", "tool_payload", "tool_capture_end")


@on_record[records.ToolCaptureStart]
def _on_start(stream: StreamScan, record: records.ToolCaptureStart, line: int) -> None:
    begin_effect(stream, _CAPTURE, f"{record.call_id} of turn {record.turn.turn_id}", record, line)
    stream.link(line, record.turn)
    if record.turn.turn_id not in stream.turns:
        stream.visitors.setdefault(record.turn.turn_id, OpenTurn(record.turn.turn_id, visiting=True))


@on_record[records.ToolCaptureEnd]
def _on_end(stream: StreamScan, record: records.ToolCaptureEnd, line: int) -> None:
    start = end_effect(stream, _CAPTURE, f"{record.call_id} of turn {record.turn.turn_id}", line)
    if start and start.job_id != record.job_id:
        fail_job_id(stream, line, "that its capture started with", start.job_id, record)


@on_record[records.ToolCaptureChild]
def _on_capture_child(stream: StreamScan, record: records.ToolCaptureChild, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or turn_of_stray(stream, record.turn_id, record, line)
    if record.call_id not in turn.calls:
        unknown_call(stream, turn, record.call_id, record, line)
    receipt = record.capture
    turn.evaluator_bytes += receipt.bytes if isinstance(receipt.bytes, int) else math.inf
    expected = [turn.id, record.call_id]
    found = [receipt.turn.turn_id if receipt.turn else turn.id, receipt.call_id or record.call_id]
    if found != expected:
        message = "The evaluator's capture was made for another turn or call."
        stream.fail(EVALUATOR_IDENTITY, line, message, expected=expected, found=found)
    if base_name(receipt.stream) == stream.totals.stream_id:
        stream.fail(EVALUATOR_IDENTITY, line, "The evaluator's capture is in its parent's stream.")
    stream.turn_rows.append(StreamLinkRow(base_name(receipt.stream), stream.source, line))


class _Evaluation(NamedTuple):
    exchange: Exchange
    turn: ScriptedTurn
    call: Exchange  # the parent's `begin_call`
    lines: list[AnyLine]

    @property
    def stored_bytes(self) -> int:
        return sum(stored_sizes(self.lines).values())


@on_script
def _judge_evaluators(script: Script, judgement: Judgement) -> None:
    evaluations = list(_evaluations(script))
    for evaluation in evaluations:
        if not evaluation.exchange.faulted and evaluation.exchange.error is None:
            _judge_records(script, evaluation, judgement)
        _judge_link(script, evaluation, judgement)
    if not script.faulted:
        for turn in script.turns:
            if own := [evaluation for evaluation in evaluations if evaluation.turn is turn]:
                _judge_spending(script, turn, own, judgement)


def _evaluations(script: Script) -> Iterator[_Evaluation]:
    for exchange in script.commands("evaluate"):
        call = script.source_of(exchange, "context")
        if call and exchange.performed and (turn := script.turn(call, call.command["turn"])):
            yield _Evaluation(exchange, turn, call, [line for line in script.during(exchange) if line.type in _STEPS])


def _judge_records(script: Script, evaluation: _Evaluation, judgement: Judgement) -> None:
    rule = EVALUATOR_AS_IT_HAPPENED
    exchange, turn, call, lines = evaluation
    run = exchange.performed[0]
    due = _STEPS[:1] if exchange.result is None else _STEPS if "output" in run.outcome else _STEPS[::2]
    found = tuple(each.type for each in lines if each.type in due)[-len(due) :]
    place = lines[0].place if lines else {}
    if not judgement.require_equal(rule, due, found, "The evaluator's stream lacks this call's records.", **place):
        return
    steps = {each.type: each for each in lines if each.type in due}
    start = steps["tool_capture_start"]
    require_announced(judgement, start, run, "The code ran")
    nested = str(PurePosixPath(start.path).parent) == TOOL_WORKERS
    judgement.require(rule, nested, f"An evaluator's stream is not in {TOOL_WORKERS}/.", **start.place)
    for written in steps.values():
        for announced in script.written(records.ToolCall, during=call):
            require_value(judgement, rule, written, "call_id", announced.record.call_id)
        if written.get("turn"):
            require_link(script, judgement, rule, written, "turn", turn)
    if "tool_payload" in steps:
        judge_output(steps["tool_payload"], run.outcome, judgement, rule)
    if "tool_capture_end" in steps:
        require_value(judgement, rule, steps["tool_capture_end"], "status", run.outcome["status"])


def _judge_link(script: Script, evaluation: _Evaluation, judgement: Judgement) -> None:
    rule = EVALUATOR_CHARGED
    for ending in evaluation.turn.commands("end_call"):
        if ending.command["call"] != evaluation.call.command["call"] or ending.excused:
            continue
        links = evaluation.turn.written(records.ToolCaptureChild, during=ending)
        due = int(ending.command.get("receipt") is not None)
        message = f"The parent wrote {len(links)} tool_capture_child records for a call that owes {due}."
        if not judgement.require(rule, len(links) == due, message) or not links or evaluation.exchange.faulted:
            continue
        require_value(judgement, rule, links[0], "capture.bytes", evaluation.stored_bytes)
        for written in evaluation.lines[:1]:
            found = links[0].record.capture.stream
            holds = script.relative(found) == written.path
            message = "`capture.stream` is not the evaluator's stream."
            judgement.require(rule, holds, message, expected=written.path, found=found, **links[0].place)


def _judge_spending(script: Script, turn: ScriptedTurn, evaluations: list[_Evaluation], judgement: Judgement) -> None:
    """Bytes that both sides store may be charged once or twice, so each test takes the total that is kinder."""
    limit = limits_in_force(script.limits_given(turn))["turn_bytes"]
    charged: list[AnyLine] = []  # of the evaluations that were handed back
    their_bytes = 0
    for exchange in script.exchanges:
        evaluation = next((each for each in evaluations if each.exchange is exchange), None)
        own = [each for each in turn.lines if each.path == turn.stream and each.is_on(exchange.after)]
        fresh = evaluation.lines if evaluation else [each for each in own if arrived_during(each, exchange)]
        if not evaluation and not charged:
            continue  # the usual rules on limits still apply
        rule = EVALUATOR_ALLOWANCE if evaluation else EVALUATOR_CHARGED
        least = sum(stored_sizes(own + charged + fresh).values())
        most = sum(stored_sizes(own).values()) + their_bytes + (evaluation.stored_bytes if evaluation else 0)
        for written in fresh:
            _judge_refs(written, rule, limit, least, most, judgement)
        if evaluation and (exchange.result or {}).get("receipt") is not None:
            charged += evaluation.lines
            their_bytes += evaluation.stored_bytes


def _judge_refs(written: AnyLine, rule: Rule, limit: int, least: int, most: int, judgement: Judgement) -> None:
    for ref in written.refs:
        if ref.status == "stored" and least > limit:
            message = "With its evaluators' captures, the turn went past `turn_bytes`."
            judgement.fail(rule, message, expected=f"at most {limit} bytes", found=least, **written.place)
        elif ref.reason == "per_turn":
            message = f"{ref.bytes} bytes were omitted with at most {most} in use, and `turn_bytes` is {limit}."
            judgement.require(rule, most + ref.bytes > limit, message, **written.place)
