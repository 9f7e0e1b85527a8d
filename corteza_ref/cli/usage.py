from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click
import msgspec

from ..format.redaction import Redactor
from ..reading.sources import Streams
from ..reading.totals import DIMENSIONS, Totals, UsageReport, sum_usage
from . import common
from .output import amount_cells, write_csv, write_json_with_rows, write_table

JSON_VERSION = 1
_COST_DIGITS = 10  # Enough for any price, and short of the noise that adding floats leaves.
_HEADINGS = ("turns", "input", "cache read", "cache write", "output", "cost")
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
    "skipped_paths": "paths that were not read",
}

Labels = list[str | None]


@click.command("usage", cls=common.Command)
@common.paths_argument
@click.option("--by", type=click.Choice(DIMENSIONS), multiple=True, help="Group by this. Repeatable.  [default: model]")
@common.format_option("table", "json", "csv")
@common.secret_options
def command(paths: tuple[str, ...], by: tuple[str, ...], output_format: str, secrets: list[str]) -> None:
    """Total tokens and cost, once for each turn, and say what the total lacks.

    PATHS are audit directories, streams, or - for standard input. Days are UTC. Costs are the writer's estimates.

    \b
    Example:
      corteza-ref usage audit/ --by day --by model --format csv
    """
    by = tuple(dict.fromkeys(by)) or ("model",)
    streams = common.streams_in(paths)
    report = sum_usage(streams, by)
    common.report_skipped(streams)
    redactor = Redactor(secrets)
    lacks = _lacks(report, streams)

    def groups() -> Iterator[tuple[Labels, Totals]]:
        for key in sorted(report.groups):
            yield [redactor.text(name) or None for name in key], report.groups[key]

    if output_format == "json":
        rows = (dict(zip(by, labels, strict=True)) | _fields(totals) for labels, totals in groups())
        document = {"version": JSON_VERSION, "streams": streams.count, "total": _fields(report.total), "lacks": lacks}
        write_json_with_rows(document | {"by": by}, "groups", rows)
    elif output_format == "csv":
        write_csv([[*by, *Totals.__struct_fields__]])
        write_csv([*labels, *_fields(totals).values()] for labels, totals in groups())
        for sentence in _explain(lacks, report):
            common.warn(sentence)
    else:
        write_table(lambda: _table_rows(by, groups(), report.total), text_columns=len(by))
        print("", *map(common.shown, _explain(lacks, report)), sep="\n")
    if streams.failures:
        raise SystemExit(common.PARTIAL)


def _fields(totals: Totals) -> dict[str, Any]:
    return msgspec.structs.asdict(totals) | {"cost": totals.cost and round(totals.cost, _COST_DIGITS)}


def _lacks(report: UsageReport, streams: Streams) -> dict[str, int]:
    counts = _fields(report.total) | vars(report.lacks) | {"skipped_paths": len(streams.skipped)}
    return {name: counts[name] for name in _LACKS}


def _explain(lacks: dict[str, int], report: UsageReport) -> Iterator[str]:
    if not any(lacks.values()):
        yield "The records show nothing missing from this total."
        return
    yield "This total lacks:"
    yield from (f"  {_LACKS[name]}: {count:,}" for name, count in lacks.items() if count)
    if report.first_damage:
        yield f"First malformed line: {report.first_damage}"


def _table_rows(by: Sequence[str], groups: Iterable[tuple[Labels, Totals]], total: Totals) -> Iterator[list[str]]:
    yield [*by, *_HEADINGS]
    yield from ([*(name or "(none)" for name in labels), *_cells(totals)] for labels, totals in groups)
    yield ["total", *[""] * (len(by) - 1), *_cells(total)]


def _cells(totals: Totals) -> list[str]:
    counts = (
        totals.turns,
        totals.input_tokens,
        totals.cache_read_input_tokens,
        totals.cache_creation_input_tokens,
        totals.output_tokens,
    )
    return amount_cells(counts, totals.cost)
