"""How a judging command ends: the baseline, the grade, the reports and the exit status."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NoReturn

from msgspec import structs

from ..gate.baseline import write_baseline
from ..gate.excuses import bring_up_to_date
from ..gate.grading import grade, judged_rules, keys_of, problems_of
from ..gate.redaction import masked_evidence, redact
from ..gate.settings import Settings
from ..model.report import Report
from ..model.results import Examination, Problem
from ..reports import render, text
from ..reports.folder import write_folder
from ..wording import count
from .output import emit, wants_colour


def conclude(
    examination: Examination,
    settings: Settings,
    *,
    known_keys: Collection[str] | None = None,
    on_report: Callable[[Report], None] | None = None,
) -> NoReturn:
    """Grade, write, print and exit. `known_keys` are all the scenario ids or kinds of fault that exist."""
    if settings.write_baseline:
        examination, settings = _update_baseline(examination, settings, known_keys)
    report = grade(examination, settings, known_keys=known_keys)
    if settings.report_dir:
        try:
            evidence = [masked_evidence(case.evidence) for case in examination.cases]
            report = write_folder(Path(settings.report_dir), report, evidence)
        except OSError as error:
            problem = Problem("report-not-written", f"Cannot write the report to {settings.report_dir}: {error}")
            examination = structs.replace(examination, problems=[*examination.problems, problem])
            report = grade(examination, settings, known_keys=known_keys)
        else:
            report.notes.append(redact(f"Full report: {os.path.join(settings.report_dir, 'report.html')}"))
    if on_report:
        on_report(report)
    emit(_for_screen(report) if settings.format == "text" else render(report, settings.format))
    sys.exit(report.exit_status)


def _for_screen(report: Report) -> str:
    if not sys.stdout.isatty():
        return text.render(report)
    columns, rows = shutil.get_terminal_size()
    return text.render(report, width=max(40, min(columns, 120)), height=rows - 1, colour=wants_colour())


def _update_baseline(
    examination: Examination, settings: Settings, known_keys: Collection[str] | None
) -> tuple[Examination, Settings]:
    """The examination with a word on what became of the baseline, and the settings to grade it by."""
    assert settings.baseline
    path = settings.baseline.path
    if problems_of(examination):
        note = f"{path} was left alone, because the examination is incomplete."
        return structs.replace(examination, notes=[note, *examination.notes]), settings
    known = keys_of(examination) if known_keys is None else known_keys
    baseline = bring_up_to_date(settings.baseline, examination, settings, judged_rules(examination, settings), known)
    try:
        write_baseline(baseline)
    except OSError as error:
        problem = Problem("baseline-not-written", f"Cannot write the baseline {path}: {error}")
        return structs.replace(examination, problems=[problem]), settings
    note = f"Wrote {count(len(baseline.entries), 'entry', 'entries')} to {path}. Give each new one its real reason."
    return structs.replace(examination, notes=[note, *examination.notes]), structs.replace(settings, baseline=baseline)
