"""Carries out a plan, and accuses a writer only of what is not its own variation or the doing of a parallel copy."""

from __future__ import annotations

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import starmap

from msgspec import structs

from ..faults.model import Fault
from ..model.results import BlindSpot, Case, Problem
from ..parallel import Pool
from .blind_spots import of_comparisons, of_files, unseen_files
from .clean import CleanRuns
from .crashes import crash_states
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
    No trial is begun after the `deadline`, which is on the monotonic clock.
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
        gateways: Sequence[str] = (),
        deadline: float = math.inf,
        stop: Callable[[Outcome, Case], bool] = lambda outcome, case: False,
        progress: Callable[[int, str], object] = lambda total, fault: None,
    ) -> None:
        self.outcomes: list[tuple[Trial, Outcome]] = []  # of the runs, without their findings and evidence
        self.notes: list[str] = []
        self.problems: list[Problem] = []
        self.runs = 0  # all but the clean ones
        self.separated: Counter[str] = Counter()  # mixes whose findings are reported under their single faults
        self.ran_out_of_time = self.left_crash_states = False
        self._gateways, self._deadline = gateways, deadline
        self._needs_stderr: dict[Fault, bool] = {}
        self._shown: set[str] = set()  # the rules that a single fault has broken
        self._spare_runs = 0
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
        self.outcomes, self._first_breaking, self._shown = [], {}, set()
        self.separated.clear()
        self._spare_runs = self._plan.spare_runs
        if all(map(self._take, self._outcomes_without_a_run())) and not self._is_late():
            self._attempt_all(self._plan.trials)

    def _outcomes_without_a_run(self) -> Iterator[Outcome]:
        if not self._clean:
            return
        recording = self._clean.recording
        if self._plan.judges_clean:
            yield self.clean_outcome
        halfway = (time.monotonic() + self._deadline) / 2  # the other half is for the runs
        points = self._plan.crash_points
        for state in crash_states(points, recording.snapshots, recording.final) if points else ():
            if time.monotonic() > halfway:
                self.left_crash_states = True
                return
            yield self._runner.judge_crash(state, recording)

    def _attempt_all(self, trials: list[Trial]) -> None:
        if self._gateways and trials:
            self._attempt_on_gateways(trials)
        elif (jobs := min(self._jobs, len(trials))) <= 1:
            all(self._settle(trial, self._runner.attempt(trial)) for trial in trials)
        else:
            with closing(Pool(jobs)) as pool:
                all(starmap(self._settle, pool.map(self._runner.attempt, trials)))

    def _attempt_on_gateways(self, trials: list[Trial]) -> None:
        """Outcomes are taken in the plan's order, so that the report is the same wherever they were made."""
        from ..schedule import schedule

        items = {f"{trial.kind}-{number}": trial for number, trial in enumerate(trials)}
        waiting = deque(items)
        arrived: dict[str, Outcome] = {}

        def on_outcome(name: str, outcome: Outcome) -> bool:
            arrived[name] = outcome
            while waiting and waiting[0] in arrived:
                if not self._settle(items[waiting[0]], arrived.pop(waiting.popleft())):
                    return False
            return True

        self.problems += schedule(self._runner.attempt, items, on_outcome, jobs=0, gateways=self._gateways)

    def _settle(self, trial: Trial, outcome: Outcome) -> bool:
        """Take in one run. False if the series is to end."""
        self.runs += 1
        self._progress(len(self._plan.trials), trial.describe())
        if trial.leftovers is not None and outcome.rules & _HOST_FAILURE and not self._can_restart:
            return not self._is_late()
        if any(fault.places == ("stderr",) for fault in trial.faults) and outcome.rules & _HOST_RESULT:
            outcome = self._without_own_stderr(trial, outcome)
        if parts := trial.parts:
            if not self._separate(parts, outcome):
                return False
            if (news := self._news(outcome)) and news <= self._shown:
                self.separated[trial.kind] += 1
                return not self._is_late()
            outcome.findings = [finding for finding in outcome.findings if finding.rule not in self._shown]
        else:
            self._shown |= outcome.rules
        for rules in (_HOST_RESULT, _COUNTS, _STDOUT, _CALLS):
            if outcome.rules & rules:
                self._first_breaking.setdefault(rules, trial)
        self.outcomes.append((trial, structs.replace(outcome, exercised=set(), findings=[], evidence={})))
        return self._take(outcome) and not self._is_late()

    def _separate(self, parts: list[Trial], mixed: Outcome) -> bool:
        """Try the faults of a mix alone: all if it broke a rule, or else those that it never came to.

        What no single fault has shown yet is always worth the runs.
        """
        news = self._news(mixed)
        missed = {fault.errno for fault in mixed.unfired}
        for part in parts:
            if (news or part.faults[0].errno in missed) and part not in self._plan.trials:
                if self._spare_runs <= 0 and news <= self._shown:
                    break
                self._spare_runs -= 1
            elif news <= self._shown:
                continue
            if not self._settle(part, self._runner.attempt(part)):
                return False
        return True

    def _news(self, outcome: Outcome) -> set[str]:
        """The rules that it breaks, and a clean run does not."""
        return {finding.rule for finding in outcome.findings if finding.level != "note"} - self.clean_outcome.rules

    def _without_own_stderr(self, trial: Trial, outcome: Outcome) -> Outcome:
        """A program that prints to stderr, and suffers from that fault alone, says nothing of its writer."""
        fault = trial.faults[-1]
        if fault not in self._needs_stderr:
            self.runs += 1
            control = self._driver.run_faulted([fault])
            result, clean = control.observations[0].program, self._runner.expected[0].stdout
            assert result
            self._needs_stderr[fault] = bool(result.status != 0 or (clean and clean.difference(result.stdout)))
        if self._needs_stderr[fault]:
            outcome.findings = [finding for finding in outcome.findings if finding.rule not in _HOST_RESULT]
            outcome.exercised -= _HOST_RESULT
        return outcome

    def _take(self, outcome: Outcome) -> bool:
        is_faulted = self._clean and outcome.kind != CLEAN
        self._groups.add(outcome, self.clean_outcome.findings if outcome.findings and is_faulted else ())
        return not (outcome.findings and self._stop(outcome, self._groups.case(outcome.kind)))

    def _is_late(self) -> bool:
        self.ran_out_of_time = time.monotonic() > self._deadline
        return self.ran_out_of_time

    def _again(self, trial: Trial) -> set[str]:
        self.runs += 1
        return self._runner.attempt(trial).rules

    def _accuses(self) -> bool:
        """Whether a run gave more than a note, which may rest on what was expected of it."""
        cases = map(self._groups.case, {trial.kind for trial, _ in self.outcomes})
        return any(finding.level != "note" for case in cases for finding in case.findings)

    def _varies_by_itself(self) -> bool:
        if not (
            self._clean
            and any(trial.leftovers is None for trial in self._plan.trials)
            and self._clean.revise(self._driver)
        ):
            return False
        self._expect(self._clean)
        return True

    def _varies_rarely(self) -> bool:
        """A difference that the same fault does not bring about again is the program's own, such as a retry."""
        if not (clean := self._clean):
            return False
        suspect = self._first_breaking.get(_CALLS)
        if suspect and not all(self._again(suspect) & _CALLS for _ in range(2)):
            clean.distrust("calls")
            self._expect(clean)
            return True
        if not clean.recording.observations[0].program:
            return False
        for what, rules in (("counts", _COUNTS), ("stdout", _STDOUT)):
            suspect = self._first_breaking.get(rules)
            if suspect and not self._again(suspect) & rules and clean.distrust(what):
                self._expect(clean)
                return True
        return False

    def _expect(self, clean: CleanRuns) -> None:
        self._runner, self._clean_outcome = structs.replace(self._runner, expected=clean.expected), None

    def _copies_collide(self) -> bool:
        """Copies of a program that share a port or a file disturb each other, which is no fault of the writer."""
        suspect = self._first_breaking.get(_HOST_RESULT)
        if suspect is None or (self._jobs == 1 and not self._gateways) or self._again(suspect) & _HOST_RESULT:
            return False
        self._jobs, self._gateways = 1, ()
        self.notes.append("Copies of the program disturbed each other, so they were run one at a time.")
        return True

    @cached_property
    def _can_restart(self) -> bool:
        """A program that needs an empty directory fails after a clean run too, so no crash is the cause."""
        assert self._clean
        if not self._again(Trial(CRASH.name, leftovers=self._clean.recording.final)) & _HOST_FAILURE:
            return True
        self.notes.append("The program fails in a directory that it has used before, so restarts were not judged.")
        return False
