"""Auxiliary work points back at what caused it, from the stream where it belongs."""

from __future__ import annotations

from typing import NamedTuple

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.script import Script, ScriptedTurn
from ..evidence.streams import AnyLine
from .compare import require_link, require_value
from .effect import Pairing, begin_effect, end_effect
from .judgement import Judgement
from .rows import LinkRow, TreeScan, TurnRow, base_name
from .rule import Rule, on_record, on_script
from .scan import StreamScan
from .stream import require_written
from .turn import turn_of_stray
from .usage.derived import require_derived

AUXILIARY_PAIRED = Rule(
    "auxiliary.paired",
    statement="A dispatch has one `auxiliary_dispatch`, then at most one `auxiliary_exit`, in the same stream.",
    hint="Give each dispatch a new id, and write both records from the process that starts the model subprocess.",
    requirements="RECORD-4 AUX-5",
    exercised_by=("auxiliary_exit",),
)
AUXILIARY_LINEAGE = Rule(
    "auxiliary.lineage",
    statement="A child has a turn id of its own and names the parent or dispatch that names it. A subprocess has its "
    "own stream.",
    hint="Hand the parent's turn reference and the dispatch id to the child, and put them in its `origin`.",
    requirements="AUX-1 AUX-2 AUX-4 AUX-5 AUX-6",
    exercised_by=("auxiliary_turn",),
)
AUXILIARY_IN_PROCESS = Rule(
    "auxiliary.in-process",
    statement="Auxiliary work in the caller's process shares its stream, and an open parent turn links to it.",
    hint="Reuse the caller's writer with a new turn id. If the parent is still open, write `auxiliary_turn` after the "
    "child's `turn_start`.",
    requirements="AUX-1 AUX-3",
    needs="script",
)
AUXILIARY_ORIGIN = Rule(
    "auxiliary.origin",
    statement="Auxiliary work names its role, its parent turn, and any call or dispatch that it serves.",
    hint="Carry the parent's turn reference, call id and dispatch id in the context that a child is given, and copy "
    "them into its `origin`.",
    requirements="AUX-2 AUX-4 AUX-6 AUX-8",
    needs="script",
)
AUXILIARY_ARCHIVAL = Rule(
    "auxiliary.archival",
    statement="A dispatch is recorded by the process that makes it. Asynchronous archival leaves no forward pointer "
    "in the caller's stream.",
    hint="Write `auxiliary_dispatch` and `auxiliary_exit` with the dispatching process's own writer, before the model "
    "process starts and after it ends. Handing work to the background writes nothing.",
    requirements="AUX-5 AUX-6",
    needs="script",
    leads_to="auxiliary.origin effect.unresolved",
)
AUXILIARY_EXIT = Rule(
    "auxiliary.exit",
    statement="A dispatch exits as its child did: with the child's turn and derived usage, or with the error.",
    hint="Have the child hand back its turn reference and canonical usage. Mark that usage `derived`, and list the "
    "turn in `usage_turns`.",
    requirements="AUX-7",
    needs="script",
    leads_to="usage.derived",
)


_DISPATCH = Pairing("dispatch", "auxiliary_dispatch", AUXILIARY_PAIRED)
_POINTERS = ("auxiliary_dispatch", "auxiliary_exit", "auxiliary_turn")


@on_record[records.TurnStart]
def _on_turn_start(stream: StreamScan, record: records.TurnStart, line: int) -> None:
    if parent := record.origin.parent_turn:
        stream.link(line, parent)
        if parent.turn_id == record.turn_id:
            stream.fail(AUXILIARY_LINEAGE, line, f"Turn {record.turn_id} names itself as its parent.")


@on_record[records.AuxiliaryTurn]
def _on_auxiliary_turn(stream: StreamScan, record: records.AuxiliaryTurn, line: int) -> None:
    if record.turn_id not in stream.turns and record.turn_id not in stream.visitors:
        turn_of_stray(stream, record.turn_id, record, line)
    if record.child.turn_id == record.turn_id:
        stream.fail(AUXILIARY_LINEAGE, line, f"Turn {record.turn_id} names itself as its child.")
    else:
        stream.link(line, record.child, parent=record.turn_id)


@on_record[records.AuxiliaryDispatch]
def _on_dispatch(stream: StreamScan, record: records.AuxiliaryDispatch, line: int) -> None:
    begin_effect(stream, _DISPATCH, record.dispatch_id, record, line)
    if record.origin.parent_turn:
        stream.link(line, record.origin.parent_turn)


@on_record[records.AuxiliaryExit]
def _on_exit(stream: StreamScan, record: records.AuxiliaryExit, line: int) -> None:
    end_effect(stream, _DISPATCH, record.dispatch_id, line)
    if record.child:
        stream.judgement.exercise(AUXILIARY_LINEAGE)
        stream.link(line, record.child, dispatch=record.dispatch_id)
        if base_name(record.child.stream) == stream.totals.stream_id:
            stream.fail(AUXILIARY_LINEAGE, line, "The model subprocess's turn is in its dispatcher's stream.")


