"""One trial: run the program under a fault, and judge it against what it does without one."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct, field, structs

from ..engine.judging import Expected, judge
from ..evidence.excerpts import attach_excerpts
from ..faults.model import FileCall, Place
from ..faults.places import is_payload
from ..model.results import Finding
from ..rules.judgement import Judgement
from .plan import Trial
from .program import Program, Run, evidence_of, run_program
from .yardstick import Yardstick

_MAX_STATES = 50


class Outcome(Struct, kw_only=True):
    """What came of one fault at one point. Small enough to send back from a worker."""

    kind: str
    point: int | None = None
    fault: str | None = None
    fired: bool = True
    place: Place | None = None  # of the last call that failed
    exercised: set[str]
    findings: list[Finding]
    evidence: dict[str, bytes] = field(default_factory=dict)
    unexplained: bool = False
    seconds: float = 0.0

    @property
    def rules(self) -> set[str]:
        return {finding.rule for finding in self.findings}


class Bench(Struct, frozen=True):
    """All that a worker needs to carry out any trial."""

    program: Program
    yardstick: Yardstick
    scratch: Path
    keep_evidence: bool

    def attempt(self, trial: Trial) -> Outcome:
        run = self._run(trial, self.yardstick.timeout)
        if run.status is None:
            run = self._run(trial, 2 * self.yardstick.timeout)  # a busy machine is no hang
        judgement = Judgement()
        if run.fired:
            # A program that fell over has one thing wrong with it. What it then left unwritten is not another.
            cut_short = structs.replace(run.observation, killed=run.status != 0)
            known = self.yardstick
            judgement, _ = judge(
                cut_short, Expected(records=known.owed, stdout=known.stdout, maintains=known.maintains)
            )
        attach_excerpts(judgement.findings, run.observation.after)
        failures = [call for call in run.trace if call.injected]
        return Outcome(
            kind=trial.kind.name,
            point=trial.point.index,
            fault=trial.describe(),
            fired=run.fired,
            place=failures[-1].place if failures else None,
            exercised=judgement.exercised,
            findings=judgement.findings,
            evidence=evidence_of(run) if self.keep_evidence and judgement.findings else {},
            unexplained=bool(run.unexplained),
            seconds=run.seconds,
        )

    def _run(self, trial: Trial, timeout: float) -> Run:
        return run_program(
            self.program,
            self.scratch,
            timeout=timeout,
            faults=trial.faults,
            snapshot_before=_Erasures(),
            patience=2 * self.yardstick.calls + 20,
        )


class _Erasures:
    """Picks the calls that could erase a breach: a wrong state that none of them follows lasts to the end."""

    def __init__(self) -> None:
        self._left = _MAX_STATES

    def __call__(self, index: int, call: FileCall) -> bool:
        if call.place == "stream":
            appends = call.flags & (os.O_APPEND | os.O_TRUNC) == os.O_APPEND
            erases = call.operation not in ("write", "sync") and not appends
        else:
            erases = (call.existed and is_payload(call.path)) or is_payload(call.source)
        self._left -= erases
        return erases and self._left >= 0
