"""Gathers graded findings into causes."""

from __future__ import annotations

from ..model.report import Cause, GradedFinding


def causes_of(findings: list[GradedFinding]) -> list[Cause]:
    """Takes the findings worst first."""
    causes: dict[tuple[str, bool], Cause] = {}
    for index, finding in enumerate(findings):
        cause = Cause(
            id=finding.rule,
            rule=finding.rule,
            title=finding.message,
            level=finding.level,
            blocking=finding.blocking,
            excused=finding.excused,
            findings=[],
        )
        causes.setdefault((cause.id, finding.excused is None), cause).findings.append(index)
    return list(causes.values())
