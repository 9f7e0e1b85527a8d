"""SARIF 2.1.0, for code scanning and editors."""

from __future__ import annotations

from importlib.metadata import version
from itertools import islice
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from corteza_ref.terminal import printable

from ..model.report import GradedFinding, Report
from ..rules.catalogue import CATALOGUE
from ..rules.rule import Rule
from . import overview
from .escaping import as_json

MAX_RESULTS = 25_000  # GitHub refuses a run with more
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_AUDIT_DIR = "AUDIT_DIR"

Json = dict[str, Any]


def render(report: Report) -> str:
    index = {rule.id: position for position, rule in enumerate(report.rules)}
    flooded = len(report.findings) > MAX_RESULTS
    findings = islice(overview.in_turns(report.findings), MAX_RESULTS) if flooded else report.findings
    driver = {
        "name": "corteza-conformance",
        "version": version("corteza-conformance"),
        "rules": [_descriptor(CATALOGUE[rule.id]) for rule in report.rules],
    }
    invocation = {
        "executionSuccessful": report.verdict != "inconclusive",
        "exitCode": report.exit_status,
        "toolExecutionNotifications": _notifications(report, flooded),
    }
    run: Json = {
        "tool": {"driver": driver},
        "automationDetails": {"id": f"corteza-conformance/{report.command}/"},
        "invocations": [invocation],
        "results": [_result(report, finding, index[finding.rule]) for finding in findings],
    }
    if report.command != "check":
        about = _message("The audit directory of the result's scenario, which --report-dir keeps as evidence.")
        run["originalUriBaseIds"] = {_AUDIT_DIR: {"description": about}}
    return as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _descriptor(rule: Rule) -> Json:
    return {
        "id": rule.id,
        "shortDescription": _message(rule.statement),
        "fullDescription": _message(rule.statement),
        "help": _message(rule.hint),
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": sorted({rule.area, rule.profile})},
    }


def _result(report: Report, finding: GradedFinding, rule_index: int) -> Json:
    details = overview.particulars(finding)
    lines = [finding.message, *(f"{label}: {text}" for label, text in details.items() if label != "at")]
    result: Json = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.level,
        "message": _message(*lines),
        "locations": [{"physicalLocation": _location(report, finding)}],
    }
    if finding.occurrences > 1:
        result["occurrenceCount"] = finding.occurrences
    if report.baseline:  # either every result has this member or none does (section 3.27.23)
        suppression = {"kind": "external", "status": "accepted", "justification": finding.excused}
        result["suppressions"] = [suppression] if finding.excused else []
    return result


def _location(report: Report, finding: GradedFinding) -> Json:
    # Code scanning refuses a result with no file, so one about a whole directory names that directory.
    path = PurePosixPath(finding.path or ".")
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(str(path))}
    if report.command != "check" and not path.is_absolute():
        artifact["uriBaseId"] = _AUDIT_DIR
    return {"artifactLocation": artifact} | ({"region": {"startLine": finding.line}} if finding.line else {})


def _notifications(report: Report, flooded: bool) -> list[Json]:
    errors = [f"{problem.code}: {problem.message} {problem.hint}".strip() for problem in report.problems]
    errors += [f"{report.baseline}: {fault.message}" for fault in report.baseline_faults]
    if report.stopped_by_missed:
        errors.append(f"Required, but not exercised: {', '.join(report.missed)}. {overview.PARTIAL_HINT}")
    notes = [f"{label}: {text}" for label, text in overview.unjudged(report, limit=1000)] + report.notes
    if flooded:
        notes.append(f"Only {MAX_RESULTS:,} of {len(report.findings):,} findings are listed; the JSON report has all.")
    levels = {"error": errors, "warning": [overview.shortfall(report)] * report.partial, "note": notes}
    return [{"level": level, "message": _message(text)} for level, texts in levels.items() for text in texts]


def _message(*lines: str) -> Json:
    """Even in plain text, SARIF reads braces as placeholders (section 3.11.5) and `[a](b)` as a link (3.11.6)."""
    text = "\n".join(map(printable, lines))
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
