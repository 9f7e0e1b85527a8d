"""Turns begin and end once, as the host said, and their records lie in between."""

from __future__ import annotations

import os
from itertools import pairwise
from pathlib import PurePath

from corteza_ref.format.events import EVENTS

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.decoding import Invalid, plain, type_of
from ..evidence.script import Script, ScriptedTurn
from ..evidence.streams import parsed_streams
from ..model.results import Mark
from .compare import require_condition, require_fields, require_value
from .gap.recorded import fail_unless_lost
from .job import fail_job_id
from .judgement import Judgement
from .record import repeats
from .rows import Tokens, TreeScan, TurnRow, base_name
from .rule import Rule, on_record, on_script, on_turn_closed
from .scan import OpenTurn, StreamScan
from .stream import require_written
from .usage.arithmetic import RETURNED, salvage_tokens, tokens_of

TURN_START_FIRST = Rule(
    "turn.start-first",
    statement="A turn's records follow its `turn_start` in the same stream, unless a gap or a damaged line stands "
    "where that could be.",
    hint="Write `turn_start` before any other work of the turn. If that write fails, count it in a gap.",
    requirements="TURN-1",
    exercised_by=("turn_metadata", "turn_config", "request_start", "turn_end"),
)
TURN_STARTED_ONCE = Rule(
    "turn.started-once",
    statement="A turn id is started once, in one stream.",
    hint="Build turn ids from the stream id and a counter that is safe under threads, and take a new stream id after "
    "a fork.",
    requirements="LAYOUT-5 RECORD-4 TURN-1",
    source="reading",
    exercised_by=("turn_start",),
    leads_to="turn.ended-once turn.closed",
)
TURN_ENDED_ONCE = Rule(
    "turn.ended-once",
    statement="A turn is ended once. A second ending would be charged twice.",
    hint="Write `turn_end` in one place, such as a `finally` block, and make later attempts to end the turn do "
    "nothing.",
    requirements="RECORD-4 TURN-2",
    exercised_by=("turn_end",),
)
TURN_CLOSED = Rule(
    "turn.closed",
    statement="No request or tool call begins, and no metadata is written, after its turn has ended.",
    hint="Write `turn_end` last, and give later work a turn of its own.",
    requirements="TURN-2",
    source="behaviour",
    exercised_by=("turn_end",),
)
TURN_SAME_ROLE = Rule(
    "turn.same-role",
    statement="A turn ends with the role that it started with.",
    hint="Keep the role with the turn and not with the writer: nested turns have roles of their own.",
    requirements="TURN-3",
    source="behaviour",
    exercised_by=("turn_end",),
)
TURN_LATE_RECORD = Rule(
    "turn.late-record",
    statement="Requests and calls finish before their turn ends. What finishes later is missing from the turn's "
    "totals.",
    hint="Wait for or cancel outstanding work before ending the turn.",
    requirements="TURN-2",
    source="behaviour",
    level="warning",
    exercised_by=("turn_end",),
)
TURN_UNRESOLVED = Rule(
    "turn.unresolved",
    statement="Every turn has an ending. Without one its usage is unknown, and its tools and charges may still have "
    "taken effect.",
    hint="If the process did not die and is not still running, write `turn_end` on every path out of the turn, errors "
    "and interrupts included.",
    requirements="TURN-2",
    level="warning",
    exercised_by=("turn_start",),
    explained_by=("fault", "death", "open-work"),
    leads_to="effect.unresolved",
)
TURN_OWN_ID = Rule(
    "turn.own-id",
    statement="No two turns have the same id, across writers and restarts too.",
    hint="Build the turn id from the stream id and a counter.",
    requirements="RECORD-4 AUX-1",
    needs="script",
    leads_to="turn.*-once",
)
TURN_AS_IT_HAPPENED = Rule(
    "turn.as-it-happened",
    statement="A turn's records give the role, provider, model and origin that it began with, and how it ended.",
    hint="Record every ending with its own status, errors and interrupts too, and keep the condition's class and "
    "message.",
    requirements="TURN-1 TURN-3",
    needs="script",
)
TURN_REFERENCE = Rule(
    "turn.reference",
    statement="A turn that returns gives its caller the absolute path of its stream and its turn id.",
    hint="Return `audit: {stream, turn_id}` even if records were lost, and make the path absolute.",
    requirements="LAYOUT-4 HOST-2 TURN-5",
    needs="script",
)
TURN_METADATA_FAILURE = Rule(
    "turn.metadata-failure",
    statement="When gathering metadata fails, the turn still has its start and end, and no complete metadata.",
    hint="Write `turn_start` first. Gather metadata in a guarded step of its own, and on failure write `complete: "
    "false` or nothing.",
    requirements="TURN-4",
    needs="script",
)


_CAUSES = ("parent", "context", "job", "approval_request")  # the fields by which `begin_turn` can name one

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


