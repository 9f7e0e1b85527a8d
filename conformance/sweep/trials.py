"""One trial: run the program under a fault, and judge it against what it does without one."""

from __future__ import annotations

import os
import signal
from itertools import zip_longest
from pathlib import Path

from msgspec import Struct, field, structs

from corteza_ref.audit import layout

from ..evidence.excerpts import attach_excerpts
from ..evidence.snapshot import Snapshot
from ..faults.model import Mutation, Place
from ..results import Finding
from ..rules.judgement import Judgement
from ..rules.live import Owed, judge_life
from .plan import Trial
from .program import Program, Run, run_program

_MAX_STATES = 50
_STDERR_LINES = 6


class Yardstick(Struct, frozen=True, kw_only=True):
    """What the clean runs agree on. None stands for what they do not."""

    stdout: bytes | None
    owed: Owed | None
    timeout: float
    calls: int
    maintains: bool  # the program pins or expires payloads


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
        judgement = Judgement("sweep")
        if run.fired:
            judge_host(run, self.yardstick, judgement)
            # A program that fell over has one thing wrong with it. What it then left unwritten is not another.
            cut_short = structs.replace(run.observation, killed=run.status != 0)
            judge_life(cut_short, judgement, owed=self.yardstick.owed)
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

    def __call__(self, index: int, call: Mutation) -> bool:
        if call.place == "stream":
            appends = call.flags & (os.O_APPEND | os.O_TRUNC) == os.O_APPEND
            erases = call.operation not in ("write", "sync") and not appends
        else:
            erases = (call.existed and _is_payload(call.path)) or _is_payload(call.source)
        self._left -= erases
        return erases and self._left >= 0


def judge_host(run: Run, yardstick: Yardstick, judgement: Judgement) -> None:
    message = f"The program was still running after {run.seconds:.0f} seconds."
    if not judgement.require("host.finishes", run.status is not None, message) or _may_fail_visibly(run, yardstick):
        return
    message = f"The program {ending(run.status)}, where without the fault it succeeds."
    found = "\n".join([ending(run.status), *last_lines(run.stderr)])
    if not judgement.require("host.exit-status", run.status == 0, message, expected="exit status 0", found=found):
        return
    if yardstick.stdout is None:
        return
    judgement.exercise("host.output")
    lines = zip_longest(yardstick.stdout.split(b"\n"), run.stdout.split(b"\n"), fillvalue=b"(the end of the output)")
    for number, (expected, printed) in enumerate(lines, 1):
        if expected != printed:
            judgement.fail(
                "host.output",
                f"Line {number} of the program's stdout differs from a clean run's.",
                expected=expected.decode(errors="replace") or "(nothing)",
                found=printed.decode(errors="replace") or "(nothing)",
            )
            return


def _may_fail_visibly(run: Run, yardstick: Yardstick) -> bool:
    """Pins and expiry are what the host asked for, not observations of it, so it is told when they fail."""
    return yardstick.maintains and any(
        is_upkeep(call)
        or call.path.endswith(layout.LOCK_SUFFIX)
        or (call.operation == "unlink" and _is_payload(call.path))
        for call in run.trace
        if call.injected
    )


def is_upkeep(call: Mutation) -> bool:
    return layout.PIN_SUFFIX in call.path or layout.MAINTENANCE in call.path.split("/")


def _is_payload(path: str | None) -> bool:
    return path is not None and layout.is_hash(path.rpartition("/")[2])


def ending(status: int | None) -> str:
    if status is None:
        return "did not finish"
    return f"exited with status {status}" if status >= 0 else f"died of signal {-status} ({signal.strsignal(-status)})"


def last_lines(text: str) -> list[str]:
    return text.strip().splitlines()[-_STDERR_LINES:]


def evidence_of(run: Run, state: Snapshot | None = None) -> dict[str, bytes]:
    """The directory, by default as the run left it, with the program's output and the calls that it made."""
    snapshot = run.observation.after if state is None else state
    files = {f"audit/{path}": entry.content for path, entry in snapshot.items() if entry.content is not None}
    trace = "".join(f"{_traced(call)}\n" for call in run.trace)
    return files | {"stdout.txt": run.stdout, "stderr.txt": run.stderr.encode(), "trace.txt": os.fsencode(trace)}


def _traced(call: Mutation) -> str:
    size = f" {len(call.data)} bytes" if call.operation == "write" else ""
    cut = "" if call.written is None else f" after {call.written} bytes"
    return f"{call.pid} {call.operation} {call.path}{size}" + (f"  <- {call.injected}{cut}" if call.injected else "")
