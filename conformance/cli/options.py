"""The options that the judging commands share."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from functools import partial, wraps
from pathlib import Path
from typing import Any, cast, get_args

import click

from corteza_ref.secret_options import secret_options

from ..gate.redaction import hide_also
from ..gate.selection import SettingsError
from ..gate.settings import Settings, load_settings
from ..model.report import Format
from ..model.results import Command
from ..reports.folder import prepare_folder
from .output import Refusal

LONGEST_TIMEOUT = 86_400
_OPTIONS: dict[str, dict[str, Any]] = {
    "--format": {"type": click.Choice(get_args(Format)), "help": "What to print. The default is text."},
    "--report-dir": {"metavar": "DIR", "help": "Also write every format, and the evidence, here."},
    "--jobs -j": {"type": click.IntRange(1), "metavar": "N", "help": "Processes to use. The default suits the work."},
    "--fail-on": {"type": click.Choice(["error", "warning"]), "help": "The mildest level that fails the gate."},
    "--fail-fast/--no-fail-fast": {"help": "Stop at the first violation."},
    "--baseline": {"metavar": "FILE", "help": "Excuse the known failures that this file lists."},
    "--write-baseline": {"metavar": "FILE", "help": "Create or update a baseline that excuses today's failures."},
    "--require": {"metavar": "NAME", "multiple": True, "help": "A rule, area or profile that must be exercised."},
    "--allow-partial/--no-allow-partial": {"help": "Accept a verdict with blind spots, or unexercised required rules."},
    "--rule": {"metavar": "ID", "multiple": True, "help": "Judge only this rule. Selectors repeat, and take `*`."},
    "--area": {"metavar": "NAME", "multiple": True, "help": "Judge only this area, such as gap."},
    "--profile": {"metavar": "NAME", "multiple": True, "help": "Judge only this profile, such as core."},
    "--scenario": {"metavar": "ID", "multiple": True, "help": "Try only this scenario, or kind of fault in a sweep."},
}


class Seconds(click.FloatRange):
    """A length of time. `FloatRange` alone lets NaN through, and infinity where there is no maximum."""

    def __init__(self, longest: float | None = LONGEST_TIMEOUT) -> None:
        super().__init__(0, longest, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = super().convert(value, param, ctx)
        if not math.isfinite(seconds):
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


def gate_options(function: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """Give a command the common options, as one `settings` argument."""
    spellings = [each for each in _OPTIONS if _flag(each) not in without]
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

    for spelling in reversed(spellings):
        click.option(*spelling.split(), default=None, **_OPTIONS[spelling])(with_settings)
    return hiding_secrets(with_settings)


def gate_options_without(*unwanted: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`gate_options` for a command that would ignore some flags, such as `--jobs`."""
    return partial(gate_options, without=unwanted)


def hiding_secrets(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command --secret and --secrets-file."""

    @wraps(function)
    def hiding(secrets: list[str], **arguments: Any) -> None:
        hide_also(secrets)
        function(**arguments)

    return secret_options(hiding)


def _flag(spelling: str) -> str:
    return spelling.replace("/", " ").split()[0]


def _prepare(settings: Settings) -> None:
    if settings.report_dir:
        try:
            prepare_folder(Path(settings.report_dir))
        except OSError as error:
            raise SettingsError(f"cannot use {settings.report_dir} as the report directory: {error}") from None
