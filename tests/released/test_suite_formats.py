"""What `corteza-conformance` stored in release 0.1.0 still serves, and its JSON report has lost no field."""

import json
import sys
from pathlib import Path

import pytest

from corteza_ref import audit_read
from tests.commands import invoke, judged
from tests.schemas.corpus import validator

# The writer whose failures the baselines and the replay file record.
MUTANT = (sys.executable, "-m", "corteza_conformance.mutants")
BUG, RULE = "loss-uncounted", "gap.exact-count"


def load(path):
    return json.loads(Path(path).read_bytes())


def check(*options):
    return json.loads(invoke("check", "generated/audit", "--format", "json", *options).stdout)


def outcome_of(rule, report):
    return next(each["outcome"] for each in report["rules"] if each["id"] == rule)


def fields(value, place=""):
    """Every member's place in a document, with the type of its value."""
    if isinstance(value, dict):
        return set().union(*(fields(member, f"{place}.{name}") for name, member in value.items()))
    if isinstance(value, list):
        return {(place, list)}.union(*(fields(item, f"{place}[]") for item in value))
    return {(place, type(value))}


@pytest.mark.parametrize(
    ("schema", "path"),
    [
        *(("baseline", f"baseline-{command}.json") for command in ("check", "run", "sweep")),
        ("replay", f"replays/replay-{RULE}.json"),
        ("expected", "generated/expected.json"),
        ("backup-report", "backup/report.json"),
        ("report", "report.json"),
    ],
)
def test_each_document_follows_todays_schema(schema, path):
    validator(f"{schema}.json").validate(load(path))


def test_the_json_report_keeps_its_fields():
    released, today = load("report.json"), check()
    assert fields(released) <= fields(today)
    same = ("version", "command", "subject", "verdict", "exit_status", "summary")
    assert [today[name] for name in same] == [released[name] for name in same]


def test_expected_answers_are_still_right():
    expected, report = load("generated/expected.json"), check()
    assert report["summary"].items() >= expected["summary"].items()
    found = {(each["path"].removeprefix("generated/"), each["line"], each["level"]) for each in report["findings"]}
    assert found == {(each["path"], each["line"], each["level"]) for each in expected["findings"]}
    for stream in expected["streams"]:
        read = audit_read(Path("generated", stream["path"]))
        assert (len(read.records), read.malformed_lines, read.torn_tail) == (
            stream["records"],
            stream["malformed_lines"],
            stream["torn_tail"],
        )


def test_a_baseline_of_check_excuses_what_it_did():
    assert check("--fail-on", "warning")["verdict"] == "fail"
    report = check("--fail-on", "warning", "--baseline", "baseline-check.json")
    assert (report["verdict"], report["baseline_faults"]) == ("pass", [])


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_every_entry_of_a_baseline_names_something_known(command):
    assert check("--baseline", f"baseline-{command}.json")["baseline_faults"] == []


@pytest.mark.usefixtures("seccomp")
def test_a_baseline_of_run_excuses_what_it_did():
    status, report = judged("run", "--scenario=gap.one-record", "--baseline=baseline-run.json", "--", *MUTANT, BUG)
    assert (status, outcome_of(RULE, report)) == (0, "expected_failure")


@pytest.mark.full
@pytest.mark.usefixtures("seccomp")
def test_a_baseline_of_sweep_excuses_what_it_did():
    options = ("--scenario=error-once", "--baseline=baseline-sweep.json")
    status, report = judged("sweep", *options, "--", *MUTANT, "--host", BUG)
    assert (status, outcome_of(RULE, report)) == (0, "expected_failure")


@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize(
    ("adapter", "expected"), [((*MUTANT, BUG), (1, "fail")), ((), (0, "pass"))], ids=["bug", "fixed"]
)
def test_a_replay_file_still_tells_the_bug_from_its_fix(adapter, expected):
    status, report = judged("replay", "replays", "--", *adapter)
    assert (status, outcome_of(RULE, report)) == expected
