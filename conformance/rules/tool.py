"""Tool calls, from the call through its decisions and captures to its outcome."""

from __future__ import annotations

import json
from typing import Any

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.decoding import type_of
from ..evidence.script import Script
from ..evidence.streams import AnyLine
from .compare import require_fields, require_text
from .effect import EFFECT_UNRESOLVED, require_announced
from .gap.recorded import fail_unless_lost
from .judgement import Judgement
from .payload import note_refs
from .quota.omissions import judge_ref_labels, judge_result_size
from .record import repeats
from .rule import Rule, on_record, on_script, on_turn_closed
from .scan import OpenCall, OpenTurn, StreamScan
from .turn import turn_of, turn_of_capture

TOOL_CALL_FIRST = Rule(
    "tool.call-first",
    statement="A call's decisions, events and captures follow its `tool_call` in the same turn.",
    hint="Make the call id and write `tool_call` before asking the policy. If that write fails, count it in a gap.",
    requirements="TOOL-1 TOOL-2",
    exercised_by=("policy", "tool_event"),
)
TOOL_ONCE = Rule(
    "tool.once",
    statement="A call id is issued once in a turn, and the call has at most one final outcome.",
    hint="Number calls with a counter that is safe under threads, and write one of `ran`, `deny` and `declined`.",
    requirements="RECORD-4 TOOL-1 TOOL-3",
    exercised_by=("tool_call",),
)
TOOL_IDENTITY = Rule(
    "tool.identity",
    statement="The records of one call agree on its tool and its turn.",
    hint="Take the tool's name and the turn from the call, not from state that parallel calls share.",
    requirements="TOOL-2",
    source="behaviour",
    exercised_by=("policy", "tool_event"),
)
TOOL_TRUNCATED = Rule(
    "tool.truncated",
    statement="`tool_payload.truncated` is true exactly when the admitted text differs from the full text.",
    hint="Capture the full text before applying the output cap, and compare the two texts.",
    requirements="TOOL-5",
    source="behaviour",
    exercised_by=("tool_payload",),
)
TOOL_SEQUENCE = Rule(
    "tool.sequence",
    statement="An executed call was allowed, and runs `policy`, `start`, `tool_payload`, `ran`, in that order.",
    hint="Record the decision, then `start` before executing, then the captured output. Do not execute a call that "
    "was refused.",
    requirements="TOOL-3",
    source="behaviour",
    level="warning",
    exercised_by=("tool_event",),
    explained_by=("fault",),
)
TOOL_AS_IT_HAPPENED = Rule(
    "tool.as-it-happened",
    statement="A call's records give its decision, approval, start, capture and outcome, in order, under one id.",
    hint="Write `tool_call`, `policy`, any `approval` event, and then `deny`, `declined`, or `start`, `tool_payload` "
    "and `ran`.",
    requirements="HOST-3 TOOL-1 TOOL-2 TOOL-3 TOOL-4",
    needs="script",
)
TOOL_CAPTURED = Rule(
    "tool.captured",
    statement="A call's arguments, its full output before the cap, and the admitted preview are captured exactly.",
    hint="Capture the whole text before cutting it, and the preview separately.",
    requirements="PAYLOAD-1 TOOL-1 TOOL-4",
    needs="script",
)


_FINAL = frozenset({"ran", "deny", "declined"})
_PROGRESS = frozenset({"start", "approval", "gate"})

_STEPS = ("tool_call", "policy", "approval", "deny", "declined", "start", "tool_payload", "ran")

Step = records.Policy | records.ToolEvent | records.ToolPayload | records.ToolCaptureChild


@on_record[records.ToolCall]
def _on_call(stream: StreamScan, record: records.ToolCall, line: int) -> None:
    turn = turn_of(stream, record, line)
    if record.call_id not in turn.calls:
        turn.calls[record.call_id] = OpenCall(line, record.tool)
    elif turn.calls[record.call_id].line and not repeats(stream, line):
        first = turn.calls[record.call_id].line
        stream.fail(TOOL_ONCE, line, f"Call id {record.call_id} was already issued on line {first}.")
        turn.calls[record.call_id] = OpenCall(line, record.tool)
    if record.arguments:
        note_refs(stream, turn, (record.arguments,), line)


