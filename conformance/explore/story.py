"""A scenario in plain words, a phrase for each thing that the host did."""

from __future__ import annotations

from collections.abc import Iterator

from ..faults.wording import describe
from ..scenarios.model import Arm, Damage, Kill, Restart, Scenario, Send


def tell(scenario: Scenario) -> Iterator[str]:
    fault = ""
    for step in scenario.steps:
        match step:
            case Arm():
                fault = f" [{describe(step.fault)}]"
            case Send():
                yield _command(step) + fault
                fault = ""
            case Damage():
                yield f"a stored payload is {'removed' if step.how == 'remove' else 'damaged'}"
            case Kill():
                yield "the process is killed"
            case Restart():
                yield "restart"


def _command(step: Send) -> str:
    command = step.command
    details = [
        *(f"{name} {size}" for name, size in command.get("limits", {}).items()),
        *(effect.outcome.get("status", effect.name) for effect in step.effects),
        *([command["status"]] if "status" in command else []),
    ]
    subject = f"{command['cmd']} {command.get('turn') or command['writer']}"
    return f"{subject} ({', '.join(details)})" if details else subject
