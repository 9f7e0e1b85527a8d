import os
import select
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from datetime import datetime, tzinfo
from itertools import islice
from typing import Any

import click

from ..format.lines import Batch
from ..format.redaction import Redactor
from ..reading.filters import UNRESOLVED, RecordFilter
from ..reading.follow import GrowingStreams
from ..reading.outline import Outline
from ..reading.sources import STANDARD_INPUT, Streams
from ..reading.streams import RecordLine, view_lines
from ..reading.wording import part_of
from ..terminal import printable, printable_json
from . import common
from .output import plural, to_json, write_json_line

_MAX_DAMAGE_SHOWN = 20  # For each stream.
_PATIENCE_SECONDS = 1.0  # A pipe that has kept the tree waiting this long in all is taken to be live.
_INTERRUPTED = 130


@click.command("read", cls=common.Command)
@common.paths_argument
@common.format_option("tree", "jsonl")
@click.option("--follow", "-f", is_flag=True, help="Go on to print records as they are written, until interrupted.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only records of this type. Repeatable.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    metavar="STATUS",
    help="Only work that ended so, such as error, done or deny, or that is unresolved. Repeatable.",
)
@click.option("--turn", "turns", multiple=True, metavar="ID", help="Only this turn. Repeatable.")
@click.option("--job", "jobs", multiple=True, metavar="ID", help="Only this job. Repeatable.")
@click.option("--role", "roles", multiple=True, metavar="ROLE", help="Only turns with this role. Repeatable.")
@common.period_options
@common.exact_option
@common.secret_options
def command(
    paths: tuple[str, ...],
    output_format: str,
    follow: bool,
    since: datetime | None,
    until: datetime | None,
    timezone: tzinfo,
    exact: bool,
    secrets: list[str],
    **conditions: Any,
) -> None:
    """Show turns, requests, calls and children across streams, and any damage.

    PATHS are audit directories, streams, packs, or - for standard input. Credentials are hidden.

    \b
    Examples:
      corteza-ref read audit/ --since 2027-01-31 --status error
      corteza-ref read audit/ --follow --format jsonl --type turn_end | jq .usage
    """
    common.refuse_secrets_if_exact(exact, secrets)
    wanted = RecordFilter(period=common.period(since, until, timezone), **conditions)
    if UNRESOLVED in wanted.statuses and (follow or output_format != "tree"):
        raise click.UsageError("--status unresolved is known only at the end, so it needs the tree, without --follow")
    streams = common.streams_in(paths)
    follow = follow and streams.paths != [STANDARD_INPUT]  # A pipe is always followed.
    if follow and STANDARD_INPUT in streams.paths:
        raise click.UsageError("--follow takes either paths or standard input")
    with _Printer(output_format == "tree", None if exact else Redactor(secrets), wanted) as printer:
        if follow:
            printer.follow(streams.paths)
        printer.read(streams)
    common.report_skipped(streams)
    if output_format == "tree":
        matched = f" ({printer.matched:,} matching)" if wanted else ""
        damage = plural(printer.malformed, "malformed line")
        print(f"{plural(streams.count, 'stream')}, {plural(printer.records, 'record')}{matched}, {damage}")
    if wanted and not printer.matched:
        common.warn(f"no record matches the filters, of {printer.records:,} read")
    if streams.failures:
        raise SystemExit(common.PARTIAL)


class _Printer(ExitStack):
    """The tree needs all its input. When input stays open, it is printed as it stands, and then a line a record."""

    def __init__(self, as_tree: bool, redactor: Redactor | None, wanted: RecordFilter) -> None:
        super().__init__()
        self.records = self.matched = self.malformed = 0
        self._as_tree, self._redactor, self._wanted = as_tree, redactor, self.enter_context(closing(wanted))
        self._outline = self.enter_context(closing(Outline())) if as_tree else None
        self._waited = 0.0

    def read(self, streams: Streams) -> None:
        streams.before_reading_input = self._await_input
        for path, batches in streams:
            if self._outline:
                name = os.path.relpath(path, streams.paths[0]) if len(streams.paths) == 1 else path
                name = path if name == "." else name
                self._outline.begin_stream(self._redactor.text(name) if self._redactor else name, not self._wanted)
            self._read_stream(streams, path, batches)
        self._end_tree()

    def follow(self, paths: list[str]) -> None:
        named: set[str] = set()

        def on_idle() -> None:
            self._end_tree()
            for message in common.unread(streams):
                if message not in named:
                    named.add(message)
                    common.warn(message)

        streams = GrowingStreams(paths, on_idle)
        with suppress(KeyboardInterrupt):
            self.read(streams)
        raise SystemExit(_INTERRUPTED)

    def _await_input(self) -> None:
        sys.stdout.flush()
        if self._outline and self.records and UNRESOLVED not in self._wanted.statuses:
            began, is_ready = time.monotonic(), True
            with suppress(OSError, ValueError):  # It cannot be waited on, so it is no pipe.
                is_ready = bool(select.select([sys.stdin], [], [], max(0, _PATIENCE_SECONDS - self._waited))[0])
            self._waited += time.monotonic() - began
            if not is_ready:
                self._end_tree()

    def _end_tree(self) -> None:
        if self._outline:
            self.matched += self._outline.count_unresolved()
            lines, self._outline = self._outline.lines(), None
            while some := list(islice(lines, 1000)):
                print("\n".join(some))
        sys.stdout.flush()

    def _read_stream(self, streams: Streams, path: str, batches: Iterable[Batch]) -> None:
        wanted, is_filtered, wants_open = self._wanted, bool(self._wanted), UNRESOLVED in self._wanted.statuses
        malformed, line = 0, None
        for line in view_lines(batches, self._redactor):
            if isinstance(line, RecordLine):
                self.records += 1
                fits = not is_filtered or wanted.matches(line.record)
                matches = not is_filtered or (fits and wanted.has_status(line.record))
                self.matched += matches
                if self._outline:
                    self._outline.add_record(line.record, matches, fits and wants_open)
                elif matches:
                    self._print_record(line)
            elif (malformed := malformed + 1) <= _MAX_DAMAGE_SHOWN or line.torn:
                file, number = streams.place(line.number)
                part = f" of {os.path.basename(file)}" if file != path else ""
                self._note(path, f"line {number}{part}: {'torn tail' if line.torn else 'malformed'}: {line.reason}")
        if line is None:
            self._note(path, "empty, as a crash before the first write leaves a stream")
        if malformed > _MAX_DAMAGE_SHOWN:
            self._note(path, f"{malformed:,} malformed lines in all")
        self.malformed += malformed

    def _print_record(self, line: RecordLine) -> None:
        if self._as_tree:
            key, _, words, _, _ = part_of(line.record)
            print(printable(f"{line.record['type'][:40]:<18}  {key or ''}  {words}".rstrip()))
        else:
            # A CR in a record can only be white space between its tokens.
            stored = line.raw and printable_json(line.raw.strip().replace(b"\r", b"").decode())
            write_json_line(stored or to_json(line.record))

    def _note(self, path: str, damage: str) -> None:
        if self._outline:
            self._outline.add_note("! " + (self._redactor.text(damage) if self._redactor else damage))
        else:
            common.warn(f"{path}: {damage}")
