"""What a fault is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..fault_context import FaultContext, Place

# honest: the reference writer met trouble. damage: the files were altered later. violation: a wrong writer's output.
Kind = Literal["honest", "damage", "violation"]
Injection = Callable[[FaultContext], Place | None]


@dataclass(frozen=True, eq=False)
class Fault:
    name: str
    kind: Kind
    about: str
    inject: Injection
    turns: int = 1
    portable: bool = True  # whether git and a wheel can carry it
    hazard: bool = False  # whether it can block or stop a program that merely copies the directory


FAULTS: dict[str, Fault] = {}


def fault(
    kind: Kind, about: str, *, turns: int = 1, portable: bool = True, hazard: bool = False
) -> Callable[[Injection], Injection]:
    """Register a function, which gives the fault's place, under its own name."""

    def register(inject: Injection) -> Injection:
        name = inject.__name__.replace("_", "-")
        FAULTS[name] = Fault(name, kind, about, inject, turns, portable and not hazard, hazard)
        return inject

    return register
