import json
from pathlib import Path

import pytest

from corteza_conformance.evidence.schemas import load_schema, violation
from corteza_conformance.gate.baseline import read_baseline
from corteza_conformance.model.results import Examination, Problem
from tests.gate.samples import BASIS, COUNT, GAP, GLUED, WARNING, case, checked, finding, gate, ran, swept

FILE = Path("known.json")


def store(*entries):
    FILE.write_text(json.dumps({"version": 1, "expected_failures": [{"reason": "why"} | each for each in entries]}))


def stored():
    return json.loads(FILE.read_text())["expected_failures"]


def test_a_written_baseline_turns_the_gate_green_and_excuses_nothing_else():
    failing = ran(case("one", finding()))
    assert gate(failing, "--write-baseline", FILE).exit_code == 0
    assert stored() == [{"rule": GAP, "scenario": "one", "symptom": "", "reason": "Known failure: It is broken."}]
    assert violation("baseline.json", json.loads(FILE.read_text())) is None

    report = json.loads(gate(failing, "--baseline", FILE, "--format", "json").stdout)
    assert report["verdict"] == "pass"
    assert [rule["id"] for rule in report["rules"] if rule["outcome"] == "expected_failure"] == [GAP]
    assert gate(ran(case("one", finding()), case("two", finding())), "--baseline", FILE).exit_code == 1
    assert gate(ran(case("one", finding(), finding(GLUED))), "--baseline", FILE).exit_code == 1


def test_one_file_serves_every_command_and_holds_no_path():
    examinations = checked(finding(), finding(WARNING)), swept(), ran(case("one", finding()))
    for examination in examinations:
        gate(examination, "--write-baseline", FILE)
    assert [entry.get("scenario") or entry.get("fault") for entry in stored()] == [None, "error", "tear", "one"]
    assert "jsonl" not in FILE.read_text()
    assert [gate(examination, "--baseline", FILE).exit_code for examination in examinations] == [0, 0, 0]


@pytest.mark.parametrize(
    ("entry", "kind", "advice"),
    [
        ({"rule": GAP, "scenario": "one"}, "stale", "passes now"),
        ({"rule": "gap.after-torn-lines", "scenario": "one"}, "unknown", f"Did you mean '{GAP}'?"),
        ({"rule": GAP, "scenario": "ones"}, "unknown", "Did you mean 'one'?"),
        ({"rule": "host.output", "scenario": "one"}, "unknown", "does not judge"),
    ],
)
def test_stale_and_unknown_entries_fail_the_gate(entry, kind, advice):
    store(entry)
    result = gate(ran(case("one", exercised=[GAP])), "--baseline", FILE, "--format", "json")
    [fault] = json.loads(result.stdout)["baseline_faults"]
    assert (result.exit_code, fault["kind"]) == (1, kind)
    assert advice in fault["message"]


@pytest.mark.parametrize(
    ("cases", "arguments"),
    [
        ([case("one", exercised=[BASIS])], []),
        ([case("one", skipped="no seccomp")], []),
        ([], []),
        ([case("one", exercised=[GAP])], ["--rule", BASIS]),
        ([case("one", exercised=[GAP]), case("one", finding())], []),
        ([case("one", exercised=[GAP], problem=Problem("adapter-hung", "No answer."))], []),
        ([case("one", exercised=[GAP]), case("two", finding())], ["--fail-fast"]),
    ],
    ids=["unexercised", "skipped", "not-run", "deselected", "fails-elsewhere", "cut-short", "stopped"],
)
def test_an_entry_that_was_not_shown_to_pass_is_not_stale(cases, arguments):
    store({"rule": GAP, "scenario": "one"})
    result = gate(ran(*cases), "--baseline", FILE, "--format", "json", *arguments, known_keys=["one", "two"])
    assert json.loads(result.stdout)["baseline_faults"] == []


def test_an_update_keeps_reasons_untried_entries_and_the_mode():
    store(*({"rule": GAP, "scenario": name} for name in ("failing", "fixed", "gone", "untried")))
    FILE.chmod(0o640)
    examination = ran(case("failing", finding()), case("fixed", exercised=[GAP]))
    assert gate(examination, "--write-baseline", FILE, known_keys=["failing", "fixed", "untried"]).exit_code == 0
    assert [(entry["scenario"], entry["reason"]) for entry in stored()] == [("failing", "why"), ("untried", "why")]
    assert FILE.stat().st_mode & 0o777 == 0o640


def status_with_baseline(examination):
    return gate(examination, "--baseline", FILE, known_keys=["one", "gap.one-record", "gap.io-error", "new"]).exit_code


