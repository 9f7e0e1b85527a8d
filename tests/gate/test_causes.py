"""One bug is one cause, and two bugs are two."""

import json
import sys
from pathlib import Path

import msgspec
import pytest

from corteza_conformance.explore.replays import ReplayError, load_replay
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.settings import Settings
from corteza_conformance.mutants.registry import adapter_command
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.rules.consequences import link, matches
from corteza_conformance.scenarios.library import LIBRARY
from tests.commands import invoke, judged
from tests.gate.samples import BASIS, COUNT, GAP, GLUED, case, checked, finding, ran

NOTICE = "notice.write-failure"


def run(name, conditions, *rules, symptom="", unnoticed=False):
    findings = [finding(rule, message=rule, conditions=tuple(conditions.split()), symptom=symptom) for rule in rules]
    link(findings, CATALOGUE, unnoticed=unnoticed)
    return case(name, *findings)


def causes(examination):
    report = grade(examination, Settings())
    assert sorted(at for cause in report.causes for at in cause.findings) == list(range(len(report.findings)))
    return [[(each.case, each.rule) for each in report.findings_of(cause)] for cause in report.causes]


def test_every_pattern_names_a_rule():
    patterns = {each for rule in CATALOGUE.values() for each in f"{rule.leads_to} {rule.case_of}".split()}
    assert [each for each in patterns if not any(matches(rule, each) for rule in CATALOGUE)] == []


def test_what_follows_comes_after_its_cause():
    assert causes(ran(run("a", "fault cut", NOTICE, COUNT, GLUED))) == [[("a", GLUED), ("a", NOTICE), ("a", COUNT)]]


def test_a_consequence_that_also_shows_alone_is_a_cause():
    found = causes(ran(run("a", "fault cut", GLUED, NOTICE), run("b", "fault", NOTICE)))
    assert found == [[("b", NOTICE), ("a", NOTICE)], [("a", GLUED)]]


def test_a_consequence_that_shows_alone_after_the_same_cut_is_no_cause():
    [cause] = causes(ran(run("last", "fault cut", NOTICE), run("a", "fault cut", GLUED, NOTICE)))
    assert cause[0] == ("a", GLUED)


def test_a_missing_notice_follows_from_a_missing_gap_only_if_the_loss_went_unnoticed():
    assert [len(causes(ran(run("a", "fault", COUNT, NOTICE, unnoticed=each)))) for each in (True, False)] == [1, 2]


@pytest.mark.parametrize(
    ("conditions", "symptom", "number"),
    [
        ("fault again cut", "", 1),
        ("fault again", "(detail)", 1),
        ("fault again", "other", 2),
        ("fault unbuildable", "", 2),
    ],
)
def test_one_rule_has_a_cause_for_each_symptom_and_each_unlike_set_of_conditions(conditions, symptom, number):
    assert len(causes(ran(run("a", "fault again", COUNT), run("b", conditions, COUNT, symptom=symptom)))) == number


@pytest.mark.parametrize(("conditions", "number"), [("fault cut again", 1), ("fault cut unfinished", 2)])
def test_a_torn_line_with_no_gap_is_laid_on_a_writer_that_never_counts(conditions, number):
    assert len(causes(ran(run("a", conditions, GAP, COUNT), run("b", "fault", COUNT)))) == number


@pytest.mark.parametrize(("more", "number"), [("again", 1), ("again store", 2), ("again other-errno", 2)])
def test_whatever_breaks_after_an_unfinished_short_write_is_laid_on_that(more, number):
    short = "fault cut unfinished"
    assert len(causes(ran(run("a", short, GAP), run("b", f"{short} {more}", "request.manifest")))) == number


def test_at_rest_a_warning_follows_within_its_file_and_an_error_within_its_line():
    elsewhere = finding("effect.unresolved", path="b.jsonl", message="b")
    found = causes(checked(finding("turn.unresolved", line=1, message="a"), finding("tail.torn"), elsewhere))
    assert [[rule for _, rule in cause] for cause in found] == [["tail.torn", "turn.unresolved"], ["effect.unresolved"]]
    label = "usage.coverage-label"
    assert [len(causes(checked(finding(BASIS), finding(label, line=line, message="c")))) for line in (7, 70)] == [1, 2]


@pytest.mark.usefixtures("seccomp")
def test_two_real_bugs_under_one_rule_each_have_their_own_timeline_and_evidence():
    adapter = adapter_command("failed-gap-counted", "build-failure-uncounted")
    _, report = judged(
        "run", "--scenario=gap.gap-fails", "--scenario=gap.unbuildable", "--report-dir=out", "--", *adapter
    )
    firsts = {
        each["scenario"]: each for each in (report["findings"][cause["findings"][0]] for cause in report["causes"])
    }
    assert {name: each["rule"] for name, each in firsts.items()} == {"gap.gap-fails": COUNT, "gap.unbuildable": COUNT}
    assert "  write stream (gap): failed" in [line.removesuffix(" …") for line in firsts["gap.gap-fails"]["timeline"]]

    evidence = Path("out", firsts["gap.unbuildable"]["evidence"])
    assert "begin_turn" in (evidence / "trace.txt").read_text()
    assert judged("replay", evidence / "scenario.json", "--", *adapter)[0] == 1


@pytest.mark.usefixtures("seccomp")
def test_a_taken_id_that_was_kept_is_the_one_cause_and_its_empty_reservation_is_kept():
    _, report = judged(
        "run", "--scenario=reservation.name-taken", "--report-dir=out", "--", *adapter_command("taken-id-kept")
    )
    assert [cause["rule"] for cause in report["causes"]] == ["reservation.exclusive"]
    assert Path("out", report["findings"][0]["evidence"], "audit", report["findings"][0]["path"]).is_dir()


def test_the_suites_own_scenario_is_replayed_only_as_it_is():
    file, own = Path("scenario.json"), LIBRARY["reservation.among-leftovers"]
    file.write_bytes(msgspec.json.encode(own))
    assert load_replay(file) == (own, None)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"umask": 0}))
    with pytest.raises(ReplayError, match=f"run --scenario {own.id}"):
        load_replay(file)


def smoke_after(printed):
    start = "import runpy; runpy.run_module('corteza_conformance.adapter.reference', run_name='__main__')"
    return invoke("smoke", "--", sys.executable, "-c", f"import os; os.write(1, {printed!r}); {start}")


def test_a_launchers_banner_is_shown_with_its_cure():
    result = smoke_after(b"\n> writer@1.0.0 adapter\n> node adapter.js\n\n")
    assert (result.exit_code, "> writer@1.0.0 adapter" in result.stdout, "--silent" in result.stdout) == (2, True, True)


def test_a_byte_order_mark_from_an_adapter_is_skipped():
    assert smoke_after(b"\xef\xbb\xbf").exit_code == 0
