"""Lays a sweep out as a grid: a row for each kind of fault, and a column for each point that was tried."""

from __future__ import annotations

from typing import NamedTuple

from ...model.report import Report

MAX_COLUMNS = 400


class Square(NamedTuple):
    standing: str
    label: str
    rule: str | None  # the one to go to


class Grid(NamedTuple):
    points: list[str]
    rows: dict[str, list[Square | None]]
    hidden_points: int
    sampled: bool


def lay_out_map(report: Report) -> Grid:
    sweep = report.sweep
    assert sweep
    broken = {finding.rule for finding in report.findings}
    seen = {(each.rule, case, each.blocking) for each in report.findings for case in (each.case, *each.also_in)}
    waived = {(rule, case) for rule, case, _ in seen if (rule, case, True) not in seen}

    squares = {}
    for cell in sweep.cells:
        rules = [rule for rule in cell.rules if rule in broken]  # the rest are not selected
        counting = [rule for rule in rules if (rule, cell.fault) not in waived]
        if cell.outcome == "not_fired":
            standing, result = "unjudged", "the fault did not fire"
        elif rules:
            standing, result = "fail" if counting else "known", f"broke {', '.join(rules)}"
        else:
            standing, result = "pass", "broke no selected rule" if cell.rules else "passed"
        label = f"{cell.fault} at {sweep.points[cell.point]}: {result}"
        squares[cell.fault, cell.point] = Square(standing, label, next(iter(counting or rules), None))

    failing = {point for (_, point), square in squares.items() if square.rule}
    tried = sorted({cell.point for cell in sweep.cells}, key=lambda point: (point not in failing, point))
    shown = sorted(tried[:MAX_COLUMNS])
    rows = {fault: [squares.get((fault, point)) for point in shown] for fault in sweep.faults}
    return Grid(
        points=[sweep.points[point] for point in shown],
        rows={fault: row for fault, row in rows.items() if any(row)},
        hidden_points=len(tried) - len(shown),
        sampled=sweep.sampled,
    )