def test_an_entry_does_not_hide_another_failure_under_the_same_rule_and_fault():
    known = finding(COUNT, symptom="undercounted")
    gate(ran(case("one", known)), "--write-baseline", FILE)
    assert status_with_baseline(ran(case("one", finding(COUNT, symptom="undercounted", message="Reworded.")))) == 0
    for other in ("overcounted", "undercounted (no gap)"):
        result = gate(ran(case("one", known, finding(COUNT, symptom=other))), "--baseline", FILE, "--format", "json")
        assert [each["blocking"] for each in json.loads(result.stdout)["causes"]] == [True, False]


def test_an_entry_whose_symptom_has_gone_is_stale():
    gate(ran(case("one", finding(symptom="a"), finding(symptom="b"))), "--write-baseline", FILE)
    report = json.loads(gate(ran(case("one", finding(symptom="a"))), "--baseline", FILE, "--format", "json").stdout)
    assert [each["message"] for each in report["baseline_faults"]] == [
        f"{GAP} in one: it no longer fails in this way; remove the entry."
    ]


def test_a_failure_at_another_sort_of_call_is_new_unless_some_fault_has_shown_it():
    def sweep(**calls):
        cases = [case(kind, *(finding(call=call) for call in at)) for kind, at in calls.items()]
        return Examination(command="sweep", subject="host", cases=cases)

    gate(sweep(error=["stream write", "stream open"], tear=["stream write"]), "--write-baseline", FILE)
    assert gate(sweep(error=["stream write"], tear=["stream open"]), "--baseline", FILE).exit_code == 0
    assert gate(sweep(error=["stream write", "store rename"], tear=["stream write"]), "--baseline", FILE).exit_code == 1


def test_version_1_excuses_what_follows_from_an_entry_and_scenarios_that_it_could_not_name():
    store({"rule": GLUED, "scenario": "gap.one-record"})
    known = case("gap.one-record", finding(GLUED), finding(COUNT, follows=((GLUED, ""),)))
    assert status_with_baseline(ran(known, case("new", finding(GLUED)))) == 0
    assert status_with_baseline(ran(known, case("new", finding(COUNT)))) == 1
    assert status_with_baseline(ran(known, case("gap.io-error", finding(GLUED)))) == 1


def test_an_update_narrows_an_entry_of_version_1_and_keeps_its_reason():
    store({"rule": GAP, "scenario": "one"})
    gate(ran(case("one", finding(symptom="a"), finding(symptom="b"))), "--write-baseline", FILE)
    assert [(each["symptom"], each["reason"]) for each in stored()] == [("a", "why"), ("b", "why")]


def test_an_incomplete_examination_writes_no_baseline():
    result = gate(checked(finding(), problems=[Problem("unreadable", "No.")]), "--write-baseline", FILE)
    assert (result.exit_code, FILE.exists()) == (2, False)


def test_a_file_that_is_no_baseline_is_never_overwritten():
    FILE.write_text('{"name": "my-package"}')
    assert gate(checked(finding()), "--write-baseline", FILE).exit_code == 2
    assert FILE.read_text() == '{"name": "my-package"}'


def test_a_baseline_saved_on_windows_is_read():
    store({"rule": GAP})
    FILE.write_bytes(b"\xef\xbb\xbf" + FILE.read_bytes().replace(b", ", b",\r\n"))
    assert gate(checked(finding()), "--baseline", FILE).exit_code == 0


def entries(*members):
    return json.dumps({"version": 1, "expected_failures": members}).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"version": 1,\n<<<<<<< HEAD', "line 2"),
        (b"[]", "Expected `object`"),
        (b'{"version": 3, "rules": {}}', "version 3"),
        (b'{"expected_failures": []}', "`version`"),
        (b'{"version": 1, "expected_failures": [], "expected_failures": []}', "twice"),
        (entries({"rule": GAP}), "`reason`"),
        (entries({"rule": GAP, "reason": " "}), "reason"),
        (entries({"rule": GAP, "reason": "x", "path": "a.jsonl"}), "`path`"),
        (entries({"rule": GAP, "reason": "x", "scenario": "a", "fault": "b"}), "never both"),
        (entries().decode().encode("utf-16"), "UTF-8"),
        pytest.param(b"[" * 100_000, "cannot use", id="deep"),
    ],
)
def test_a_bad_baseline_is_refused_with_its_cause(content, cause):
    FILE.write_bytes(content)
    result = gate(checked(), "--baseline", FILE)
    assert (result.exit_code, result.stdout) == (2, "")
    assert str(FILE) in result.stderr
    assert cause in result.stderr


def test_the_schema_examples_are_baselines():
    for example in load_schema("baseline.json")["examples"]:
        FILE.write_text(json.dumps(example))
        assert len(read_baseline(str(FILE)).entries) == len(example["expected_failures"])
