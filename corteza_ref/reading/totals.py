"""Summing canonical usage once per turn id, and counting what the sum lacks."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import groupby, islice
from typing import Any

import msgspec

from ..format import spill
from ..format.spill import Spool, scratch_database
from .filters import Period
from .projection import Counts, Damage, Gap, RequestEnd, RequestError, Scanner, TurnEnd, TurnStart
from .shares import (
    CACHE_INSIDE_INPUT,
    CACHE_OUTSIDE_INPUT,
    Share,
    divide,
    extra_reasoning,
    input_meaning,
    request_share,
    share_of,
    total_reasoning,
)
from .sources import Streams

DIMENSIONS = ("model", "provider", "job", "role", "session", "owner", "turn", "day", "month")
MAX_OPEN_TURNS = 20_000

GroupKey = tuple[str, ...]  # An empty string stands for no label.

_PARTIAL = ("requests_partial", "checkpoints_partial")
_NO_START, _NO_COUNTS = TurnStart(), Counts()


class Totals(msgspec.Struct, gc=False):
    """A sum is None until some turn reports its count. No field overlaps another group's."""

    turns: int = 0
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    unknown_usage_turns: int = 0
    partial_usage_turns: int = 0
    unknown_cost_turns: int = 0
    unresolved_turns: int = 0
    extra_reasoning_tokens: int | None = None  # Billed like output, and not in `output_tokens`.

    def add(self, share: Share) -> None:
        if share.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + share.input_tokens
        if share.output_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + share.output_tokens
        if share.cache_read_input_tokens is not None:
            self.cache_read_input_tokens = (self.cache_read_input_tokens or 0) + share.cache_read_input_tokens
        if (written := share.cache_creation_input_tokens) is not None:
            self.cache_creation_input_tokens = (self.cache_creation_input_tokens or 0) + written
        if share.cost is not None:
            self.cost = (self.cost or 0) + share.cost
        if share.extra_reasoning_tokens:
            self.extra_reasoning_tokens = (self.extra_reasoning_tokens or 0) + share.extra_reasoning_tokens

    def merge(self, other: "Totals") -> None:
        for name in self.__struct_fields__:
            if (amount := getattr(other, name)) is not None:
                setattr(self, name, (getattr(self, name) or 0) + amount)


class Lacks(Damage):
    """What no group can be charged with."""

    turns_without_id: int = 0
    conflicting_turns: int = 0  # Ended again with other counts. The first ending is the one summed.
    turns_with_stray_requests: int = 0  # A request has usage, and no ending of its turn follows it.
    undated_turns: int = 0  # Left out of a period, since their time cannot be read.


class UsageReport(ExitStack):
    """Close it when done: its groups may be on disk."""

    def __init__(self) -> None:
        super().__init__()
        self.total = Totals()
        self.lacks = Lacks()
        self.first_damage: str | None = None
        self.undivided_turns = 0  # Other models served them, but their requests do not add up to their usage.
        self.mixes_input_counts = False
        self.held: dict[GroupKey, Totals] = defaultdict(Totals)
        self._spilled: sqlite3.Connection | None = None

    def groups(self) -> Iterator[tuple[GroupKey, Totals]]:
        """Yield the groups, sorted by their labels."""
        if self._spilled is None:
            yield from sorted(self.held.items())
            return
        rows = self._spilled.execute("SELECT labels, totals FROM groups ORDER BY position, labels, rowid")
        for labels, parts in groupby(rows, key=lambda row: row[0]):
            totals, *more = (msgspec.json.decode(part, type=Totals) for _, part in parts)
            for other in more:
                totals.merge(other)
            yield tuple(msgspec.json.decode(labels)), totals

    def settle(self, *, is_last: bool) -> None:
        """Add the held groups to the total, and move them to disk if there are many."""
        for totals in self.held.values():
            self.total.merge(totals)
        if self._spilled or not is_last:
            schema = "CREATE TABLE groups (position, labels, totals)"
            self._spilled = self._spilled or self.enter_context(closing(scratch_database(schema)))
            encode = msgspec.json.encode
            rows = (("\0".join(key).encode(), encode(key), encode(totals)) for key, totals in self.held.items())
            self._spilled.executemany("INSERT INTO groups VALUES (?, ?, ?)", rows)
            self.held.clear()


class _Open(msgspec.Struct, gc=False):
    start: TurnStart | None
    requests: dict[Any, RequestEnd]  # By attempt, so that a record written twice counts once.


class _Row(msgspec.Struct, array_like=True, gc=False):
    """What one stream shows of one turn. Copies of the stream give further rows."""

    key: str
    is_started: bool
    ts: str | None
    labels: tuple[str | None, ...]  # Job, role, session and owner.
    whole: Share
    is_ended: bool = False
    is_partial: bool = False
    input_meanings: int = 0
    shares: list[Share] | None = None
    is_undivided: bool = False


def sum_usage(streams: Streams, by: Sequence[str] = (), period: Period | None = None) -> UsageReport:
    """Total the streams, grouped by any of DIMENSIONS. A turn or gap met again in a copied stream counts once."""
    period = period or Period()

    def is_in_period(gap: Gap) -> bool:
        return period.overlaps(gap.first_failure or gap.ts, gap.ts)

    scanner = Scanner(streams, (TurnStart, TurnEnd, RequestEnd, RequestError), is_in_period)
    with closing(Spool[_Row](_Row)) as rows:
        nameless = sum(_read_stream(scanner.scan(path, batches), rows) for path, batches in streams)
        report = UsageReport()
        report.lacks = Lacks(**msgspec.structs.asdict(scanner.damage), turns_without_id=nameless)
        report.first_damage = scanner.first_damage
        _add_turns(report, rows.groups(), by, period)
    return report


