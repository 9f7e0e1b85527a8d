import os
from typing import Any

import click
import msgspec

from ..format.redaction import Redactor
from ..telemetry import Counters, Summary, TelemetryError, TelemetryStore
from ..telemetry.from_audit import Lacks, summarise
from ..telemetry.store import default_path
from . import common
from .output import amount_cells, write_json, write_table

_SQLITE_HEADER = b"SQLite format 3\0"
_HEADINGS = ("family", "calls", "errors", "input", "cache read", "cache write", "output", "reasoning", "cost")
_LACKS = {
    "unresolved_calls": "calls that started and have no ending, counted as unknown",
    "turns_without_request_records": "turns with usage but no request records, which `corteza-ref usage` counts",
    "lost_records": "lost records",
    "malformed_lines": "malformed lines",
    "other_version_records": "records of another version",
    "streams_with_unknown_loss": "streams that may have lost an unknown number of records",
    "skipped_paths": "paths that were not read",
    "archived_streams": "streams that were archived elsewhere",
}


@click.command("models", cls=common.Command, errors=(TelemetryError,))
@common.paths_argument
@common.format_option("table", "json")
@common.secret_options
def command(paths: tuple[str, ...], output_format: str, secrets: list[str]) -> None:
    """Show calls, tokens and spend by model family, and when the model behind a route changed.

    PATHS is one telemetry store (by default the user's), or audit directories, streams, packs or - for standard input.
    In audit records a turn's role is its route. Costs are estimates.

    \b
    Examples:
      corteza-ref models
      corteza-ref models audit/ --format json
    """
    streams = None
    if paths and not any(map(_is_database, paths)):
        streams = common.streams_in(paths)
        summary, lacks = summarise(streams)
        common.report_skipped(streams)
    else:
        summary, lacks = _read_store(paths), Lacks()
    redactor = Redactor(secrets)
    if output_format == "json":
        write_json(_redacted(msgspec.to_builtins(summary), redactor) | {"lacks": msgspec.to_builtins(lacks)})
    else:
        _write_counters(summary, redactor)
        _write_lacks(summary, lacks)
        _write_drift(summary, redactor)
    if streams is not None and streams.failures:
        raise SystemExit(common.PARTIAL)


def _is_database(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _read_store(paths: tuple[str, ...]) -> Summary:
    if len(paths) > 1:
        raise click.UsageError("a telemetry store must be the only path, or calls could be counted twice")
    if not paths and not default_path().exists():
        raise common.failure(f"there is no telemetry store at {default_path()}; name a store or an audit directory")
    with TelemetryStore(*paths) as store:
        return store.summary()


def _redacted(document: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Families and routes are keys, which the redactor would leave alone."""
    for section in ("families", "current"):
        document[section] = {redactor.text(name): redactor.value(value) for name, value in document[section].items()}
    return document | {"drift": redactor.value(document["drift"])}


def _write_counters(summary: Summary, redactor: Redactor) -> None:
    if summary.families:
        rows = [[redactor.text(name), *_cells(counters)] for name, counters in summary.families.items()]
        write_table(lambda: [_HEADINGS, *rows], text_columns=1)
    else:
        print("No calls are on record.")


def _cells(counters: Counters) -> list[str]:
    tallies = (
        counters.input_tokens,
        counters.cache_read_tokens,
        counters.cache_write_tokens,
        counters.output_tokens,
        counters.reasoning_tokens,
    )
    return amount_cells((counters.calls, counters.errors, *(tally.total for tally in tallies)), counters.cost.total)


def _write_lacks(summary: Summary, lacks: Lacks) -> None:
    families = summary.families.values()
    counts = {
        "calls with no input count": sum(counters.input_tokens.missing for counters in families),
        "calls with no output count": sum(counters.output_tokens.missing for counters in families),
        "unpriced calls": sum(counters.cost.missing for counters in families),
    } | {words: getattr(lacks, name) for name, words in _LACKS.items()}
    if lines := [f"  {words}: {count:,}" for words, count in counts.items() if count]:
        print("", "These totals lack:", *lines, sep="\n")


def _write_drift(summary: Summary, redactor: Redactor) -> None:
    current = [[route, seen.model, seen.provider] for route, seen in summary.current.items()]
    changes = [[entry.ts, entry.route, entry.from_model, entry.to_model] for entry in summary.drift]
    if current:
        _write_names(("route", "latest model", "provider"), current, redactor)
    if changes:
        _write_names(("changed", "route", "from", "to"), changes, redactor)
    elif current:
        print("\nNo route has changed model.")


def _write_names(headings: tuple[str, ...], rows: list[list[str]], redactor: Redactor) -> None:
    print()
    write_table(lambda: [headings, *(list(map(redactor.text, row)) for row in rows)], text_columns=len(headings))
