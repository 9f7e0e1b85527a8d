"""Lays a sweep out as a grid: a row for each kind of fault, and a column for each point that was tried."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import structs

from ...model.report import Report
from ...model.results import Finding
from ...wording import count

MAX_COLUMNS = 400


class Run(NamedTuple):
    """What a failed square opens."""

    id: str
    title: str
    findings: list[Finding]


class Square(NamedTuple):
    standing: str
    label: str
    run: Run | None


class Grid(NamedTuple):
    points: list[str]
    rows: dict[str, list[Square | None]]
    hidden_points: int
    sampled: bool

    @property
    def runs(self) -> list[Run]:
        return [square.run for row in self.rows.values() for square in row if square and square.run]


def lay_out_map(report: Report) -> Grid:
    sweep = report.sweep
    assert sweep
    broken = {finding.rule for finding in report.findings}
    seen = {(each.rule, case, each.blocking) for each in report.findings for case in (each.case, *each.also_in)}
    waived = {(rule, case) for rule, case, _ in seen if (rule, case, True) not in seen}

    folders = {case.name: case.evidence for case in report.cases}
    squares = {}
    for number, cell in enumerate(sweep.cells):
        rules = [rule for rule in cell.rules if rule in broken]  # the rest are not selected
        counting = [rule for rule in rules if (rule, cell.fault) not in waived]
        if cell.outcome == "not_fired":
            standing, result = "unjudged", "the fault did not fire"
        elif rules:
            standing, result = "fail" if counting else "known", f"broke {', '.join(rules)}"
        else:
            standing, result = "pass", "broke no selected rule" if cell.rules else "passed"
        where = f"{cell.fault} at {sweep.points[cell.point]}"
        folder = folders.get(cell.fault)
        findings = [
            structs.replace(each, evidence=f"{folder}/{each.evidence}" if folder and each.evidence else None)
            for each in cell.findings
            if each.rule in broken
        ]
        title = f"{where}: {count(sum(each.occurrences for each in findings), 'finding')}"
        run = Run(f"run-{number}", title, findings) if rules else None
        squares[cell.fault, cell.point] = Square(standing, f"{where}: {result}", run)

    failing = {point for (_, point), square in squares.items() if square.run}
    tried = sorted({cell.point for cell in sweep.cells}, key=lambda point: (point not in failing, point))
    shown = sorted(tried[:MAX_COLUMNS])
    rows = {fault: [squares.get((fault, point)) for point in shown] for fault in sweep.faults}
    return Grid(
        points=[sweep.points[point] for point in shown],
        rows={fault: row for fault, row in rows.items() if any(row)},
        hidden_points=len(tried) - len(shown),
        sampled=sweep.sampled,
    )
