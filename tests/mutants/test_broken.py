"""Each broken writer is caught by the rule that it declares."""

import pytest

from corteza_conformance.cli.mutants import sweep_where_it_shows, workload
from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.settings import Settings
from corteza_conformance.mutants.patching import Swept
from corteza_conformance.mutants.registry import MUTANTS, adapter_command
from corteza_conformance.run.runner import ScenarioRunner
from corteza_conformance.scenarios.library import LIBRARY
from corteza_conformance.sweep import Options, sweep

DRIVEN = [name for name, mutant in MUTANTS.items() if mutant.scenario]
SWEPT = [name for name, mutant in MUTANTS.items() if isinstance(mutant.sweep, Swept)]
ONE_OF_EACH_KIND = {MUTANTS[name].sweep.kind: name for name in SWEPT}.values()


@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize("name", DRIVEN)
def test_run_catches(name, hello):
    mutant = MUTANTS[name]
    runner = ScenarioRunner(AdapterConfig(command=adapter_command(name), hello=hello))
    case = runner.judge(LIBRARY[mutant.scenario])
    assert case.problem is None
    assert mutant.rule in {finding.rule for finding in case.findings}


@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize(
    "name", [name if name in ONE_OF_EACH_KIND else pytest.param(name, marks=pytest.mark.full) for name in SWEPT]
)
def test_sweep_catches(name):
    mutant = MUTANTS[name]
    report = grade(*sweep_where_it_shows(mutant, mutant.sweep))
    assert (report.exit_status, report.problems) == (1, [])
    assert mutant.sweep_rule in {finding.rule for finding in report.findings}


@pytest.mark.full
@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize("name", [name for name in SWEPT if MUTANTS[name].sweep.kind != "clean"])
def test_a_sweep_that_is_aimed_at_nothing_catches(name):
    """Those that a clean run shows need no second test: every sweep begins with one."""
    settings = Settings(fail_fast=True, fail_on="warning", jobs=1)
    report = grade(sweep(workload(name), Options(), settings), settings)
    assert (report.exit_status, report.problems) == (1, [])
