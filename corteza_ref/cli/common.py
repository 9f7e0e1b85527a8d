"""Options, errors and exit statuses that the subcommands share."""

import io
import math
import os
import sqlite3
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

import click

from ..format.redaction import Redactor
from ..format.tree import describe
from ..lazy_group import flush_stdout
from ..reading.filters import Period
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


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not an ISO 8601 date or time, such as 2027-01-31 or 2027-01-31T09:00Z") from None


def _zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = "A system without zones gets them from `pip install tzdata`"
        raise ValueError(f"{name!r} is not a known IANA time zone, such as America/Los_Angeles. {hint}") from None


def period_options(function: F) -> F:
    for option in (
        click.option(
            "--timezone",
            type=_zone,
            default="UTC",
            show_default=True,
            metavar="ZONE",
            help="The IANA zone of days, months and times that name no zone.",
        ),
        click.option("--until", type=_time, metavar="TIME", help="Only before this date or time."),
        click.option("--since", type=_time, metavar="TIME", help="Only from this date or time on."),
    ):
        function = option(function)
    return function


def period(since: datetime | None, until: datetime | None, zone: tzinfo) -> Period:
    chosen = Period(since, until, zone)
    if chosen.since and chosen.until and chosen.since >= chosen.until:
        raise click.UsageError("--until must come after --since: the period ends just before it")
    return chosen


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


def unread(streams: Streams) -> list[str]:
    """A sentence for each thing that was not read, failures first."""
    failed = [f"{skipped.path}: {skipped.reason}" for skipped in streams.failures]
    left = [f"{skipped.path}: {skipped.reason}" for skipped in streams.skipped if not skipped.failed]
    moved = [f"stream {trace.stream_id}: archived to {trace.pack or 'a pack elsewhere'}" for trace in streams.archived]
    return [f"not read: {what}" for what in (*failed, *moved, *left)]


def report_skipped(streams: Streams) -> None:
    """Name on stderr what was not read, and fail if that was everything."""
    sentences = unread(streams)
    for sentence in sentences[:_MAX_SKIPS_SHOWN]:
        warn(sentence)
    if (more := len(sentences) - _MAX_SKIPS_SHOWN) > 0:
        warn(f"not read: {more} more")
    if streams.count == streams.refused:
        cause = "".join(f": {skipped.reason}" for skipped in streams.failures[:1])
        raise failure(f"no audit stream could be read in {', '.join(streams.paths)}{cause}")
