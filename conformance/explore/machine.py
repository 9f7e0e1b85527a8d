"""A state machine that writes a scenario, one host action at a time, and has it judged when it is whole."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from ..faults.model import Fault
from ..rules.usage.arithmetic import RETURNED
from ..scenarios import steps
from ..scenarios.model import Arm, Damage, Harm, Kill, Restart, Send, Step
from . import strategies

Move = tuple[Step, ...]  # one host action, with its fault

_MAX_WRITERS = 3
_which = st.integers(0, 2)


class Host(RuleBasedStateMachine):
    def __init__(
        self, judge: Callable[[Sequence[Move]], None], injectable: Callable[[Fault], bool], *, tools: bool
    ) -> None:
        super().__init__()
        self.judge = judge
        self.injectable = injectable
        self.tools = tools
        self.moves: list[Move] = []
        self.writers: list[str] = []
        self.turns: dict[str, bool] = {}  # the open ones, and whether each reports its requests
        self.bodies: list[str] = []
        self.numbers = count(1)

    @initialize(limits=strategies.limits)
    def start(self, limits: dict[str, Any]) -> None:
        self.open_writer(limits)

    @precondition(lambda self: len(self.writers) < _MAX_WRITERS)
    @rule(limits=strategies.limits)
    def open_writer(self, limits: dict[str, Any]) -> None:
        self.writers.append(f"w{next(self.numbers)}")
        self.moves.append((steps.open_writer(self.writers[-1], **limits),))

    @precondition(lambda self: self.writers)
    @rule(which=_which, role=strategies.texts, roll=st.sampled_from(range(6)), fault=strategies.faults)
    def begin_turn(self, which: int, role: str, roll: int, fault: Fault | None) -> None:
        turn = f"t{next(self.numbers)}"
        self.turns[turn] = roll != 4
        writer = self.writers[which % len(self.writers)]
        flags = {"request_events": self.turns[turn], "metadata_fails": roll == 5}
        self._act(steps.begin(turn, writer, role=role, **flags), fault)

    @precondition(lambda self: any(self.turns.values()))
    @rule(
        which=_which,
        history=st.lists(strategies.texts, min_size=1, max_size=3),
        attempts=strategies.attempts,
        fault=strategies.faults,
    )
    def request(self, which: int, history: list[str], attempts: list[steps.Json], fault: Fault | None) -> None:
        observed = [turn for turn, reports in self.turns.items() if reports]
        self.bodies.append(steps.body(*history))
        self._act(steps.request(observed[which % len(observed)], *attempts, sent=self.bodies[-1]), fault)

    @precondition(lambda self: self.turns)
    @rule(which=_which, tokens=strategies.rounds)
    def checkpoint(self, which: int, tokens: tuple[int, int]) -> None:
        self._act(steps.checkpoint(self._turn(which), *tokens), None)

    @precondition(lambda self: self.tools and self.turns)
    @rule(
        which=_which,
        arguments=strategies.arguments,
        output=strategies.texts,
        approval=st.sampled_from(("allow", "ask", "deny")),
        agreeable=st.booleans(),
        fault=strategies.faults,
    )
    def tool_call(
        self, which: int, arguments: Any, output: str, approval: str, agreeable: bool, fault: Fault | None
    ) -> None:
        answers: dict[str, Any] = {"approved": agreeable, "success": agreeable, "arguments": arguments}
        call = steps.tool_call(self._turn(which), output, admitted=output[:20], approval=approval, **answers)
        self._act(call, fault)

    @precondition(lambda self: self.turns)
    @rule(
        which=_which,
        status=st.sampled_from((*RETURNED, "error", "interrupted", "unknown")),
        reported=st.none() | strategies.totals,
        fault=strategies.faults,
    )
    def end_turn(self, which: int, status: str, reported: steps.Json | None, fault: Fault | None) -> None:
        del self.turns[turn := self._turn(which)]
        returns = status in RETURNED
        self._act(steps.end(turn, status, reported=reported) if returns else steps.abort(turn, status), fault)

    @precondition(lambda self: self.bodies)
    @rule(which=_which, how=strategies.harms)
    def damage_payload(self, which: int, how: Harm) -> None:
        self.moves.append((Damage(self.bodies[-1 - which % len(self.bodies)], how),))

    @precondition(lambda self: self.bodies)
    @rule(killed=st.booleans())
    def restart(self, killed: bool) -> None:
        self._start_over(*([Kill()] if killed else []))

    def teardown(self) -> None:
        if sys.exception() is None:  # otherwise Hypothesis has abandoned this example
            self.judge(self.moves)

    def _turn(self, which: int) -> str:
        return list(self.turns)[which % len(self.turns)]

    def _act(self, command: Send, fault: Fault | None) -> None:
        if fault is None or not self.injectable(fault):
            self.moves.append((command,))
        elif fault.action == "kill":
            self._start_over(Arm(fault), command)
        else:
            self.moves.append(steps.under(Arm(fault), command))

    def _start_over(self, *last_steps: Step) -> None:
        self.moves.append((*last_steps, Restart()))
        self.writers, self.turns, self.bodies = [], {}, []
