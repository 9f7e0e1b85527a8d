"""The same scenario with nothing in the writer's way, for its clean runs."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import structs

from .model import Arm, Lift, Pause, Scenario, Send, Step, Together


def without_faults(scenario: Scenario) -> Scenario:
    """A scenario that has faults also loses its stated results, which may hold only under them."""
    steps = tuple(step for step in scenario.steps if not isinstance(step, Arm | Lift | Pause))
    calm = _rewritten(structs.replace(scenario, steps=steps), _with_plain_values)
    return calm if calm == scenario else _rewritten(calm, lambda step: structs.replace(step, expect=()))


def without_limits(scenario: Scenario) -> Scenario:
    return _rewritten(scenario, lambda step: structs.replace(step, command=_without(step.command, "limits")))


def _rewritten(scenario: Scenario, change: Callable[[Send], Send]) -> Scenario:
    def rewrite(step: Step) -> Step:
        if isinstance(step, Together):
            return Together(tuple(tuple(map(change, lane)) for lane in step.lanes))
        return change(step) if isinstance(step, Send) else step

    return structs.replace(scenario, steps=tuple(map(rewrite, scenario.steps)))


def _with_plain_values(step: Send) -> Send:
    effects = (structs.replace(each, outcome=_without(each.outcome, "unserialisable")) for each in step.effects)
    return structs.replace(step, effects=tuple(effects))


def _without(fields: dict[str, object], name: str) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key != name}
