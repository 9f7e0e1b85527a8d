"""The life of a turn within its stream."""

from __future__ import annotations

from ...evidence import records
from ...evidence.decoding import Invalid, Item, OtherVersion
from ...model.results import Mark
from . import captures, totals
from .rows import Tokens, TurnRow, base_name
from .state import Stream, Turn

Member = (
    records.TurnConfig
    | records.RequestStart
    | records.RequestEnd
    | records.RequestError
    | records.ToolCall
    | records.Policy
    | records.ToolEvent
    | records.TurnEnd
)
_BEGINNINGS = (records.TurnMetadata, records.TurnConfig, records.RequestStart, records.ToolCall)


def type_of(item: Item) -> str:
    if isinstance(item, Invalid | OtherVersion):
        return str(item.fields["type"])
    return item.type if isinstance(item, records.Envelope) else str(item.__struct_config__.tag)


def stray(stream: Stream, turn_id: str, record: records.Record, line: int) -> Turn:
    """Judge a record whose turn is not open, and give it a turn to go on with."""
    if turn_id in stream.ended:
        rule = "turn.closed" if isinstance(record, _BEGINNINGS) else "turn.late-record"
        stream.fail(
            rule, line, f"This {type_of(record)} follows the end of turn {turn_id} on line {stream.ended[turn_id]}."
        )
        return Turn(turn_id, visiting=True)
    clause = f"This {type_of(record)} belongs to turn {turn_id}, which has no turn_start before it"
    stream.missing("turn.start-first", line, clause, kind="turn_start", after=0)
    turn = stream.turns[turn_id] = stream.visitors.pop(turn_id, Turn(turn_id))
    turn.visiting = False
    return turn


def turn_of(stream: Stream, record: Member, line: int) -> Turn:
    turn = stream.turns.get(record.turn_id) or stray(stream, record.turn_id, record, line)
    if record.job_id != turn.job_id and turn.opening:
        message = f"This {type_of(record)} does not carry the job id that turn {turn.id} started with."
        stream.fail("job.id-on-records", line, message, expected=turn.job_id, found=record.job_id)
    return turn


def host_of(stream: Stream, record: records.ToolPayload | records.PayloadOmitted, line: int) -> Turn:
    """Find the turn of a capture. An evaluator's captures belong to a turn in its parent's stream."""
    home = record.turn if isinstance(record, records.ToolPayload) else None
    if record.turn_id in stream.ended or (home and base_name(home.stream) == stream.totals.stream_id):
        return stray(stream, record.turn_id, record, line)
    if record.turn_id not in stream.visitors:
        stream.visitors[record.turn_id] = Turn(record.turn_id, visiting=True)
    if home:
        stream.link(line, home)
    return stream.visitors[record.turn_id]


def on_start(stream: Stream, record: records.TurnStart, line: int) -> None:
    origin = record.origin
    parent = origin.parent_turn
    if record.turn_id not in stream.turns:
        stream.turns[record.turn_id] = Turn(record.turn_id, line, record, record.job_id)
    elif not stream.repeats(line):
        stream.turn_rows.append(TurnRow(record.turn_id, stream.source, line, 0))
    if parent:
        stream.link(line, parent)
        if parent.turn_id == record.turn_id:
            stream.fail("auxiliary.lineage", line, f"Turn {record.turn_id} names itself as its parent.")
    if record.job_id or origin.kind == "job":
        stream.judgement.exercise("job.id-on-records")
        if origin.kind == "job" and origin.job_id not in (None, record.job_id):
            message = "This turn_start does not carry the job id of its origin."
            stream.fail("job.id-on-records", line, message, expected=origin.job_id, found=record.job_id)


def on_metadata(stream: Stream, record: records.TurnMetadata, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or stray(stream, record.turn_id, record, line)
    if record.details and type(record.details.audit_limits) is records.AuditLimits:
        turn.limits = record.details.audit_limits


def on_end(stream: Stream, record: records.TurnEnd, line: int) -> None:
    tokens = totals.tokens(record.usage)
    if record.turn_id not in stream.turns and record.turn_id in stream.ended:
        # Without proof of a failed write, a turn that is ended twice is an error even if the lines are the same.
        if not (stream.faulted and stream.repeats(line)):
            stream.turn_rows.append(TurnRow(record.turn_id, stream.source, 0, line, tokens))
        return
    turn = turn_of(stream, record, line)
    if turn.opening and record.role != turn.opening.role and record.role and turn.opening.role:
        message = f"Turn {turn.id} ends with another role than it started with."
        stream.fail("turn.same-role", line, message, expected=turn.opening.role, found=record.role)
    totals.judge_ending(stream, turn, record, line)
    if turn.omitted:
        captures.judge_turn_refusals(stream, turn)
    for call_id, call in turn.calls.items():
        if not call.finished:
            stream.fail("effect.unresolved", call.line or line, f"Tool call {call_id} has no final outcome.")
    retire(stream, turn, line, tokens, record)


def retire(
    stream: Stream, turn: Turn, end: int = 0, tokens: Tokens = (None, None), record: records.TurnEnd | None = None
) -> None:
    """Free a turn's detail, leaving one row. `end` is 0 for a turn that never ended."""
    del stream.turns[turn.id]
    if end:
        stream.ended[turn.id] = end
    captures.judge_turn_size(stream, turn, end or turn.start or None)
    opening = turn.opening
    row = TurnRow(turn.id, stream.source, turn.start, end, tokens)
    if opening:
        row.dispatch = opening.origin.dispatch_id
        if opening.origin.parent_turn:
            row.parent = opening.origin.parent_turn.turn_id
    if turn.start or end:
        stream.turn_rows.append(row)
        if stream.marks is not None:
            began = opening.ts if opening else None
            ended, status = (record.ts, record.termination.status) if record else (None, None)
            stream.draw(Mark("turn", turn.id, turn.start or end, began, ended, status))


def on_auxiliary_turn(stream: Stream, record: records.AuxiliaryTurn, line: int) -> None:
    if record.turn_id not in stream.turns:
        stray(stream, record.turn_id, record, line)
    if record.child.turn_id == record.turn_id:
        stream.fail("auxiliary.lineage", line, f"Turn {record.turn_id} names itself as its child.")
    else:
        stream.link(line, record.child, parent=record.turn_id)
