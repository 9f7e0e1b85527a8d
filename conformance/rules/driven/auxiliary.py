"""Auxiliary work points back at what caused it, from the stream where it belongs."""

from __future__ import annotations

from typing import NamedTuple

from ...evidence.conversation import Exchange
from ..judgement import Judgement
from .demands import require_derived, require_link, require_value, require_written
from .script import Script, ScriptedTurn, Written

_POINTERS = ("auxiliary_dispatch", "auxiliary_exit", "auxiliary_turn")


class _Cause(NamedTuple):
    """What a piece of work descends from, as far as the records show."""

    turn: ScriptedTurn | None
    links: dict[str, str]  # the ids that its origin owes


def judge_auxiliary(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        begun = turn.exchanges[0]
        if "parent" in begun.command or "context" in begun.command:
            for start in turn.written("turn_start"):
                _judge_origin(script, begun, start, judgement)
        if (parent := script.turn(begun, begun.command.get("parent"))) and not begun.excused:
            _judge_in_process(script, parent, turn, judgement)
    for exchange in script.commands("dispatch"):
        _judge_dispatch(script, exchange, judgement)
    for exchange in script.commands("end_dispatch"):
        if not exchange.excused:
            _judge_exit(script, exchange, judgement)


def _cause(script: Script, exchange: Exchange) -> _Cause:
    source = script.source_of(exchange, "context")
    if source is None:
        handle = exchange.command.get("parent" if exchange.name == "begin_turn" else "turn")
        return _Cause(script.turn(exchange, handle), {})
    links = {}
    for dispatch in script.written("auxiliary_dispatch", during=source):
        links["dispatch_id"] = dispatch.record["dispatch_id"]
    for call in script.written("tool_call", during=source):
        links["parent_call_id"] = call.record["call_id"]
    return _Cause(_cause(script, source).turn, links)


def _judge_origin(script: Script, exchange: Exchange, written: Written, judgement: Judgement) -> None:
    cause = _cause(script, exchange)
    role = exchange.command["role"]
    for key, value in {"kind": role, "role": role, **cause.links}.items():
        require_value(judgement, "auxiliary.origin", written, f"origin.{key}", value)
    if cause.turn:
        ref = written.record["origin"].get("parent_turn")
        require_link(script, judgement, "auxiliary.origin", "origin.parent_turn", ref, cause.turn, **written.place)


def _judge_in_process(script: Script, parent: ScriptedTurn, child: ScriptedTurn, judgement: Judgement) -> None:
    rule, begun = "auxiliary.in-process", child.exchanges[0]
    starts = child.written("turn_start")
    if not starts or parent.stream is None:
        return
    start = starts[0]
    message = "Auxiliary work in the caller's process is in another stream."
    judgement.require(rule, child.stream == parent.stream, message, expected=parent.stream, **start.place)
    if any(end.is_on(begun.before) for end in parent.written("turn_end")):
        return
    links = [each for each in parent.written("auxiliary_turn") if script.leads_to(each.record["child"], child)]
    message = "The open parent has no single auxiliary_turn for this turn, after its start."
    judgement.require(rule, len(links) == 1 and links[0].line > start.line, message, **start.place)


def _judge_dispatch(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    records = script.written("auxiliary_dispatch", during=exchange)[-1:]
    if exchange.excused or not require_written(judgement, exchange, records, 1, "auxiliary_dispatch"):
        return
    dispatch, caller = records[0], _cause(script, exchange).turn
    _judge_origin(script, exchange, dispatch, judgement)
    if caller is None or caller.stream is None:
        return
    if "context" not in exchange.command:
        message = "A synchronous dispatch is not in its caller's stream."
        holds = dispatch.path == caller.stream
        judgement.require("auxiliary.archival", holds, message, expected=caller.stream, **dispatch.place)
        return
    judgement.exercise("auxiliary.archival")
    for written in script.records:
        if written.path == caller.stream and written.type in _POINTERS:
            message = f"The caller's stream has an {written.type} for archival that ran in the background."
            judgement.fail("auxiliary.archival", message, **written.place)


def _judge_exit(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    records = script.written("auxiliary_exit", during=exchange)[-1:]
    if not require_written(judgement, exchange, records, 1, "auxiliary_exit"):
        return
    rule, ending, command = "auxiliary.exit", records[0], exchange.command
    require_value(judgement, rule, ending, "status", command["status"])
    if "error" in command:
        require_value(judgement, rule, ending, "condition_message", command["error"]["message"])
    elif (source := script.source_of(exchange, "report")) and (child := script.turn(source, source.command["turn"])):
        require_link(script, judgement, rule, "child", ending.record.get("child"), child, **ending.place)
        require_derived(script, judgement, rule, ending.record, [child], **ending.place)
