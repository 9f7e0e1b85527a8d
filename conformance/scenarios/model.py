"""A scenario is data: what a host does, what the world answers, and what goes wrong meanwhile."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field, structs

from ..evidence.conversation import Expectation
from ..faults.model import Fault

MAIN = "main"
HANDLE_MADE_BY = {"open": "writer", "begin_turn": "turn"}  # the field that names a new handle, by command

# An object with this key, anywhere in a command, stands for a value that only the runner knows:
#   {"$runner": "dir", "join": "a/b"}          the audit directory, or a path below it
#   {"$runner": "relative_dir"}                a relative path to it
#   {"$runner": "kept", "name": "x", "at": []}  part of the result that an earlier step kept
#   {"$runner": "store_bytes", "plus": -1}      what the writer stores for these steps when nothing limits it
#   {"$runner": "turn_bytes", "plus": 0}        the same, for its largest turn
#   {"$runner": "ref", "text": "a", "at": []}   the ref of this stored text, or a part of it
#   {"$runner": "repeat", "text": "a", "times": 9, "between": ["(", ")"]}
PLACEHOLDER = "$runner"
ROOT_MARK = "$runner-dir"  # in a planted text, it stands for the audit directory's absolute path

MEASURED = ("store_bytes", "turn_bytes")


class _Data(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class _Step(_Data, frozen=True, tag_field="step", tag=str.lower):
    pass


class Effect(_Data, frozen=True):
    """An effect that the adapter is to ask for, and the runner's answer."""

    name: str
    outcome: dict[str, Any]
    fatal: bool = False  # the process is killed while it waits
    seconds: float = 0  # how long the outcome takes


class Send(_Step, frozen=True):
    """Send one command. A process starts when a step first names it; steps for a dead one are passed over."""

    command: dict[str, Any]
    effects: tuple[Effect, ...] = ()
    process: str = MAIN
    keep: str | None = None
    expect: tuple[Expectation, ...] = ()
    may_be_refused: bool = False  # an adapter that cannot pass this command on is spared the scenario


class Together(_Step, frozen=True):
    """Run each lane of commands at the same time as the others, in a process of its own."""

    lanes: tuple[tuple[Send, ...], ...]


class Arm(_Step, frozen=True):
    fault: Fault
    process: str = MAIN
    optional: bool = False  # many correct writers never make the call that it waits for


class Lift(_Step, frozen=True):
    process: str = MAIN


class Kill(_Step, frozen=True):
    process: str = MAIN


class Restart(_Step, frozen=True):
    """Let every process exit. What they left is what the next ones find."""


class Pause(_Step, frozen=True):
    seconds: int | float


class Plant(_Step, frozen=True):
    """Put a file in the audit directory, a symbolic link to another path in it, or else a directory."""

    path: str
    text: str | None = None
    data: bytes | None = None
    link: str | None = None
    days_old: int = 0


Harm = Literal["overwrite", "last-byte", "truncate", "empty", "extend", "remove"]


class Damage(_Step, frozen=True):
    """Harm each stored copy of this text. The default gives it other bytes of the same size."""

    text: str
    how: Harm | Literal["remove-store"] = "overwrite"


class Pin(_Step, frozen=True):
    """Pin each stored copy of this text, as an operator's tool would."""

    text: str


class Age(_Step, frozen=True):
    """Make it this long since a text was last captured, or with no `text`, since any payload was."""

    days: int | float
    text: str | None = None


Step = Send | Together | Arm | Lift | Kill | Restart | Pause | Plant | Damage | Pin | Age


class Scenario(_Data, frozen=True):
    id: str
    about: str
    steps: tuple[Step, ...]
    profiles: tuple[str, ...] = ()  # needed besides `core`
    umask: int = 0o022
    env: dict[str, Any] = field(default_factory=dict)  # changes to each process's environment; None unsets
    write_delay: float = 0  # the seconds for which each write is held, so that whatever can overtake it does
    slow: bool = False  # played only when it is asked for by its id
    sweep: str | None = None  # a kind of fault to try at every point of the steps


def without_faults(scenario: Scenario) -> Scenario:
    """For its clean runs. One that has faults also loses its stated results, which may hold only under them."""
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


class Values:
    """Fills in the values of a command that only the runner knows."""

    def __init__(self, root: Path, measured: Mapping[str, int]) -> None:
        self.kept: dict[str, Any] = {}
        self.root = root
        self._measured = measured

    def fill(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.fill(item) for item in value]
        if not isinstance(value, dict):
            return value
        if PLACEHOLDER in value:
            return self._resolve(value)
        return {key: self.fill(item) for key, item in value.items()}

    def _resolve(self, placeholder: dict[str, Any]) -> Any:
        match placeholder[PLACEHOLDER]:
            case "dir":
                return str(self.root / placeholder.get("join", ""))
            case "relative_dir":  # `..` stops at `/`, so this leads there from wherever a launcher has moved
                return os.path.join(*[os.pardir] * 40, *self.root.parts[1:])
            case "repeat":
                before, after = placeholder.get("between", ("", ""))
                return before + placeholder["text"] * placeholder["times"] + after
            case "kept":
                return _part(self.kept.get(placeholder["name"]), placeholder)
            case "ref":
                return _part(self._ref(placeholder["text"].encode()), placeholder)
            case name:
                return max(0, self._measured[name] + placeholder.get("plus", 0))

    def _ref(self, content: bytes) -> dict[str, Any]:
        """If the writer failed to store the text, the ref names a store that does not exist."""
        digest = sha256(content).hexdigest()
        store = min((path.parent for path in self.root.rglob(digest)), default=self.root / "payloads" / "absent")
        return {"store": str(store), "hash": digest, "bytes": len(content), "format": "text", "status": "stored"}


def _part(value: Any, placeholder: dict[str, Any]) -> Any:
    for key in placeholder.get("at", ()):
        value = value.get(key) if isinstance(value, dict) else None
    return value
