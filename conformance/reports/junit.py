"""JUnit XML: a test case for each rule, for each further cause under it, and for all else that bears on the verdict."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from corteza_ref.terminal import printable

from .. import wording
from ..model.report import Cause, GradedFinding, Report, RuleResult
from ..rules.catalogue import CATALOGUE
from ..rules.rule import Rule
from . import overview
from .text import cause_lines, finding_lines, problem_lines


class _Test(NamedTuple):
    suite: str
    name: str
    result: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    body: str = ""


def render(report: Report) -> str:
    rank = {cause.rule: at for at, cause in reversed(list(enumerate(report.causes)))}
    results = sorted(report.rules, key=lambda rule: rank.get(rule.id, len(report.causes)))
    tests = _gate_tests(report) + [test for result in results for test in _rule_tests(report, result)]
    suites: dict[str, list[_Test]] = {}
    for test in tests:
        suites.setdefault(f"corteza.{report.command}.{test.suite}", []).append(test)

    root = Element("testsuites", _totals(tests), name=f"corteza-conformance {report.command}")
    root.set("time", f"{report.seconds:.3f}")
    for name, members in suites.items():
        skipped = sum(test.result == "skipped" for test in members)
        suite = SubElement(root, "testsuite", _totals(members), name=name, skipped=str(skipped), time="0")
        for test in members:
            _add_case(suite, name, test)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(tests: list[_Test]) -> dict[str, str]:
    results = Counter(test.result for test in tests)
    return {"tests": str(len(tests)), "failures": str(results["failure"]), "errors": str(results["error"])}


def _add_case(suite: Element, classname: str, test: _Test) -> None:
    case = SubElement(suite, "testcase", classname=classname, name=printable(test.name), time="0")
    if test.result:
        message = printable(wording.shorten(test.message, 500))
        SubElement(case, test.result, message=message).text = printable(test.body or test.message, multiline=True)
    elif test.body:
        SubElement(case, "system-out").text = printable(test.body, multiline=True)


def _rule_tests(report: Report, result: RuleResult) -> list[_Test]:
    """The first bears the rule's own name, so that the rule keeps its history."""
    rule = CATALOGUE[result.id]
    if result.outcome not in ("fail", "expected_failure"):
        return [_unbroken_test(report, result)]
    tests = [_cause_test(report, cause, rule) for cause in report.causes if cause.rule == rule.id]
    if not tests or (result.blocking and tests[0].result != "failure"):
        tests.insert(0, _consequence_test(report, rule))
    return [tests[0]._replace(name=rule.id), *tests[1:]]


def _cause_test(report: Report, cause: Cause, rule: Rule) -> _Test:
    first = report.findings_of(cause)[0]
    where = first.scenario or overview.place(first)
    name = f"{cause.id} (known)" if cause.excused else cause.id
    test = _Test(rule.area, name, body="\n".join([rule.statement, "", *cause_lines(report, cause)]))
    return _graded(test, first, cause.title + (f" ({where})" if where else ""))


def _consequence_test(report: Report, rule: Rule) -> _Test:
    index = next(at for at, finding in enumerate(report.findings) if finding.rule == rule.id)
    cause, first = next(cause for cause in report.causes if index in cause.findings), report.findings[index]
    test = _Test(rule.area, rule.id, body="\n".join([rule.statement, "", *finding_lines(first)]))
    return _graded(test, first, f"Follows from {cause.rule}: {cause.title}")


def _graded(test: _Test, finding: GradedFinding, message: str) -> _Test:
    if finding.excused:
        return test._replace(result="skipped", message=f"Expected failure: {finding.excused}")
    return test._replace(result="failure", message=message) if finding.blocking else test


def _unbroken_test(report: Report, result: RuleResult) -> _Test:
    rule = CATALOGUE[result.id]
    test = _Test(rule.area, rule.id)
    if result.outcome == "not_applicable":
        return test._replace(result="skipped", message=f"Not applicable: the profile {rule.profile} is not declared.")
    if result.outcome == "not_exercised":
        if result.required and report.stopped_by_missed:
            return test._replace(result="error", message=f"Required, but not exercised. {overview.PARTIAL_HINT}")
        return test._replace(result="skipped", message="Not exercised: its situation never arose.")
    return test


def _gate_tests(report: Report) -> list[_Test]:
    tests = []
    seen: Counter[str] = Counter()  # CI servers fold cases that share a name into one
    for problem in report.problems:
        seen[problem.code] += 1
        name = problem.code if seen[problem.code] == 1 else f"{problem.code} ({seen[problem.code]})"
        tests.append(_Test("problems", name, "error", problem.message, "\n".join(problem_lines(problem))))
    if report.partial or report.blind_spots:
        body = "\n".join(line for spot in report.blind_spots for line in problem_lines(spot))
        tests.append(_Test("problems", "partial", "skipped", overview.shortfall(report), body))
    for fault in report.baseline_faults:
        name = " in ".join(filter(None, (fault.rule, fault.scenario, fault.fault)))
        tests.append(_Test("baseline", name, "failure", f"{report.baseline}: {fault.message}"))
    return tests + [_Test("skipped", c.name, "skipped", c.reason) for c in report.cases if c.outcome == "skipped"]
