import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from corteza_conformance.evidence.schemas import load_schema, violation
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.settings import Settings
from corteza_conformance.model import report as model
from corteza_conformance.model.results import Lane, Mark, Problem, Summary
from corteza_conformance.reports import markdown, sarif, text
from corteza_conformance.reports.html.timeline import lay_out_timeline
from corteza_conformance.rules.catalogue import CATALOGUE
from tests.gate.samples import (
    BASIS,
    GAP,
    GLUED,
    TOOL,
    WARNING,
    case,
    checked,
    everything,
    finding,
    full_finding,
    gate,
    lane,
    ran,
    swept,
)

FORMATS = ["text", "json", "junit", "sarif", "markdown", "html"]


def shown(examination, form, *arguments):
    return gate(examination, "--format", form, *arguments).stdout


def eventful():
    """A run with one of everything, and the arguments that give it its baseline."""
    entries = [{"rule": GLUED, "scenario": "one", "reason": "Accepted."}, {"rule": "no.such", "reason": "Old."}]
    Path("known.json").write_text(json.dumps({"version": 1, "expected_failures": entries}))
    broken = case("one", full_finding(occurrences=2), finding(GLUED), exercised=[BASIS], about="Tears a line.")
    others = case("two", skipped="needs seccomp"), case("three", problem=Problem("adapter-hung", "No answer."))
    return ran(broken, *others, complete=False, tier="limit"), ["--baseline", "known.json"]


def flood(per_rule):
    findings = [full_finding(rule, line=n + 1) for rule in sorted(everything("run")) for n in range(per_rule)]
    return ran(case("one", *findings), profiles=None)


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_leads_from_a_failure_to_its_cause_and_says_what_went_unjudged(form):
    examination, arguments = eventful()
    document = shown(examination, form, *arguments)
    wanted = [GAP, "a.jsonl", "a gap record", "a turn_end record", "second write cut after 19 bytes"]
    wanted += [full_finding().replay, CATALOGUE[GAP].hint[:20], "needs seccomp", "adapter-hung", "no.such"]
    assert [each for each in wanted if each not in document] == []


def test_json_follows_its_schema_and_the_schema_describes_every_member():
    examination, arguments = eventful()
    for document in (shown(examination, "json", *arguments), shown(checked(finding(path=None, line=None)), "json")):
        assert violation("report.json", json.loads(document)) is None
    schema = load_schema("report.json")
    assert set(schema["properties"]) == set(model.Report.__struct_fields__) - {"timeline", "sweep"}
    parts = {"finding": model.GradedFinding, "rule": model.RuleResult, "case": model.CaseResult, "summary": Summary}
    for name, struct in (
        parts | {"cause": model.Cause, "problem": Problem, "baseline_fault": model.BaselineFault}
    ).items():
        assert set(schema["$defs"][name]["properties"]) == set(struct.__struct_fields__)


def test_text_opens_on_the_verdict_and_the_six_areas():
    first, _, areas, *_ = shown(checked(finding(), finding("tail.torn")), "text").splitlines()
    assert first == "FAILS  1 cause: 1 rule broken, 1 finding"
    assert re.findall(r"(\S) ([a-z]+)", areas) == list(
        zip("○!✗✓○○", ["reservation", "tail", "gap", "usage", "quota", "notice"], strict=True)
    )


def several_causes(number):
    return ran(
        case("one", *(full_finding(symptom=f"s{n}", message=f"Bug {n}.", replay=f"again {n}") for n in range(number)))
    )


