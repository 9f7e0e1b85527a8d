"""The findings as data for the page's script. Texts repeat a great deal, so each is stored once."""

from __future__ import annotations

from typing import Any

from corteza_ref.terminal import printable

from ...model.report import GradedFinding, Report
from .. import overview
from ..escaping import as_json

EXCERPTS_PER_RULE = 200
_PARTICULARS = ("at", "expected", "found", "scenario", "fault", "excused", "hint", "replay")
_FIELDS = ("message", "case", "also in", "evidence", *_PARTICULARS)


def pack_findings(report: Report) -> str:
    """Each row holds an index into `texts` for each of `fields`, then the occurrences, then the excerpt."""
    evidence = {case.name: case.evidence for case in report.cases}
    texts: dict[str | None, int] = {None: 0}

    def index(text: str | None) -> int:
        return texts.setdefault(text, len(texts))

    def row(finding: GradedFinding, position: int) -> list[Any]:
        details = {"message": finding.message, "case": finding.case, "evidence": evidence.get(finding.case)}
        details |= overview.particulars(finding) | {"also in": ", ".join(finding.also_in) or None}
        packed: list[Any] = [*(index(details.get(field)) for field in _FIELDS), finding.occurrences]
        if (excerpt := finding.excerpt) and position < EXCERPTS_PER_RULE:
            packed.append([excerpt.first_line, [index(line) for line in excerpt.lines], excerpt.damaged, finding.line])
        return packed

    rows = {
        rule: [row(finding, position) for position, finding in enumerate(findings)]
        for rule, findings in overview.by_rule(report.findings).items()
    }
    shown = [text and printable(text, multiline=True) for text in texts]
    return as_json({"fields": _FIELDS, "texts": shown, "rows": rows})
