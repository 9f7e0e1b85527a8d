"""The course of a sweep: two clean runs, the crash states of the second, and then a run for each fault."""

from __future__ import annotations

import shlex
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from msgspec import structs

from ..evidence.activity import is_maintenance_call, learn
from ..faults.model import FaultError, FileCall, LaunchError
from ..faults.tiers import best_tier, probe
from ..gate.errors import SettingsError
from ..gate.settings import Settings
from ..model.results import Examination, Problem, SweepMap
from ..parallel import cores
from .causes import Tally
from .clean import UnsweepableError, crash_points, judge_clean, judge_crashes, run_clean
from .kinds import ABOUT, CLEAN, CRASH
from .notes import on_blind_spots, on_the_work
from .options import Options, replay_command
from .plan import Trial, plan_faults
from .points import points_of
from .program import Program, Run
from .trials import Bench, Outcome
from .workers import attempt_all
from .yardstick import Yardstick

Progress = Callable[[int, str], object]  # after each run: how many are planned, and its fault

_CLEAN_TIMEOUT = 300.0
_LEAST_TIMEOUT = 10.0
_SLOWDOWN_ALLOWED = 10
_HOST_RESULT = {"host.exit-status", "host.output"}


def sweep(
    program: Program, options: Options, settings: Settings, progress: Progress = lambda total, fault: None
) -> Examination:
    started = time.monotonic()
    kinds = settings.selection.pick_scenarios(ABOUT)
    examination = Examination(command="sweep", subject=shlex.join(program.command))
    try:
        examination.tier = _require_tracing()
        with tempfile.TemporaryDirectory(prefix="corteza-sweep-", ignore_cleanup_errors=True) as scratch:
            _Sweep(program, options, settings, kinds, Path(scratch), examination).carry_out(progress)
    except UnsweepableError as error:
        examination.problems.append(error.problem)
    except LaunchError as error:
        examination.problems.append(Problem("cannot-start", str(error), "Check the command after `--`."))
    except FaultError as error:
        examination.problems.append(Problem("sweep-failed", f"The sweep could not go on: {error}."))
    examination.seconds = time.monotonic() - started
    return examination


def _require_tracing() -> str:
    if (tier := best_tier()) != "seccomp":
        message = f"A sweep needs the seccomp tier, which is not available: {probe()[0].reason}."
        hint = "Sweep on Linux or in a Linux container. `run` and `check` work here; `doctor` has the details."
        raise UnsweepableError("tier-unavailable", message, hint)
    return tier


