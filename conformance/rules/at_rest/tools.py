"""Tool calls, from the call through its decisions and captures to its outcome."""

from __future__ import annotations

import math

from ...evidence import records
from . import captures
from .rows import StreamLinkRow, base_name
from .state import Call, Stream, Turn
from .turns import host_of, stray, turn_of, type_of

_FINAL = frozenset({"ran", "deny", "declined"})
_PROGRESS = frozenset({"start", "approval", "gate"})

Step = records.Policy | records.ToolEvent | records.ToolPayload | records.ToolCaptureChild


def on_call(stream: Stream, record: records.ToolCall, line: int) -> None:
    turn = turn_of(stream, record, line)
    if record.call_id not in turn.calls:
        turn.calls[record.call_id] = Call(line, record.tool)
    elif turn.calls[record.call_id].line and not stream.repeats(line):
        first = turn.calls[record.call_id].line
        stream.fail("tool.once", line, f"Call id {record.call_id} was already issued on line {first}.")
        turn.calls[record.call_id] = Call(line, record.tool)
    if record.arguments:
        captures.hold(stream, turn, (record.arguments,), line)


def _unknown_call(stream: Stream, turn: Turn, call_id: str, record: Step, line: int) -> Call:
    if not turn.visiting:
        clause = f"This {type_of(record)} belongs to call {call_id}, which has no tool_call before it in turn {turn.id}"
        stream.missing("tool.call-first", line, clause, kind="tool_call", after=turn.start)
    call = turn.calls[call_id] = Call(0, None)
    return call


def _other_tool(stream: Stream, call: Call, tool: object, line: int) -> None:
    if tool and call.tool:
        message = f"This record names another tool than its tool_call on line {call.line}."
        stream.fail("tool.identity", line, message, expected=call.tool, found=tool)


def on_policy(stream: Stream, record: records.Policy, line: int) -> None:
    turn = turn_of(stream, record, line)
    call = turn.calls.get(record.call_id) or _unknown_call(stream, turn, record.call_id, record, line)
    if record.tool != call.tool:
        _other_tool(stream, call, record.tool, line)
    call.decided = True
    call.refused = type(record.decision) is records.Decision and record.decision.approval == "deny"


def on_event(stream: Stream, record: records.ToolEvent, line: int) -> None:
    turn = turn_of(stream, record, line)
    call = turn.calls.get(record.call_id) or _unknown_call(stream, turn, record.call_id, record, line)
    if record.tool != call.tool:
        _other_tool(stream, call, record.tool, line)
    outcome = record.outcome
    if outcome == "start":
        call.started = True
    elif outcome in _FINAL:
        if call.finished > 0 and not stream.repeats(line):
            stream.fail(
                "tool.once", line, f"Call {record.call_id} already had a final outcome on line {call.finished}."
            )
        call.finished = line
        if outcome == "ran" and (call.refused or not (call.decided and call.started and call.captured)):
            _judge_sequence(stream, turn, call, record, line)
    elif outcome not in _PROGRESS:
        call.finished = call.finished or -1  # Outcomes are open, and any other may be a call's last.
    elif type(record.decision) is records.Decision and record.decision.approved is not None:
        call.refused = not record.decision.approved
    if record.result:
        captures.hold(stream, turn, (record.result,), line)


def _judge_sequence(stream: Stream, turn: Turn, call: Call, record: records.ToolEvent, line: int) -> None:
    captured = call.captured or turn.has_loose_capture or not record.success
    steps = {"policy": call.decided, "start": call.started, "tool_payload": captured}
    if call.refused:
        stream.fail("tool.sequence", line, f"Call {record.call_id} ran, although it was refused.")
    elif not all(steps.values()) and stream.holes.last_line < call.line:
        lacking = " or ".join(step for step, seen in steps.items() if not seen)
        stream.fail("tool.sequence", line, f"Call {record.call_id} ran with no {lacking} on record before it.")


def on_payload(stream: Stream, record: records.ToolPayload, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or host_of(stream, record, line)
    if record.call_id is None:
        turn.has_loose_capture = True
    elif not turn.visiting:
        call = turn.calls.get(record.call_id) or _unknown_call(stream, turn, record.call_id, record, line)
        call.captured = True
        if record.tool != call.tool:
            _other_tool(stream, call, record.tool, line)
    if record.turn and record.turn.turn_id != turn.id:
        message = "This tool_payload names two different turns."
        stream.fail("tool.identity", line, message, expected=turn.id, found=record.turn.turn_id)
    full, admitted = record.full, record.admitted
    if record.truncated is (full.hash == admitted.hash):
        message = f"The admitted text {'is' if record.truncated else 'differs from'} the full text."
        stream.fail("tool.truncated", line, message, expected=not record.truncated, found=record.truncated)
    captures.judge_result_size(stream, turn, full, line)
    captures.hold(stream, turn, (full, admitted), line)


def on_omitted(stream: Stream, record: records.PayloadOmitted, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or host_of(stream, record, line)
    captures.judge_omission(stream, turn, record, line)


def on_capture_child(stream: Stream, record: records.ToolCaptureChild, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or stray(stream, record.turn_id, record, line)
    if record.call_id not in turn.calls:
        _unknown_call(stream, turn, record.call_id, record, line)
    receipt = record.capture
    turn.evaluator_bytes += receipt.bytes if isinstance(receipt.bytes, int) else math.inf
    expected = [turn.id, record.call_id]
    found = [receipt.turn.turn_id if receipt.turn else turn.id, receipt.call_id or record.call_id]
    if found != expected:
        message = "The evaluator's capture was made for another turn or call."
        stream.fail("evaluator.identity", line, message, expected=expected, found=found)
    if base_name(receipt.stream) == stream.totals.stream_id:
        stream.fail("evaluator.identity", line, "The evaluator's capture is in its parent's stream.")
    stream.turn_rows.append(StreamLinkRow(base_name(receipt.stream), stream.source, line))
