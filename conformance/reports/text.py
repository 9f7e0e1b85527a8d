"""The verdict for a terminal or a log: what matters first, and no more than fits."""

from __future__ import annotations

from itertools import zip_longest
from textwrap import wrap

from click import style, unstyle

from corteza_ref.terminal import printable

from ..model.report import GradedFinding, Report
from ..model.results import Finding, Problem
from ..rules.rule import HEADLINE_AREAS
from ..wording import count, shorten, some
from . import overview

WIDTH = 100
HEIGHT = 40
_INDENT = 12
_OUTPUT_LINES = 6
_COLOURS = {
    "pass": "green",
    "fail": "red",
    "error": "red",
    "warn": "yellow",
    "warning": "yellow",
    "inconclusive": "yellow",
    "known": "cyan",
}


def render(report: Report, *, width: int = WIDTH, height: int = HEIGHT, colour: bool = False) -> str:
    """Shows as many findings as fit in `height` rows, and always the first that fails the gate."""
    head, foot = _head(report, width), _foot(report, width)
    room = height - _rows(head + foot, width)
    text = "\n".join(head + _body(report, width, room) + foot) + "\n"
    return text if colour else unstyle(text)


def finding_lines(finding: Finding, width: int = WIDTH) -> list[str]:
    """One redacted finding as plain lines."""
    return [unstyle(line) for line in _finding(finding, width, finding.occurrences)]


def problem_lines(problem: Problem, width: int = WIDTH, detail_lines: int = 30) -> list[str]:
    """One redacted problem as plain lines, with the end of its detail."""
    return [unstyle(line) for line in _problem(problem, width, detail_lines)]


def _head(report: Report, width: int) -> list[str]:
    verdict = style(overview.VERDICT_WORDS[report.verdict], fg=_COLOURS[report.verdict], bold=True)
    cells = [
        style(f"{overview.SIGNS[area.standing]} {area.name}", fg=_COLOURS.get(area.standing))
        + (f" {area.passed}/{area.applicable}" if area.applicable else "")
        for area in overview.areas(report)[: len(HEADLINE_AREAS)]
    ]
    return [
        f"{verdict}  {overview.headline(report)}",
        style(shorten(f"{report.command}: {printable(report.subject)}", width), dim=True),
        "  ".join(cells),
    ]


def _foot(report: Report, width: int) -> list[str]:
    paragraphs = [f"Rules: {overview.tally(report.rules)}.", f"Examined: {', '.join(overview.facts(report))}."]
    unjudged = [f"{label}: {text}" for label, text in overview.unjudged(report, limit=3)]
    paragraphs += unjudged + _first(report.notes, 4)
    return ["", *(line for text in paragraphs for line in _wrapped(text, width, "", "  "))]


def _first(texts: list[str], limit: int) -> list[str]:
    rest = len(texts) - limit
    return texts if rest <= 1 else [*texts[:limit], f"… and {rest} more, which the other formats list."]


