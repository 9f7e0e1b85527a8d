"""One trial: have the driver run the work, and judge what it saw against the clean runs."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec import Struct, field, structs

from ..evidence.excerpts import attach_excerpts
from ..evidence.observation import Observation
from ..faults.model import Fault, FileCall
from ..faults.places import is_payload
from ..faults.wording import describe
from ..model.results import Finding, Summary
from ..rules.catalogue import CATALOGUE
from ..rules.consequences import link
from ..rules.judgement import Judgement
from .blind_spots import unseen_files
from .crashes import CrashState
from .driver import Driver, Recording
from .judging import Expected, conditions_of, judge, judge_crash, went_unnoticed
from .kinds import CLEAN, CRASH
from .plan import Trial
from .points import is_change
from .snapshots import MAX_STATES
from .timeline import Timeline


class Outcome(Struct, kw_only=True):
    """What came of one trial. Small enough to send back from a worker."""

    kind: str
    point: int | None = None
    fault: str | None = None
    fired: bool = True
    unfired: Sequence[Fault] = ()
    call: str | None = None  # the sort of call that its point is
    exercised: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    evidence: dict[str, bytes] = field(default_factory=dict)
    unseen: dict[str, str] = field(default_factory=dict)  # files whose bytes arrived out of a fault's reach
    seconds: float = 0.0

    @property
    def rules(self) -> set[str]:
        return {finding.rule for finding in self.findings}


class TrialRunner(Struct, frozen=True):
    """All that a worker needs to carry out any trial."""

    driver: Driver
    expected: Sequence[Expected]  # for each observation of a run; empty if there were no clean runs
    keep_evidence: bool

    def attempt(self, trial: Trial) -> Outcome:
        started = time.monotonic()
        outcome = Outcome(kind=trial.kind)
        if trial.point:
            outcome.point, outcome.call = trial.point.index, trial.point.sort_of_call
        if trial.leftovers is not None:
            recording = self.driver.restart(trial.leftovers)
            outcome.fault = trial.describe()
            self._judge(outcome, recording, recording.observations, ())
        else:
            recording = self.driver.run_faulted(trial.faults, _Erasures() if trial.faults else None)
            outcome.fault = "; then ".join(dict.fromkeys(map(describe, recording.fired))) or None
            outcome.fired = any(fault.places != ("stderr",) for fault in recording.fired)
            outcome.unfired = recording.unfired
            if outcome.fired or not trial.faults:  # a run that missed its fault says nothing of that fault
                self._judge(outcome, recording, recording.observations, self.expected)
        outcome.unseen = unseen_files(recording)
        outcome.seconds = time.monotonic() - started
        return outcome

    def judge_clean(self, clean: Recording) -> Outcome:
        """The program's result is not judged, and of the states only those that could show a stream rewritten."""
        trace = clean.trace
        telling = (state for index, state in clean.snapshots.items() if _may_rewrite_stream(trace[index]))
        states = list(islice(telling, MAX_STATES))
        observations = [structs.replace(each, states=states, program=None) for each in clean.observations]
        outcome = Outcome(kind=CLEAN, seconds=sum(each.program.seconds for each in clean.observations if each.program))
        self._judge(outcome, clean, observations, self.expected)
        return outcome

    def judge_crash(self, state: CrashState, clean: Recording) -> Outcome:
        started = time.monotonic()
        outcome = Outcome(
            kind=CRASH.name, point=state.point.index, call=state.point.sort_of_call, fault=describe(state.fault)
        )
        judgement = judge_crash(state.snapshot, clean.observations[0])
        outcome.exercised = judgement.exercised
        if judgement.findings:
            killed = structs.replace(state.point.call, injected="kill", written=state.cut)
            seen = Observation(after=state.snapshot, trace=[*clean.trace[: state.point.index], killed], killed=True)
            self._explain(outcome, judgement, structs.replace(clean, observations=[seen]), seen)
        outcome.seconds = time.monotonic() - started
        return outcome

    def _judge(
        self, outcome: Outcome, recording: Recording, observations: Iterable[Observation], expected: Sequence[Expected]
    ) -> None:
        for index, observation in enumerate(observations):
            judgement, outcome.summary = judge(observation, expected[index] if expected else None)
            outcome.exercised |= judgement.exercised
            if judgement.findings:
                self._explain(outcome, judgement, recording, observation)

    def _explain(self, outcome: Outcome, judgement: Judgement, recording: Recording, seen: Observation) -> None:
        """Add the findings, with what led to them."""
        findings, disk = judgement.findings, seen.after | (seen.conversation.host_files if seen.conversation else {})
        attach_excerpts(findings, disk)
        conditions, timeline, shown = conditions_of(seen, recording.fired), Timeline(seen), set()
        for finding in findings:
            finding.conditions = conditions
            if (finding.rule, finding.symptom) not in shown:  # later ones are only counted
                shown.add((finding.rule, finding.symptom))
                finding.timeline = timeline.around(finding)
        link(findings, CATALOGUE, unnoticed=went_unnoticed(judgement))
        outcome.findings += findings
        if self.keep_evidence and not outcome.evidence:
            outcome.evidence = recording.evidence(disk)


class _Erasures:
    """Picks the calls that could erase a breach: a wrong state that none of them follows lasts to the end."""

    def __init__(self) -> None:
        self._left = MAX_STATES

    def __call__(self, index: int, call: FileCall) -> bool:
        erases = _may_rewrite_stream(call) or (call.existed and is_payload(call.path)) or is_payload(call.source)
        self._left -= erases
        return erases and self._left >= 0


def _may_rewrite_stream(call: FileCall) -> bool:
    appends = call.flags & (os.O_APPEND | os.O_TRUNC) == os.O_APPEND
    return call.place == "stream" and is_change(call) and call.operation not in ("write", "sync") and not appends
