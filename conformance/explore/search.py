"""Tries random scenarios until one breaks a rule or the time is up, and shrinks the one that does."""

from __future__ import annotations

import contextlib
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

import hypothesis
import msgspec
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky
from hypothesis.stateful import run_state_machine_as_test

from ..faults.model import Fault
from ..model.results import Case
from ..run.runner import ScenarioRunner
from ..scenarios.model import HANDLE_MADE_BY, Arm, Lift, Restart, Scenario, Send
from .machine import Host, Move

NAME = "explore"
SHRINK_SECONDS = 30.0

_SETTINGS = hypothesis.settings(
    max_examples=10**9,
    stateful_step_count=20,
    deadline=None,
    database=None,
    derandomize=False,
    phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
    report_multiple_bugs=False,
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


class _RuleBrokenError(Exception):
    pass


class _Enough(BaseException):
    """Leaves Hypothesis, which would take an Exception for a failure to shrink."""


class Search:
    """`rules` are those whose breach counts. `on_scenario` is told of each one tried, with what is going on."""

    def __init__(self, runner: ScenarioRunner, rules: Collection[str], on_scenario: Callable[[str], object]) -> None:
        self.tried = 0
        self.exercised: set[str] = set()
        self.broken_rule: str | None = None
        self.unjudgeable: tuple[Scenario, Case] | None = None
        self._runner = runner
        self._rules = rules
        self._on_scenario = on_scenario
        self._smallest: Sequence[Move] = ()
        self._verdicts: dict[bytes, bool] = {}
        self._deadline = 0.0

    @property
    def failing(self) -> Scenario | None:
        """The smallest scenario so far that breaks `broken_rule`."""
        return _scenario(self._smallest) if self.broken_rule else None

    def run(self, seed: int, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

        @hypothesis.seed(seed)
        def machine() -> Host:
            return Host(self._judge, self._is_injectable, tools="tools" in self._runner.hello.profiles)

        with tempfile.TemporaryDirectory() as home, contextlib.suppress(_Enough, _RuleBrokenError, Flaky):
            set_hypothesis_home_dir(home)  # or its caches would land in the user's folder
            run_state_machine_as_test(machine, settings=_SETTINGS)  # type: ignore[arg-type]  # it takes any factory
        if self.broken_rule:
            with contextlib.suppress(_Enough):
                prune(self._smallest, self._fails)

    def _is_injectable(self, fault: Fault) -> bool:
        return not self._runner.obstacle(_scenario([(Arm(fault),)]))

    def _judge(self, moves: Sequence[Move]) -> None:
        if time.monotonic() > self._deadline and self.tried:
            raise _Enough
        if self._fails(moves):
            raise _RuleBrokenError

    def _fails(self, moves: Sequence[Move]) -> bool:
        key = msgspec.json.encode(moves)
        if key not in self._verdicts:
            self._verdicts[key] = self._play(moves)
        return self._verdicts[key]

    def _play(self, moves: Sequence[Move]) -> bool:
        scenario = _scenario(moves)
        case = self._runner.judge(scenario)
        self._on_scenario(f"shrinking {self.broken_rule}" if self.broken_rule else f"{self.tried + 1} scenarios")
        if case.problem:
            self.unjudgeable = scenario, case
            raise _Enough
        broken = [finding.rule for finding in case.findings if finding.rule in self._rules]
        if self.broken_rule is None:
            self.tried += 1
            self.exercised |= case.exercised
            if not broken:
                return False
            self.broken_rule, self._smallest = broken[0], list(moves)
            self._deadline = time.monotonic() + SHRINK_SECONDS
        elif self.broken_rule in broken:
            self._smallest = min(self._smallest, list(moves), key=_size)
        return self.broken_rule in broken


def _size(moves: Sequence[Move]) -> tuple[int, int]:
    return sum(map(len, moves)), len(msgspec.json.encode(moves))


def _scenario(moves: Sequence[Move]) -> Scenario:
    steps = tuple(chain.from_iterable(moves))
    uses_tools = any(isinstance(step, Send) and step.command["cmd"] == "tool_call" for step in steps)
    return Scenario(NAME, "Host actions and faults, chosen at random.", steps, ("tools",) if uses_tools else ())


def prune(moves: Sequence[Move], still_fails: Callable[[Sequence[Move]], bool]) -> Sequence[Move]:
    """Remove what a failure does not need, until no single action and no single fault can be left out.

    Hypothesis shrinks the choices that built a scenario, and every try costs several process starts. Dropping whole
    actions from its best scenario so far gets to the few that matter in a fraction of the tries.
    """
    while smaller := next(filter(still_fails, _smaller(moves)), None):
        moves = smaller
    return moves


def _smaller(moves: Sequence[Move]) -> Iterator[Sequence[Move]]:
    size = len(moves)
    while size := size // 2:
        for start in reversed(range(0, len(moves), size)):
            if rest := _playable([*moves[:start], *moves[start + size :]]):
                yield rest
    for index, move in enumerate(moves):
        if (calm := tuple(step for step in move if not isinstance(step, Arm | Lift))) != move:
            yield [*moves[:index], calm, *moves[index + 1 :]]


def _playable(moves: Sequence[Move]) -> list[Move]:
    """Without the actions whose writer or turn is gone."""
    kept = []
    handles: set[str] = set()
    for move in moves:
        for command in (step.command for step in move if isinstance(step, Send)):
            made = HANDLE_MADE_BY.get(command["cmd"])
            if any(command[key] not in handles for key in ("writer", "turn") if key in command and key != made):
                break
            handles.update([command[made]] if made else [])
        else:
            kept.append(move)
            if isinstance(move[-1], Restart):
                handles.clear()
    return kept
