"""Summing canonical usage once per turn id, and counting what the sum lacks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import msgspec

from ..format.lines import Batch, MalformedError, is_current, parse_record
from .projection import Counts, Event, Gap, Projector, TurnEnd, TurnStart
from .sources import Streams
from .spill import SpillingMap

GroupKey = tuple[str, ...]  # An empty string stands for no label.


class Totals(msgspec.Struct, gc=False):
    """A sum is None until some turn reports its count."""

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

    def add_turn(self, counts: Counts, partial: bool) -> None:
        self.turns += 1
        if counts.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + counts.input_tokens
        if counts.output_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + counts.output_tokens
        if counts.cache_read_input_tokens is not None:
            self.cache_read_input_tokens = (self.cache_read_input_tokens or 0) + counts.cache_read_input_tokens
        if (written := counts.cache_creation_input_tokens) is not None:
            self.cache_creation_input_tokens = (self.cache_creation_input_tokens or 0) + written
        if counts.cost is None:
            self.unknown_cost_turns += 1
        else:
            self.cost = (self.cost or 0) + counts.cost
        if counts.input_tokens is None or counts.output_tokens is None:
            self.unknown_usage_turns += 1
        elif partial:
            self.partial_usage_turns += 1

    def merge(self, other: "Totals") -> None:
        for name in self.__struct_fields__:
            if (amount := getattr(other, name)) is not None:
                setattr(self, name, (getattr(self, name) or 0) + amount)


@dataclass
class Lacks:
    """What no group can be charged with."""

    lost_records: int = 0
    streams_with_unknown_loss: int = 0
    malformed_lines: int = 0
    other_version_records: int = 0
    turns_without_id: int = 0
    conflicting_turns: int = 0  # Ended again with other counts. The first ending is the one summed.


@dataclass
class UsageReport:
    groups: dict[GroupKey, Totals] = field(default_factory=lambda: defaultdict(Totals))
    total: Totals = field(default_factory=Totals)
    lacks: Lacks = field(default_factory=Lacks)
    first_damage: str | None = None


DIMENSIONS = ("model", "job", "role", "day")
_SUMMED = frozenset({TurnStart, TurnEnd, Gap})
_PARTIAL = ("requests_partial", "checkpoints_partial")


def sum_usage(streams: Streams, by: Sequence[str] = ()) -> UsageReport:
    """Total the streams, grouped by any of DIMENSIONS. A turn or gap met again in a copied stream counts once."""
    with closing(_Summation(by)) as summation:
        for path, batches in streams:
            summation.add_stream(path, batches)
        return summation.finish()


class _Summation:
    def __init__(self, by: Sequence[str]) -> None:
        self._columns = [DIMENSIONS.index(name) for name in by]
        self._report = UsageReport()
        self._projector = Projector()
        self._open_turns = SpillingMap(in_memory=50_000)
        self._ended_turns = SpillingMap()
        self._gaps = SpillingMap(in_memory=50_000)
        self._gaps_in_stream = 0
        self._fragment: bytes | None = None  # The line before, if it was cut short and nothing has explained it.
        self._loss_unknown = False

    def add_stream(self, path: str, batches: Iterable[Batch]) -> None:
        self._fragment, self._loss_unknown, self._gaps_in_stream, empty = None, False, 0, True
        for batch in batches:
            empty = False
            for event in self._events(path, batch):
                if type(event) is TurnStart:
                    self._open_turns.add(event.turn_id, (event.model, event.job_id, event.role, event.ts[:10]))
                elif type(event) is TurnEnd:
                    self._end_turn(event)
                elif type(event) is Gap:
                    self._add_gap(event)
        self._report.lacks.streams_with_unknown_loss += empty or self._loss_unknown or self._fragment is not None

    def finish(self) -> UsageReport:
        report = self._report
        for turn_id, labels in self._open_turns.items():
            if self._ended_turns.get(turn_id) is None:
                self._group(labels).merge(Totals(turns=1, unresolved_turns=1))
        for totals in report.groups.values():
            report.total.merge(totals)
        return report

    def close(self) -> None:
        for seen in (self._open_turns, self._ended_turns, self._gaps):
            seen.close()

    def _events(self, path: str, batch: Batch) -> Iterable[Event | None]:
        if self._fragment is not None or not batch.is_ordinary:
            return [self._exact_event(path, *line) for line in enumerate(batch.lines, batch.first_line)]
        events: list[Event | None] = []
        lines = iter(batch.lines)
        while len(events) < len(batch.lines):
            try:
                # What was decoded before a line is refused stays in the list.
                events.extend(map(self._projector.decode, lines))
            except (ValueError, RecursionError):
                events.append(self._exact_event(path, batch.first_line + len(events), batch.lines[len(events)]))
                while self._fragment is not None and (line := next(lines, None)):
                    events.append(self._exact_event(path, batch.first_line + len(events), line))
        return [event for event in events if type(event) in _SUMMED]

    def _exact_event(self, path: str, number: int, line: bytes) -> Event | None:
        lacks = self._report.lacks
        try:
            record = parse_record(line)
        except MalformedError as error:
            lacks.malformed_lines += 1
            self._report.first_damage = self._report.first_damage or f"{path}:{number}: {error}"
            self._fragment = line.strip() or self._fragment
            return None
        if self._fragment is not None:
            self._loss_unknown |= record["type"] != "gap" and not line.startswith(self._fragment)
            self._fragment = None
        if not is_current(record):
            lacks.other_version_records += 1
            return None
        event = self._projector.project(record)
        lacks.turns_without_id += event is None and record["type"] == "turn_end"
        return event

    def _add_gap(self, gap: Gap) -> None:
        self._gaps_in_stream += 1
        if gap.lost_records is None:
            self._loss_unknown = True
        elif self._gaps.add(f"{gap.stream_id} {self._gaps_in_stream} {gap.ts}", True) is None:
            self._report.lacks.lost_records += gap.lost_records

    def _end_turn(self, end: TurnEnd) -> None:
        model, job, role, _ = self._open_turns.pop(end.turn_id) or (None, None, None, None)
        counts = end.usage or Counts()
        fingerprint = hash((counts.input_tokens, counts.output_tokens, counts.cost))
        if (earlier := self._ended_turns.add(end.turn_id, fingerprint)) is not None:
            self._report.lacks.conflicting_turns += earlier != fingerprint
            return
        labels = ((end.route and end.route.model) or model, end.job_id or job, end.role or role, end.ts[:10])
        self._group(labels).add_turn(counts, end.request_coverage == "partial" or end.usage_coverage in _PARTIAL)

    def _group(self, labels: Sequence[str | None]) -> Totals:
        return self._report.groups[tuple([labels[column] or "" for column in self._columns])]
