"""Jobs: whose work each record is, what came of it, and the writes that it depends on."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from corteza_ref.format.lines import MalformedError, parse_json

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.decoding import type_of
from ..evidence.schemas import violation
from ..evidence.script import Script, ScriptedTurn
from .compare import judge_required_write, require_link, require_value
from .judgement import Judgement
from .rule import Rule, on_record, on_script
from .scan import StreamScan
from .stream import require_written
from .transcript import DerivedFile
from .usage.derived import require_derived

JOB_ID_ON_RECORDS = Rule(
    "job.id-on-records",
    statement="Each record of a turn that has a `job_id` field carries the job id that the turn started with.",
    hint="Keep the job id with the turn and not with the writer: a warm worker runs many jobs on one stream.",
    requirements="JOB-1",
)
JOB_WARM_WORKER = Rule(
    "job.warm-worker",
    statement="A worker keeps one stream across jobs, and each record that takes a job id has the current one.",
    hint="Keep the writer when a job ends. Take the job id from the turn for each record, and give a job's turn an "
    "`origin` of the kind `job`.",
    requirements="LAYOUT-2 JOB-1 JOB-2",
    needs="script",
    leads_to="job.id-on-records",
)
JOB_OUTCOME = Rule(
    "job.outcome",
    statement="A job's outcome has its status and the derived usage of its turns, or is `indeterminate` when its "
    "worker died.",
    hint="Sum the canonical usage of the job's own turns, and list them in `usage_turns`. After a death, settle only "
    "a job that has no outcome, and leave its turn open.",
    requirements="JOB-3 JOB-4 JOB-6",
    needs="script",
)
JOB_VERDICT = Rule(
    "job.verdict",
    statement="A monitor's verdict names its request and job, with the derived usage of the monitor's turns.",
    hint="Give the monitor's turn an `origin` of the kind `approval`, and list it in the verdict's `usage_turns`.",
    requirements="JOB-3 JOB-7 JOB-8",
    needs="script",
)
JOB_REQUIRED_WRITES = Rule(
    "job.required-writes",
    statement="A failure to write a job's intent or to commit an approval reaches the caller.",
    hint="Keep these writes out of the guard that silences audit failures, and check for short writes.",
    requirements="JOB-5",
    needs="script",
)
OUTCOME_SCHEMA = Rule(
    "outcome.schema",
    statement="A job's outcome.json is valid against the job outcome schema.",
    hint="Write one JSON object, atomically, and mark its usage with `usage_source: derived` and `usage_turns`.",
    requirements="JOB-3 JOB-6",
)


@on_record[records.TurnStart]
def _on_turn_start(stream: StreamScan, record: records.TurnStart, line: int) -> None:
    origin = record.origin
    if record.job_id or origin.kind == "job":
        stream.judgement.exercise(JOB_ID_ON_RECORDS)
        if origin.kind == "job" and origin.job_id not in (None, record.job_id):
            fail_job_id(stream, line, "of its origin", origin.job_id, record)


def fail_job_id(stream: StreamScan, line: int, whose: str, expected: str | None, record: Any) -> None:
    message = f"This {type_of(record)} does not carry the job id {whose}."
    stream.fail(JOB_ID_ON_RECORDS, line, message, expected=expected, found=record.job_id)


def judge_outcome_file(file: DerivedFile, content: bytes) -> None:
    file.judge_entry(OUTCOME_SCHEMA, "job-outcome.json", content, 0)


@on_script
def _judge_jobs(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers("create_job", "commit_approval"):
        judge_required_write(judgement, JOB_REQUIRED_WRITES, exchange, result)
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
    if script.faulted:
        return  # after a failure, a writer may give its stream up and start another
    streams: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for turn in script.turns:
        if "job" in turn.exchanges[0].command and turn.stream:
            streams[turn.writer].add(turn.stream)
    for paths in streams.values():
        judgement.require(JOB_WARM_WORKER, len(paths) == 1, "A worker changed its stream.", found=sorted(paths))


def _judge_turn(script: Script, turn: ScriptedTurn, creation: Exchange | None, judgement: Judgement) -> None:
    request_id = turn.exchanges[0].command.get("approval_request")
    if request_id:
        for start in turn.written(records.TurnStart):
            for key, value in {"kind": "approval", "role": "monitor", "approval_request_id": request_id}.items():
                require_value(judgement, JOB_VERDICT, start, f"origin.{key}", value)
        return
    rule = JOB_WARM_WORKER
    for written in turn.lines:
        if hasattr(written.record, "job_id"):
            require_value(judgement, rule, written, "job_id", _job_id(creation))
    if creation is None:
        return
    for start in turn.written(records.TurnStart):
        require_value(judgement, rule, start, "origin.kind", "job")
        require_value(judgement, rule, start, "origin.job_id", _job_id(creation))
        if parent := script.turn(creation, creation.command.get("turn")):
            require_link(script, judgement, rule, start, "origin.parent_turn", parent)


def _judge_outcome(script: Script, exchange: Exchange, path: str, judgement: Judgement) -> None:
    rule, job = JOB_OUTCOME, exchange.command["job"]
    outcome = _read_outcome(exchange, path, judgement)
    if outcome is None:
        return
    settling = next((each for each in script.commands("settle_job") if each.command["job"] == job), None)
    status = settling.command["status"] if settling else "indeterminate"
    judgement.require_equal(rule, status, outcome["status"], "The job's outcome has the wrong status.", path=path)
    if settling:
        turns = [script.turn(settling, handle) for handle in settling.command["turns"]]
        require_derived(script, judgement, rule, outcome, turns, path=path)
        return
    for turn in script.turns:
        if turn.exchanges[0].command.get("job") == job and not turn.commands("end_turn"):
            for end in turn.written(records.TurnEnd):
                judgement.fail(rule, "An ending was made up for the turn of a worker that died.", **end.place)


def _read_outcome(exchange: Exchange, path: str, judgement: Judgement) -> dict[str, Any] | None:
    try:
        outcome: dict[str, Any] = parse_json(exchange.after[path].content or b"")
    except (KeyError, MalformedError):
        judgement.fail(JOB_OUTCOME, f"After `{exchange.name}`, the outcome's file is missing or not JSON.", path=path)
        return None
    if flaw := violation("job-outcome.json", outcome):
        judgement.fail(JOB_OUTCOME, flaw.sentence("outcome"), path=path, expected=flaw.expected, found=flaw.found)
        return None
    judgement.exercise(OUTCOME_SCHEMA)
    return outcome


def _judge_verdict(script: Script, exchange: Exchange, job_id: str | None, judgement: Judgement) -> None:
    lines = script.written(records.MonitorVerdict, during=exchange)[-1:]
    if not require_written(judgement, exchange, lines, 1, "monitor_verdict"):
        return
    verdict, command = lines[0], exchange.command
    expected = {"approval_request_id": command["approval_request"], "verdict": command["verdict"], "job_id": job_id}
    for key, value in expected.items():
        require_value(judgement, JOB_VERDICT, verdict, key, value)
    turns = [script.turn(exchange, handle) for handle in command["turns"]]
    require_derived(script, judgement, JOB_VERDICT, verdict, turns, **verdict.place)