def unknown_call(stream: StreamScan, turn: OpenTurn, call_id: str, record: Step, line: int) -> OpenCall:
    if not turn.visiting:
        clause = f"This {type_of(record)} belongs to call {call_id}, which has no tool_call before it in turn {turn.id}"
        fail_unless_lost(stream, TOOL_CALL_FIRST, line, clause, kind="tool_call", after=turn.start)
    call = turn.calls[call_id] = OpenCall(0, None)
    return call


def _other_tool(stream: StreamScan, call: OpenCall, tool: object, line: int) -> None:
    if tool and call.tool:
        message = f"This record names another tool than its tool_call on line {call.line}."
        stream.fail(TOOL_IDENTITY, line, message, expected=call.tool, found=tool)


@on_record[records.Policy]
def _on_policy(stream: StreamScan, record: records.Policy, line: int) -> None:
    turn = turn_of(stream, record, line)
    call = turn.calls.get(record.call_id) or unknown_call(stream, turn, record.call_id, record, line)
    if record.tool != call.tool:
        _other_tool(stream, call, record.tool, line)
    call.decided = True
    call.refused = type(record.decision) is records.Decision and record.decision.approval == "deny"


@on_record[records.ToolEvent]
def _on_event(stream: StreamScan, record: records.ToolEvent, line: int) -> None:
    turn = turn_of(stream, record, line)
    call = turn.calls.get(record.call_id) or unknown_call(stream, turn, record.call_id, record, line)
    if record.tool != call.tool:
        _other_tool(stream, call, record.tool, line)
    outcome = record.outcome
    if outcome == "start":
        call.started = True
    elif outcome in _FINAL:
        if call.finished > 0 and not repeats(stream, line):
            stream.fail(TOOL_ONCE, line, f"Call {record.call_id} already had a final outcome on line {call.finished}.")
        call.finished = line
        if outcome == "ran" and (call.refused or not (call.decided and call.started and call.captured)):
            _judge_sequence(stream, turn, call, record, line)
    elif outcome not in _PROGRESS:
        call.finished = call.finished or -1  # Outcomes are open, and any other may be a call's last.
    elif type(record.decision) is records.Decision and record.decision.approved is not None:
        call.refused = not record.decision.approved
    if record.result:
        note_refs(stream, turn, (record.result,), line)


def _judge_sequence(stream: StreamScan, turn: OpenTurn, call: OpenCall, record: records.ToolEvent, line: int) -> None:
    captured = call.captured or turn.has_loose_capture or not record.success
    steps = {"policy": call.decided, "start": call.started, "tool_payload": captured}
    if call.refused:
        stream.fail(TOOL_SEQUENCE, line, f"Call {record.call_id} ran, although it was refused.")
    elif not all(steps.values()) and stream.holes.last_line < call.line:
        lacking = " or ".join(step for step, seen in steps.items() if not seen)
        stream.fail(TOOL_SEQUENCE, line, f"Call {record.call_id} ran with no {lacking} on record before it.")


