"""The gate's verdict, as an assertion."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import structs

from ..check import check_paths
from ..gate.baseline import Baseline, Entry
from ..gate.grading import grade
from ..gate.settings import Settings, key_of, load_settings
from ..model.report import Report
from ..model.results import Command, Examination
from ..reports import text

_ROWS = 120


def assert_conforms(
    directory: str | Path,
    *,
    fail_on: Literal["error", "warning"] | None = None,
    expect: Iterable[str] = (),
    allow_empty: bool = False,
    project: str | Path = ".",
) -> None:
    """Assert what `corteza-conformance check` would, with the settings and the baseline of the `project`.

    The rules in `expect` must be broken, and are then excused. A directory with no record fails, unless allowed.
    """
    __tracebackhide__ = True
    expected = (expect,) if isinstance(expect, str) else tuple(expect)
    examination = check_paths([Path(directory)], jobs=1)
    if not (examination.summary.records or examination.summary.malformed_lines or expected):
        if not allow_empty:
            raise AssertionError(f"No audit record was written in {directory}. If that is right, set allow_empty=True.")
        if not examination.summary.streams and Path(directory).is_dir():
            return
    insist_with(examination, project, fail_on, expected)


def insist_with(examination: Examination, project: str | Path, fail_on: str | None, expected: tuple[str, ...]) -> None:
    __tracebackhide__ = True
    if fail_on not in (None, "error", "warning"):
        raise ValueError(f"fail_on is 'error' or 'warning', not {fail_on!r}")
    settings = settings_for(examination.command, project, **{"fail_on": fail_on} if fail_on else {})
    report = grade(examination, _excusing(settings, examination, expected), audit_baseline=False)
    insist_on(report)
    if unbroken := set(expected) - {finding.rule for finding in report.findings}:
        raise AssertionError(f"Expected to be broken in {examination.subject}, but not: {', '.join(sorted(unbroken))}.")


def settings_for(command: Command, project: str | Path, **flags: object) -> Settings:
    """The project's settings, without those that only make sense for a whole gate."""
    settings = load_settings(command, flags, Path(project))
    return structs.replace(settings, require=(), report_dir=None, format="text", fail_fast=False)


def insist_on(report: Report) -> None:
    __tracebackhide__ = True
    if report.verdict != "pass":
        raise AssertionError(text.render(report, height=_ROWS))


def _excusing(settings: Settings, examination: Examination, rules: tuple[str, ...]) -> Settings:
    stored = settings.baseline or Baseline("")
    keys = {key_of(examination.command, rule, case) for rule in rules for case in examination.cases}
    entries = (*stored.entries, *(Entry.at(key, "The test expects it.") for key in keys))
    return structs.replace(settings, baseline=Baseline(stored.path, entries), require=rules, allow_partial=True)
