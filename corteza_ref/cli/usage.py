from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any

import click
import msgspec

from ..format.redaction import Redactor
from ..reading.sources import Streams
from ..reading.totals import DIMENSIONS, Totals, UsageReport, sum_usage
from . import common
from .output import amount_cells, plural, write_csv, write_json_with_rows, write_table

JSON_VERSION = 1
_COST_DIGITS = 10  # Enough for any price, and short of the noise that adding floats leaves.
_HEADINGS = ("turns", "input", "cache read", "cache write", "output")
_LACKS = {
    "unknown_usage_turns": "turns with unknown usage",
    "partial_usage_turns": "turns whose usage may be partial",
    "unknown_cost_turns": "turns with unknown cost",
    "unresolved_turns": "unresolved turns, which started and have no end",
    "lost_records": "lost records",
    "streams_with_unknown_loss": "streams that may have lost an unknown number of records",
    "malformed_lines": "malformed lines",
    "other_version_records": "records of another version",
    "turns_without_id": "turn endings without a turn id",
    "conflicting_turns": "repeated turn endings with other counts",
    "turns_with_stray_requests": "turns with request usage that no turn ending covers",
    "undated_turns": "turns whose time cannot be read, which no period holds",
    "skipped_paths": "paths that were not read",
    "archived_streams": "streams that were archived elsewhere",
}

Labels = list[str | None]


@click.command("usage", cls=common.Command)
@common.paths_argument
@click.option("--by", type=click.Choice(DIMENSIONS), multiple=True, help="Group by this. Repeatable.  [default: model]")
@common.period_options
@common.format_option("table", "json", "csv")
@common.secret_options
def command(
    paths: tuple[str, ...],
    by: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    timezone: tzinfo,
    output_format: str,
    secrets: list[str],
) -> None:
    """Total tokens and cost, once for each turn, and say what the total lacks.

    PATHS are audit directories, streams, packs, or - for standard input. A turn belongs to the time at which it ended.
    Costs are the writer's estimates.

    \b
    Example:
      corteza-ref usage audit/ --by day --by model --since 2027-01-01 --timezone Europe/Paris --format csv
    """
    by = tuple(dict.fromkeys(by)) or ("model",)
    streams, period = common.streams_in(paths), common.period(since, until, timezone)
    with sum_usage(streams, by, period) as report:
        common.report_skipped(streams)
        _write(report, streams, by, output_format, Redactor(secrets))
    if period.is_bounded and not report.total.turns:
        common.warn("no turn falls in that period")
    if streams.failures:
        raise SystemExit(common.PARTIAL)


def _write(report: UsageReport, streams: Streams, by: Sequence[str], output_format: str, redactor: Redactor) -> None:
    lacks, notes, hide = _lacks(report, streams), list(_notes(report, by)), lru_cache(1024)(redactor.text)

    def groups() -> Iterator[tuple[Labels, Totals]]:
        return (([hide(name) or None for name in key], totals) for key, totals in report.groups())

    if output_format == "json":
        rows = (dict(zip(by, labels, strict=True)) | _fields(totals) for labels, totals in groups())
        archived = [
            {"stream_id": hide(trace.stream_id), "pack": trace.pack and hide(trace.pack)} for trace in streams.archived
        ]
        document = {"version": JSON_VERSION, "streams": streams.count, "total": _fields(report.total), "lacks": lacks}
        write_json_with_rows(document | {"archived": archived, "notes": notes, "by": by}, "groups", rows)
    elif output_format == "csv":
        write_csv([[*by, *Totals.__struct_fields__]])
        write_csv([*labels, *_fields(totals).values()] for labels, totals in groups())
        for sentence in (*notes, *_explain(lacks, report)):
            common.warn(sentence)
    else:
        write_table(lambda: _table_rows(by, groups(), report.total), text_columns=len(by))
        print("", *map(common.shown, (*notes, *_explain(lacks, report))), sep="\n")


def _fields(totals: Totals) -> dict[str, Any]:
    return msgspec.structs.asdict(totals) | {"cost": totals.cost and round(totals.cost, _COST_DIGITS)}


def _lacks(report: UsageReport, streams: Streams) -> dict[str, int]:
    counts = _fields(report.total) | msgspec.structs.asdict(report.lacks)
    counts |= {"skipped_paths": len(streams.skipped), "archived_streams": len(streams.archived)}
    return {name: counts[name] for name in _LACKS}


def _notes(report: UsageReport, by: Sequence[str]) -> Iterator[str]:
    if report.total.extra_reasoning_tokens:
        yield "Extra reasoning tokens are billed like output, and their providers leave them out of the output count."
    if report.mixes_input_counts:
        yield (
            "The total mixes providers whose input counts mean different things: "
            "Anthropic's and Bedrock's exclude cached tokens, and the others' include them."
        )
    if report.undivided_turns and ("model" in by or "provider" in by):
        turns = plural(report.undivided_turns, "turn")
        yield f"Listed under the turn's own model, since requests to other models do not add up to its usage: {turns}."


def _explain(lacks: dict[str, int], report: UsageReport) -> Iterator[str]:
    if not any(lacks.values()):
        yield "The records show nothing missing from this total."
        return
    yield "This total lacks:"
    yield from (f"  {_LACKS[name]}: {count:,}" for name, count in lacks.items() if count)
    if report.first_damage:
        yield f"First malformed line: {report.first_damage}"


def _table_rows(by: Sequence[str], groups: Iterable[tuple[Labels, Totals]], total: Totals) -> Iterator[list[str]]:
    reasons = total.extra_reasoning_tokens is not None
    yield [*by, *_HEADINGS, *["extra reasoning"] * reasons, "cost"]
    yield from ([*(name or "(none)" for name in labels), *_cells(totals, reasons)] for labels, totals in groups)
    yield ["total", *[""] * (len(by) - 1), *_cells(total, reasons)]


def _cells(totals: Totals, with_reasoning: bool) -> list[str]:
    cached = totals.cache_read_input_tokens, totals.cache_creation_input_tokens
    reasoning = [totals.extra_reasoning_tokens] * with_reasoning
    return amount_cells((totals.turns, totals.input_tokens, *cached, totals.output_tokens, *reasoning), totals.cost)
