"""One page that works offline. The template draws all but the findings, which the script pages in from data."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from corteza_ref.terminal import printable

from ... import wording
from ...model.report import Cause, Report
from ...model.results import Finding
from ...rules.catalogue import CATALOGUE
from ...rules.rule import HEADLINE_AREAS
from .. import overview, text
from ..escaping import as_json
from .sweep_map import Run, lay_out_map
from .timeline import lay_out_timeline

MAX_CASES = 1000
_AREA_TOPICS = {
    "reservation": "Stream names survive crashes",
    "tail": "Torn lines stay contained",
    "gap": "Lost records are counted",
    "usage": "Totals rest on their basis",
    "quota": "Omitted payloads say why",
    "notice": "Each warning comes once",
}

EXCERPTS_PER_CAUSE = 200
_PARTICULARS = ("at", "expected", "found", "scenario", "fault", "excused", "hint", "replay", "evidence")
_FIELDS = ("message", "rule", "case", "also in", "timeline", *_PARTICULARS)


def render(report: Report) -> str:
    assets = files(__name__)
    page, style, script = (assets.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=_visible, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"prose": _prose, "lines": lambda text: escape(printable(text, multiline=True))}
    panels = _lay_out_causes(report)
    sweep = lay_out_map(report) if report.sweep else None
    areas = overview.areas(report)
    return environment.from_string(page, {"overview": overview, "wording": wording, "catalogue": CATALOGUE}).render(
        report=report,
        headline_areas=areas[: len(HEADLINE_AREAS)],
        areas=[area for area in areas if area.rules],
        topics=_AREA_TOPICS,
        panels=panels,
        # The first cause that each rule has a part in.
        cause_of={rule: number for number, panel in reversed([*enumerate(panels, 1)]) for rule in panel.rules},
        cases=sorted(report.cases, key=lambda case: case.outcome == "pass")[:MAX_CASES],
        sweep=sweep,
        timeline=lay_out_timeline(report),
        plain=text.render(report, height=200),
        data=Markup(_pack_findings(report, sweep.runs if sweep else ()).replace("<", r"\u003c")),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
    )


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def _prose(value: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(value)))))


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


class Panel(NamedTuple):
    cause: Cause
    standing: overview.Standing
    rules: list[str]
    breaches: int
    unlisted: int


def _lay_out_causes(report: Report) -> list[Panel]:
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


def _pack_findings(report: Report, runs: Iterable[Run]) -> str:
    """Texts repeat a lot, so a row holds an index into `texts` for each of `fields`, then occurrences and excerpt."""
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
