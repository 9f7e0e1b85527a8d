"""Options, errors and exit statuses that the subcommands share."""

import io
import math
import os
import sqlite3
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from ..format.redaction import Redactor
from ..format.tree import describe
from ..lazy_group import flush_stdout
from ..reading.sources import Streams
from ..secret_options import secret_options as secret_options
from ..terminal import printable

FAILED = 1
PARTIAL = 3
EXIT_STATUS = {"complete": 0, "partial": PARTIAL, "failed": FAILED}
_PIPE_CLOSED = 141  # What a shell reports for a program that SIGPIPE ended.
_MAX_SKIPS_SHOWN = 20

F = TypeVar("F", bound=Callable[..., Any])


class Command(click.Command):
    """Turns expected failures into a line on stderr, and a closed pipe into silence."""

    def __init__(self, *args: Any, errors: tuple[type[Exception], ...] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._errors: tuple[type[Exception], ...] = (sqlite3.Error, *errors)

    def invoke(self, ctx: click.Context) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            try:
                super().invoke(ctx)
            finally:
                flush_stdout()
        except BrokenPipeError:
            ctx.exit(_PIPE_CLOSED)
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            raise failure(place + describe(error)) from error
        except self._errors as error:
            raise failure(str(error)) from error


def shown(message: str) -> str:
    """A message can quote a path or a record, so it hides what the command's output hides."""
    return printable(Redactor(click.get_current_context().params.get("secrets", ())).text(message))


def failure(message: str) -> click.ClickException:
    return click.ClickException(shown(message))


def warn(message: str) -> None:
    click.echo(shown(message), err=True)


class _Days(click.FloatRange):
    name = "days"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        days = super().convert(value, param, ctx)
        if math.isnan(days):
            self.fail(f"{value} is not a number of days", param, ctx)
        return days


def refuse_secrets_if_exact(exact: bool, secrets: Sequence[str]) -> None:
    if exact and any(secrets):
        raise click.UsageError("--exact hides nothing, so it cannot be given with secrets to hide")


def format_option(*formats: str) -> Callable[[F], F]:
    choice = click.Choice(formats)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True, help="What to print."
    )


def days_option(default: float, meaning: str) -> Callable[[F], F]:
    return click.option("--days", type=_Days(min=0), default=default, show_default=True, help=meaning)


def apply_option(function: F) -> F:
    return click.option("--apply", is_flag=True, help="Do it. Without this, only show what would be done.")(function)


def exact_option(function: F) -> F:
    return click.option("--exact", is_flag=True, help="Hide nothing. The output may hold credentials.")(function)


def paths_argument(function: F) -> F:
    return click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False))(function)


def directory_argument(function: F) -> F:
    return click.argument("directory", type=click.Path(path_type=Path, readable=False))(function)


def streams_in(paths: Sequence[str]) -> Streams:
    """With no path, the directory that a writer given none would use."""
    if paths:
        return Streams(paths)
    from ..audit.settings import resolve_root

    return Streams([resolve_root(None, None)])


def report_skipped(streams: Streams) -> None:
    """Name on stderr what was not read, and fail if that was everything."""
    for skipped in sorted(streams.skipped, key=lambda skipped: not skipped.failed)[:_MAX_SKIPS_SHOWN]:
        warn(f"not read: {skipped.path}: {skipped.reason}")
    if (more := len(streams.skipped) - _MAX_SKIPS_SHOWN) > 0:
        warn(f"not read: {more} more")
    for trace in streams.archived[:_MAX_SKIPS_SHOWN]:
        warn(f"not read: stream {trace.stream_id}: archived to {trace.pack or 'a pack outside these paths'}")
    if (more := len(streams.archived) - _MAX_SKIPS_SHOWN) > 0:
        warn(f"not read: {more} more archived streams")
    if streams.count == streams.refused:
        raise failure(f"no audit stream could be read in {', '.join(streams.paths)}")
