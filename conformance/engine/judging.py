"""From observations to findings. Every command that starts a writer judges it through these functions."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from ..evidence.observation import Observation
from ..evidence.snapshot import Snapshot
from ..model.results import Summary
from ..rules.driven import judge_script
from ..rules.driven.limits import stored_sizes
from ..rules.driven.script import Script
from ..rules.host import is_maintenance_call, judge_program
from ..rules.judgement import Judgement
from ..rules.live import Owed, judge_conduct, judge_states, learn_owed


class Expected(Struct, frozen=True, kw_only=True):
    """What a writer's clean runs agree on. None stands for what they do not."""

    records: Owed | None = None
    stdout: bytes | None = None
    maintains: bool = False  # the program pins or expires payloads


def learn(clean: Sequence[Observation]) -> Expected:
    """Takes two or more runs of the same work."""
    first, *others = clean
    records = [learn_owed(first, other) for other in others]
    printed = {each.program.stdout if each.program else None for each in clean}
    return Expected(
        records=records[0] if all(records) else None,
        stdout=printed.pop() if len(printed) == 1 else None,
        maintains=any(map(is_maintenance_call, first.trace or ())),
    )


def judge(observation: Observation, expected: Expected | None = None) -> tuple[Judgement, Summary]:
    """Apply every rule for which there is evidence. The summary is of the directory as the writer left it."""
    expected = expected or Expected()
    judgement = Judgement("run" if observation.conversation else "sweep")
    if observation.conversation:
        judge_script(observation, judgement)
    if observation.program:
        judge_program(observation, expected.stdout, expected.maintains, judgement)
    summary = judge_states([observation.after, *observation.states], observation, judgement)
    judge_conduct(observation, judgement, owed=expected.records)
    return judgement, summary


def judge_crash(state: Snapshot, clean: Observation) -> Judgement:
    """Judge a state in which a crash would have left a clean run."""
    judgement = Judgement("run" if clean.conversation else "sweep")
    judge_states([state], Observation(before=clean.before, after=clean.after, planted=clean.planted), judgement)
    return judgement


def stored_bytes(clean: Sequence[Observation]) -> dict[str, int]:
    """The most that one turn, and one writer, stored in a scenario."""
    turns = [turn for observation in clean for turn in Script(observation).turns]
    stores = [[each for other in turns if other.writer == turn.writer for each in other.records] for turn in turns]
    return {
        "turn_bytes": max((sum(stored_sizes(turn.records).values()) for turn in turns), default=0),
        "store_bytes": max((sum(stored_sizes(records).values()) for records in stores), default=0),
    }
