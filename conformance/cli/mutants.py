"""`corteza-conformance mutants`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import click

from ..drivers.adapter_process import AdapterConfig
from ..drivers.program import Program
from ..evidence.observation import Notices
from ..gate.selection import Selection, suggest
from ..gate.settings import Settings
from ..model.results import Examination
from ..mutants.patching import Mutant, Swept, Unswept
from ..mutants.registry import CONFORMING, MUTANTS, VARIANTS, adapter_command, host_command
from ..rules.catalogue import CATALOGUE
from ..run.suite import run_suite
from ..sweep import Options, sweep
from .output import Refusal, emit
from .verdict import conclude

_SAMPLE_RUNS = 60


@click.command("mutants")
@click.argument("name", required=False)
@click.option("--sweep", "swept", is_flag=True, help="Sweep a small host of that writer, with no adapter.")
def command(name: str | None, swept: bool) -> None:
    """Watch the suite catch a broken writer, or spare an unusual one.

    With no NAME, lists them. The report and the exit status are those of `run` or `sweep`, so a broken writer
    exits with 1.

    \b
    Examples:
      corteza-conformance mutants short-write-taken-for-success
      corteza-conformance mutants --sweep truncated-payload-committed
    """
    if name is None:
        emit(_listing(swept))
        return
    if name not in VARIANTS:
        raise Refusal(f"no writer is named {name!r}{suggest(name, VARIANTS)} `corteza-conformance mutants` lists them.")
    click.echo(f"{name}: {VARIANTS[name].about}\n", err=True)
    if name in MUTANTS:
        _expose(MUTANTS[name], swept)
    elif swept:
        conclude(sweep(workload(name), Options(max_runs=_SAMPLE_RUNS), Settings()), Settings())
    else:
        _run(name, CONFORMING[name].scenarios)


def _expose(mutant: Mutant, swept: bool) -> NoReturn:
    if mutant.scenario and not swept:
        _run(mutant.name, [mutant.scenario], mutant.rule)
    if isinstance(mutant.sweep, Unswept):
        raise Refusal(f"a sweep cannot show this defect. {mutant.sweep.why} Leave out --sweep.")
    conclude(*sweep_where_it_shows(mutant, mutant.sweep))


def _run(name: str, scenarios: Sequence[str], rule: str | None = None) -> NoReturn:
    settings = aimed_at(scenarios, rule)
    conclude(run_suite(AdapterConfig(command=adapter_command(name)), settings), settings)


def _listing(swept: bool) -> str:
    rules = {name: mutant.sweep_rule if swept else mutant.rule for name, mutant in MUTANTS.items()}
    rows = sorted((rule, name) for name, rule in rules.items() if rule) + [("(correct)", name) for name in CONFORMING]
    rule_width, name_width = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "".join(f"{name:{name_width}}  {rule:{rule_width}}  {VARIANTS[name].about}\n" for rule, name in rows)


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