def _read_stream(batches: Iterable[list[Any]], rows: Spool[_Row]) -> int:
    """Add a row for each turn, and return the number of endings that name none."""
    turns: dict[str, _Open] = {}
    nameless = 0
    for events in batches:
        for event in events:
            kind = type(event)
            if kind is Gap or (turn_id := event.turn_id) is None:
                nameless += kind is TurnEnd
            elif kind is TurnEnd:
                turn = turns.pop(turn_id) if turn_id in turns else _Open(None, {})
                rows.rows.append(_ended_row(turn_id, turn, event))
            elif kind is TurnStart:
                turn = turns.setdefault(turn_id, _Open(event, {}))
                turn.start = turn.start or event
            elif event.usage is not None:
                requests = (turns.get(turn_id) or turns.setdefault(turn_id, _Open(None, {}))).requests
                requests[event.attempt_id or len(requests)] = event
        if len(turns) > MAX_OPEN_TURNS:
            rows.rows += [_open_row(key, turns.pop(key)) for key in list(islice(turns, len(turns) // 2))]
        rows.settle()
    rows.rows += [_open_row(key, turn) for key, turn in turns.items()]
    return nameless


def _open_row(turn_id: str, turn: _Open) -> _Row:
    start = turn.start or _NO_START
    labels = start.job_id, start.role, start.session_id or start.session_key, start.owner
    ts = start.ts if turn.start else next(iter(turn.requests.values())).ts
    return _Row(turn_id, turn.start is not None, ts, labels, Share(start.model, start.provider))


def _ended_row(turn_id: str, turn: _Open, end: TurnEnd) -> _Row:
    start, usage, route = turn.start or _NO_START, end.usage or _NO_COUNTS, end.route
    model, provider = (route and route.model) or start.model, (route and route.provider) or start.provider
    labels = end.job_id or start.job_id, end.role or start.role, start.session_id or start.session_key, start.owner
    requests, parts, meanings = list(turn.requests.values()), [], 0
    if len(requests) > 1:  # The turn is counted with its last share, so requests to its own model go last.
        requests.sort(key=lambda request: request.requested_model == model)
    for request in requests:
        parts.append(request_share(request, request.usage or _NO_COUNTS))
        meanings |= input_meaning(request.provider, request.wire)
    if not parts and usage.input_tokens is not None:
        meanings = input_meaning(provider)
    reasoning = total_reasoning(parts) if parts else extra_reasoning(usage, {"total_tokens": usage.total_tokens})
    whole = share_of(model, provider, usage, reasoning)
    shares = divide(whole, parts)
    is_undivided = shares is None and any((each.requested_model or model) != model for each in requests)
    is_partial = end.request_coverage == "partial" or end.usage_coverage in _PARTIAL
    return _Row(turn_id, True, end.ts, labels, whole, True, is_partial, meanings, shares, is_undivided)


def _add_turns(report: UsageReport, turns: Iterable[list[_Row]], by: Sequence[str], period: Period) -> None:
    columns, needs_day = [DIMENSIONS.index(name) for name in by], "day" in by or "month" in by
    held, meanings, is_bounded = report.held, 0, period.is_bounded
    for rows in turns:
        row, conflicts = (rows[0], 0) if len(rows) == 1 else _merged(rows)
        if is_bounded and not period.contains(row.ts):
            report.lacks.undated_turns += not period.day(row.ts)
            continue
        report.lacks.conflicting_turns += conflicts
        if not row.is_started or (len(rows) > 1 and row.is_ended and not all(each.is_started for each in rows)):
            report.lacks.turns_with_stray_requests += 1
            if not row.is_started:
                continue
        day, whole = period.day(row.ts) if needs_day else "", row.whole
        for share in row.shares or (whole,):
            labels = share.model or whole.model, share.provider or whole.provider, *row.labels, row.key, day, day[:7]
            totals = held[tuple([labels[column] or "" for column in columns])]
            totals.add(share)
        # The turn itself counts once, in the group of its last share.
        totals.turns += 1
        if not row.is_ended:
            totals.unresolved_turns += 1
        elif whole.input_tokens is None or whole.output_tokens is None:
            totals.unknown_usage_turns += 1
        else:
            totals.partial_usage_turns += row.is_partial
        totals.unknown_cost_turns += row.is_ended and whole.cost is None
        report.undivided_turns += row.is_undivided
        meanings |= row.input_meanings
        if len(held) >= spill.MAX_ROWS_HELD:
            report.settle(is_last=False)
    report.settle(is_last=True)
    report.mixes_input_counts = meanings == CACHE_INSIDE_INPUT | CACHE_OUTSIDE_INPUT


def _merged(rows: list[_Row]) -> tuple[_Row, int]:
    """The first ending, with what the other rows add, and the number of endings that contradict it."""
    row = max(rows, key=lambda row: (row.is_ended, row.is_started))
    whole, conflicts = row.whole, 0
    for other in rows:
        if other.is_ended and _amounts(other.whole) != _amounts(whole):
            conflicts += 1
            continue
        row.labels = tuple(own or theirs for own, theirs in zip(row.labels, other.labels, strict=True))
        row.shares = row.shares or other.shares
        whole.model, whole.provider = whole.model or other.whole.model, whole.provider or other.whole.provider
    return row, conflicts


def _amounts(share: Share) -> tuple[float | None, ...]:
    return share.input_tokens, share.output_tokens, share.cost