@pytest.mark.parametrize(("width", "height"), [(80, 30), (100, 40), (120, 60)])
def test_text_fits_the_screen_and_has_a_line_for_every_cause(width, height):
    document = text.render(grade(several_causes(6), Settings()), width=width, height=height)
    assert sum(max(1, -(-len(line) // width)) for line in document.splitlines()) <= height
    assert "again 0" in document
    assert [n for n in range(6) if f"Bug {n}." not in document] == []


def test_no_cause_is_left_out_for_lack_of_room():
    report = grade(flood(3), Settings())
    document = text.render(report, height=24)
    assert [rule for rule in everything("run") if f" {rule} " not in document] == []


@pytest.mark.parametrize("form", ["text", "markdown", "junit"])
def test_each_cause_under_one_rule_has_its_own_command(form):
    document = shown(several_causes(15), form)
    assert [n for n in range(15) if f"Bug {n}." not in document or f"again {n}" not in document] == []


def test_a_consequence_is_listed_under_its_cause():
    examination = ran(case("one", full_finding(BASIS, follows=((GLUED, ""),)), full_finding(GLUED)))
    document = shown(examination, "text")
    assert (document.count("\nerror "), f"leads to  {BASIS}" in document) == (1, True)
    failures = {
        each.get("name"): each[0].get("message")
        for each in ElementTree.fromstring(shown(examination, "junit")).iterfind(".//failure/..")
    }
    assert list(failures) == [GLUED, BASIS]
    assert failures[BASIS].startswith(f"Follows from {GLUED}")


def test_many_reasons_for_skipping_crowd_nothing_out():
    document = shown(ran(*(case(f"s{n}", skipped=f"reason {n}") for n in range(30))), "text")
    assert "Skipped: s2, s3, s4 and 25 more" in document
    assert "Profiles not declared" in document


def test_text_shows_where_two_long_values_differ():
    document = shown(checked(finding(expected="x" * 900 + "LEFT", found="x" * 900 + "RIGHT")), "text")
    assert "LEFT" in document
    assert "RIGHT" in document


def test_junit_has_a_uniquely_named_case_for_each_rule_and_true_totals():
    examination, arguments = eventful()
    root = ElementTree.fromstring(shown(examination, "junit", *arguments))
    results = {(each.get("classname"), each.get("name")): [kid.tag for kid in each] for each in root.iter("testcase")}
    assert len(results) == int(root.get("tests"))
    assert results["corteza.run.gap", GAP] == results["corteza.run.baseline", "no.such"] == ["failure"]
    assert results["corteza.run.tail", GLUED] == results["corteza.run.tool", TOOL] == ["skipped"]
    assert results["corteza.run.usage", BASIS] == []
    assert results["corteza.run.problems", "adapter-hung"] == ["error"]
    for suite in root:
        counted = [len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure", "error", "skipped")]
        assert [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")] == counted


@pytest.mark.parametrize(
    ("examination", "arguments"),
    [(checked(finding(WARNING)), []), (checked(finding()), []), (checked(), ["--require", "gap"])],
)
def test_junit_is_red_exactly_when_the_gate_is(examination, arguments):
    result = gate(examination, "--format", "junit", *arguments)
    root = ElementTree.fromstring(result.stdout)
    assert bool(int(root.get("failures")) + int(root.get("errors"))) == bool(result.exit_code)


def test_sarif_gives_file_line_and_help_and_raises_nothing_that_is_excused():
    gate(checked(finding(GLUED)), "--write-baseline", "known.json")
    odd = finding(path="my audit/é#1.jsonl", message="{0} [x](https://example.invalid)")
    examination = checked(odd, finding(path="/var/a.jsonl", line=None), finding(GLUED))
    [run] = json.loads(shown(examination, "sarif", "--baseline", "known.json"))["runs"]
    broken, whole_file = run["results"]
    assert broken["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20audit/%C3%A9%231.jsonl"},
        "region": {"startLine": 7},
    }
    assert broken["message"]["text"].startswith("{{0}} [x] (")
    descriptor = run["tool"]["driver"]["rules"][broken["ruleIndex"]]
    assert (descriptor["id"], bool(descriptor["help"]["text"])) == (GAP, True)
    assert whole_file["locations"][0]["physicalLocation"] == {"artifactLocation": {"uri": "file:///var/a.jsonl"}}
    assert broken["partialFingerprints"] != whole_file["partialFingerprints"]
    assert f"Known to fail: {GLUED}" in json.dumps(run["invocations"])


def test_a_cause_is_one_alert_in_the_adapter_whatever_its_stream_is_called():
    Path("adapter.js").touch()

    def alerts(*streams):
        findings = [full_finding(rule, path=path) for rule in (GAP, BASIS) for path in streams]
        [run] = json.loads(shown(ran(case("one", *findings)), "sarif"))["runs"]
        return [(each["ruleId"], each["locations"], each["partialFingerprints"]) for each in run["results"]]

    first, second = alerts("a.jsonl")
    assert alerts("b.jsonl", "c.jsonl") == [first, second]
    assert first[1][0]["physicalLocation"]["artifactLocation"] == {"uri": "adapter.js"}
    assert first[2] != second[2]


def test_a_flood_in_sarif_hides_no_rule(monkeypatch):
    monkeypatch.setattr(sarif, "MAX_RESULTS", 5)
    [run] = json.loads(shown(checked(*[finding()] * 9, finding(GLUED)), "sarif"))["runs"]
    assert sorted(result["ruleId"] for result in run["results"]) == [GAP] * 4 + [GLUED]
    assert "Only 5 of 10" in json.dumps(run["invocations"])


def test_markdown_fits_a_comment_and_names_every_broken_rule():
    document = markdown.render(grade(flood(4), Settings()))
    assert len(document) < 65_536
    assert [rule for rule in everything("run") if rule not in document] == []
    assert "<table>" in MarkdownIt().enable("table").render(document)


@pytest.mark.parametrize(
    ("examination", "arguments", "message"),
    [
        (checked(), [], "conforms"),
        (checked(finding()), [], "failing"),
        (checked(), ["--require", "gap"], "not judged"),
        (checked(), ["--require", "gap", "--allow-partial"], "partial"),
        (checked(), ["--rule", BASIS], "partial"),
        (checked(finding()), ["--write-baseline", "known.json"], "1 known to fail"),
    ],
)
def test_the_badge_claims_no_more_than_was_shown(examination, arguments, message):
    gate(examination, "--report-dir", "out", *arguments)
    assert ElementTree.parse("out/badge.svg").getroot().get("aria-label") == f"corteza audit: {message}"


def test_the_sweep_map_tells_failures_from_excused_ones():
    entry = {"rule": GAP, "fault": "error", "reason": "Accepted."}
    Path("known.json").write_text(json.dumps({"version": 1, "expected_failures": [entry]}))
    squares = re.findall(
        r'"square (\w+)"[^>]* aria-label="(\w+) at (\w+)', shown(swept(), "html", "--baseline", "known.json")
    )
    assert squares == [
        ("known", "error", "mkdir"),
        ("unjudged", "error", "write"),
        ("pass", "tear", "mkdir"),
        ("fail", "tear", "write"),
    ]


def charted(lanes):
    return lay_out_timeline(grade(checked(timeline=lanes), Settings(format="html")))


def test_the_timeline_keeps_order_and_squeezes_idle_time():
    chart = charted([lane("late.jsonl", start=86_400 * 300), lane("early.jsonl")])
    early, late = ({shape.kind: shape for shape in track.shapes} for track in chart.tracks)
    assert early["turn"].x < early["tear"].x < early["gap"].x < early["unresolved"].x < late["turn"].x
    assert early["turn"].width > 5


@pytest.mark.parametrize("time", [None, "yesterday", "0001-01-01T00:00:00+14:00", "2026-01-01T00:00:00"])
def test_the_timeline_draws_marks_with_any_time(time):
    odd = Lane("odd.jsonl", (Mark("turn", "t", 1, time, time), Mark("tear", "x", 2, None)))
    for lanes in ([odd], [odd, lane()]):
        assert all(0 <= shape.x <= 100 for track in charted(lanes).tracks for shape in track.shapes)
