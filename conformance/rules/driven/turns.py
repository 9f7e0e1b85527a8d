"""Turns begin and end as the host said, each under its own id and in its own writer's stream."""

from __future__ import annotations

from collections import defaultdict
from pathlib import PurePath, PurePosixPath

from corteza_ref.format.layout import PAYLOADS, STREAM_SUFFIX

from ...evidence.conversation import Exchange
from ...evidence.streams import parsed_streams
from ..at_rest.arithmetic import RETURNED
from ..judgement import Judgement
from ..live.records import payload_refs
from .demands import require_fields, require_written
from .script import Script, ScriptedTurn, Written


def judge_turns(script: Script, judgement: Judgement) -> None:
    _judge_ids(script, judgement)
    _judge_ownership(script, judgement)
    for written in script.records:
        _judge_names(script, written, judgement)
    for turn in script.turns:
        _judge_start(turn, judgement)
        for exchange in turn.commands("end_turn"):
            _judge_ending(turn, exchange, judgement)
            _judge_reference(script, turn, exchange, judgement)


def _judge_ids(script: Script, judgement: Judgement) -> None:
    earlier = parsed_streams(script.seen.before).values()
    seen = {str(line.record.get("turn_id")) for lines in earlier for line in lines if line.record}
    for turn in script.all_turns:
        if seen:
            judgement.require("turn.own-id", turn.id not in seen, "Two turns were given one id.", found=turn.id)
        seen.add(turn.id)


def _judge_ownership(script: Script, judgement: Judgement) -> None:
    streams: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for turn in script.turns:
        streams[turn.writer] |= {each.path for each in turn.written("turn_start", "turn_end")}
    owned: set[str] = set()
    for paths in streams.values():
        if len(streams) > 1:
            shared = min(paths & owned, default=None)
            judgement.require("reservation.own-stream", not shared, "Two writers used this stream.", path=shared)
        # After a failure, a writer may give its stream up and start another.
        if len(paths) > 1 and not any(exchange.faulted for exchange in script.act.exchanges):
            judgement.fail("reservation.own-stream", "One writer used several streams.", found=sorted(paths))
        owned |= paths


def _judge_names(script: Script, written: Written, judgement: Judgement) -> None:
    path = PurePosixPath(written.path)
    stream_id = written.record["stream_id"]
    if written.line == 1 and written.type != "gap":
        name = f"{stream_id}{STREAM_SUFFIX}"
        message = "The stream's file is not named after its id."
        judgement.require("stream.named", path.name == name, message, expected=name, found=path.name, **written.place)
    store = str(PurePath(script.act.root, path.parent, PAYLOADS, stream_id))
    refs = payload_refs(written.record)
    if wrong := next((ref["store"] for ref in refs if str(PurePath(ref["store"])) != store), None):
        judgement.fail("stream.named", "A ref names another store.", expected=store, found=wrong, **written.place)


def _judge_start(turn: ScriptedTurn, judgement: Judgement) -> None:
    exchange = turn.exchanges[0]
    if not exchange.excused:
        require_written(judgement, exchange, turn.written("turn_start", during=exchange), 1, "turn_start")
    for start in turn.written("turn_start"):
        begun = {key: exchange.command[key] for key in ("role", "provider", "model")}
        require_fields(judgement, "turn.as-it-happened", start, begun)
    if not exchange.command["metadata_fails"] or not turn.commands("end_turn"):
        return
    for metadata in turn.written("turn_metadata"):
        require_fields(judgement, "turn.metadata-failure", metadata, {"complete": False})
    if not any(each.faulted or each.result is None for each in turn.exchanges):
        intact = bool(turn.written("turn_start") and turn.written("turn_end"))
        judgement.require("turn.metadata-failure", intact, "A failed metadata step cost the turn its start or end.")


def _judge_ending(turn: ScriptedTurn, exchange: Exchange, judgement: Judgement) -> None:
    command = exchange.command
    if not exchange.excused:
        require_written(judgement, exchange, turn.written("turn_end", during=exchange), 1, "turn_end")
    for end in turn.written("turn_end"):
        expected: dict[str, object] = {key: command[key] for key in ("status", "reason") if key in command}
        found = {key: end.record["termination"].get(key) for key in expected}
        if "error" in command:
            classes = end.record.get("condition_classes") or ()
            expected |= command["error"]
            found["class"] = command["error"]["class"] if command["error"]["class"] in classes else classes
            found["message"] = end.record.get("condition_message")
        message = "This turn_end is not how the turn ended."
        judgement.require(
            "turn.as-it-happened", found == expected, message, expected=expected, found=found, **end.place
        )


def _judge_reference(script: Script, turn: ScriptedTurn, exchange: Exchange, judgement: Judgement) -> None:
    if exchange.result is None or exchange.command["status"] not in RETURNED:
        return
    if not (ends := turn.written("turn_end")):
        if exchange.faulted:
            given = (exchange.result.get("audit") or {}).get("turn_id")
            message = "A turn whose turn_end was lost gave its caller no reference to itself."
            judgement.require("turn.reference", given == turn.id, message, expected=turn.id, found=given)
        return
    expected = {"stream": str(PurePath(script.act.root, ends[0].path)), "turn_id": turn.id}
    found = exchange.result.get("audit")
    holds = found is not None and (str(PurePath(found["stream"])), found["turn_id"]) == tuple(expected.values())
    message = "The turn's audit reference does not lead to its records."
    judgement.require("turn.reference", holds, message, expected=expected, found=found, **ends[0].place)