class _Sweep:
    def __init__(
        self,
        program: Program,
        options: Options,
        settings: Settings,
        kinds: list[str],
        scratch: Path,
        examination: Examination,
    ) -> None:
        self.program, self.options, self.settings, self.kinds = program, options, settings, kinds
        self.scratch = scratch
        self.examination = examination
        self.keep_evidence = settings.report_dir is not None
        self.jobs = 1 if program.shares_a_notice_file else settings.jobs or cores()

        first = self._run_clean()
        self.clean = run_clean(program, scratch, self._clean_timeout(), self._wanted_snapshots(first))
        self.points = points_of(self.clean.trace)
        self._require_point()
        self.yardstick = Yardstick(
            stdout=first.stdout if first.stdout == self.clean.stdout and not options.ignore_stdout else None,
            owed=learn([first.observation, self.clean.observation]).records,
            timeout=options.timeout or _LEAST_TIMEOUT + _SLOWDOWN_ALLOWED * first.seconds,
            calls=len(self.points),
            maintains=any(map(is_maintenance_call, self.clean.trace)),
        )
        self.plan = plan_faults(
            self.clean.trace, limit=options.max_runs, seed=options.seed, kinds=kinds, point=options.point
        )

    def carry_out(self, progress: Progress) -> None:
        """Start over, expecting less, whenever what looked like a finding proves to be the program's own variation."""
        while True:
            tally = Tally(self._replay, self.settings.baseline.reasons() if self.settings.baseline else {})
            suspect = self._try_everything(tally, progress)
            broken = any(case.findings for case in tally.cases if case.name not in (CLEAN, CRASH))
            if not (broken and (self._varies_by_itself() or self._collides(suspect))):
                break
        self._report(tally)

    def _try_everything(self, tally: Tally, progress: Progress) -> Trial | None:
        """Returns the first trial that changed the program's result."""
        outcome, self.examination.summary = judge_clean(
            self.clean, self.yardstick.owed, keep_evidence=self.keep_evidence
        )
        crashes = judge_crashes(self.clean, keep_evidence=self.keep_evidence) if CRASH in self.kinds else ()
        if not (self._record([outcome], tally) and self._record(crashes, tally)):
            return None
        suspect = None
        with closing(attempt_all(self._bench(), self.plan.trials, self.jobs)) as outcomes:
            for trial, outcome in zip(self.plan.trials, outcomes, strict=True):
                progress(len(self.plan.trials), trial.describe())
                suspect = suspect or (trial if outcome.rules & _HOST_RESULT else None)
                if not self._record([outcome], tally):
                    break
        return suspect

    def _record(self, outcomes: Iterable[Outcome], tally: Tally) -> bool:
        """False when the sweep should stop: for --fail-fast, or for a hang, which would recur at great cost."""
        for outcome in outcomes:
            tally.add(outcome)
            if not outcome.findings:
                continue
            fatal = structs.replace(self.settings, fail_fast=True).stoppers("sweep", outcome.kind)
            hung = "host.finishes" in outcome.rules & fatal
            if hung or self.settings.stops_after("sweep", tally.case(outcome.kind)):
                return False
        return True

    def _varies_by_itself(self) -> bool:
        """Two clean runs can agree by chance, as on a time printed to the second. Ask a third."""
        again, known = self._run_clean(), self.yardstick
        self.yardstick = structs.replace(
            known,
            stdout=known.stdout if again.stdout == known.stdout else None,
            owed=known.owed if learn([self.clean.observation, again.observation]).records else None,
        )
        return self.yardstick != known

    def _collides(self, suspect: Trial | None) -> bool:
        """Copies of a program that share a port or a file disturb each other, which is no fault of the writer."""
        if suspect is None or self.jobs == 1 or self._bench().attempt(suspect).rules & _HOST_RESULT:
            return False
        self.jobs = 1
        self.examination.notes.append("Copies of the program disturbed each other, so they were run one at a time.")
        return True

    def _report(self, tally: Tally) -> None:
        planned = Counter(trial.kind.name for trial in self.plan.trials)
        for kind in self.kinds:
            case = tally.case(kind)
            if tally.tried[kind] < planned[kind]:
                case.skipped = "the sweep stopped early"
            elif not tally.fired[kind]:
                case.skipped = "its fault never fired" if tally.tried[kind] else self._why_untried(kind)
        if self.plan.trials and tally.tried.keys() & planned and not any(tally.fired[kind] for kind in planned):
            message = "No fault fired: the program did not repeat the calls of its clean run."
            self.examination.problems.append(Problem("nothing-fired", message, "Give it the same work each time."))
        self.examination.cases = tally.cases
        self.examination.notes[:0] = [
            *on_the_work(tally, self.clean, self.plan, self.options.seed, crashes_sampled=self._crashes_sampled()),
            *on_blind_spots(tally, self.clean, self.yardstick, self.options),
        ]
        self.examination.sweep = SweepMap(
            points=tuple(point.describe() for point in self.points),
            faults=tuple(kind for kind in ABOUT if kind != CLEAN and tally.tried[kind]),
            cells=tuple(tally.cells.values()),
            sampled=self.plan.sampled or self._crashes_sampled(),
        )

    def _why_untried(self, kind: str) -> str:
        if kind == CRASH:
            return "no crash state was judged"
        if plan_faults(self.clean.trace, kinds=[kind], point=self.options.point).trials:
            return "the sample left it out"
        return "the program makes no call that it applies to"

    def _crashes_sampled(self) -> bool:
        return CRASH in self.kinds and not self.options.point and len(self.clean.snapshots) < len(self.points)

    def _wanted_snapshots(self, first: Run) -> Callable[[int, FileCall], bool]:
        if self.options.point is None:
            return crash_points(first, self.options.seed)
        indexes = {point.index for point in points_of(first.trace) if point.name == self.options.point}
        return lambda index, mutation: index in indexes

    def _require_point(self) -> None:
        names = [point.name for point in self.points]
        if self.options.point not in (None, *names):
            last = {name.rpartition(":")[0]: name for name in names}
            known = ", ".join(last.values())
            raise SettingsError(f"the program makes no call {self.options.point!r}; the last of each sort are {known}")

    def _replay(self, outcome: Outcome) -> str:
        point = None if outcome.point is None else self.points[outcome.point].name
        return replay_command(self.program, self.options, outcome.kind, point)

    def _run_clean(self) -> Run:
        return run_clean(self.program, self.scratch, self._clean_timeout())

    def _clean_timeout(self) -> float:
        return self.options.timeout or _CLEAN_TIMEOUT

    def _bench(self) -> Bench:
        return Bench(self.program, self.yardstick, self.scratch, self.keep_evidence)
