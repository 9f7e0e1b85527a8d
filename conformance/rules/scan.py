"""What is remembered while one stream is read. A turn's detail goes when it ends."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct, field

from corteza_ref.format.lines import Batch

from ..evidence import records
from ..evidence.decoding import Item, Malformed
from ..evidence.script import Ending
from ..model.results import Mark
from .judgement import Judgement
from .rows import LinkRow, PayloadTable, StreamTotals, Tokens, TurnTable, base_name
from .rule import Rule

MAX_REMEMBERED = 40_000
MAX_MARKS = 200

MAX_HOLES = 512


# counted: a gap, or a fragment that one follows. retried: the record was written again, so nothing is missing.
# damage: nobody counted what stood there. opaque: a record does stand there, but it could not be judged.
Cause = Literal["counted", "retried", "damage", "opaque"]


class Hole(Struct, gc=False):
    """A place where records may be missing, with `room` for so many. `kind` is what is known of their type."""

    line: int
    cause: Cause
    room: float
    kind: str = ""

    def fits(self, kind: str) -> bool:
        return kind.startswith(self.kind) or self.kind.startswith(kind)


class Holes:
    """Holes arrive in order. The oldest are folded into one that excuses anything, which bounds time and memory."""

    def __init__(self) -> None:
        self.last_line = 0
        self._holes: list[Hole] = []

    def add(self, hole: Hole) -> None:
        self.last_line = hole.line
        self._holes.append(hole)
        if len(self._holes) > MAX_HOLES:
            self._holes[: MAX_HOLES // 2] = [Hole(self._holes[MAX_HOLES // 2 - 1].line, "opaque", math.inf)]

    def since(self, line: int, kind: str = "") -> list[Hole]:
        """List the holes after a line where a record of this kind could have stood."""
        first = bisect_right(self._holes, line, key=attrgetter("line"))
        return [hole for hole in self._holes[first:] if hole.fits(kind)]

    def excuse(self, line: int, kind: str) -> bool:
        """Charge a missing record to the earliest hole that has room, which leaves the most for those to come."""
        for hole in self.since(line, kind):
            if hole.room > 0:
                hole.room -= 1
                return True
        return False


class OpenCall(Struct, gc=False):
    line: int  # 0 if its tool_call is missing
    tool: object
    decided: bool = False
    refused: bool = False
    started: bool = False
    captured: bool = False
    finished: int = 0


class OpenTurn(Struct):
    """A `visiting` turn is another stream's, or is over: what it seems to lack may well exist."""

    id: str
    start: int = 0  # 0 if its turn_start is missing
    opening: records.TurnStart | None = None
    job_id: str | None = None
    visiting: bool = False
    starts: dict[str, tuple[int, str, object]] = field(default_factory=dict)  # line, request id, number; by attempt
    endings: dict[str, Ending] = field(default_factory=dict)
    doubtful: set[tuple[str, str]] = field(default_factory=set)  # attempt records that a gap may count, though present
    calls: dict[str, OpenCall] = field(default_factory=dict)
    has_loose_capture: bool = False  # a tool_payload named no call
    limits: records.AuditLimits | None = None
    stored: dict[str, records.PayloadRef] = field(default_factory=dict)  # by hash
    omitted: dict[tuple[str, str | None], tuple[int, int]] = field(default_factory=dict)  # line, size; by hash, reason
    evaluator_bytes: float = 0


class Span(Struct, gc=False):
    """A delivery, dispatch, capture or expiry that has begun."""

    line: int
    record: Any
    unresolved: Rule  # what it breaks if it never ends


class StreamScan:
    """`faulted` says whether a write to this stream failed, and is None where nobody knows."""

    def __init__(
        self,
        path: str,
        source: int,
        judgement: Judgement,
        *,
        turn_rows: list[TurnTable],
        payload_rows: list[PayloadTable] | None,
        faulted: bool | None,
        draws: bool,
    ) -> None:
        self.path = path
        self.source = source
        self.judgement = judgement
        self.turn_rows = turn_rows
        self.payload_rows = payload_rows
        self.faulted = faulted
        self.totals = StreamTotals(source=source)
        self.holes = Holes()
        self.turns: dict[str, OpenTurn] = {}
        self.ended: dict[str, int] = {}
        self.visitors: dict[str, OpenTurn] = {}
        self.spans: dict[tuple[str, str], Span] = {}
        self.closed_spans: dict[tuple[str, str], int] = {}
        self.other_id: str | None = None  # of the last record that had another stream's
        self.store = ""  # the store path that the last reference gave
        self.store_id = ""
        self.cited: dict[str, int] = {}
        self.quotas: set[float | None] = set()
        self.marks: list[Mark] | None = [] if draws else None
        self.undrawn = 0
        self._batch = Batch(1, [], b"", True)
        self._items: Sequence[Item] = ()
        self._carried: tuple[Item, bytes] | None = None

    def enter(self, batch: Batch, items: Sequence[Item]) -> None:
        self._carried = self.record_before(self._batch.first_line + len(self._items))
        self._batch, self._items = batch, items
        for memory in (self.ended, self.closed_spans, self.cited, self.visitors):
            forget_oldest(memory)

    def raw(self, line: int) -> bytes:
        return self._batch.lines[line - self._batch.first_line]

    def record_before(self, line: int) -> tuple[Item, bytes] | None:
        for index in reversed(range(line - self._batch.first_line)):
            if type(self._items[index]) is not Malformed:
                return self._items[index], self._batch.lines[index]
        return self._carried

    def fail(self, rule: Rule, line: int, message: str, **details: Any) -> None:
        self.judgement.fail(rule, message, path=self.path, line=line or None, **details)

    def link(self, line: int, target: records.TurnRef, derived: Tokens | None = None, **claims: str) -> None:
        """Leave a reference for the merge, unless it plainly resolves here."""
        stream_id = base_name(target.stream)
        is_here = stream_id == self.totals.stream_id and (target.turn_id in self.ended or target.turn_id in self.turns)
        if derived or claims or not is_here:
            row = LinkRow(target.turn_id, self.source, line, stream_id, derived=derived, **claims)
            self.turn_rows.append(row)

    def draw(self, mark: Mark) -> None:
        """Damage gets room of its own on the timeline, so that turns cannot crowd it out."""
        if self.marks is not None and len(self.marks) < MAX_MARKS * (1 if mark.end else 2):
            self.marks.append(mark)
        else:
            self.undrawn += 1


def forget_oldest(memory: dict[Any, Any]) -> None:
    if len(memory) > MAX_REMEMBERED:
        for key in list(islice(memory, len(memory) // 2)):
            del memory[key]
