"""Reads one stream through the rules: each record goes to the functions that asked for its type."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import Any

from corteza_ref.format.events import EVENTS, types_of
from corteza_ref.format.lines import Batch

from ..evidence import records
from ..evidence.decoding import Decoder, Invalid, Item, Malformed, OtherVersion, type_of
from ..model.results import Lane
from ..rules.catalogue import CATALOGUE
from ..rules.effect import Pairing, abandon_effect, begin_effect, end_effect
from ..rules.quota.omissions import note_declared_quota
from ..rules.record import RECORD_LIMIT
from ..rules.rows import StreamTotals
from ..rules.rule import ANY_RECORD, Rule, on_record
from ..rules.scan import Hole, StreamScan
from ..rules.stream import identify
from ..rules.tail import Tear
from ..rules.turn import close_turn, turn_of_stray

MAX_OPEN = 20_000


Handler = Callable[[StreamScan, Any, int], object]


def _by_the_table(stream: StreamScan, record: Any, line: int) -> None:
    """All that can be judged of a type that no rule asks for."""
    event = EVENTS[type_of(record)]
    if event.in_turn and record.turn_id not in stream.turns:
        turn_of_stray(stream, record.turn_id, record, line)
    if event.joins_by and (work := event.starts or event.ends):
        pairing, name = Pairing(work, types_of(work)[0]), getattr(record, event.joins_by)
        if event.starts:
            begin_effect(stream, pairing, name, record, line)
        else:
            end_effect(stream, pairing, name, line)


def _one_handler(handlers: Sequence[Handler]) -> Handler:
    def all_of_them(stream: StreamScan, record: Any, line: int) -> None:
        for handler in handlers:
            handler(stream, record, line)

    return handlers[0] if len(handlers) == 1 else all_of_them


_HANDLERS = {kind: _one_handler(on_record[kind] or [_by_the_table]) for kind in {*records.TYPES.values(), *on_record}}


@cache
def _exercised_by(kinds: frozenset[type], any_record: bool) -> list[Rule]:
    names = {name for name, kind in records.TYPES.items() if kind in kinds}.union(ANY_RECORD if any_record else ())
    return [rule for rule in CATALOGUE.values() if not names.isdisjoint(rule.exercised_by)]


class StreamJudge:
    def __init__(self, stream: StreamScan) -> None:
        self.stream = stream
        self._tear = Tear(stream)
        self.kinds: set[type] = set()

    def take_clean(self, batch: Batch, clean: Sequence[records.Record]) -> None:
        """Take a batch in which every line is a valid record."""
        stream = self.stream
        if self._tear.pending:
            self.take(batch, clean)
            return
        self._enter(batch, clean)
        stream.totals.records += len(clean)
        stream_id, handlers = stream.totals.stream_id, _HANDLERS
        for line, record in enumerate(clean, batch.first_line):
            if record.stream_id != stream_id:
                stream_id = identify(stream, record.stream_id, line)
            handlers[type(record)](stream, record, line)

    def take(self, batch: Batch, items: Sequence[Item]) -> None:
        stream, tear = self.stream, self._tear
        self._enter(batch, items)
        for line, item in enumerate(items, batch.first_line):
            if isinstance(item, Malformed):
                tear.add(item, line, terminated=batch.terminated)
                continue
            stream.totals.records += 1
            if tear.pending:
                tear.resolve(item, line)
            if not isinstance(item, Invalid | OtherVersion) and item.stream_id != stream.totals.stream_id:
                identify(stream, item.stream_id, line)
            _HANDLERS[type(item)](stream, item, line)

    @property
    def is_torn(self) -> bool:
        return bool(self._tear.pending)

    def pass_over(self, last: Batch, kinds: set[type]) -> None:
        """Another process judged the records up to the end of this batch, which were of these kinds."""
        tail = Batch(last.first_line + len(last.lines) - 1, last.lines[-1:], last.lines[-1], True)
        self.stream.enter(tail, Decoder().decode_each(tail))
        self.kinds |= kinds

    def skip(self, line: int) -> None:
        """A rotated part that stood before this line is not there to be read."""
        self._tear.finish()
        self.stream.holes.add(Hole(line, "opaque", math.inf))

    def _enter(self, batch: Batch, items: Sequence[Item]) -> None:
        stream = self.stream
        stream.enter(batch, items)
        self.kinds.update(map(type, items))
        if len(stream.turns) + len(stream.spans) > MAX_OPEN:
            message = f"Over {MAX_OPEN} turns and effects are open at once, so the oldest were not judged to their end."
            stream.fail(RECORD_LIMIT, batch.first_line, message)
            self._abandon(len(stream.turns) // 2, len(stream.spans) // 2)
            stream.holes.add(Hole(batch.first_line, "opaque", math.inf))

    def _abandon(self, turn_count: int, span_count: int) -> None:
        stream = self.stream
        for turn in list(islice(stream.turns.values(), turn_count)):
            close_turn(stream, turn)
        for key in list(islice(stream.spans, span_count)):
            abandon_effect(stream, key)

    def finish(self, *, early: bool = False) -> StreamTotals:
        """`early` says that the rest of the stream was left unread, so that nothing can be called unfinished."""
        stream, totals = self.stream, self.stream.totals
        if not early:
            self._tear.finish()
        self._abandon(len(stream.turns), 0 if early else len(stream.spans))
        arisen = _exercised_by(frozenset(self.kinds), totals.records > totals.other_versions)
        stream.judgement.exercise(*arisen)
        note_declared_quota(stream)
        totals.has_holes = stream.holes.last_line > 0
        if stream.marks is not None:
            totals.lane = Lane(stream.path, tuple(sorted(stream.marks, key=lambda mark: mark.line)), stream.undrawn)
        return totals
