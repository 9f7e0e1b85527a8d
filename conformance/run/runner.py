"""Takes a scenario to the engine, and gives back a judged case."""

from __future__ import annotations

import time
from hashlib import sha256

import msgspec
from msgspec import structs

from ..adapter.client import AdapterError
from ..drivers.adapter import AdapterDriver, UnsuitedError, greet
from ..drivers.adapter_process import AdapterConfig
from ..engine.clean import CleanRuns
from ..engine.crashes import crash_points
from ..engine.grouping import FindingGroups
from ..engine.judging import stored_bytes
from ..engine.kinds import BY_NAME, CRASH
from ..engine.plan import Plan, Trial, make_plan
from ..engine.series import Series
from ..engine.trials import Outcome
from ..faults.abilities import can_inject
from ..faults.model import FaultError
from ..faults.tiers import best_tier
from ..faults.wording import describe
from ..model.results import Case, Problem
from ..rules.host import HOST_FINISHES
from ..scenarios.model import MEASURED, PLACEHOLDER, Arm, Scenario, without_faults, without_limits

_POINTS_PER_KIND = 3  # for the rarer kinds of fault in a sweep; the basic ones go to every point
_MAX_POINTS = 120
_MAX_EVIDENCE_BYTES = 1 << 20
_MAX_REMEMBERED_BYTES = 64 << 20


class ScenarioRunner:
    """Raises AdapterError if the adapter cannot even say hello."""

    def __init__(self, config: AdapterConfig) -> None:
        self.hello = config.hello or greet(config)
        self.tier = config.tier or best_tier()
        self.config = structs.replace(config, hello=self.hello, tier=self.tier)
        # Many scenarios differ only in their faults or limits, so their clean runs are shared.
        self._sizes: dict[bytes, dict[str, int]] = {}
        self._clean_runs: dict[bytes, CleanRuns] = {}
        self._remembered_bytes = 0

    def applies(self, scenario: Scenario) -> bool:
        return set(scenario.profiles) <= set(self.hello.profiles)

    def obstacle(self, scenario: Scenario) -> str | None:
        """Why this machine cannot play a scenario, if it cannot."""
        if scenario.sweep and self.tier != "seccomp":
            return f"tier {self.tier} cannot see the writer's calls"
        for fault in (step.fault for step in scenario.steps if isinstance(step, Arm)):
            if not can_inject(self.tier, fault, own_limit=self.hello.can_limit_file_size):
                return f"tier {self.tier} cannot inject this fault: {describe(fault)}"
        return None

    def judge(self, scenario: Scenario, *, replay: str | None = None) -> Case:
        started = time.monotonic()
        command = replay or self.config.command_line("run", "--scenario", scenario.id)
        groups = FindingGroups(lambda outcome: command)
        driver = AdapterDriver(self.config, scenario)
        skipped, problem, notes, evidence = self.obstacle(scenario), None, [], {}
        blind_spots = []
        try:
            if not skipped:
                series = self._series(scenario, driver, groups)
                series.carry_out()
                skipped, notes, blind_spots = _unfired(scenario, series), series.notes, series.blind_spots()
        except UnsuitedError as error:
            skipped = str(error)
        except AdapterError as error:
            problem = error.problem
            evidence = driver.latest.evidence(driver.latest.final) if self.config.keep_evidence else {}
        except FaultError as error:
            problem = Problem("fault-failed", f"A fault could not be injected: {error}.")

        judged = groups.case(scenario.sweep or scenario.id)
        evidence = {name: content[:_MAX_EVIDENCE_BYTES] for name, content in (judged.evidence or evidence).items()}
        if evidence:
            evidence["scenario.json"] = msgspec.json.format(msgspec.json.encode(scenario))
        return Case(
            name=scenario.id,
            about=scenario.about,
            exercised=judged.exercised,
            findings=[structs.replace(finding, scenario=scenario.id) for finding in judged.findings],
            skipped=skipped,
            problem=problem,
            blind_spots=blind_spots,
            notes=notes,
            seconds=time.monotonic() - started,
            evidence=evidence,
        )

    def _series(self, scenario: Scenario, driver: AdapterDriver, groups: FindingGroups) -> Series:
        calm = without_faults(scenario)
        driver.measured = self._measure(calm, driver)
        clean = self._clean(calm, driver) if scenario.sweep or calm != scenario else None
        plan = Plan(trials=[Trial(scenario.id)])
        if clean and scenario.sweep:
            limit = _MAX_POINTS if BY_NAME[scenario.sweep].basic else _POINTS_PER_KIND
            plan = make_plan(clean, [scenario.sweep], limit=limit)
        return Series(driver, clean, plan, groups, keep_evidence=self.config.keep_evidence, stop=_hung)

    def _measure(self, calm: Scenario, driver: AdapterDriver) -> dict[str, int]:
        """The sizes that the scenario's placeholders ask for, from a play without limits."""
        text = msgspec.json.encode(calm.steps).decode()
        if not any(f'"{PLACEHOLDER}":"{name}"' in text for name in MEASURED):
            return {}
        unlimited = without_limits(calm)
        if (key := _work_of(unlimited)) not in self._sizes:
            self._sizes[key] = stored_bytes(driver.play(unlimited).observations)
        return self._sizes[key]

    def _clean(self, calm: Scenario, driver: AdapterDriver) -> CleanRuns:
        if (key := _work_of(calm)) not in self._clean_runs:
            if self._remembered_bytes > _MAX_REMEMBERED_BYTES:
                self._clean_runs, self._remembered_bytes = {}, 0
            self._clean_runs[key] = CleanRuns(driver, crash_points if calm.sweep else None)
            self._remembered_bytes += self._clean_runs[key].runs * self._clean_runs[key].recording.bytes_held()
        return self._clean_runs[key]


def _hung(outcome: Outcome, case: Case) -> bool:
    """Each further trial would cost as long a wait."""
    return HOST_FINISHES.id in outcome.rules


def _work_of(scenario: Scenario) -> bytes:
    """A key for all that decides how a scenario plays."""
    return sha256(msgspec.json.encode((scenario.steps, scenario.env, scenario.umask, bool(scenario.sweep)))).digest()


def _unfired(scenario: Scenario, series: Series) -> str | None:
    """Why the scenario proved less than it meant to, if it did."""
    outcomes = [outcome for _, outcome in series.outcomes]
    if not scenario.sweep:
        arms = [step for step in scenario.steps if isinstance(step, Arm)]
        spare = [arm.fault for arm in arms if arm.optional and outcomes[0].fired]
        unfired = [fault for fault in outcomes[0].unfired if fault not in spare]
        return f"the writer never made the call for this fault: {describe(unfired[0])}" if unfired else None
    if scenario.sweep == CRASH.name or any(not outcome.unfired for outcome in outcomes):
        return None
    return "the writer makes no call that this kind of fault applies to"
