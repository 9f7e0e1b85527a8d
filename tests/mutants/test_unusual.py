"""No correct writer is accused, and none is left unable to reach a verdict."""

import pytest

from corteza_conformance.cli.mutants import aimed_at, workload
from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.settings import Settings
from corteza_conformance.mutants.registry import CONFORMING, adapter_command
from corteza_conformance.run.runner import ScenarioRunner
from corteza_conformance.run.suite import run_suite
from corteza_conformance.scenarios.library import LIBRARY
from corteza_conformance.sweep import Options, sweep

pytestmark = pytest.mark.usefixtures("seccomp")

# Whole runs are dear, so each serves several oddities that do not hide each other.
BLENDS = {
    "reopening": (
        "reopens-for-each-append",
        "random-ids",
        "sorted-keys",
        "random-staging-names",
        "links-payloads-into-place",
        "extra-fields-and-events",
        "missing-newline-counted-as-lost",
        "damaged-payload-not-repaired",
        "other-notice-texts",
        "no-prices",
    ),
    "piecemeal": (
        "several-writes-a-record",
        "ascii-escapes",
        "only-required-fields",
        "reserves-at-open",
        "writes-from-another-thread",
        "gap-for-each-record",
        "captures-in-reverse",
    ),
    "retrying": ("retries-a-few-times", "no-turn-metadata", "syncs-each-record"),
    "holding": ("holds-failed-records",),
}


def accusations(findings):
    return [(each.rule, each.scenario, each.fault, each.message) for each in findings if each.level != "note"]


def assert_conforms(examination, settings):
    report = grade(examination, settings)
    assert accusations(report.findings) == []
    assert [rule.id for rule in report.rules if rule.required and rule.outcome != "pass"] == []
    assert (report.exit_status, report.problems) == (0, [])


def test_every_oddity_is_in_a_blend():
    assert sorted(name for blend in BLENDS.values() for name in blend) == sorted(CONFORMING)


@pytest.mark.parametrize("name", CONFORMING)
def test_the_scenarios_that_bear_on_an_oddity_spare_it(name):
    runner = ScenarioRunner(AdapterConfig(command=adapter_command(name)))
    for scenario in CONFORMING[name].scenarios:
        case = runner.judge(LIBRARY[scenario])
        assert (accusations(case.findings), case.problem, case.skipped) == ([], None, None)


@pytest.mark.parametrize("blend", BLENDS)
def test_a_small_sweep_spares(blend):
    settings = Settings(jobs=1)
    assert_conforms(sweep(workload(*BLENDS[blend]), Options(max_runs=10), settings), settings)


def test_a_writer_that_loses_nothing_still_exercises_the_rules_about_losses():
    name = "holds-failed-records"
    case = ScenarioRunner(AdapterConfig(command=adapter_command(name))).judge(LIBRARY["usage.torn-request"])
    assert {
        "gap.after-torn-line",
        "gap.covers-missing",
        "gap.exact-count",
        "usage.counts-lost-record",
    } <= case.exercised


def test_a_lost_event_about_a_fault_may_be_counted_in_a_gap():
    settings = aimed_at(["two-outages"])
    examination = sweep(workload("extra-fields-and-events"), Options(point="stream:write:request_end:1"), settings)
    assert_conforms(examination, settings)


@pytest.mark.full
@pytest.mark.parametrize("blend", BLENDS)
def test_a_whole_run_spares(blend):
    settings = Settings(jobs=1)
    assert_conforms(run_suite(AdapterConfig(command=adapter_command(*BLENDS[blend])), settings), settings)


@pytest.mark.full
@pytest.mark.parametrize("blend", BLENDS)
def test_a_sweep_of_every_kind_spares(blend):
    settings = Settings(jobs=1)
    assert_conforms(sweep(workload(*BLENDS[blend]), Options(max_runs=200), settings), settings)
