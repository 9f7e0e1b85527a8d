"""Mixes, the budget, baselines under a sample, and other machines."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import corteza_conformance
from tests.commands import invoke
from tests.sweep.hosts import toy

pytestmark = pytest.mark.usefixtures("seccomp")


def sweep(*arguments):
    result = invoke("sweep", "--format", "json", "-j", 1, *arguments)
    return result.exit_code, json.loads(result.stdout)


def baseline(tmp_path, rule, fault):
    entries = [{"rule": rule, "fault": fault, "reason": "Known."}]
    (tmp_path / "known.json").write_text(json.dumps({"version": 1, "expected_failures": entries}))
    return "--baseline", tmp_path / "known.json"


def test_a_mix_that_fails_is_reported_as_the_one_fault_to_blame():
    status, report = sweep("--scenario", "errno-mix-2", "--point", "stream:open:1", "--", *toy("knows-few-errnos"))
    [finding] = report["findings"]
    assert (status, finding["fault"]) == (1, "first open of the stream fails with EMFILE")
    assert [each["fault"] for each in sweep(*shlex.split(finding["replay"])[2:])[1]["findings"]] == [finding["fault"]]


def test_what_only_the_mix_shows_is_kept():
    _, report = sweep("--scenario", "errno-mix-1", "--point", "stream:write:2", "--", *toy("notices-each-outage"))
    assert [(each["rule"], each["scenario"]) for each in report["findings"]] == [
        ("notice.write-failure-once", "errno-mix-1")
    ]


def test_an_errno_that_a_mix_covered_is_not_called_left_out():
    kinds = ("--scenario", "errno-mix-1", "--scenario", "errno-eio")
    _, report = sweep(*kinds, "--point", "stream:write:2", "--max-runs", 1, "--", *toy())
    reasons = {case["name"]: case.get("reason") for case in report["cases"]}
    assert (reasons["errno-mix-1"], reasons["errno-eio"]) == (None, "it was tried only as part of a mix")


def test_an_entry_is_stale_only_if_its_kind_was_tried_at_every_point(tmp_path):
    options = (*baseline(tmp_path, "gap.exact-count", "two-outages"), "--scenario", "two-outages")
    assert sweep(*options, "--max-runs", 2, "--", *toy())[0] == 0
    status, report = sweep(*options, "--", *toy())
    assert (status, [fault["kind"] for fault in report["baseline_faults"]]) == (1, ["stale"])


def test_an_entry_excuses_the_other_errnos_of_its_kind(tmp_path):
    options = (*baseline(tmp_path, "notice.write-failure", "error-once"), "--point", "stream:write:3")
    assert sweep(*options, "--scenario", "errno-edquot", "--", *toy("silent"))[0] == 0
    assert sweep(*options, "--scenario", "tear-twice", "--", *toy("silent"))[0] == 1


def test_a_budget_that_leaves_no_time_for_a_fault_is_no_pass_and_says_what_was_covered():
    status, report = sweep("--budget", 0.001, "--", *toy())
    assert (status, [problem["code"] for problem in report["problems"]]) == (2, ["fault-not-injected"])
    assert any("ran out after 0 of" in note for note in report["notes"])


@pytest.mark.full
def test_a_budget_ends_an_exhaustive_sweep():
    status, report = sweep("--exhaustive", "--budget", 10, "--", "sh", "-c", f"sleep 0.1; {shlex.join(toy())}")
    assert status == 0
    assert any(note.startswith("The budget of 10 seconds ran out") for note in report["notes"])


@pytest.mark.full
def test_a_default_sweep_starts_the_program_at_most_150_times(tmp_path):
    status, report = sweep(
        "--", "sh", "-c", f"echo >> {tmp_path}/starts; {shlex.join(toy('no-gaps', 'second-writer'))}"
    )
    starts = len((tmp_path / "starts").read_text())
    assert (status, starts <= 150) == (1, True)
    assert f"in {starts} starts" in report["notes"][0]


def test_workers_give_the_same_findings():
    options = ("--scenario", "error-t*", "--point", "stream:write:3", "--", *toy("forgets-count"))
    here, there = sweep(*options)[1], sweep("--tx", "popen", "--tx", "popen", *options)[1]
    told = [
        [(each["rule"], each["fault"], each.get("occurrences")) for each in report["findings"]]
        for report in (here, there)
    ]
    assert told[0] == told[1] != []


def test_a_worker_of_another_build_is_refused(tmp_path):
    copy = shutil.copytree(Path(corteza_conformance.__file__).parent, tmp_path / "corteza_conformance")
    (copy / "sweep.py").write_text("")
    status, report = sweep("--tx", f"popen//chdir={tmp_path}", "--point", "stream:write:3", "--", *toy())
    assert (status, [problem["code"] for problem in report["problems"]]) == (2, ["worker-version"])
