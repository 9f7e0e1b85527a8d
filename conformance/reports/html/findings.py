"""The causes, and their findings as data for the page's script. Texts repeat a great deal, so each is stored once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from corteza_ref.terminal import printable

from ...model.report import Cause, Report
from ...model.results import Finding
from .. import overview
from ..escaping import as_json
from .sweep_map import Run

EXCERPTS_PER_CAUSE = 200
_PARTICULARS = ("at", "expected", "found", "scenario", "fault", "excused", "hint", "replay", "evidence")
_FIELDS = ("message", "rule", "case", "also in", "timeline", *_PARTICULARS)


class Panel(NamedTuple):
    cause: Cause
    standing: overview.Standing
    rules: list[str]
    breaches: int
    unlisted: int


def lay_out_causes(report: Report) -> list[Panel]:
    """Breaches past the cap on findings go to the first cause with their rule, so that the counts add up."""
    unlisted = {rule.id: rule.breaches for rule in report.rules}
    for finding in report.findings:
        unlisted[finding.rule] -= finding.occurrences
    panels = []
    for cause in report.causes:
        findings = report.findings_of(cause)
        rules = list(overview.by_rule(findings))
        extra = sum(unlisted.pop(rule, 0) for rule in rules)
        panels.append(
            Panel(cause, overview.standing_of(cause), rules, extra + sum(each.occurrences for each in findings), extra)
        )
    return panels


def pack_findings(report: Report, runs: Iterable[Run]) -> str:
    """Each row holds an index into `texts` for each of `fields`, then the occurrences, then the excerpt."""
    texts: dict[str | None, int] = {None: 0}

    def index(text: str | None) -> int:
        return texts.setdefault(text, len(texts))

    def row(finding: Finding, position: int, cases: Sequence[str] = ()) -> list[Any]:
        details = {"message": finding.message, "rule": finding.rule, "timeline": "\n".join(finding.timeline) or None}
        details |= overview.particulars(finding)
        if cases:
            details |= {"case": cases[0], "also in": ", ".join(cases[1:]) or None}
        packed: list[Any] = [*(index(details.get(field)) for field in _FIELDS), finding.occurrences]
        if (excerpt := finding.excerpt) and position < EXCERPTS_PER_CAUSE:
            packed.append([excerpt.first_line, [index(line) for line in excerpt.lines], excerpt.damaged, finding.line])
        return packed

    rows = [
        [row(each, at, (each.case, *each.also_in)) for at, each in enumerate(report.findings_of(cause))]
        for cause in report.causes
    ]
    squares = {run.id: [index(run.title), [row(each, 0) for each in run.findings]] for run in runs}
    shown = [text and printable(text, multiline=True) for text in texts]
    return as_json({"fields": _FIELDS, "texts": shown, "rows": rows, "runs": squares})
