import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import click

from ..format.lines import Batch
from ..format.redaction import Redactor
from ..reading.filters import RecordFilter, parse_time
from ..reading.outline import Outline
from ..reading.sources import Streams
from ..reading.streams import RecordLine, view_lines
from ..terminal import printable_json
from . import common
from .output import plural, to_json, write_json_line

_MAX_DAMAGE_SHOWN = 20  # For each stream.


@dataclass
class _Tally:
    records: int = 0
    matched: int = 0
    malformed: int = 0


def _time(text: str) -> datetime:
    try:
        return parse_time(text)
    except ValueError:
        raise ValueError(f"{text!r} is not an ISO 8601 date or time, such as 2027-01-31 or 2027-01-31T09:00Z") from None


@click.command("read", cls=common.Command)
@common.paths_argument
@common.format_option("tree", "jsonl")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only records of this type. Repeatable.")
@click.option("--turn", "turns", multiple=True, metavar="ID", help="Only this turn. Repeatable.")
@click.option("--job", "jobs", multiple=True, metavar="ID", help="Only this job. Repeatable.")
@click.option("--role", "roles", multiple=True, metavar="ROLE", help="Only turns with this role. Repeatable.")
@click.option("--since", type=_time, metavar="TIME", help="Only from this date or time on. UTC unless it has a zone.")
@click.option("--until", type=_time, metavar="TIME", help="Only before this date or time.")
@common.exact_option
@common.secret_options
def command(paths: tuple[str, ...], output_format: str, exact: bool, secrets: list[str], **conditions: Any) -> None:
    """Show turns, requests, calls and children across streams, and any damage.

    PATHS are audit directories, streams, or - for standard input. Credentials are hidden.

    \b
    Examples:
      corteza-ref read audit/ --since 2027-01-31
      corteza-ref read audit/ --format jsonl --type turn_end | jq .usage
    """
    common.refuse_secrets_if_exact(exact, secrets)
    streams, redactor, tally = common.streams_in(paths), None if exact else Redactor(secrets), _Tally()
    with closing(RecordFilter(**conditions)) as wanted:
        (_write_tree if output_format == "tree" else _write_lines)(streams, redactor, wanted, tally)
    common.report_skipped(streams)
    if output_format == "tree":
        matched = f" ({tally.matched:,} matching)" if wanted else ""
        damage = plural(tally.malformed, "malformed line")
        print(f"{plural(streams.count, 'stream')}, {plural(tally.records, 'record')}{matched}, {damage}")
    if streams.failures:
        raise SystemExit(common.PARTIAL)


def _write_tree(streams: Streams, redactor: Redactor | None, wanted: RecordFilter, tally: _Tally) -> None:
    everything = not wanted
    with closing(Outline()) as outline:
        for path, batches in streams:
            name = os.path.relpath(path, streams.paths[0]) if len(streams.paths) == 1 else path
            name = path if name == "." else name
            outline.begin_stream(redactor.text(name) if redactor else name, everything)
            for line in _records(batches, redactor, tally, lambda damage: outline.add_note(f"! {damage}")):
                matches = everything or wanted.matches(line.record)
                tally.matched += matches
                outline.add_record(line.record, matches)
        for text in outline.lines():
            print(text)


def _write_lines(streams: Streams, redactor: Redactor | None, wanted: RecordFilter, tally: _Tally) -> None:
    everything = not wanted
    for path, batches in streams:
        for line in _records(batches, redactor, tally, partial(_warn_of_damage, path)):
            if everything or wanted.matches(line.record):
                # A CR in a record can only be white space between its tokens.
                stored = line.raw and printable_json(line.raw.strip().replace(b"\r", b"").decode())
                write_json_line(stored or to_json(line.record))


def _warn_of_damage(path: str, damage: str) -> None:
    common.warn(f"{path}: {damage}")


def _records(
    batches: Iterable[Batch], redactor: Redactor | None, tally: _Tally, on_damage: Callable[[str], None]
) -> Iterator[RecordLine]:
    malformed, line = 0, None
    for line in view_lines(batches, redactor):
        if isinstance(line, RecordLine):
            tally.records += 1
            yield line
            continue
        malformed += 1
        if malformed <= _MAX_DAMAGE_SHOWN or line.torn:
            on_damage(f"line {line.number}: {'torn tail' if line.torn else 'malformed'}: {line.reason}")
    if line is None:
        on_damage("empty, as a crash before the first write leaves a stream")
    if malformed > _MAX_DAMAGE_SHOWN:
        on_damage(f"{malformed:,} malformed lines in all")
    tally.malformed += malformed
