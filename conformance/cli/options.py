"""What the judging commands share: their options going in, and their verdict coming out."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Collection
from functools import partial, wraps
from pathlib import Path
from typing import Any, NoReturn, cast, get_args

import click
from msgspec import structs

from corteza_ref.terminal import printable

from ..gate.baseline import write_baseline
from ..gate.errors import SettingsError
from ..gate.excuses import bring_up_to_date
from ..gate.grading import grade, judged_rules, keys_of, problems_of
from ..gate.settings import Settings, load_settings
from ..reports import Format, render, text
from ..reports.folder import prepare_folder, write_folder
from ..reports.model import Report
from ..results import Command, Examination, Problem
from ..wording import count

_OPTIONS: dict[str, dict[str, Any]] = {
    "--format": {"type": click.Choice(get_args(Format)), "help": "What to print. The default is text."},
    "--report-dir": {"metavar": "DIR", "help": "Also write every format, and the evidence, here."},
    "--jobs -j": {"type": click.IntRange(1), "metavar": "N", "help": "Processes to use. The default suits the work."},
    "--fail-on": {"type": click.Choice(["error", "warning"]), "help": "The mildest level that fails the gate."},
    "--fail-fast/--no-fail-fast": {"help": "Stop at the first violation."},
    "--baseline": {"metavar": "FILE", "help": "Excuse the known failures that this file lists."},
    "--write-baseline": {"metavar": "FILE", "help": "Create or update a baseline that excuses today's failures."},
    "--require": {"metavar": "NAME", "multiple": True, "help": "A rule, area or profile that must be exercised."},
    "--allow-partial/--no-allow-partial": {"help": "Accept a verdict with required rules unexercised."},
    "--rule": {"metavar": "ID", "multiple": True, "help": "Judge only this rule. Selectors repeat, and take `*`."},
    "--area": {"metavar": "NAME", "multiple": True, "help": "Judge only this area, such as gap."},
    "--profile": {"metavar": "NAME", "multiple": True, "help": "Judge only this profile, such as core."},
    "--scenario": {"metavar": "ID", "multiple": True, "help": "Try only this scenario, or kind of fault in a sweep."},
}


class Refusal(click.ClickException):
    """Exit status 2 with one line, where click's usage errors would bury it under the synopsis."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def gate_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the common options, as one `settings` argument."""
    return _with_options(function, _OPTIONS)


def gate_options_without(*unwanted: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`gate_options` for a command that would ignore some flags, such as `--jobs`."""
    return partial(_with_options, spellings=[each for each in _OPTIONS if _flag(each) not in unwanted])


def _flag(spelling: str) -> str:
    return spelling.replace("/", " ").split()[0]


def _with_options(function: Callable[..., None], spellings: Collection[str]) -> Callable[..., None]:
    names = [_flag(spelling).removeprefix("--").replace("-", "_") for spelling in spellings]

    @wraps(function)
    def with_settings(**arguments: Any) -> None:
        flags = {name: value for name in names if (value := arguments.pop(name)) not in (None, ())}
        name = click.get_current_context().command.name
        command = cast(Command, name) if name in get_args(Command) else None
        try:
            settings = load_settings(command, flags, Path())
            _prepare(settings)
            function(settings=settings, **arguments)
        except SettingsError as error:
            raise Refusal(str(error)) from None

    for spelling in reversed(list(spellings)):
        click.option(*spelling.split(), default=None, **_OPTIONS[spelling])(with_settings)
    return with_settings


def conclude(examination: Examination, settings: Settings, *, known_keys: Collection[str] | None = None) -> NoReturn:
    """Grade, write, print and exit. `known_keys` are all the scenario ids or kinds of fault that exist."""
    if settings.write_baseline:
        examination, settings = _update_baseline(examination, settings, known_keys)
    report = grade(examination, settings, known_keys=known_keys)
    if settings.report_dir:
        try:
            report = write_folder(Path(settings.report_dir), report, [case.evidence for case in examination.cases])
        except OSError as error:
            problem = Problem("report-not-written", f"Cannot write the report to {settings.report_dir}: {error}")
            examination = structs.replace(examination, problems=[*examination.problems, problem])
            report = grade(examination, settings, known_keys=known_keys)
        else:
            report.notes.append(f"Full report: {os.path.join(settings.report_dir, 'report.html')}")
    emit(_for_screen(report) if settings.format == "text" else render(report, settings.format))
    sys.exit(report.exit_status)


def emit(document: str) -> None:
    """Print UTF-8 whatever the locale. A reader that leaves early, as `head` does, changes no exit status."""
    try:
        click.echo(document.encode(errors="backslashreplace"), nl=False)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        if not isinstance(error, BrokenPipeError):
            raise Refusal(f"cannot write to standard output: {error.strerror}") from None


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _for_screen(report: Report) -> str:
    if not sys.stdout.isatty():
        return text.render(report)
    columns, rows = shutil.get_terminal_size()
    return text.render(report, width=max(40, min(columns, 120)), height=rows - 1, colour=wants_colour())


def _prepare(settings: Settings) -> None:
    if settings.report_dir:
        try:
            prepare_folder(Path(settings.report_dir))
        except OSError as error:
            raise SettingsError(f"cannot use {settings.report_dir} as the report directory: {error}") from None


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
