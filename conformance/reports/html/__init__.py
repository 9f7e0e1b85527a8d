"""One page that works offline. The template draws all but the findings, which the script pages in from data."""

from __future__ import annotations

import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from corteza_ref.terminal import printable

from ... import wording
from ...model.report import Report
from ...rules.catalogue import CATALOGUE
from ...rules.rule import HEADLINE_AREAS
from .. import overview, text
from .findings import lay_out_causes, pack_findings
from .sweep_map import lay_out_map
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


def render(report: Report) -> str:
    assets = files(__name__)
    page, style, script = (assets.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=_visible, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"prose": _prose, "lines": _lines}
    panels = lay_out_causes(report)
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
        data=Markup(pack_findings(report, sweep.runs if sweep else ()).replace("<", r"\u003c")),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
    )


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def _lines(value: str) -> Markup:
    return escape(printable(value, multiline=True))


def _prose(value: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(value)))))


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
