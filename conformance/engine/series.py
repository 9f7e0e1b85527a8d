"""Carries out a plan, and accuses a writer only of what is not its own variation or the doing of a parallel copy."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from functools import cached_property

from msgspec import structs

from ..model.results import BlindSpot, Case
from ..parallel import Pool
from .blind_spots import of_comparisons, of_files, unseen_files
from .clean import CleanRuns
from .driver import Driver
from .grouping import FindingGroups
from .kinds import CLEAN, CRASH
from .plan import Plan, Trial
from .trials import Outcome, TrialRunner

_COUNTS = frozenset({"gap.exact-count", "gap.recovery", "usage.lost-request"})  # these rest on the clean runs' records
_STDOUT = frozenset({"host.output"})
_CALLS = frozenset({"provider.calls-once"})
_HOST_RESULT = frozenset({"host.exit-status", *_STDOUT})
_HOST_FAILURE = {"host.exit-status", "host.finishes"}


class Series:
    """The results gather in `groups`, and stay there if the driver raises. Work with no fault needs no `clean` runs.

    `stop` is asked after each outcome that has findings. `progress` is told of each run, and how many are planned.
    """

    def __init__(
        self,
        driver: Driver,
        clean: CleanRuns | None,
        plan: Plan,
        groups: FindingGroups,
        *,
        keep_evidence: bool,
        jobs: int = 1,
        stop: Callable[[Outcome, Case], bool] = lambda outcome, case: False,
        progress: Callable[[int, str], object] = lambda total, fault: None,
    ) -> None:
        self.outcomes: list[tuple[Trial, Outcome]] = []  # of the runs, without their findings and evidence
        self.notes: list[str] = []
        self._driver, self._clean, self._plan, self._groups = driver, clean, plan, groups
        self._jobs, self._stop, self._progress = jobs, stop, progress
        self._runner = TrialRunner(driver, clean.expected if clean else (), keep_evidence)
        self._clean_outcome: Outcome | None = None
        self._first_breaking: dict[frozenset[str], Trial] = {}

    def carry_out(self) -> None:
        self._try_everything()
        while self._accuses() and (self._varies_by_itself() or self._copies_collide() or self._varies_rarely()):
            self._try_everything()

    @property
    def clean_outcome(self) -> Outcome:
        assert self._clean
        self._clean_outcome = self._clean_outcome or self._runner.judge_clean(self._clean.recording)
        return self._clean_outcome

    def blind_spots(self) -> list[BlindSpot]:
        unseen = unseen_files(self._clean.recording) if self._clean else {}
        unseen |= {path: why for _, outcome in self.outcomes for path, why in outcome.unseen.items()}
        spots = list(of_files(unseen))
        if self._clean and any(outcome.fired for _, outcome in self.outcomes):
            spots += of_comparisons(self._clean.expected, compares_stdout=self._clean.compares_stdout)
        return spots

    def _try_everything(self) -> None:
        self._groups.clear()
        self.outcomes, self._first_breaking = [], {}
        with closing(self._each_outcome()) as outcomes:
            for outcome in outcomes:
                is_faulted = self._clean and outcome.kind != CLEAN
                self._groups.add(outcome, self.clean_outcome.findings if outcome.findings and is_faulted else ())
                if outcome.findings and self._stop(outcome, self._groups.case(outcome.kind)):
                    return

    def _each_outcome(self) -> Generator[Outcome, None, None]:
        if self._clean:
            if self._plan.judges_clean:
                yield self.clean_outcome
            for state in self._plan.crash_states:
                yield self._runner.judge_crash(state, self._clean.recording)
        trials = self._plan.restarts + self._plan.trials
        with closing(self._attempt_all(trials)) as attempts:
            for trial, outcome in attempts:
                self._progress(len(trials), trial.describe())
                if trial.leftovers is not None and outcome.rules & _HOST_FAILURE and not self._can_restart:
                    continue
                for rules in (_HOST_RESULT, _COUNTS, _STDOUT, _CALLS):
                    if outcome.rules & rules:
                        self._first_breaking.setdefault(rules, trial)
                self.outcomes.append((trial, structs.replace(outcome, exercised=set(), findings=[], evidence={})))
                yield outcome

    def _attempt_all(self, trials: list[Trial]) -> Generator[tuple[Trial, Outcome], None, None]:
        if (jobs := min(self._jobs, len(trials))) <= 1:
            yield from ((trial, self._runner.attempt(trial)) for trial in trials)
            return
        with closing(Pool(jobs)) as pool:
            yield from pool.map(self._runner.attempt, trials)

    def _accuses(self) -> bool:
        """Whether a run gave more than a note, which may rest on what was expected of it."""
        cases = map(self._groups.case, {trial.kind for trial, _ in self.outcomes})
        return any(finding.level != "note" for case in cases for finding in case.findings)

    def _varies_by_itself(self) -> bool:
        if not (self._clean and self._plan.trials and self._clean.revise(self._driver)):
            return False
        self._expect(self._clean)
        return True

    def _varies_rarely(self) -> bool:
        """A difference that the same fault does not bring about again is the program's own, such as a retry."""
        suspect = self._first_breaking.get(_CALLS)
        if self._clean and suspect and not all(self._runner.attempt(suspect).rules & _CALLS for _ in range(2)):
            self._clean.distrust_calls()
            self._expect(self._clean)
            return True
        for rules in (_COUNTS, _STDOUT) if self._clean and self._clean.recording.observations[0].program else ():
            assert self._clean
            suspect = self._first_breaking.get(rules)
            if (
                suspect
                and not self._runner.attempt(suspect).rules & rules
                and self._clean.distrust(counts=rules is _COUNTS)
            ):
                self._expect(self._clean)
                return True
        return False

    def _expect(self, clean: CleanRuns) -> None:
        self._runner, self._clean_outcome = structs.replace(self._runner, expected=clean.expected), None

    def _copies_collide(self) -> bool:
        """Copies of a program that share a port or a file disturb each other, which is no fault of the writer."""
        suspect = self._first_breaking.get(_HOST_RESULT)
        if suspect is None or self._jobs == 1 or self._runner.attempt(suspect).rules & _HOST_RESULT:
            return False
        self._jobs = 1
        self.notes.append("Copies of the program disturbed each other, so they were run one at a time.")
        return True

    @cached_property
    def _can_restart(self) -> bool:
        """A program that needs an empty directory fails after a clean run too, so no crash is the cause."""
        assert self._clean
        if not self._runner.attempt(Trial(CRASH.name, leftovers=self._clean.recording.final)).rules & _HOST_FAILURE:
            return True
        self.notes.append("The program fails in a directory that it has used before, so restarts were not judged.")
        return False
