"""Spreading one large stream over processes, with the findings of reading it in one.

A helper judges a piece without knowing what came before. It starts afresh after any batch whose judgement may depend on
that, and reports on the rest, with all that it assumed. The stream's reader judges the lines up to there. It takes the
report only if the assumptions hold, and otherwise judges those lines too.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from msgspec import Struct, msgpack

from corteza_ref.format.documents import is_compressed
from corteza_ref.format.lines import TOO_LONG, Batch, open_regular
from corteza_ref.format.tree import Node

from ..evidence.decoding import Decoder
from ..model.results import Mark
from ..parallel import Pool
from ..rules import scan
from ..rules.judgement import Judgement
from ..rules.rows import LinkRow, PayloadTable, StreamTotals, TurnTable
from ..rules.scan import Holes, StreamScan
from . import stream as judging
from .reading import Reading
from .stream import StreamJudge

PIECE_BYTES = 4 << 20
MAX_PIECES_HELD = 8

Memories = tuple[dict[Any, Any], ...]


class Piece(NamedTuple):
    node: Node
    source: int
    cites: bool
    offset: int
    first_line: int
    sizes: list[int]  # of its batches


class _Block(NamedTuple):
    """A batch without its list of lines, which would double what the reader holds while it waits for a report."""

    first_line: int
    data: bytes

    def batch(self) -> Batch:
        return Batch(self.first_line, io.BytesIO(self.data).readlines(), self.data, True)


class Report(Struct):
    """What a helper made of the batches from `first` on."""

    first: int
    before: Memories
    after: Memories
    sought: set[str]  # the turns that records referred to, and that it did not know
    store: str
    last_line: bytes
    judgement: Judgement
    totals: StreamTotals
    turn_rows: bytes
    payload_rows: bytes
    kinds: set[type]
    quotas: set[float | None]
    marks: list[Mark]
    undrawn: int


def _memories(stream: StreamScan) -> Memories:
    return stream.turns, stream.spans, stream.ended, stream.closed_spans, stream.visitors


class _UnknownHoles(Holes):
    """A helper cannot know whether an earlier hole excuses a missing record."""

    was_asked = False

    def excuse(self, line: int, kind: str) -> bool:
        self.was_asked = True
        return True


class _Helper:
    def __init__(self, piece: Piece) -> None:
        self._stream = StreamScan(
            piece.node.path,
            piece.source,
            Judgement(),
            turn_rows=[],
            payload_rows=[] if piece.cites else None,
            faulted=None,
            draws=True,
        )
        self._holes = self._stream.holes = _UnknownHoles()
        self._judge = StreamJudge(self._stream)
        self._before = b""

    def take(self, batch: Batch, decoder: Decoder) -> bool:
        """False if the batch shows damage, which bears on all that is open."""
        stream, store = self._stream, self._stream.store
        if not (clean := decoder.decode_clean(batch)):
            return False
        self._judge.take_clean(batch, clean)
        if not self._before or self._holes.was_asked or stream.visitors or stream.store != store:
            self._start_afresh()
        return not (stream.holes.last_line or stream.other_id)

    def _start_afresh(self) -> None:
        stream = self._stream
        stream.turns = {name: turn for name, turn in stream.turns.items() if turn.start}
        stream.judgement, stream.marks, stream.undrawn, self._holes.was_asked = Judgement(), [], 0, False
        stream.totals = StreamTotals(source=stream.source, stream_id=stream.totals.stream_id)
        for gathered in (stream.visitors, stream.cited, stream.quotas, stream.turn_rows, stream.payload_rows or []):
            gathered.clear()
        self._before = pickle.dumps(_memories(stream))

    def report(self, last: Batch, starts: list[int]) -> Report | None:
        stream = self._stream
        if not stream.totals.records:
            return None
        links = (row for row in stream.turn_rows if type(row) is LinkRow)
        return Report(
            starts.index(last.first_line + len(last.lines) - stream.totals.records),
            pickle.loads(self._before),
            _memories(stream),
            {row.key for row in links if not (row.parent or row.dispatch or row.derived)},
            stream.store,
            last.lines[-1],
            stream.judgement,
            stream.totals,
            msgpack.encode(stream.turn_rows),
            msgpack.encode(stream.payload_rows or []),
            self._judge.kinds,
            stream.quotas,
            stream.marks or [],
            stream.undrawn,
        )


def judge_piece(piece: Piece) -> Report | None:
    helper, decoder, line, starts = _Helper(piece), Decoder(), piece.first_line, []
    with suppress(OSError), open_regular(piece.node.path, follow_symlinks=piece.node.named) as file:
        file.seek(piece.offset)
        for block in map(file.read, piece.sizes):
            batch = _Block(line, block).batch()
            starts.append(line)
            line += len(batch.lines)
            if not helper.take(batch, decoder):
                helper = _Helper(piece)
        return helper.report(batch, starts)
    return None


def left_by_helpers(
    pool: Pool, node: Node, judge: StreamJudge, batches: Iterator[Batch], reading: Reading
) -> Iterator[Batch]:
    """Yield the batches that `judge` must take itself. The others reach it in reports, each at its place."""
    if node.pack or node.earlier or is_compressed(node):  # a helper finds its piece by its offset in the file
        yield from batches
        return
    stream, held, rest = judge.stream, {}, list[Batch]()

    def pieces() -> Iterator[Piece]:
        offset = 0
        for run in _runs(batches, rest):
            sizes = [len(block.data) for block in run]
            held[offset] = run
            yield Piece(node, stream.source, stream.payload_rows is not None, offset, run[0].first_line, sizes)
            offset += sum(sizes)

    for piece, report in pool.map(judge_piece, pieces(), ahead=MAX_PIECES_HELD):
        run = held.pop(piece.offset)
        first = report.first if report else len(run)
        last = run[-1].batch()
        yield from map(_Block.batch, run[:first])
        if report and not (reading.stopped or reading.stops_at(report.judgement)) and _holds(report, judge, last):
            _adopt(report, stream)
            judge.pass_over(last, report.kinds)
        else:
            yield from map(_Block.batch, run[first:])
    yield from chain(rest, batches)


def _runs(batches: Iterable[Batch], rest: list[Batch]) -> Iterator[list[_Block]]:
    """Pieces, up to a line that is too long to hold several of. The batch that ends them is put in `rest`."""
    run, size = [], 0
    for batch in batches:
        if batch.block is TOO_LONG or len(batch.block) > PIECE_BYTES or not batch.terminated:
            rest.append(batch)
            break
        run.append(_Block(batch.first_line, batch.block))
        size += len(batch.block)
        if size >= PIECE_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run


def _holds(report: Report, judge: StreamJudge, last: Batch) -> bool:
    """Whether the reader knows just what the helper did about all that the report's records name."""
    stream = judge.stream
    memories, (turns, spans, *_) = _memories(stream), report.before
    named = report.sought.union(*report.after)
    opened = [*(turn.start for turn in turns.values()), *(span.line for span in spans.values())]
    return (
        not judge.is_torn
        and stream.holes.last_line < min(opened, default=last.first_line)
        and (report.totals.stream_id, report.last_line) == (stream.totals.stream_id, last.lines[-1])
        and report.store in ("", stream.store)
        and all(
            {name: known[name] for name in named if name in known} == assumed
            for known, assumed in zip(memories, report.before, strict=True)
        )
        # The reader alone applies the limits on what is remembered, and on what is open.
        and max(map(len, memories)) + len(named) <= scan.MAX_REMEMBERED
        and len(stream.turns) + len(stream.spans) + len(named) <= judging.MAX_OPEN
    )


def _adopt(report: Report, stream: StreamScan) -> None:
    for known, before, after in zip(_memories(stream), report.before, report.after, strict=True):
        for name in before.keys() - after.keys():
            del known[name]
        known.update(after)
    stream.judgement.absorb(report.judgement)
    stream.totals.records += report.totals.records
    if report.totals.refusal:
        stream.totals.note_refusal(report.totals.refusal)
    stream.turn_rows += msgpack.decode(report.turn_rows, type=list[TurnTable])
    if stream.payload_rows is not None:
        stream.payload_rows += msgpack.decode(report.payload_rows, type=list[PayloadTable])
    stream.cited.clear()
    stream.quotas |= report.quotas
    for mark in report.marks:
        stream.draw(mark)
    stream.undrawn += report.undrawn
