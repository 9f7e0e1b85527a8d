"""Hosts that call the provider, swept for real: each defect fails its own rule, and no correct host fails."""

import sys
from pathlib import Path

import pytest

from corteza_conformance.rules.catalogue import CATALOGUE
from tests.sweep.hosts import broken, passed, report_on, toy

pytestmark = pytest.mark.usefixtures("seccomp")

FIRST_CALL = "provider:call:1"
# The quirks of the host, the kind of fault and its point, and the rules that they break.
DEFECTS = [
    ("unrecorded", "clean", None, "provider.call-recorded"),
    ("totals-only after-turns", "clean", None, "provider.call-recorded provider.turn-totals"),
    ("hide-retry", "provider-429", FIRST_CALL, "provider.call-recorded"),
    ("hide-retry anonymous threads", "provider-429", FIRST_CALL, "provider.call-recorded"),
    ("no-ending", "provider-cut", FIRST_CALL, "provider.call-recorded"),
    ("late-start", "clean", None, "provider.start-first"),
    ("draft-body", "clean", None, "provider.body"),
    ("respelled-body", "clean", None, "provider.body-bytes"),
    ("misreport anonymous", "clean", None, "provider.usage"),
    ("drop-cache anthropic", "clean", None, "provider.usage"),
    ("drop-reasoning", "clean", None, "provider.usage"),
    ("count-twice", "clean", None, "provider.usage"),
    ("zero-usage", "provider-no-usage", FIRST_CALL, "provider.usage provider.coverage"),
    ("echo-model", "provider-other-model", FIRST_CALL, "provider.model"),
    ("cut-is-complete", "provider-cut", FIRST_CALL, "provider.outcome"),
    ("totals-only last-total", "clean", None, "provider.turn-totals"),
    ("totals-only double-total second-provider", "clean", None, "provider.turn-totals"),
    ("ask-twice", "error-once", "stream:write:request_end:2", "provider.calls-once"),
    ("stop-if-unknown", "error-once", "stream:write:request_end:1", "provider.calls-once"),
]
SHOWN_TO_FAIL = {rule for *_, rules in DEFECTS for rule in rules.split()}


def host(quirks=""):
    return sys.executable, str(Path(__file__).with_name("light_host.py")), *quirks.split()


def of_the_provider(rules):
    return {rule for rule in rules if CATALOGUE[rule].needs == "provider"}


@pytest.mark.parametrize(("quirks", "kind", "point", "rules"), DEFECTS)
def test_a_defect_fails_its_rule_and_no_other_of_the_providers(quirks, kind, point, rules):
    assert of_the_provider(broken(report_on(host(quirks), kind, point=point))) == set(rules.split())


def test_a_correct_host_passes_every_rule_about_requests():
    report = report_on(host(), "provider-*", point=FIRST_CALL)
    assert broken(report) == set()
    assert of_the_provider(CATALOGUE) - passed(report) == {"provider.turn-totals", "provider.calls-once"}


def test_lost_records_are_not_taken_for_unrecorded_calls():
    report = report_on(host("second-provider"), "error-twice", point="stream:write:request_start:2")
    assert broken(report) == set()
    assert "provider.calls-once" in passed(report)


def test_identical_calls_at_once_need_no_ids():
    assert broken(report_on(host("threads anonymous"), "provider-500", "provider-no-usage", point=FIRST_CALL)) == set()


@pytest.mark.parametrize("quirks", ["second-provider", "anthropic cache-in-input"])
def test_a_host_may_record_only_true_totals(quirks):
    report = report_on(host(f"totals-only {quirks}"), "provider-cut", point=FIRST_CALL)
    assert broken(report) == set()
    assert "provider.turn-totals" in passed(report)


@pytest.mark.parametrize(("run", "verdict"), [(1, "pass"), (3, "inconclusive")])
def test_a_call_that_the_host_adds_by_itself_is_not_laid_on_the_fault(tmp_path, monkeypatch, run, verdict):
    monkeypatch.chdir(tmp_path)
    report = report_on(host(f"extra-in-run-{run}"), "error-once", point="stream:write:request_end:1")
    assert ([each.rule for each in report.findings], report.verdict) == ([], verdict)


def test_a_host_that_never_calls_passes_none_of_these_rules():
    report = report_on(toy(), "clean", "provider-*")
    assert broken(report) == of_the_provider(passed(report)) == set()


@pytest.mark.full
@pytest.mark.parametrize("quirks", ["", "anthropic threads anonymous", "totals-only second-provider"])
def test_a_correct_host_passes_a_sweep(quirks):
    assert broken(report_on(host(quirks), max_runs=100, jobs=2)) == set()
