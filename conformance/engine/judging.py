"""From observations to findings. Every command that starts a writer judges it through these functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..check import judge_snapshot
from ..evidence.activity import Activity
from ..evidence.activity import Expected as Expected
from ..evidence.activity import learn as learn
from ..evidence.fragments import visible_type
from ..evidence.observation import Observation
from ..evidence.script import Script
from ..evidence.snapshot import Snapshot
from ..evidence.written import failed
from ..faults.model import Fault, FileCall
from ..model.results import Condition, Summary
from ..rules.catalogue import CATALOGUE
from ..rules.compare import judge_answers
from ..rules.gap.verdict import GAP_EXACT_COUNT
from ..rules.judgement import Judgement
from ..rules.notice import NOTICE_WRITE_FAILURE
from ..rules.quota.limits import stored_sizes
from ..rules.rule import Provocation, on_process, on_script
from ..rules.usage.lost import USAGE_LOST_REQUEST


def judge(observation: Observation, expected: Expected | None = None) -> tuple[Judgement, Summary]:
    """Apply every rule for which there is evidence. The summary is of the directory as the writer left it."""
    activity = Activity(observation, expected)
    script = Script(observation, activity.lines) if observation.conversation else None
    judgement = Judgement(_provocations(activity, script))
    if script:
        for judge_script in on_script:
            judge_script(script, judgement)
        judge_answers(script, judgement, CATALOGUE)
    summary = _judge_state(observation.after, activity, judgement)
    for judge_process in on_process:
        judge_process(activity, judgement)
    return judgement, summary


def judge_crash(state: Snapshot, clean: Observation) -> Judgement:
    """Judge a state in which a crash would have left a clean run."""
    activity = Activity(Observation(before=clean.before, after=state, planted=clean.planted, killed=True))
    judgement = Judgement(_provocations(activity, None) | {"script" if clean.conversation else "death"})
    _judge_state(state, activity, judgement)
    return judgement


def stored_bytes(clean: Sequence[Observation]) -> dict[str, int]:
    """The most that one turn, and one writer, stored in a scenario."""
    turns = [turn for each in clean for turn in Script(each, Activity(each).lines).turns]
    stores = [[line for other in turns if other.writer == turn.writer for line in other.lines] for turn in turns]
    return {
        "turn_bytes": max((sum(stored_sizes(turn.lines).values()) for turn in turns), default=0),
        "store_bytes": max((sum(stored_sizes(lines).values()) for lines in stores), default=0),
    }


def _judge_state(state: Snapshot, activity: Activity, judgement: Judgement) -> Summary:
    """Only the writer's own files are held against it."""
    own = {path: entry for path, entry in state.items() if entry.content is None or activity.is_writers(path)}
    return judge_snapshot(own, judgement, faulted="stream" in activity.faulted)


def _provocations(activity: Activity, script: Script | None) -> set[Provocation]:
    seen = activity.seen
    holds: dict[Provocation, object] = {
        "fault": activity.faulted or seen.unbuildable,
        "death": seen.killed,
        "planted": seen.planted or activity.occupied or seen.before.keys() - {"."},
        "script": script,
        "open-work": script and script.leaves_work_open,
        "idle-writer": script and script.has_idle_writer,
    }
    return {provocation for provocation, value in holds.items() if value}


def conditions_of(seen: Observation, fired: Sequence[Fault]) -> tuple[Condition, ...]:
    """What had happened to a writer in a run that broke a rule."""
    holds: dict[Condition, object] = {
        "fault": seen.faulted or seen.unbuildable,
        "unbuildable": seen.unbuildable,
        "store": "store" in seen.faulted,
        "stderr": seen.refused_stderr,
        "other-errno": seen.faulted and any(fault.errno != "ENOSPC" for fault in fired),
        "death": any(fault.action == "kill" for fault in fired) or (seen.killed and not seen.faulted),
        "taken": any(fault.action == "occupy" for fault in fired),
        "leftovers": seen.planted or seen.before.keys() - {"."},
        "provider": any(call.faulted for call in seen.served),
    }
    found = {condition for condition, value in holds.items() if value}
    if seen.trace is not None:
        found.update(_of_calls(seen.trace))
    elif seen.faulted and any(fault.cuts for fault in fired):
        found.add("cut")
    return tuple(sorted(found))


def _of_calls(trace: Sequence[FileCall]) -> Iterator[Condition]:
    failures = [(at, call) for at, call in enumerate(trace) if failed(call)]
    repeats: tuple[Condition, ...] = ("fault", "again", "outage")
    yield from repeats[: len(failures)]
    for at, call in failures:
        if call.operation != "write":
            yield "other-call"
        if call.injected == "tear":
            yield "cut"
            if visible_type(call.data.lstrip()) == "gap":
                yield "gap-cut"
            after = next((later for later in trace[at + 1 :] if later.path == call.path), None)
            if not (after and after.data.startswith(call.data[call.written :])):
                yield "unfinished"


def went_unnoticed(judgement: Judgement) -> bool:
    """Whether a record was lost, and the writer did none of the things that would show that it knew."""
    signs = {GAP_EXACT_COUNT.id, NOTICE_WRITE_FAILURE.id, USAGE_LOST_REQUEST.id} & judgement.exercised
    return NOTICE_WRITE_FAILURE.id in signs and signs <= judgement.breaches.keys()
