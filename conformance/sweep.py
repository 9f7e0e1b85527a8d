"""The course of `sweep`: takes an unmodified program to the engine, and says how much was tried."""

from __future__ import annotations

import math
import shlex
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct

from .drivers.program import Program, ProgramDriver, UnsweepableError
from .engine.clean import CleanRuns
from .engine.crashes import crash_points
from .engine.grouping import FindingGroups
from .engine.kinds import ABOUT, BY_NAME, CLEAN, CRASH, PROVIDER_KINDS
from .engine.plan import make_plan
from .engine.series import Series
from .engine.trials import Outcome
from .evidence.observation import Notices
from .faults.model import FaultError, LaunchError, Place
from .faults.tiers import best_tier, probe
from .gate.selection import SettingsError
from .gate.settings import Settings
from .model.results import BlindSpot, Case, Examination, Problem, SweepMap
from .parallel import WorkerDiedError, cores
from .wording import count

Progress = Callable[[int, str], object]  # after each run: how many are planned, and its fault


class Options(Struct, frozen=True, kw_only=True):
    max_runs: int | None = None
    exhaustive: bool = False
    budget: float | None = None  # in seconds
    gateways: tuple[str, ...] = ()
    seed: int = 0
    point: str | None = None
    timeout: float | None = None
    ignore_stdout: bool = False