def judge_claims(tree: TreeScan, link: LinkRow, start: TurnRow) -> None:
    """A record that names a child turn, against that turn's own origin."""
    for relation in ("parent", "dispatch"):
        claimed, own = getattr(link, relation), getattr(start, relation)
        if claimed and own and claimed != own:
            message = f"The origin of child turn {link.key} names another {relation}."
            tree.fail(AUXILIARY_LINEAGE, link.source, link.line, message, expected=claimed, found=own)


class _Ancestry(NamedTuple):
    """What a piece of work descends from, as far as the records show."""

    turn: ScriptedTurn | None
    links: dict[str, str]  # the ids that its origin owes


@on_script
def _judge_auxiliary(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        begun = turn.exchanges[0]
        if "parent" in begun.command or "context" in begun.command:
            for start in turn.written(records.TurnStart):
                _judge_origin(script, begun, start, judgement)
        if (parent := script.turn(begun, begun.command.get("parent"))) and not begun.excused:
            _judge_in_process(script, parent, turn, judgement)
    for exchange in script.commands("dispatch"):
        _judge_dispatch(script, exchange, judgement)
    for exchange in script.commands("end_dispatch"):
        if not exchange.excused:
            _judge_exit(script, exchange, judgement)


def _ancestry(script: Script, exchange: Exchange) -> _Ancestry:
    source = script.source_of(exchange, "context")
    if source is None:
        handle = exchange.command.get("parent" if exchange.name == "begin_turn" else "turn")
        return _Ancestry(script.turn(exchange, handle), {})
    links = {}
    for dispatch in script.written(records.AuxiliaryDispatch, during=source):
        links["dispatch_id"] = dispatch.record.dispatch_id
    for call in script.written(records.ToolCall, during=source):
        links["parent_call_id"] = call.record.call_id
    return _Ancestry(_ancestry(script, source).turn, links)


def _judge_origin(script: Script, exchange: Exchange, written: AnyLine, judgement: Judgement) -> None:
    ancestry = _ancestry(script, exchange)
    role = exchange.command["role"]
    for key, value in {"kind": role, "role": role, **ancestry.links}.items():
        require_value(judgement, AUXILIARY_ORIGIN, written, f"origin.{key}", value)
    if ancestry.turn:
        require_link(script, judgement, AUXILIARY_ORIGIN, written, "origin.parent_turn", ancestry.turn)


def _judge_in_process(script: Script, parent: ScriptedTurn, child: ScriptedTurn, judgement: Judgement) -> None:
    rule, begun = AUXILIARY_IN_PROCESS, child.exchanges[0]
    starts = child.written(records.TurnStart)
    if not starts or parent.stream is None:
        return
    start = starts[0]
    message = "Auxiliary work in the caller's process is in another stream."
    judgement.require(rule, child.stream == parent.stream, message, expected=parent.stream, **start.place)
    if any(end.is_on(begun.before) for end in parent.written(records.TurnEnd)):
        return
    links = [each for each in parent.written(records.AuxiliaryTurn) if script.leads_to(each.get("child"), child)]
    message = "The open parent has no single auxiliary_turn for this turn, after its start."
    judgement.require(rule, len(links) == 1 and links[0].number > start.number, message, **start.place)


def _judge_dispatch(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    lines = script.written(records.AuxiliaryDispatch, during=exchange)[-1:]
    if exchange.excused or not require_written(judgement, exchange, lines, 1, "auxiliary_dispatch"):
        return
    dispatch, caller = lines[0], _ancestry(script, exchange).turn
    _judge_origin(script, exchange, dispatch, judgement)
    if caller is None or caller.stream is None:
        return
    if "context" not in exchange.command:
        message = "A synchronous dispatch is not in its caller's stream."
        judgement.require(
            AUXILIARY_ARCHIVAL, dispatch.path == caller.stream, message, expected=caller.stream, **dispatch.place
        )
        return
    judgement.exercise(AUXILIARY_ARCHIVAL)
    for written in script.lines:
        if written.path == caller.stream and written.type in _POINTERS:
            message = f"The caller's stream has an {written.type} for archival that ran in the background."
            judgement.fail(AUXILIARY_ARCHIVAL, message, **written.place)


def _judge_exit(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    lines = script.written(records.AuxiliaryExit, during=exchange)[-1:]
    if not require_written(judgement, exchange, lines, 1, "auxiliary_exit"):
        return
    rule, ending, command = AUXILIARY_EXIT, lines[0], exchange.command
    require_value(judgement, rule, ending, "status", command["status"])
    if "error" in command:
        require_value(judgement, rule, ending, "condition_message", command["error"]["message"])
    elif (source := script.source_of(exchange, "report")) and (child := script.turn(source, source.command["turn"])):
        require_link(script, judgement, rule, ending, "child", child)
        require_derived(script, judgement, rule, ending, [child], **ending.place)
