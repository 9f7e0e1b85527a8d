"""The report for programs."""

from __future__ import annotations

from msgspec import structs

from ..model.report import Report
from .escaping import as_json


def render(report: Report) -> str:
    return as_json(structs.replace(report, timeline=(), sweep=None)) + "\n"