def sweep(
    program: Program, options: Options, settings: Settings, progress: Progress = lambda total, fault: None
) -> Examination:
    started = time.monotonic()
    kinds = settings.selection.pick_scenarios(ABOUT)
    examination = Examination(command="sweep", subject=shlex.join(program.command))
    try:
        examination.tier = _require_tracing()
        with tempfile.TemporaryDirectory(prefix="corteza-sweep-", ignore_cleanup_errors=True) as scratch:
            driver = ProgramDriver(program, Path(scratch), options.timeout)
            _Sweep(driver, options, settings, kinds, progress).carry_out(examination)
    except UnsweepableError as error:
        examination.problems.append(error.problem)
    except LaunchError as error:
        examination.problems.append(Problem("cannot-start", str(error), "Check the command after `--`."))
    except (FaultError, WorkerDiedError) as error:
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
        self, driver: ProgramDriver, options: Options, settings: Settings, kinds: list[str], progress: Progress
    ) -> None:
        self.program, self.options, self.settings, self.kinds = driver.program, options, settings, kinds
        deadline = time.monotonic() + (options.budget or math.inf)
        snapshots = partial(crash_points, seed=options.seed, point=options.point)
        self.clean = CleanRuns(driver, snapshots, ignore_stdout=options.ignore_stdout)
        self._require_point()
        if not self.clean.recording.observations[0].served:
            self.kinds = [kind for kind in kinds if kind not in PROVIDER_KINDS or kind in settings.selection.scenarios]
        entries = settings.baseline.entries if settings.baseline else ()
        self.plan = make_plan(
            self.clean,
            kinds,
            limit=options.max_runs,
            exhaustive=options.exhaustive,
            seed=options.seed,
            point=options.point,
            # Only a kind that is tried at every point can show an entry of the baseline to be stale.
            in_full=kinds if settings.selection.scenarios else {entry.fault for entry in entries if entry.fault},
        )
        self.plan.judges_clean = True
        self.groups = FindingGroups(self._replay_command, drawn=settings.draws)
        self.series = Series(
            driver,
            self.clean,
            self.plan,
            self.groups,
            keep_evidence=settings.report_dir is not None,
            jobs=1 if self.program.shares_a_notice_file else settings.jobs or cores(),
            gateways=() if self.program.shares_a_notice_file else options.gateways,
            deadline=deadline,
            stop=self._should_stop,
            progress=progress,
        )

    def carry_out(self, examination: Examination) -> None:
        self.series.carry_out()
        examination.problems += self.series.problems
        groups, tried = self.groups, self.groups.tried
        planned = Counter(trial.kind for trial in self.plan.trials if trial.leftovers is None)
        for kind in self.kinds:
            if tried[kind] + self.series.separated[kind] < planned[kind]:
                groups.case(kind).skipped = "the budget ran out" if self._is_over_budget else "the sweep stopped early"
            elif not groups.fired[kind]:
                groups.case(kind).skipped = "its fault never fired" if tried[kind] else self._why_untried(kind)
        for kind, case in groups.cases.items():
            case.sampled = (
                self._crashes_sampled()
                if kind == CRASH.name
                else len(self._points_tried[kind]) < self.plan.possible[kind]
            )
        met = [kind for kind in planned if tried[kind] and not BY_NAME[kind].fault.at_first_sight]
        if met and not any(groups.fired[kind] for kind in planned):
            message = "No fault fired: the program did not repeat the calls of its clean run."
            examination.problems.append(Problem("nothing-fired", message, "Give it the same work each time."))
        examination.cases = [groups.cases[kind] for kind in ABOUT if kind in groups.cases]
        for case in examination.cases:
            case.findings.sort(key=lambda finding: finding.rule)
        examination.summary = self.series.clean_outcome.summary
        examination.notes = [*self._notes(), *self.series.notes]
        examination.blind_spots = [*self.series.blind_spots(), *self._never_injected()]
        examination.sweep = SweepMap(
            points=tuple(point.describe() for point in self.clean.points),
            faults=tuple(kind for kind in ABOUT if kind != CLEAN and tried[kind]),
            cells=tuple(groups.cells.values()),
            sampled=any(case.sampled for case in examination.cases),
        )

    @cached_property
    def _points_tried(self) -> defaultdict[str, set[int]]:
        """By kind of fault."""
        points = defaultdict(set)
        for trial, _ in self.series.outcomes:
            if trial.point and trial.leftovers is None:
                points[trial.kind].add(trial.point.index)
        return points

    @cached_property
    def _fired_in_mixes(self) -> set[str]:
        return {
            part.kind
            for trial, outcome in self.series.outcomes
            for part in trial.parts
            if all(part.faults[0].errno != fault.errno for fault in outcome.unfired)
        }

    @property
    def _planned(self) -> int:
        return sum(trial.leftovers is None for trial in self.plan.trials)

    @property
    def _is_over_budget(self) -> bool:
        done = len(self.series.outcomes) + self.series.separated.total()
        return self.series.ran_out_of_time and done < len(self.plan.trials)

    def _should_stop(self, outcome: Outcome, case: Case) -> bool:
        """For --fail-fast, or for a hang, which would recur at great cost."""
        hung = "host.finishes" in outcome.rules and "host.finishes" in self.settings.blocks("sweep", case)
        return hung or self.settings.stops_after("sweep", case)

    def _notes(self) -> Iterator[str]:
        plan, seed = self.plan, self.options.seed
        faulted = [outcome for trial, outcome in self.series.outcomes if trial.leftovers is None]
        restarts = len(self.series.outcomes) - len(faulted)
        fired = sum(outcome.fired for outcome in faulted)
        yield (
            f"The program changes the audit directory in {count(len(self.clean.recording.trace), 'call')}. "
            f"Judged {count(self.groups.tried[CRASH.name] - restarts, 'crash state')}, "
            f"{count(restarts, 'restart')} and {count(fired, 'run')} with a fault, "
            f"in {count(self.clean.runs + self.series.runs, 'start')}."
        )
        covered = f"{sum(map(len, self._points_tried.values())):,} of {plan.possible.total():,}"
        if self._is_over_budget:
            kinds = sum(map(bool, self._points_tried.values()))
            points = set().union(*self._points_tried.values())
            yield (
                f"The budget of {self.options.budget:g} seconds ran out after {len(faulted):,} of "
                f"{count(self._planned, 'planned fault')}, the most telling first: "
                f"{kinds} of {count(len(plan.possible), 'kind')}, at {count(len(points), 'call')}."
            )
        elif self._planned < plan.possible.total():
            yield f"The faults are a sample, with seed {seed}: {covered}. --exhaustive tries them all."
        if served := self.clean.recording.observations[0].served:
            yield f"The suite played the provider, and a clean run makes {count(len(served), 'call')} to it."
        yield from self.clean.recording.notes
        if fired < len(faulted):
            yield f"In {count(len(faulted) - fired, 'more run')} the program never made the call that was to fail."
        if self.series.left_crash_states:
            yield "The budget left no time for the later crash states."
        elif self._crashes_sampled():
            snapshots = len(self.clean.recording.snapshots)
            yield f"The crash states come from a sample of {count(snapshots, 'point')}, with seed {seed}."
        if plan.crash_points and self.clean.expected[0].maintains:
            yield "The program pins or expires payloads, so it was not restarted on crash states."
        hung = any("host.finishes" in cell.rules for cell in self.groups.cells.values())
        if hung and len(faulted) < self._planned:
            yield "The sweep stopped at the first hang."

    def _never_injected(self) -> Iterator[BlindSpot]:
        """The headline areas rest on failed and cut writes, to the stream and to the store."""
        fired: dict[tuple[str, Place], bool] = {}
        for trial, outcome in self.series.outcomes:
            if trial.point and trial.leftovers is None and trial.point.call.operation == "write":
                key = "cut" if trial.faults[0].cuts else "failed", trial.point.call.place
                fired[key] = fired.get(key, False) or outcome.fired
        first = next((trial for trial in self.plan.trials if trial.faults[0].action == "tear"), None)
        if self._is_over_budget and not any(
            trial is (first or self.plan.trials[0]) for trial, _ in self.series.outcomes
        ):
            message = "The budget ran out before a write had been both failed and cut."
            yield BlindSpot("fault-not-injected", message, "Raise --budget.")
        for verb, place in (key for key, has_fired in fired.items() if not has_fired):
            hint = "Give the program the same work each time, and write with write(2): a clone cannot be cut."
            yield BlindSpot("fault-not-injected", f"No write to the {place} could be {verb}.", hint)

    def _why_untried(self, kind: str) -> str:
        if kind == CRASH.name:
            return "no crash state was judged"
        if self.series.separated[kind]:
            return "its faults are reported one by one"
        if kind in self._fired_in_mixes:
            return "it was tried only as part of a mix"
        if self.plan.possible[kind]:
            return "the sample left it out"
        return "the program makes no call that it applies to"

    def _crashes_sampled(self) -> bool:
        has_all = len(self.clean.recording.snapshots) >= len(self.clean.recording.trace)
        return self.series.left_crash_states or (CRASH.name in self.kinds and not (self.options.point or has_all))

    def _require_point(self) -> None:
        names = [name for point in self.clean.points for name in point.names]
        if self.options.point not in (None, *names):
            last = ", ".join({name.rpartition(":")[0]: name for name in names}.values())
            raise SettingsError(f"the program makes no call {self.options.point!r}; the last of each sort are {last}")

    def _replay_command(self, outcome: Outcome) -> str:
        options, notices, usual = self.options, self.program.notices, Notices()
        flags = {
            "--scenario": outcome.kind,
            "--point": None if outcome.point is None else self.clean.points[outcome.point].name,
            "--timeout": options.timeout and f"{options.timeout:g}",
            "--write-notice": notices.write_failure != usual.write_failure and notices.write_failure,
            "--quota-notice": notices.quota != usual.quota and notices.quota,
            "--notice-file": self.program.notice_file,
        }
        words = [word for flag, value in flags.items() if value for word in (flag, value)]
        words += ["--ignore-stdout"] * options.ignore_stdout
        return shlex.join(["corteza-conformance", "sweep", *words, *self.program.flags, "--", *self.program.command])
