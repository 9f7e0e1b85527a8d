"""Putting a patched writer before `run` or `sweep`."""

from __future__ import annotations

from collections.abc import Sequence

from ..drivers.program import Program
from ..evidence.observation import Notices
from ..gate.selection import Selection
from ..gate.settings import Settings
from ..model.results import Examination
from ..rules.catalogue import CATALOGUE
from ..sweep import Options, sweep
from .model import Mutant, Swept
from .registry import CONFORMING, host_command


def workload(*names: str) -> Program:
    """The workload with these patches, and the notices that they give it."""
    patterns = next(
        (CONFORMING[name].notices for name in names if name in CONFORMING and CONFORMING[name].notices), None
    )
    return Program(command=host_command(*names), notices=Notices(*patterns or ()))


def aimed_at(scenarios: Sequence[str], rule: str | None = None) -> Settings:
    """Only these scenarios or kinds of fault, with a gate that is strict enough for the rule to fail it."""
    is_mild = rule is not None and CATALOGUE[rule].level == "warning"
    return Settings(selection=Selection(scenarios=tuple(scenarios)), fail_on="warning" if is_mild else "error", jobs=1)


def sweep_where_it_shows(mutant: Mutant, aim: Swept) -> tuple[Examination, Settings]:
    settings = aimed_at([aim.kind], mutant.sweep_rule)
    return sweep(workload(mutant.name), Options(point=aim.point), settings), settings
