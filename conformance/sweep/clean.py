"""The runs without a fault: what the program owes, and every state in which a crash could leave its records."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from msgspec import structs

from ..engine.judging import Expected, judge, judge_crash
from ..evidence.activity import ExpectedRecords as Owed
from ..evidence.excerpts import attach_excerpts
from ..evidence.streams import parsed_streams
from ..faults.model import FileCall
from ..faults.places import place_of
from ..model.results import Problem, Summary
from ..wording import ending
from .crashes import crash_states
from .kinds import CLEAN, CRASH
from .program import DIRECTORY_VARIABLE, PLACEHOLDER, Program, Run, evidence_of, run_program
from .trials import Outcome

# Each snapshot reads the whole directory, so a long program gets as many as fit in this much reading.
_SNAPSHOT_BYTES = 400_000_000
_BYTES_PER_ENTRY = 4096
_FEWEST_SNAPSHOTS = 20
_MOST_SNAPSHOTS = 2000


class UnsweepableError(Exception):
    def __init__(self, code: str, message: str, hint: str, detail: str = "") -> None:
        self.problem = Problem(code, message, hint, detail)


def run_clean(
    program: Program,
    scratch: Path,
    timeout: float,
    snapshot_before: Callable[[int, FileCall], bool] = lambda index, mutation: False,
) -> Run:
    """A run that succeeds and writes a stream in sight of the trace, or else UnsweepableError."""
    run = run_program(program, scratch, timeout=timeout, snapshot_before=snapshot_before)
    stderr = "\n".join(run.last_words)
    if run.status is None:
        message = f"With no fault injected, the program or a process that it started ran for over {timeout:g} seconds."
        hint = "Give it a task that ends by itself, leaving nothing running, or raise --timeout."
        raise UnsweepableError("clean-run-hung", message, hint, stderr)
    if run.status:
        message = f"With no fault injected, the program {ending(run.status)}."
        hint = "It must succeed each time that it is run, from the current directory, with nothing on stdin."
        raise UnsweepableError("clean-run-failed", message, hint, stderr)
    _require_streams(run, stderr)
    return run


def _require_streams(run: Run, stderr: str) -> None:
    written = {path for path, entry in run.observation.after.items() if entry.content and place_of(path) == "stream"}
    if any(call.place == "stream" and call.operation == "write" for call in run.trace):
        if foreign := sorted(written - parsed_streams(run.observation.after).keys()):
            message = f"{foreign[0]} is named like a stream but holds no audit records, so faults would reach it too."
            hint = (
                "Keep transcripts and other logs out of the audit directory. A record has a `type` and a `stream_id`."
            )
            raise UnsweepableError("not-a-stream", message, hint)
        return
    if written:
        message = "A stream was written, but not by calls that can be observed, so no fault can reach it."
        hint = "The writer must descend from the command, not from a daemon as with `docker run`, and not use mmap."
        raise UnsweepableError("not-observable", message, hint)
    message = "The program wrote no stream in the audit directory."
    hint = f"Put {PLACEHOLDER} in the command where it takes that directory, or have it read {DIRECTORY_VARIABLE}."
    raise UnsweepableError("nothing-written", message, hint, stderr)


def crash_points(first: Run, seed: int) -> Callable[[int, FileCall], bool]:
    """The calls to snapshot in the next run: all of them, unless the first run shows that to be too much."""
    size = sum(_BYTES_PER_ENTRY + len(entry.content or b"") for entry in first.observation.after.values())
    room = min(max(_SNAPSHOT_BYTES // size, _FEWEST_SNAPSHOTS), _MOST_SNAPSHOTS)
    calls = len(first.trace)
    if calls <= room:
        return lambda index, mutation: index < 2 * room
    opening = room // 4  # the reservation and the first payload come only once
    chosen = {*range(opening), *Random(seed).sample(range(opening, calls), room - opening)}
    return lambda index, mutation: index in chosen


def judge_clean(run: Run, owed: Owed | None, *, keep_evidence: bool) -> tuple[Outcome, Summary]:
    judgement, summary = judge(structs.replace(run.observation, states=[]), Expected(records=owed))
    attach_excerpts(judgement.findings, run.observation.after)
    evidence = evidence_of(run) if keep_evidence and judgement.findings else {}
    outcome = Outcome(
        kind=CLEAN, exercised=judgement.exercised, findings=judgement.findings, evidence=evidence, seconds=run.seconds
    )
    return outcome, summary


def judge_crashes(run: Run, *, keep_evidence: bool) -> Iterator[Outcome]:
    untraced = structs.replace(run.observation, trace=None)  # nothing was injected, and a long trace is slow to sort
    for state in crash_states(run.trace, run.snapshots, run.observation.after):
        started = time.monotonic()
        judgement = judge_crash(state.snapshot, untraced)
        attach_excerpts(judgement.findings, state.snapshot)
        yield Outcome(
            kind=CRASH,
            point=state.point.index,
            fault=state.describe(),
            exercised=judgement.exercised,
            findings=judgement.findings,
            evidence=evidence_of(run, state.snapshot) if keep_evidence and judgement.findings else {},
            seconds=time.monotonic() - started,
        )
