"""Jobs: whose work each record is, what came of it, and the writes that it depends on."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from corteza_ref.format.lines import MalformedError, parse_json

from ...evidence.conversation import Exchange
from ...evidence.schemas import load_schema, violation
from ..judgement import Judgement
from .demands import judge_required_write, require_derived, require_link, require_value, require_written
from .script import Script, ScriptedTurn


def judge_jobs(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers("create_job", "commit_approval"):
        judge_required_write(judgement, "job.required-writes", exchange, result)
    creations = {each.command["job"]: each for each, result in script.answers("create_job") if "job_id" in result}
    if not creations:
        return
    _judge_workers(script, judgement)
    for turn in script.turns:
        _judge_turn(script, turn, creations.get(turn.exchanges[0].command.get("job")), judgement)
    for exchange, result in script.answers("settle_job", "recover_job"):
        _judge_outcome(script, exchange, script.relative(result["outcome"]), judgement)
    for exchange in script.commands("monitor_verdict"):
        if not exchange.excused:
            _judge_verdict(script, exchange, _job_id(creations.get(exchange.command["job"])), judgement)


def _job_id(creation: Exchange | None) -> str | None:
    return creation.result["job_id"] if creation and creation.result else None


def _judge_workers(script: Script, judgement: Judgement) -> None:
    if any(exchange.faulted for exchange in script.act.exchanges):
        return  # after a failure, a writer may give its stream up and start another
    streams: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for turn in script.turns:
        if "job" in turn.exchanges[0].command and turn.stream:
            streams[turn.writer].add(turn.stream)
    for paths in streams.values():
        judgement.require("job.warm-worker", len(paths) == 1, "A worker changed its stream.", found=sorted(paths))


def _judge_turn(script: Script, turn: ScriptedTurn, creation: Exchange | None, judgement: Judgement) -> None:
    request_id = turn.exchanges[0].command.get("approval_request")
    if request_id:
        for start in turn.written("turn_start"):
            for key, value in {"kind": "approval", "role": "monitor", "approval_request_id": request_id}.items():
                require_value(judgement, "job.verdict", start, f"origin.{key}", value)
        return
    rule = "job.warm-worker"
    for written in turn.records:
        if "job_id" in load_schema(f"events/{written.type}.json")["properties"]:
            require_value(judgement, rule, written, "job_id", _job_id(creation))
    if creation is None:
        return
    for start in turn.written("turn_start"):
        require_value(judgement, rule, start, "origin.kind", "job")
        require_value(judgement, rule, start, "origin.job_id", _job_id(creation))
        if parent := script.turn(creation, creation.command.get("turn")):
            ref = start.record["origin"].get("parent_turn")
            require_link(script, judgement, rule, "origin.parent_turn", ref, parent, **start.place)


def _judge_outcome(script: Script, exchange: Exchange, path: str, judgement: Judgement) -> None:
    rule, job = "job.outcome", exchange.command["job"]
    outcome = _read_outcome(exchange, path, judgement)
    if outcome is None:
        return
    settling = next((each for each in script.commands("settle_job") if each.command["job"] == job), None)
    status = settling.command["status"] if settling else "indeterminate"
    details = {"expected": status, "found": outcome["status"], "path": path}
    judgement.require(rule, outcome["status"] == status, "The job's outcome has the wrong status.", **details)
    if settling:
        turns = [script.turn(settling, handle) for handle in settling.command["turns"]]
        require_derived(script, judgement, rule, outcome, turns, path=path)
        return
    for turn in script.turns:
        if turn.exchanges[0].command.get("job") == job and not turn.commands("end_turn"):
            for end in turn.written("turn_end"):
                judgement.fail(rule, "An ending was made up for the turn of a worker that died.", **end.place)


def _read_outcome(exchange: Exchange, path: str, judgement: Judgement) -> dict[str, Any] | None:
    try:
        outcome: dict[str, Any] = parse_json(exchange.after[path].content or b"")
    except (KeyError, MalformedError):
        judgement.fail("job.outcome", f"After `{exchange.name}`, the outcome's file is missing or not JSON.", path=path)
        return None
    if flaw := violation("job-outcome.json", outcome):
        judgement.fail("job.outcome", flaw.sentence("outcome"), path=path, expected=flaw.expected, found=flaw.found)
        return None
    return outcome


def _judge_verdict(script: Script, exchange: Exchange, job_id: str | None, judgement: Judgement) -> None:
    records = script.written("monitor_verdict", during=exchange)[-1:]
    if not require_written(judgement, exchange, records, 1, "monitor_verdict"):
        return
    verdict, command = records[0], exchange.command
    expected = {"approval_request_id": command["approval_request"], "verdict": command["verdict"], "job_id": job_id}
    for key, value in expected.items():
        require_value(judgement, "job.verdict", verdict, key, value)
    turns = [script.turn(exchange, handle) for handle in command["turns"]]
    require_derived(script, judgement, "job.verdict", verdict.record, turns, **verdict.place)
