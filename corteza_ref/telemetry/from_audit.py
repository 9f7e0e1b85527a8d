"""The counters and drift that an audit directory implies. Each attempt is a call, and its turn's role is its route."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec

from ..format.spill import Spool, scratch_database
from ..providers import model_ids
from ..providers.endpoints import SIDE_WIRES
from ..providers.finish import FinishReason, finish_reason
from ..providers.model_ids import UNKNOWN
from ..providers.usage import REASONING, find_count
from ..reading.projection import Counts, Gap, RequestEnd, RequestError, RequestStart, Scanner, TurnEnd, TurnStart
from ..reading.sources import Streams
from .counters import Counters
from .drift import DEFAULT_ROUTE, Sighting, change, logged
from .store import Summary

_NO_COUNTS = Counts()
# The same few names come with every call.
_identifier, _family = lru_cache(1024)(model_ids.identifier), lru_cache(1024)(model_ids.family)


class Lacks(msgspec.Struct):
    """Reasons why the counters may fall short of what was spent."""

    unresolved_calls: int = 0
    turns_without_request_records: int = 0
    lost_records: int = 0
    malformed_lines: int = 0
    other_version_records: int = 0
    streams_with_unknown_loss: int = 0
    skipped_paths: int = 0
    archived_streams: int = 0


class _Turn(msgspec.Struct, array_like=True, gc=False, tag=True):
    key: str
    role: str | None
    has_usage: bool


class _Call(msgspec.Struct, array_like=True, gc=False, tag=True):
    """The start or the ending of an attempt, keyed by its turn."""

    key: str
    position: int  # Among all the records read, which orders calls of the same time.
    attempt: str | None
    ts: str | None
    provider: str
    is_ended: bool = False
    is_side_call: bool = False
    model: str = UNKNOWN
    finish_reason: FinishReason | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None


def summarise(streams: Streams) -> tuple[Summary, Lacks]:
    scanner = Scanner(streams, (TurnStart, TurnEnd, RequestStart, RequestEnd, RequestError))
    positions = count()
    # Rows are grouped by turn, so that a copied stream counts once. Drift needs them in order of time, on disk.
    with (
        closing(Spool[_Turn | _Call](_Turn | _Call)) as rows,
        closing(scratch_database("CREATE TABLE calls (ts, family, route, model, provider, position)")) as database,
    ):
        for path, batches in streams:
            for events in scanner.scan(path, batches):
                rows.rows += [_row(event, next(positions)) for event in events if type(event) is not Gap]
                rows.settle()
        summary, lacks = Summary(), Lacks(**msgspec.structs.asdict(scanner.damage))
        database.executemany("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", _count(rows.groups(), summary, lacks))
        _replay(database.execute("SELECT * FROM calls ORDER BY julianday(ts), position"), summary)
    lacks.skipped_paths, lacks.archived_streams = len(streams.skipped), len(streams.archived)
    summary.families = dict(sorted(summary.families.items()))
    return summary, lacks


def _row(event: TurnStart | TurnEnd | RequestStart | RequestEnd, position: int) -> _Turn | _Call:
    key = event.turn_id or ""
    if isinstance(event, RequestStart):
        return _Call(key, position, event.attempt_id, event.ts, _identifier(event.provider) or UNKNOWN)
    if not isinstance(event, RequestEnd):
        return _Turn(key, _identifier(event.role), type(event) is TurnEnd and event.usage not in (None, _NO_COUNTS))
    usage = event.usage or _NO_COUNTS
    return _Call(
        key,
        position,
        event.attempt_id,
        event.ts,
        _identifier(event.provider) or UNKNOWN,
        True,
        event.wire in SIDE_WIRES,
        _identifier(event.reported_model) or UNKNOWN,
        "error" if type(event) is RequestError else finish_reason(event.stop_reason),
        usage.input_tokens,
        usage.output_tokens,
        find_count(event.raw_usage, REASONING),
        usage.cache_read_input_tokens,
        usage.cache_creation_input_tokens,
        usage.cost,
    )


def _count(turns: Iterable[list[_Turn | _Call]], summary: Summary, lacks: Lacks) -> Iterator[tuple[Any, ...]]:
    """Add each call to its family's counters, and yield what depends on its place in time."""
    for rows in turns:
        calls: dict[str | None, _Call] = {}
        role, has_usage = None, False
        for row in rows:
            if isinstance(row, _Turn):
                role, has_usage = role or row.role, has_usage or row.has_usage
            elif row.is_ended or row.attempt not in calls:
                calls[row.attempt] = row
        lacks.turns_without_request_records += has_usage and not calls
        for call in calls.values():
            lacks.unresolved_calls += not call.is_ended
            family = _family(call.model)
            (summary.families.get(family) or summary.families.setdefault(family, Counters())).add(call, call.cost, None)
            route = None if call.is_side_call or call.model == UNKNOWN else role or DEFAULT_ROUTE
            yield model_ids.identifier(call.ts), family, route, call.model, call.provider, call.position


def _replay(calls: Iterable[tuple[Any, ...]], summary: Summary) -> None:
    for ts, family, route, model, provider, _ in calls:
        counters = summary.families[family]
        counters.provider, counters.last_seen = provider, ts or counters.last_seen
        if route is not None and (seen := Sighting(model, provider)) != (before := summary.current.get(route)):
            if entry := change(route, before, seen, ts or UNKNOWN):
                summary.drift = logged(entry, summary.drift)
            summary.current[route] = seen
