"""A summary for a CI job page or a pull request. Text that is not ours appears only as code."""

from __future__ import annotations

from ..model.report import Cause, Report, Verdict
from ..rules.catalogue import CATALOGUE
from ..rules.rule import HEADLINE_AREAS
from ..wording import count, shorten
from . import overview
from .escaping import as_code_block, as_code_span, as_prose
from .overview import Standing
from .text import cause_lines, problem_lines

# Past this, causes get a line each. A job summary may hold 1 MiB, and a comment 65,536 characters.
DETAIL_CHARS = 25_000
_MOST_LINES = 180
_LISTED = 10

_VERDICT_SIGNS: dict[Verdict, str] = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️"}
_SIGNS: dict[Standing, str] = {"fail": "❌", "warn": "⚠️", "known": "☑️", "pass": "✅", "noted": "📝", "unjudged": "⚪"}


def render(report: Report) -> str:
    verdict = overview.VERDICT_WORDS[report.verdict].lower()
    blocks = [
        f"## {_VERDICT_SIGNS[report.verdict]} Corteza conformance: {verdict}",
        f"**{overview.headline(report)}** · {report.command} {as_code_span(shorten(report.subject, 200))}",
        " · ".join(overview.facts(report)),
        _area_table(report),
        *_obstacles(report),
        *_causes(report),
        *_remarks(report),
    ]
    return "\n\n".join(blocks) + "\n"


def _area_table(report: Report) -> str:
    shown = [area for area in overview.areas(report) if area.name in HEADLINE_AREAS or area.standing == "fail"]
    rows = [f"| {_SIGNS[area.standing]} {area.name} | {area.detail} |" for area in shown]
    return "\n".join(["| Area | Rules |", "|---|---|", *rows, f"| **All areas** | {overview.tally(report.rules)} |"])


def _obstacles(report: Report) -> list[str]:
    blocks = []
    if report.problems:
        blocks += [
            "### Problems",
            *(as_code_block(problem_lines(each, detail_lines=8)) for each in report.problems[:5]),
        ]
    if report.stopped_by_missed:
        blocks += ["### Required, but not exercised", ", ".join(f"`{rule}`" for rule in report.missed)]
        blocks.append(overview.PARTIAL_HINT)
    if report.baseline_faults:
        blocks.append(f"### Out of date in {as_code_span(report.baseline or '')}")
        blocks.append(as_code_block([shorten(fault.message, 200) for fault in report.baseline_faults[: 4 * _LISTED]]))
    return blocks


def _causes(report: Report) -> list[str]:
    blocks: list[str] = []
    crowded_out: list[str] = []
    for cause in report.causes:
        block = _cause(report, cause, unfolded=len(blocks) < 3)
        if crowded_out or sum(map(len, blocks)) + len(block) > DETAIL_CHARS:
            crowded_out.append(f"- {_sign(cause)} `{cause.rule}` {as_code_span(shorten(cause.title, 100))}")
        else:
            blocks.append(block)
    if crowded_out:
        blocks += ["The HTML and JSON reports have these in full:", "\n".join(crowded_out[:_MOST_LINES])]
        if len(crowded_out) > _MOST_LINES:
            blocks.append(f"… and {count(len(crowded_out) - _MOST_LINES, 'more cause')}.")
    return ["### Causes", *blocks] if blocks else []


def _cause(report: Report, cause: Cause, *, unfolded: bool) -> str:
    title = f"{_sign(cause)} <code>{cause.rule}</code>: {count(overview.breaches(report, cause), 'finding')}"
    return "\n\n".join(
        [
            f"<details{' open' if unfolded and cause.blocking else ''}><summary>{title}</summary>",
            as_prose(CATALOGUE[cause.rule].statement),
            as_code_block(cause_lines(report, cause)[1:]),
            "</details>",
        ]
    )


def _sign(cause: Cause) -> str:
    return _SIGNS[overview.standing_of(cause)]


def _remarks(report: Report) -> list[str]:
    rows = overview.unjudged(report, limit=_LISTED)
    unjudged = [f"- {label}: {as_code_span(shorten(text, 600))}" for label, text in rows]
    notes = [f"- {as_code_span(shorten(note, 400))}" for note in report.notes[:_LISTED]]
    sections = {"### Not judged": unjudged, "### Notes": notes}
    return [block for title, items in sections.items() if items for block in (title, "\n".join(items))]
