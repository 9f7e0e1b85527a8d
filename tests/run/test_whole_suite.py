import subprocess
import sys

from tests.commands import cli
from tests.run.support import broken_adapter


def host_suite(folder, adapter, *arguments):
    source = f"from corteza_conformance.testing import suite\n\ntest_conformance = suite(*{adapter!r})\n"
    (folder / "test_host.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-k", "usage.retry or tool.outage", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_each_scenario_is_an_item_under_xdist(tmp_path):
    output = host_suite(tmp_path, broken_adapter("core-only"), "-n2")
    assert "1 passed, 1 skipped" in output
    assert "does not declare tools" in output


def test_an_item_fails_with_its_findings_until_the_baseline_excuses_them(tmp_path):
    adapter = broken_adapter("keeps-reservations")
    output = host_suite(tmp_path, adapter)
    assert "2 failed" in output
    assert "reservation.removed" in output

    selection = ["--scenario=usage.retry", "--scenario=tool.outage"]
    cli("run", *selection, "--write-baseline=known.json", "--", *adapter, cwd=tmp_path, check=True)
    (tmp_path / "pyproject.toml").write_text('[tool.corteza-conformance]\nbaseline = "known.json"\n')
    assert "2 passed" in host_suite(tmp_path, adapter)


def test_a_broken_adapter_fails_every_item_with_its_diagnosis(tmp_path):
    output = host_suite(tmp_path, broken_adapter("banner"))
    assert "2 failed" in output
    assert "Starting up" in output


def test_a_scenario_that_the_machine_cannot_play_is_no_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("CORTEZA_FAULT_TIER", "paths")
    assert "1 failed, 1 passed" in host_suite(tmp_path, broken_adapter("core-only"), "-k", "usage.retry or lost-start")
    (tmp_path / "pyproject.toml").write_text("[tool.corteza-conformance]\nallow-partial = true\n")
    assert "1 passed, 1 skipped" in host_suite(tmp_path, broken_adapter("core-only"), "-k", "usage.retry or lost-start")
