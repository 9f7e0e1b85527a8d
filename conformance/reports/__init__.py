"""Every format, from one result model. Each is a module with a `render`, imported only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import Literal

from ..model.report import Format, Report


def render(report: Report, form: Format | Literal["badge"]) -> str:
    document: str = import_module(f"{__name__}.{form}").render(report)
    return document
