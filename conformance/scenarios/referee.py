"""Executing a scenario is a plain function call: a scenario in, a judged case out."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import structs

from ..adapter.diagnoses import AdapterError
from ..engine.judging import Expected, judge, judge_crash
from ..evidence.activity import ExpectedRecords as Owed
from ..evidence.excerpts import attach_excerpts
from ..evidence.snapshot import Snapshot, as_evidence
from ..faults.abilities import can_inject
from ..faults.model import FaultError
from ..faults.tiers import best_tier
from ..faults.wording import describe
from ..model.results import Case, Finding, Problem
from ..rules.judgement import Judgement
from ..sweep.crashes import crash_states
from ..sweep.kinds import CRASH, KINDS
from ..sweep.plan import plan_faults
from .model import Arm, Scenario
from .player import Playthrough, greet, play
from .rig import Rig
from .steps import open_writer, scenario, whole_turn
from .twins import Twins

_POINTS_PER_KIND = 5  # for the rarer kinds of fault in a sweep; the basic ones go to every point
_MAX_POINTS = 120
_MAX_EVIDENCE_BYTES = 1 << 20
_RESTART = scenario("restart", "One turn.", open_writer(), whole_turn("t1"))


class Referee:
    """Raises AdapterError if the adapter cannot even say hello."""

    def __init__(self, rig: Rig) -> None:
        self.hello = rig.hello or greet(rig)
        self.tier = rig.tier or best_tier()
        self.rig = structs.replace(rig, hello=self.hello, tier=self.tier)
        self.twins = Twins(self.rig)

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
        hearing = _Hearing(self, scenario, replay or self.rig.command_line("run", "--scenario", scenario.id))
        case = hearing.case
        try:
            case.skipped = self.obstacle(scenario) or hearing.hold()
        except AdapterError as error:
            case.problem = error.problem
            hearing.keep_evidence()
        except FaultError as error:
            case.problem = Problem("fault-failed", f"A fault could not be injected: {error}.")
        case.seconds = time.monotonic() - started
        return case


class _Hearing:
    """The plays of one scenario. The case gets the first finding of each rule, and a count of the rest."""

    def __init__(self, referee: Referee, scenario: Scenario, replay: str) -> None:
        self.case = Case(name=scenario.id, baseline_key=scenario.id, about=scenario.about)
        self._referee = referee
        self._scenario = scenario
        self._replay = replay
        self._latest = Playthrough()
        self._firsts: dict[str, Finding] = {}

    def hold(self) -> str | None:
        """Returns why the scenario proved less than it meant to, if it did."""
        measured = self._referee.twins.measure(self._scenario, self._fresh_record())
        owed = self._referee.twins.owed(self._scenario, measured, self._fresh_record())
        if self._scenario.sweep == CRASH:
            self._sweep_crashes(measured)
        elif self._scenario.sweep:
            fired = [self._try(variant, measured, owed) for variant in self._variants(measured)]
            return None if any(fired) else "the writer makes no call that this kind of fault applies to"
        elif not self._try(self._scenario, measured, owed):
            unfired = next(handle.fault for handle in self._latest.faults if not handle.fired)
            return f"the writer never made the call for this fault: {describe(unfired)}"
        return None

    def keep_evidence(self, state: Snapshot | None = None) -> None:
        if not self._referee.rig.keep_evidence or self.case.evidence:
            return
        disk = state or (self._latest.acts[-1].after if self._latest.acts else {})
        files = as_evidence(disk)
        files |= self._latest.logs | {"scenario.json": msgspec.json.format(msgspec.json.encode(self._scenario))}
        self.case.evidence = {name: content[:_MAX_EVIDENCE_BYTES] for name, content in files.items()}

    def _fresh_record(self) -> Playthrough:
        self._latest = Playthrough()
        return self._latest

    def _try(
        self,
        scenario: Scenario,
        measured: Mapping[str, int],
        owed: Sequence[Owed | None] = (),
        *,
        leftovers: Snapshot | None = None,
        cause: str | None = None,
    ) -> bool:
        """Play and judge. Returns whether every fault fired."""
        played = play(scenario, self._referee.rig, self._fresh_record(), measured=measured, leftovers=leftovers)
        faults = "; then ".join(dict.fromkeys(describe(each.fault) for each in played.faults if each.fired))
        for index, act in enumerate(played.acts):
            judgement, _ = judge(act, Expected(records=owed[index] if owed else None))
            assert act.conversation
            self._note(judgement, act.after | act.conversation.host_files, cause or faults or None)
        return all(handle.fired for handle in played.faults)

    def _note(self, judgement: Judgement, disk: Snapshot, fault: str | None) -> None:
        self.case.exercised |= judgement.exercised
        attach_excerpts(judgement.findings, disk)
        for finding in judgement.findings:
            if finding.rule in self._firsts:
                self._firsts[finding.rule].occurrences += 1
                continue
            first = structs.replace(finding, scenario=self._scenario.id, fault=fault, replay=self._replay)
            self._firsts[finding.rule] = first
            self.case.findings.append(first)
            self.keep_evidence(disk)

    def _variants(self, measured: Mapping[str, int]) -> Iterator[Scenario]:
        clean = play(self._scenario, self._referee.rig, self._fresh_record(), measured=measured)
        kind = next(kind for kind in KINDS if kind.name == self._scenario.sweep)
        limit = _MAX_POINTS if kind.basic else _POINTS_PER_KIND
        for trial in plan_faults(clean.acts[0].trace or (), limit=limit, kinds=[kind.name]).trials:
            yield structs.replace(self._scenario, steps=(*map(Arm, trial.faults), *self._scenario.steps))

    def _sweep_crashes(self, measured: Mapping[str, int]) -> None:
        """Judge every crash state, and start the writer again on one of each sort."""
        clean = play(self._scenario, self._referee.rig, self._fresh_record(), measured=measured, keep_crash_points=True)
        life = clean.acts[0]
        restarted: set[tuple[object, ...]] = set()
        for state in crash_states(life.trace or (), clean.crash_points, life.after):
            judgement = judge_crash(state.snapshot, life)
            self._note(judgement, state.snapshot, state.describe())
            call = state.point.mutation
            is_first = state.point.occurrence == 1
            if (sort := (call.place, call.operation, is_first, state.cut is None)) not in restarted:
                restarted.add(sort)
                self._try(_RESTART, {}, leftovers=state.snapshot, cause=f"{state.describe()}; then a restart")