def turn_of_stray(stream: StreamScan, turn_id: str, record: records.Record, line: int) -> OpenTurn:
    """Judge a record whose turn is not open, and give it a turn to go on with."""
    if turn_id in stream.ended:
        rule = TURN_CLOSED if EVENTS[type_of(record)].needs_open_turn else TURN_LATE_RECORD
        stream.fail(
            rule, line, f"This {type_of(record)} follows the end of turn {turn_id} on line {stream.ended[turn_id]}."
        )
        return OpenTurn(turn_id, visiting=True)
    clause = f"This {type_of(record)} belongs to turn {turn_id}, which has no turn_start before it"
    fail_unless_lost(stream, TURN_START_FIRST, line, clause, kind="turn_start", after=0)
    turn = stream.turns[turn_id] = stream.visitors.pop(turn_id, OpenTurn(turn_id))
    turn.visiting = False
    return turn


@on_record[records.TurnConfig]
def turn_of(stream: StreamScan, record: Member, line: int) -> OpenTurn:
    turn = stream.turns.get(record.turn_id) or turn_of_stray(stream, record.turn_id, record, line)
    if record.job_id != turn.job_id and turn.opening:
        fail_job_id(stream, line, f"that turn {turn.id} started with", turn.job_id, record)
    return turn


def turn_of_capture(stream: StreamScan, record: records.ToolPayload | records.PayloadOmitted, line: int) -> OpenTurn:
    """Find the turn of a capture. An evaluator's captures belong to a turn in its parent's stream."""
    home = record.turn if isinstance(record, records.ToolPayload) else None
    if record.turn_id in stream.ended or (home and base_name(home.stream) == stream.totals.stream_id):
        return turn_of_stray(stream, record.turn_id, record, line)
    if record.turn_id not in stream.visitors:
        stream.visitors[record.turn_id] = OpenTurn(record.turn_id, visiting=True)
    if home:
        stream.link(line, home)
    return stream.visitors[record.turn_id]


@on_record[records.TurnStart]
def _on_start(stream: StreamScan, record: records.TurnStart, line: int) -> None:
    if record.turn_id not in stream.turns:
        stream.turns[record.turn_id] = OpenTurn(record.turn_id, line, record, record.job_id)
    elif not repeats(stream, line):
        stream.turn_rows.append(TurnRow(record.turn_id, stream.source, line, 0))


