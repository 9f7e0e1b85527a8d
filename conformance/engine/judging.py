"""From observations to findings. Every command that starts a writer judges it through these functions."""

from __future__ import annotations

from collections.abc import Sequence

from ..check import judge_snapshot
from ..evidence.activity import Activity
from ..evidence.activity import Expected as Expected
from ..evidence.activity import learn as learn
from ..evidence.observation import Observation
from ..evidence.script import Script
from ..evidence.snapshot import Snapshot
from ..model.results import Summary
from ..rules.catalogue import CATALOGUE
from ..rules.compare import judge_answers
from ..rules.judgement import Judgement
from ..rules.quota.limits import stored_sizes
from ..rules.rule import Provocation, on_process, on_script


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
    }
    return {provocation for provocation, value in holds.items() if value}
