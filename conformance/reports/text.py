"""The verdict for a terminal or a log: what matters first, and no more than fits."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from itertools import zip_longest
from textwrap import wrap

from click import style, unstyle
from msgspec import structs

from corteza_ref.terminal import printable

from ..model.report import Cause, Report
from ..model.results import Finding, Problem
from ..rules.rule import HEADLINE_AREAS
from ..wording import count, shorten, some
from . import overview

WIDTH = 100
HEIGHT = 40
_MOST_IN_BRIEF = 30  # in a log; any further causes get a line each
_INDENT = 12
_OUTPUT_LINES = 6
_NAMES = 6
_MORE = ("", "See one cause in full with --rule ID, or all of them with --report-dir DIR.")
_Form = Callable[[Report, Cause, int], list[str]]
_COLOURS = {
    "pass": "green",
    "fail": "red",
    "error": "red",
    "warn": "yellow",
    "warning": "yellow",
    "inconclusive": "yellow",
    "known": "cyan",
}


def render(report: Report, *, width: int = WIDTH, height: int | None = None, colour: bool = False) -> str:
    """Every cause is shown, in as much detail as fits in `height` rows. A log has no height, and is only kept short."""
    head, foot = _head(report, width), _foot(report, width)
    room = (height or HEIGHT) - _rows(head + foot, width)
    body = _obstacles(report, width, room)
    body += _causes(report, width, room - _rows(body, width), is_log=height is None)
    text = "\n".join(head + body + foot) + "\n"
    return text if colour else unstyle(text)


def cause_lines(report: Report, cause: Cause) -> list[str]:
    """One cause in full, as plain lines."""
    return [unstyle(line) for line in _in_full(report, cause, WIDTH)[1:]]


def finding_lines(finding: Finding) -> list[str]:
    """One redacted finding as plain lines."""
    return [unstyle(line) for line in _finding(finding, WIDTH)]


def problem_lines(problem: Problem, detail_lines: int = 30) -> list[str]:
    """One redacted problem as plain lines, with the end of its detail."""
    return [unstyle(line) for line in _problem(problem, WIDTH, detail_lines)]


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


def _obstacles(report: Report, width: int, room: int) -> list[str]:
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
    return lines


def _causes(report: Report, width: int, room: int, *, is_log: bool) -> list[str]:
    """Each starts as a line. Those that matter most are then given their fault and command, and then all the rest."""
    blocks = [_in_a_line(report, cause, width) for cause in report.causes]
    blocking = sum(cause.blocking for cause in report.causes)
    foremost = report.causes[: blocking or sum(cause.excused is None for cause in report.causes)]
    opening = partial(_in_full, omit=() if is_log else ("timeline",))
    forms: list[tuple[int, _Form]] = [(index, _in_brief if index else opening) for index in range(len(foremost))]
    forms += [(index, _in_full) for index in range(len(foremost))]
    room -= len(blocks) + len(_MORE) + 1
    for step, (index, form) in enumerate(forms):
        block = form(report, foremost[index], width)
        growth = _rows(block, width) - _rows(blocks[index], width)
        is_owed = step < min(blocking, _MOST_IN_BRIEF if is_log else 1)
        if growth > room and not is_owed:
            break
        blocks[index], room = block, room - growth
    else:
        return _spaced(blocks) + _other_places(report, foremost, width, room)
    return _spaced(blocks) + [style(line, dim=True) for line in _MORE]


def _spaced(blocks: list[list[str]]) -> list[str]:
    """The longer blocks come first, and bring their own blank lines."""
    longer = [line for block in blocks if len(block) > 1 for line in block]
    single = [block[0] for block in blocks if len(block) == 1]
    return [*longer, "", *single] if single else longer


def _other_places(report: Report, causes: list[Cause], width: int, room: int) -> list[str]:
    """At rest, each finding is a place to look at, so they take any room that is left."""
    lines: list[str] = []
    others = (finding for cause in causes for finding in report.findings_of(cause)[1:] if report.command == "check")
    for finding in overview.in_turns(others):
        block = ["", *_finding(finding, width, omit=("hint",))]
        if (room := room - _rows(block, width)) < 0:
            break
        lines += block
    return lines


def _in_a_line(report: Report, cause: Cause, width: int) -> list[str]:
    first = report.findings_of(cause)[0]
    title = _title("known" if cause.excused else cause.level, cause.rule, overview.breaches(report, cause))
    where = first.scenario or (overview.place(first) or "").rpartition("/")[2]
    words = printable(f"{where}: {cause.title}" if where else cause.title)
    return [f"{title} {shorten(words, max(10, width - len(unstyle(title)) - 1))}"]


def _in_brief(report: Report, cause: Cause, width: int) -> list[str]:
    first = report.findings_of(cause)[0]
    wanted = ("fault", "replay", "evidence") if first.replay else ("at",)
    details = {label: text for label, text in overview.particulars(first).items() if label in wanted}
    title = _title(cause.level, cause.rule, overview.breaches(report, cause))
    return ["", title, *_wrapped(shorten(cause.title, 2 * width - 20), width, "  ", "  "), *_details(details, width)]


def _in_full(report: Report, cause: Cause, width: int, omit: Collection[str] = ()) -> list[str]:
    first = structs.replace(report.findings_of(cause)[0], message=cause.title)
    first.occurrences = overview.breaches(report, cause)
    return ["", *_finding(first, width, omit), *_details(overview.reach(report, cause, _NAMES), width)]


def _finding(finding: Finding, width: int, omit: Collection[str] = ()) -> list[str]:
    details = {}
    for label, text in overview.particulars(finding).items():
        if label == "hint" and finding.timeline and "timeline" not in omit:
            details["timeline"] = "\n".join(finding.timeline)
        if label not in omit:
            details[label] = text
    message = _wrapped(shorten(finding.message, 4 * width), width, "  ", "  ")
    return [_title(finding.level, finding.rule, finding.occurrences), *message, *_details(details, width)]


def _title(level: str, rule: str, total: int) -> str:
    title = f"{style(level, fg=_COLOURS.get(level), bold=True)} {style(rule, bold=True)}"
    return title + (f" ({count(total, 'finding')})" if total > 1 else "")


def _details(details: dict[str, str], width: int) -> list[str]:
    room = 2 * (width - _INDENT) - 10
    if "expected" in details and "found" in details:
        details["expected"], details["found"] = _from_difference(details["expected"], details["found"], room)
    lines = []
    for label, text in details.items():
        if label in ("at", "replay", "evidence", "timeline"):  # left whole, to be clicked or pasted
            first, *rest = map(printable, text.split("\n") if label == "timeline" else [text])
            lines += [f"  {style(label.ljust(_INDENT - 2), dim=True)}{first}", *(" " * _INDENT + line for line in rest)]
        elif label == "found" and "\n" in text:  # a program's last words, which lead to its line
            first, *output = text.split("\n")
            lines += _labelled(label, shorten(first, room), width)
            lines += [f"{' ' * _INDENT}| {printable(shorten(line, room))}" for line in output[-_OUTPUT_LINES:]]
        else:
            lines += _labelled(label, text if label in ("hint", "leads to") else shorten(text, room), width)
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