@on_record[records.TurnMetadata]
def _on_metadata(stream: StreamScan, record: records.TurnMetadata, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or turn_of_stray(stream, record.turn_id, record, line)
    if record.details and type(record.details.audit_limits) is records.AuditLimits:
        turn.limits = record.details.audit_limits


@on_record[records.TurnEnd]
def _on_end(stream: StreamScan, record: records.TurnEnd, line: int) -> None:
    tokens = tokens_of(record.usage)
    if record.turn_id not in stream.turns and record.turn_id in stream.ended:
        # Without proof of a failed write, a turn that is ended twice is an error even if the lines are the same.
        if not (stream.faulted and repeats(stream, line)):
            stream.turn_rows.append(TurnRow(record.turn_id, stream.source, 0, line, tokens))
        return
    turn = turn_of(stream, record, line)
    if turn.opening and record.role != turn.opening.role and record.role and turn.opening.role:
        message = f"Turn {turn.id} ends with another role than it started with."
        stream.fail(TURN_SAME_ROLE, line, message, expected=turn.opening.role, found=record.role)
    close_turn(stream, turn, line, tokens, record)


@on_record[Invalid]
def _on_invalid(stream: StreamScan, item: Invalid, line: int) -> None:
    """A start or an end that breaks its schema still starts or ends its turn."""
    kind, turn_id = item.fields["type"], item.fields.get("turn_id")
    if type(turn_id) is str and kind == "turn_start":
        stream.turns.setdefault(turn_id, OpenTurn(turn_id, line))
    elif type(turn_id) is str and kind == "turn_end":
        turn = stream.turns.setdefault(turn_id, OpenTurn(turn_id))
        close_turn(stream, turn, line, salvage_tokens(item.fields.get("usage")))


def close_turn(
    stream: StreamScan,
    turn: OpenTurn,
    end: int = 0,
    tokens: Tokens = (None, None),
    record: records.TurnEnd | None = None,
) -> None:
    """Free a turn's detail, leaving one row. `end` is 0 for a turn that never ended."""
    del stream.turns[turn.id]
    if end:
        stream.ended[turn.id] = end
    for judge in on_turn_closed:
        judge(stream, turn, record, end)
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


def judge_once(tree: TreeScan, starts: list[TurnRow], ends: list[TurnRow]) -> None:
    """Take the starts and the ends that one turn id has in a tree. A copy of the stream may hold the same again."""
    for rows, rule, edge in ((starts, TURN_STARTED_ONCE, "start"), (ends, TURN_ENDED_ONCE, "end")):
        for before, row in pairwise(rows):
            is_copy = before.source != row.source and tree.ids[before.source] == tree.ids[row.source]
            if not is_copy or (edge == "end" and before.tokens != row.tokens):
                place = f"line {getattr(before, edge)}"
                if before.source != row.source:
                    place += f" of {tree.documents[before.source].path}"
                tree.fail(rule, row.source, getattr(row, edge), f"Turn {row.key} was already {edge}ed on {place}.")


def fail_unresolved(tree: TreeScan, turn: TurnRow) -> None:
    tree.fail(TURN_UNRESOLVED, turn.source, turn.start, f"Turn {turn.key} has no turn_end.")


@on_script
def _judge_turns(script: Script, judgement: Judgement) -> None:
    _judge_ids(script, judgement)
    for turn in script.turns:
        _judge_start(turn, judgement)
        for exchange in turn.commands("end_turn"):
            _judge_ending(turn, exchange, judgement)
            _judge_reference(script, turn, exchange, judgement)


def _judge_ids(script: Script, judgement: Judgement) -> None:
    earlier = parsed_streams(script.seen.before).values()
    seen = {line.turn_id for lines in earlier for line in lines if line.is_record}
    for turn in script.all_turns:
        if seen:
            judgement.require(TURN_OWN_ID, turn.id not in seen, "Two turns were given one id.", found=turn.id)
        seen.add(turn.id)


def _judge_start(turn: ScriptedTurn, judgement: Judgement) -> None:
    exchange = turn.exchanges[0]
    if not exchange.excused:
        require_written(judgement, exchange, turn.written(records.TurnStart, during=exchange), 1, "turn_start")
    for start in turn.written(records.TurnStart):
        begun = {key: exchange.command[key] for key in ("role", "provider", "model")}
        require_fields(judgement, TURN_AS_IT_HAPPENED, start, begun)
        if not any(exchange.command.get(cause) for cause in _CAUSES):
            require_value(judgement, TURN_AS_IT_HAPPENED, start, "origin.kind", "unknown")
    if not exchange.command["metadata_fails"] or not turn.commands("end_turn"):
        return
    for metadata in turn.written(records.TurnMetadata):
        require_fields(judgement, TURN_METADATA_FAILURE, metadata, {"complete": False})
    if not any(each.faulted or each.result is None for each in turn.exchanges):
        intact = bool(turn.written(records.TurnStart) and turn.written(records.TurnEnd))
        judgement.require(TURN_METADATA_FAILURE, intact, "A failed metadata step cost the turn its start or end.")


def _judge_ending(turn: ScriptedTurn, exchange: Exchange, judgement: Judgement) -> None:
    command = exchange.command
    if not exchange.excused:
        require_written(judgement, exchange, turn.written(records.TurnEnd, during=exchange), 1, "turn_end")
    for end in turn.written(records.TurnEnd):
        expected: dict[str, object] = {key: command[key] for key in ("status", "reason") if key in command}
        found = {key: end.get(f"termination.{key}") for key in expected}
        if command["status"] == "unknown" and end.get("termination.reason") is not None:
            require_value(judgement, TURN_AS_IT_HAPPENED, end, "termination.reason", "unexpected_exit")
        require_condition(judgement, TURN_AS_IT_HAPPENED, end, command.get("error"))
        require_fields(judgement, TURN_AS_IT_HAPPENED, end, {"role": turn.exchanges[0].command["role"]})
        message = "This turn_end is not how the turn ended."
        judgement.require(
            TURN_AS_IT_HAPPENED, found == plain(expected), message, expected=expected, found=found, **end.place
        )


def _judge_reference(script: Script, turn: ScriptedTurn, exchange: Exchange, judgement: Judgement) -> None:
    if exchange.result is None or exchange.command["status"] not in RETURNED:
        return
    if not (ends := turn.written(records.TurnEnd)):
        if exchange.faulted:
            given = exchange.result.get("audit") or {}
            own = {line.path for other in script.turns if other.writer == turn.writer for line in other.lines}
            path = given.get("stream") or ""
            leads_there = script.relative(path) in own if turn.stream else PurePath(path).is_absolute()
            message = "A turn whose turn_end was lost gave its caller no reference to itself."
            holds = given.get("turn_id") == turn.id and leads_there
            judgement.require(TURN_REFERENCE, holds, message, expected=script.ref_of(turn), found=given)
        return
    expected = {"stream": str(PurePath(script.root, ends[0].path)), "turn_id": turn.id}
    found = exchange.result.get("audit")
    holds = found is not None and (os.path.normpath(found["stream"] or ""), found["turn_id"]) == tuple(
        expected.values()
    )
    message = "The turn's audit reference does not lead to its records."
    judgement.require(TURN_REFERENCE, holds, message, expected=expected, found=found, **ends[0].place)
