import json

import pytest

from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.settings import Settings, load_settings
from corteza_conformance.model.results import BlindSpot, Examination, Problem
from corteza_conformance.rules.catalogue import CATALOGUE
from tests.gate.samples import BASIS, GAP, GLUED, NOTE, TOOL, WARNING, case, checked, everything, finding, gate, ran


def graded(examination, *arguments, **options):
    result = gate(examination, "--format", "json", *arguments, **options)
    report = json.loads(result.stdout)
    assert report["exit_status"] == result.exit_code
    return result.exit_code, {rule["id"]: rule["outcome"] for rule in report["rules"]}, report


def all_but(*rules):
    return case("most", exercised=everything("run") - set(rules))


def test_a_report_lists_the_rules_of_its_command_and_passes_only_those_exercised():
    status, outcomes, _ = graded(checked())
    assert status == 0
    assert set(outcomes) == {rule.id for rule in CATALOGUE.values() if "check" in rule.commands}
    assert outcomes.pop(BASIS) == "pass"
    assert set(outcomes.values()) == {"not_exercised"}


@pytest.mark.parametrize(("rule", "usually", "strictly"), [(GAP, 1, 1), (WARNING, 0, 1), (NOTE, 0, 0)])
def test_the_threshold_decides_which_levels_fail_the_gate(rule, usually, strictly):
    assert graded(checked(finding(rule)))[0] == usually
    status, outcomes, _ = graded(checked(finding(rule)), "--fail-on", "warning")
    assert (status, outcomes[rule]) == (strictly, "fail")


def test_findings_come_worst_first_and_breaches_include_those_past_the_cap():
    examination = checked(finding(NOTE), finding(WARNING), finding(GAP, occurrences=3))
    examination.cases[0].unlisted = {GAP: 40}
    report = grade(examination, Settings())
    assert [each.rule for each in report.findings] == [GAP, WARNING, NOTE]
    assert [rule.breaches for rule in report.rules if rule.id == GAP] == [43]


def test_one_cause_under_many_faults_is_one_finding_and_fails_them_all():
    cases = [case(name, finding(occurrences=2)) for name in ("one", "two", "three")]
    report = grade(Examination(command="sweep", subject="host", cases=cases), Settings())
    assert [(each.occurrences, each.also_in) for each in report.findings] == [(6, ("two", "three"))]
    assert [each.outcome for each in report.cases] == ["fail"] * 3


def test_run_requires_every_error_rule_of_the_declared_profiles():
    assert graded(ran(all_but(TOOL), complete=False))[0] == 0
    assert graded(ran(all_but(TOOL), complete=False, profiles=("core", "tools")))[0] == 2
    result = gate(ran(all_but(GAP), complete=False))
    assert result.exit_code == 2
    assert GAP in result.stdout
    assert "--allow-partial" in result.stdout


def test_a_partial_verdict_can_be_accepted_and_says_so():
    result = gate(ran(all_but(GAP), complete=False), "--allow-partial")
    assert result.exit_code == 0
    assert "partial verdict" in result.stdout.splitlines()[0]
    assert f"Required, not exercised: {GAP}" in result.stdout


def test_a_violation_outranks_unexercised_rules():
    assert graded(ran(case("one", finding(GLUED)), complete=False))[0] == 1


def test_a_problem_outranks_a_violation_and_hides_no_finding():
    hung = Problem("adapter-hung", "No answer.")
    examination = ran(case("one", finding()), case("two", problem=hung), case("three", problem=hung))
    status, outcomes, report = graded(examination, "--allow-partial")
    assert (status, outcomes[GAP], len(report["findings"])) == (2, "fail", 1)
    assert [problem["code"] for problem in report["problems"]] == ["adapter-hung"]


def test_rules_of_undeclared_profiles_do_not_apply():
    status, outcomes, report = graded(ran(case("one", finding(TOOL))))
    assert (status, outcomes[TOOL], report["findings"]) == (0, "not_applicable", [])
    assert TOOL in report["notes"][0]


@pytest.mark.parametrize(("profiles", "arguments"), [(("core",), ["--require", "tools"]), (("tools",), [])])
def test_a_required_profile_must_be_declared_even_for_a_partial_verdict(profiles, arguments):
    status, _, report = graded(ran(profiles=profiles), "--allow-partial", *arguments)
    assert (status, report["problems"][0]["code"]) == (2, "profile-not-declared")


@pytest.mark.parametrize("name", [GAP, "gap", "gap.*", "core", WARNING])
def test_any_command_can_require_a_rule_an_area_or_a_profile(name):
    assert graded(checked(), "--require", name)[0] == 2
    assert graded(checked(exercised=everything("check")), "--require", name)[0] == 0


def test_a_selection_narrows_what_is_listed_found_and_required():
    examination = ran(case("one", finding(GLUED), exercised=[GAP]), complete=False)
    status, outcomes, report = graded(examination, "--rule", GAP)
    assert (status, outcomes, report["findings"], report["narrowed"]) == (0, {GAP: "pass"}, [], True)
    assert graded(examination, "--area", "gap")[0] == 2
    assert graded(examination, "--rule", GAP, "--area", "tail")[0] == 1


def test_a_selection_cannot_hide_a_required_rule():
    assert graded(checked(finding(GLUED)), "--rule", BASIS, "--require", GLUED)[0] == 1


def test_selected_scenarios_require_only_what_they_exercise():
    assert graded(ran(case("one", exercised=[GAP]), complete=False), "--scenario", "one")[0] == 0


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_live_command_that_exercised_nothing_never_passes(command):
    examination = Examination(command=command, subject="x", cases=[case("one", skipped="no seccomp")])
    status, _, report = graded(examination, "--scenario", "one", "--allow-partial")
    assert (status, report["problems"][0]["code"]) == (2, "nothing-judged")
    assert report["cases"] == [{"name": "one", "outcome": "skipped", "reason": "no seccomp", "seconds": 0}]


def test_fail_fast_drops_the_requirements_only_when_it_stopped():
    _, _, report = graded(ran(case("one", finding()), complete=False), "--fail-fast")
    assert not any(rule.get("required") for rule in report["rules"])
    assert graded(ran(all_but(GAP), complete=False), "--fail-fast")[0] == 2


def test_fail_fast_stops_only_at_what_fails_the_gate(tmp_path):
    gate(ran(case("one", finding())), "--write-baseline", "known.json")
    settings = load_settings("run", {"fail_fast": True, "baseline": "known.json", "area": ("gap",)}, tmp_path)
    assert settings.stops_after("run", case("two", finding()))
    assert not settings.stops_after("run", case("one", finding()))
    assert not settings.stops_after("run", case("two", finding(GLUED)))
    assert WARNING not in Settings(fail_fast=True).stoppers("check")
    assert not Settings().stoppers("check")


def test_a_scenario_with_two_blind_spots_of_one_sort_is_named_once():
    seen_in_part = case("tail.cut", exercised=everything("run"))
    seen_in_part.blind_spots = [BlindSpot("not-observable", f"{name} was mapped.", "Use write.") for name in "ab"]
    status, _, report = graded(ran(seen_in_part))
    assert (status, [problem["message"] for problem in report["problems"]]) == (2, ["tail.cut: a was mapped."])