def _body(report: Report, width: int, room: int) -> list[str]:
    lines: list[str] = []
    for index, problem in enumerate(report.problems):
        block = ["", *_problem(problem, width, max(4, room // 4))]
        if index and _rows(lines + block, width) > room // 2:
            lines += ["", f"… and {count(len(report.problems) - index, 'more problem')}."]
            break
        lines += block
    if report.stopped_by_missed:
        lines += ["", style("required, but not exercised", fg="yellow", bold=True)]
        lines += _wrapped(some(report.missed, 30), width, "  ", "  ") + _labelled("hint", overview.PARTIAL_HINT, width)
    if report.baseline_faults:
        lines += ["", style("baseline", fg="red", bold=True) + f" {printable(report.baseline or '')}"]
        for text in _first([fault.message for fault in report.baseline_faults], max(3, room // 4)):
            lines += _wrapped(text, width, "  ", "    ")
        lines += _labelled("hint", "Edit the file, or let --write-baseline update it.", width)
    return lines + _findings(report, width, room - _rows(lines, width))


def _findings(report: Report, width: int, room: int) -> list[str]:
    breaches = {rule.id: rule.breaches for rule in report.rules}
    blocking = [finding for finding in report.findings if finding.blocking]
    candidates = blocking or [finding for finding in report.findings if finding.excused is None]
    lines: list[str] = []
    shown: list[GradedFinding] = []
    for finding in overview.in_turns(candidates):
        block = ["", *_finding(finding, width, breaches.pop(finding.rule, 0))]
        room -= _rows(block, width)
        if room < _rows(_left_out(report, [*shown, finding], width), width) and (shown or not blocking):
            break
        lines += block
        shown.append(finding)
    return lines + _left_out(report, shown, width)


def _left_out(report: Report, shown: list[GradedFinding], width: int) -> list[str]:
    left = {rule.id: rule.breaches for rule in report.rules}
    for finding in shown:
        left[finding.rule] -= finding.occurrences
    failed = sorted(report.with_outcome("fail"), key=lambda rule: not rule.blocking)
    names = [f"{rule.id} ({left[rule.id]:,})" for rule in failed if left[rule.id]]
    if not names:
        return []
    limit = max(4, min(sum(rule.blocking for rule in failed), width // 9))
    return [
        "",
        *_wrapped(f"Not shown: {some(names, limit)}", width, "", "  "),
        style("See one rule's findings with --rule ID, or all of them with --report-dir DIR.", dim=True),
    ]


def _finding(finding: Finding, width: int, total: int) -> list[str]:
    title = f"{style(finding.level, fg=_COLOURS.get(finding.level), bold=True)} {style(finding.rule, bold=True)}"
    details = overview.particulars(finding)
    room = 2 * (width - _INDENT) - 10
    if "expected" in details and "found" in details:
        details["expected"], details["found"] = _from_difference(details["expected"], details["found"], room)
    lines = [title + (f" ({count(total, 'finding')})" if total > 1 else "")]
    lines += _wrapped(shorten(finding.message, 4 * width), width, "  ", "  ")
    for label, text in details.items():
        if label in ("at", "replay"):  # left whole, to be clicked or pasted
            lines.append(f"  {style(label.ljust(_INDENT - 2), dim=True)}{printable(text)}")
        elif label == "found" and "\n" in text:  # a program's last words, which lead to its line
            first, *output = text.split("\n")
            lines += _labelled(label, shorten(first, room), width)
            lines += [f"{' ' * _INDENT}| {printable(shorten(line, room))}" for line in output[-_OUTPUT_LINES:]]
        else:
            lines += _labelled(label, text if label == "hint" else shorten(text, room), width)
    return lines


def _from_difference(expected: str, found: str, room: int) -> tuple[str, str]:
    """Skip a long common beginning, or clipping would leave two equal texts."""
    common = next((at for at, (one, other) in enumerate(zip_longest(expected, found)) if one != other), 0)
    if common < room - 20 or max(len(expected), len(found)) <= room:
        return expected, found
    return "…" + expected[common - 30 :], "…" + found[common - 30 :]


def _problem(problem: Problem, width: int, detail_lines: int) -> list[str]:
    lines = [f"{style('problem', fg='yellow', bold=True)} {style(problem.code, bold=True)}"]
    lines += _wrapped(shorten(problem.message, 6 * width), width, "  ", "  ")
    lines += [shorten(f"  | {printable(line)}", width) for line in problem.detail.splitlines()[-detail_lines:]]
    return lines + (_labelled("hint", problem.hint, width) if problem.hint else [])


def _labelled(label: str, text: str, width: int) -> list[str]:
    first, *rest = _wrapped(text, width, " " * _INDENT, " " * _INDENT) or [""]
    return [f"  {style(label.ljust(_INDENT - 2), dim=True)}{first[_INDENT:]}", *rest]


def _wrapped(text: str, width: int, first: str, later: str) -> list[str]:
    return wrap(printable(text), width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)


def _rows(lines: list[str], width: int) -> int:
    return sum(max(1, -(-len(unstyle(line)) // width)) for line in lines)
