import shlex

import pytest

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.gate.selection import Selection
from corteza_conformance.gate.settings import Settings
from corteza_conformance.mutants.registry import adapter_command
from corteza_conformance.run.suite import run_suite
from tests.run.support import broken_adapter

pytestmark = pytest.mark.usefixtures("seccomp")


def run(command, *scenarios):
    return run_suite(AdapterConfig(command=command), Settings(jobs=1, selection=Selection(scenarios=scenarios)))


@pytest.mark.parametrize(("tier", "unjudged"), [("seccomp", []), ("limit", ["counts-not-compared"])])
def test_one_unusual_clean_run_accuses_nobody(tier, unjudged, tmp_path, monkeypatch):
    """The greeting and the first clean run are of one correct writer, and the rest of another."""
    monkeypatch.setenv("CORTEZA_FAULT_TIER", tier)  # with a trace, the faulted run itself shows what was due
    usual, later = shlex.join(adapter_command()), shlex.join(adapter_command("no-turn-metadata"))
    script = f"echo >> {tmp_path}/starts; test $(wc -l < {tmp_path}/starts) -gt 2 && exec {later}; exec {usual}"
    examination = run(("sh", "-c", script), "gap.whole-turn")
    assert [(case.findings, case.problem) for case in examination.cases] == [([], None)]
    assert [spot.code for spot in examination.cases[0].blind_spots] == unjudged


@pytest.mark.parametrize(("defects", "starts"), [((), 3), (("outages-counted",), 5)])
def test_only_an_accusation_costs_three_clean_runs(defects, starts, tmp_path):
    script = f"echo >> {tmp_path}/starts; exec {shlex.join(adapter_command(*defects))}"
    [case] = run(("sh", "-c", script), "gap.whole-turn").cases
    assert any(finding.level == "error" for finding in case.findings) == bool(defects)
    assert len((tmp_path / "starts").read_text()) == starts


def test_what_is_wrong_without_a_fault_is_not_laid_on_the_fault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [case] = run(broken_adapter("keeps-reservations"), "gap.one-record").cases
    assert [(finding.rule, finding.fault) for finding in case.findings] == [("reservation.removed", None)]
