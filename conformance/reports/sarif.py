"""SARIF 2.1.0, for code scanning and editors.

GitHub matches an alert from build to build by its rule, its file and `primaryLocationLineHash`, so none of the three
may hold a scratch stream's name. It ignores `suppressions`, so what a baseline excuses is no result at all.
"""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from itertools import chain, islice, zip_longest
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from corteza_ref.terminal import printable

from ..model.report import Cause, GradedFinding, Report
from ..rules.catalogue import CATALOGUE
from ..rules.rule import Rule
from ..wording import count
from . import overview
from .escaping import as_json

MAX_RESULTS = 25_000  # GitHub refuses a run with more
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_NO_FILE = "audit-writer"  # code scanning refuses a result that names no file

Json = dict[str, Any]


def render(report: Report) -> str:
    index = {rule.id: position for position, rule in enumerate(report.rules)}
    by_cause = [_results(report, cause, index) for cause in report.causes if cause.excused is None]
    # One result of each cause before a second of any, so that a flood hides no other cause.
    results = [*islice(filter(None, chain.from_iterable(zip_longest(*by_cause))), MAX_RESULTS + 1)]
    driver = {
        "name": "corteza-conformance",
        "version": version("corteza-conformance"),
        "rules": [_descriptor(CATALOGUE[rule.id]) for rule in report.rules],
    }
    invocation = {
        "executionSuccessful": report.verdict != "inconclusive",
        "exitCode": report.exit_status,
        "toolExecutionNotifications": _notifications(report, flooded=len(results) > MAX_RESULTS),
    }
    run: Json = {
        "tool": {"driver": driver},
        "automationDetails": {"id": f"corteza-conformance/{report.command}/"},
        "invocations": [invocation],
        "results": results[:MAX_RESULTS],
        "properties": {"verdict": report.verdict, "partial": report.partial, "narrowed": report.narrowed},
    }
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


def _results(report: Report, cause: Cause, rule_index: dict[str, int]) -> Iterator[Json]:
    """A live writer's cause is one result. At rest each finding has a line of its own to point at."""
    findings = report.findings_of(cause)
    at_rest = report.command == "check"
    seen: Counter[str] = Counter()
    for finding in overview.in_turns(findings) if at_rest else findings[:1]:
        details = overview.particulars(finding)
        if at_rest:
            details.pop("at", None)
            # A stream only grows, so a line keeps its number.
            identity = f"{finding.rule} {os.path.basename(finding.path or '')}:{finding.line}"
        else:
            details |= overview.reach(report, cause, limit=20)
            identity = f"{report.command} {cause.id}"
        seen[identity] += 1
        fingerprint = f"{sha256(identity.encode()).hexdigest()[:16]}:{seen[identity]}"
        lines = (f"{label}: {text}" for label, text in details.items())
        yield {
            "ruleId": finding.rule,
            "ruleIndex": rule_index[finding.rule],
            "level": finding.level,
            "message": _message(finding.message if at_rest else cause.title, *lines),
            "locations": [_location(finding.path or ".", finding.line) if at_rest else _location(_program(finding), 1)],
            "partialFingerprints": {"primaryLocationLineHash": fingerprint},
            "occurrenceCount": finding.occurrences if at_rest else overview.breaches(report, cause),
            "properties": {"cause": cause.id},
        }


def _program(finding: GradedFinding) -> str:
    """The file under this directory that the writer's command names: its script, or else the program itself."""
    try:
        words = shlex.split((finding.replay or "").partition(" -- ")[2])
    except ValueError:  # redaction took a quote
        return _NO_FILE
    files = (PurePath(os.path.abspath(word)) for word in words[1:] + words[:1] if os.path.isfile(word))
    here = os.getcwd()
    return next((file.relative_to(here).as_posix() for file in files if file.is_relative_to(here)), _NO_FILE)


def _location(file: str, line: int | None) -> Json:
    path = PurePath(file)
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
    return {"physicalLocation": {"artifactLocation": artifact} | ({"region": {"startLine": line}} if line else {})}


def _notifications(report: Report, *, flooded: bool) -> list[Json]:
    errors = [f"{problem.code}: {problem.message} {problem.hint}".strip() for problem in report.problems]
    errors += [f"{report.baseline}: {fault.message}" for fault in report.baseline_faults]
    if report.stopped_by_missed:
        errors.append(f"Required, but not exercised: {', '.join(report.missed)}. {overview.PARTIAL_HINT}")
    notes = [f"{label}: {text}" for label, text in overview.unjudged(report, limit=1000)] + report.notes
    if flooded:
        notes.append(f"Only {MAX_RESULTS:,} of {len(report.findings):,} findings are listed; the JSON report has all.")
    if known := [cause for cause in report.causes if cause.excused is not None]:
        notes.append(f"{report.baseline} excuses {count(len(known), 'cause')}, left out of the results.")
        notes += [f"Known to fail: {cause.rule}: {cause.title} Excused: {cause.excused}" for cause in known]
    if report.narrowed:
        notes.append(overview.narrowing(report))
    levels = {"error": errors, "warning": [overview.shortfall(report)] * report.partial, "note": notes}
    return [{"level": level, "message": _message(text)} for level, texts in levels.items() for text in texts]


def _message(*lines: str) -> Json:
    """Even in plain text, SARIF reads braces as placeholders (section 3.11.5) and `[a](b)` as a link (3.11.6)."""
    text = "\n".join(map(printable, lines))
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
