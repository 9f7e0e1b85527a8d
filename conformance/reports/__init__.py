"""Every format, from one result model. Each but JSON is a module with a `render`, imported when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import Literal

from msgspec import structs

from ..model.report import Format, Report
from .escaping import as_json


def render(report: Report, form: Format | Literal["badge"]) -> str:
    if form == "json":
        return as_json(structs.replace(report, timeline=(), sweep=None)) + "\n"
    document: str = import_module(f"{__name__}.{form}").render(report)
    return document
