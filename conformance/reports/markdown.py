"""A summary for a CI job page or a pull request. Text that is not ours appears only as code."""

from __future__ import annotations

from ..model.report import GradedFinding, Report, RuleResult, Verdict
from ..rules.catalogue import CATALOGUE
from ..rules.rule import HEADLINE_AREAS
from ..wording import count, shorten
from . import overview
from .escaping import as_code_block, as_code_span, as_prose
from .overview import Standing
from .text import finding_lines, problem_lines

# Past this, rules are only named. A job summary may hold 1 MiB, and a comment 65,536 characters.
DETAIL_CHARS = 30_000
FINDINGS_PER_RULE = 3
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
        *_broken_rules(report),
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


def _broken_rules(report: Report) -> list[str]:
    results = {rule.id: rule for rule in report.rules}
    blocks: list[str] = []
    crowded_out: list[str] = []
    for rule, findings in overview.by_rule(report.findings).items():
        block = _rule(results[rule], findings, unfolded=len(blocks) < 3)
        if crowded_out or sum(map(len, blocks)) + len(block) > DETAIL_CHARS:
            crowded_out.append(f"`{rule}` ({results[rule].breaches:,})")
        else:
            blocks.append(block)
    if crowded_out:
        blocks.append(f"No room here for {', '.join(crowded_out)}. The HTML and JSON reports have them.")
    return ["### Findings", *blocks] if blocks else []


def _rule(result: RuleResult, findings: list[GradedFinding], *, unfolded: bool) -> str:
    sign = _SIGNS[overview.standing(result)]
    title = f"{sign} <code>{result.id}</code> {overview.outcome_word(result)}: {count(result.breaches, 'finding')}"
    return "\n\n".join(
        [
            f"<details{' open' if unfolded and result.blocking else ''}><summary>{title}</summary>",
            as_prose(CATALOGUE[result.id].statement),
            *(as_code_block(finding_lines(finding)[1:]) for finding in findings[:FINDINGS_PER_RULE]),
            "</details>",
        ]
    )


def _remarks(report: Report) -> list[str]:
    rows = overview.unjudged(report, limit=_LISTED)
    unjudged = [f"- {label}: {as_code_span(shorten(text, 600))}" for label, text in rows]
    notes = [f"- {as_code_span(shorten(note, 400))}" for note in report.notes[:_LISTED]]
    sections = {"### Not judged": unjudged, "### Notes": notes}
    return [block for title, items in sections.items() if items for block in (title, "\n".join(items))]
