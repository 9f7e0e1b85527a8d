import json
import os

import pytest

from corteza_conformance.rules.catalogue import CATALOGUE
from tests.commands import cli, judged
from tests.run.support import broken_adapter, rules_with


def test_the_reference_passes_every_rule():
    status, report = judged("run")
    assert report["findings"] == []
    assert rules_with(report, "pass") == {rule.id for rule in CATALOGUE.values() if "run" in rule.commands}
    assert [case["name"] for case in report["cases"] if case["outcome"] != "pass"] == []
    assert status == 0


def test_the_users_pytest_set_up_has_no_say(tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit('conftest was loaded')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-flag -k nothing\n")
    (tmp_path / "test_mine.py").write_text("def test_mine():\n    assert False\n")
    environment = os.environ | {"PYTEST_ADDOPTS": "--collect-only", "PYTEST_PLUGINS": "no_such_plugin"}
    before = sorted(tmp_path.iterdir())
    status, report = judged("run", "-j2", "--scenario", "turn.*", cwd=tmp_path, env=environment)
    assert status == 0
    assert {case["outcome"] for case in report["cases"]} == {"pass"}
    assert sorted(tmp_path.iterdir()) == before


def test_gateways_in_separate_folders_make_one_report_with_evidence(tmp_path):
    gateways = [word for name in "ab" for word in ("--tx", f"popen//chdir={tmp_path / name}")]
    adapter = broken_adapter("keeps-reservations")
    status, report = judged(
        "run", *gateways, "--scenario", "usage.c*", "--report-dir", "out", "--", *adapter, cwd=tmp_path
    )
    assert status == 1
    assert {finding["rule"] for finding in report["findings"]} == {"reservation.removed", "reservation.leftover"}
    assert {case["outcome"] for case in report["cases"]} == {"fail"}
    assert (tmp_path / "a/was-here").exists()
    assert (tmp_path / "b/was-here").exists()
    streams = list((tmp_path / "out").rglob("*.jsonl"))
    assert len(streams) == len(report["cases"])
    assert all(json.loads(stream.read_text().split("\n")[0])["type"] == "turn_start" for stream in streams)


def test_a_gateway_that_cannot_start_is_a_problem():
    status, report = judged("run", "--tx", "popen//python=/no/such/python", "--scenario", "turn.*")
    assert status == 2
    assert report["problems"][0]["code"] == "scheduler-failed"


def test_undeclared_profiles_are_not_applicable_unless_required():
    arguments = ["--scenario", "usage.complete", "--scenario", "tool.*", "--", *broken_adapter("core-only")]
    status, report = judged("run", *arguments)
    assert status == 0
    assert "tool.captured" in rules_with(report, "not_applicable")
    assert judged("run", "--require", "tools", *arguments)[0] == 2


@pytest.mark.parametrize("tier", ["limit", "paths"])
def test_weaker_tiers_tear_for_real_and_never_pass_what_they_cannot_do(tier):
    arguments = ["--scenario=tail.cut-*", "--scenario=gap.whole-turn", "--scenario=reservation.name-taken"]
    environment = os.environ | {"CORTEZA_FAULT_TIER": tier}
    status, report = judged("run", *arguments, "--require=reservation.exclusive", env=environment)
    assert (status, report["tier"], report["findings"]) == (2, tier, [])
    assert {"tail.glued", "gap.exact-count"} <= rules_with(report, "pass")
    assert "reservation.exclusive" in rules_with(report, "not_exercised")


def test_without_any_size_limit_no_tear_is_claimed():
    environment = os.environ | {"CORTEZA_FAULT_TIER": "paths"}
    arguments = ["--scenario=tail.*", "--scenario=usage.complete", "--", *broken_adapter("no-size-limit")]
    assert "tail.glued" in rules_with(judged("run", *arguments, env=environment)[1], "not_exercised")


@pytest.mark.full
@pytest.mark.parametrize("tier", ["limit", "paths"])
def test_weaker_tiers_give_a_partial_verdict_only_on_request(tier):
    environment = os.environ | {"CORTEZA_FAULT_TIER": tier}
    refused = cli("run", env=environment)
    assert refused.returncode == 2
    assert "--allow-partial" in refused.stdout
    status, report = judged("run", "--allow-partial", env=environment)
    assert (status, report["findings"]) == (0, [])


def test_scenarios_are_listed_and_an_empty_selection_is_refused():
    assert cli("run", "--list-scenarios", "--scenario", "gap.one-*").stdout.startswith("gap.one-record  One record")
    assert cli("run", "--scenario", "nothing-like-it").returncode == 2
