"""What a writer does with a scenario when nothing stands in its way. Faulted plays are measured against that."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import msgspec
from msgspec import structs

from ..engine.judging import stored_bytes
from ..evidence.activity import ExpectedRecords as Owed
from ..evidence.activity import learn
from .model import PLACEHOLDER, Arm, Lift, Scenario, Send, Step, Together
from .placeholders import MEASURED
from .player import Playthrough, play
from .rig import Rig

_MAX_REMEMBERED = 200


class Twins:
    """Many scenarios differ only in their faults, so what was learnt is kept."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._owed: dict[bytes, list[Owed | None]] = {}

    def measure(self, scenario: Scenario, record: Playthrough) -> dict[str, int]:
        """The sizes that the scenario's placeholders ask for, from a play without limits."""
        text = msgspec.json.encode(scenario.steps).decode()
        if not any(f'"{PLACEHOLDER}":"{name}"' in text for name in MEASURED):
            return {}
        play(_rewritten(without_faults(scenario), _without_limits), self._rig, record, measured={})
        return stored_bytes(record.acts)

    def owed(self, scenario: Scenario, measured: Mapping[str, int], record: Playthrough) -> list[Owed | None]:
        """What each act owes. It is empty for a scenario without faults."""
        twin = without_faults(scenario)
        if twin == scenario and not scenario.sweep:
            return []
        key = msgspec.json.encode((twin.steps, measured))
        if key not in self._owed:
            first = play(twin, self._rig, record, measured=measured)
            second = play(twin, self._rig, Playthrough(), measured=measured)
            if len(self._owed) >= _MAX_REMEMBERED:
                self._owed.clear()
            pairs = zip(first.acts, second.acts, strict=True)
            self._owed[key] = [learn([one, other]).records for one, other in pairs]
        return self._owed[key]


def without_faults(scenario: Scenario) -> Scenario:
    steps = tuple(step for step in scenario.steps if not isinstance(step, Arm | Lift))
    return _rewritten(structs.replace(scenario, steps=steps), _with_plain_values)


def _rewritten(scenario: Scenario, change: Callable[[Send], Send]) -> Scenario:
    def rewrite(step: Step) -> Step:
        if isinstance(step, Together):
            return Together(tuple(tuple(map(change, lane)) for lane in step.lanes))
        return change(step) if isinstance(step, Send) else step

    return structs.replace(scenario, steps=tuple(map(rewrite, scenario.steps)))


def _with_plain_values(step: Send) -> Send:
    effects = (structs.replace(each, outcome=_without(each.outcome, "unserialisable")) for each in step.effects)
    return structs.replace(step, effects=tuple(effects))


def _without_limits(step: Send) -> Send:
    return structs.replace(step, command=_without(step.command, "limits"))


def _without(fields: dict[str, object], name: str) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key != name}
