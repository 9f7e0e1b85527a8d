"""JUnit XML: a test case for each rule, and one for everything else that bears on the verdict."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from corteza_ref.terminal import printable

from .. import wording
from ..model.report import GradedFinding, Report, RuleResult
from ..rules.catalogue import CATALOGUE
from . import overview
from .text import finding_lines, problem_lines

FINDINGS_PER_RULE = 20


class _Test(NamedTuple):
    suite: str
    name: str
    result: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    body: str = ""


def render(report: Report) -> str:
    findings = overview.by_rule(report.findings)
    tests = _gate_tests(report) + [_rule_test(report, rule, findings.get(rule.id, [])) for rule in report.rules]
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


def _rule_test(report: Report, result: RuleResult, findings: list[GradedFinding]) -> _Test:
    rule = CATALOGUE[result.id]
    test = _Test(rule.area, rule.id)
    if findings:
        shown = findings[:FINDINGS_PER_RULE]
        paragraphs = [rule.statement, *("\n".join(finding_lines(finding)) for finding in shown)]
        if rest := result.breaches - sum(finding.occurrences for finding in shown):
            paragraphs.append(f"… and {wording.count(rest, 'more finding')}.")
        test = test._replace(body="\n\n".join(paragraphs))
    if result.blocking:
        where = findings[0].scenario or overview.place(findings[0])
        return test._replace(result="failure", message=findings[0].message + (f" ({where})" if where else ""))
    if result.outcome == "expected_failure":
        return test._replace(result="skipped", message=f"Expected failure: {findings[0].excused}")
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