@on_record[records.ToolPayload]
def _on_payload(stream: StreamScan, record: records.ToolPayload, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or turn_of_capture(stream, record, line)
    if record.call_id is None:
        turn.has_loose_capture = True
    elif not turn.visiting:
        call = turn.calls.get(record.call_id) or unknown_call(stream, turn, record.call_id, record, line)
        call.captured = True
        if record.tool != call.tool:
            _other_tool(stream, call, record.tool, line)
    if record.turn and record.turn.turn_id != turn.id:
        message = "This tool_payload names two different turns."
        stream.fail(TOOL_IDENTITY, line, message, expected=turn.id, found=record.turn.turn_id)
    full, admitted = record.full, record.admitted
    if record.truncated is (full.hash == admitted.hash):
        message = f"The admitted text {'is' if record.truncated else 'differs from'} the full text."
        stream.fail(TOOL_TRUNCATED, line, message, expected=not record.truncated, found=record.truncated)
    judge_result_size(stream, turn, full, line)
    note_refs(stream, turn, (full, admitted), line)


@on_turn_closed
def _judge_open_calls(stream: StreamScan, turn: OpenTurn, end: records.TurnEnd | None, line: int) -> None:
    for call_id, call in turn.calls.items() if end else ():
        if not call.finished:
            stream.fail(EFFECT_UNRESOLVED, call.line or line, f"Tool call {call_id} has no final outcome.")


@on_script
def _judge_tools(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        for exchange in turn.commands("tool_call"):
            if exchange.excused or tuple(effect.name for effect in exchange.performed) != exchange.scripted:
                continue
            lines = [each for each in turn.during(exchange) if _step(each) in _STEPS]
            calls = [index for index, each in enumerate(lines) if each.type == "tool_call"]
            _judge_call(script, exchange, lines[calls[-1] if calls else 0 :], judgement)


def _step(line: AnyLine) -> str:
    return line.record.outcome if type(line.record) is records.ToolEvent else line.type


def _expected_steps(outcomes: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The records that are due, in order, with the fields that the script decides."""
    ruled = {"decision": outcomes["policy"]["decision"]}
    steps: dict[str, dict[str, Any]] = {"tool_call": {}, "policy": ruled}
    if "approval" in outcomes:
        steps["approval"] = {"decision": {"approved": outcomes["approval"]["approved"]}}
    if "tool" not in outcomes:
        return steps | {"declined" if "approval" in outcomes else "deny": ruled | {"success": False}}
    return steps | {"start": ruled, "tool_payload": {}, "ran": ruled | {"success": outcomes["tool"]["success"]}}


def _judge_call(script: Script, exchange: Exchange, lines: list[AnyLine], judgement: Judgement) -> None:
    outcomes = {effect.name: effect.outcome for effect in exchange.performed}
    expected = _expected_steps(outcomes)
    found = [_step(each) for each in lines]
    place = lines[0].place if lines else {}
    message = "When `tool_call` was answered, the stream did not have the call's records in order."
    if not judgement.require_equal(TOOL_AS_IT_HAPPENED, list(expected), found, message, **place):
        return
    arrived = script.during(exchange)
    steps = dict(zip(found, lines, strict=True))
    joined = {"call_id": lines[0].record.call_id, "tool": exchange.command["tool"]}
    for name, written in steps.items():
        require_fields(judgement, TOOL_AS_IT_HAPPENED, written, joined | expected[name])
        judge_ref_labels(arrived, written, judgement)
    for effect in exchange.performed:
        if announcer := steps.get({"policy": "tool_call", "tool": "start"}.get(effect.name, "")):
            require_announced(judgement, announcer, effect, f"The {effect.name} was called")

    if ref := lines[0].record.arguments:
        arguments = exchange.command["arguments"]
        holds = script.holds(ref, exchange.after, arguments)
        message = "The stored arguments are not the call's."
        judgement.require(TOOL_CAPTURED, holds, message, expected=json.dumps(arguments), **lines[0].place)
    text = exchange.performed[-1].outcome.get("admitted" if "tool" in outcomes else "message")
    if (result := lines[-1].record.result) and text is not None:
        message = "`result` is not what the call gave back."
        if result.format == "text":
            require_text(judgement, TOOL_CAPTURED, lines[-1], "result", text, message)
        else:
            holds = script.holds(result, exchange.after, text)
            judgement.require(TOOL_CAPTURED, holds, message, expected=json.dumps(text), **lines[-1].place)
    if "tool" in outcomes:
        judge_output(steps["tool_payload"], outcomes["tool"], judgement, TOOL_CAPTURED)


def judge_output(payload: AnyLine, produced: dict[str, Any], judgement: Judgement, rule: Rule) -> None:
    for key, text in (("full", produced["output"]), ("admitted", produced["admitted"])):
        require_text(judgement, rule, payload, key, text, f"`{key}` is not the text that the tool call had.")
