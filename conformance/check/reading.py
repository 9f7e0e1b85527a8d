"""One unit of work: read some documents or some payloads, and judge what can be judged of each alone."""

from __future__ import annotations

import hashlib
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from corteza_ref.format.documents import Lines, classify, read_chunks
from corteza_ref.format.lines import MAX_LINE_BYTES, TOO_LONG, Batch
from corteza_ref.format.spill import Spool
from corteza_ref.format.tree import Node, Tree, describe

from ..evidence.decoding import VERSION, Decoder
from ..model.results import Problem
from ..rules.job import judge_outcome_file
from ..rules.judgement import Judgement
from ..rules.layout import LAYOUT_FOREIGN_FILE, LAYOUT_UNREADABLE
from ..rules.payload import PAYLOAD_HASH, PAYLOAD_LEFTOVER, judge_content
from ..rules.privacy import judge_mode
from ..rules.record import RECORD_VERSION
from ..rules.rows import FileRow, PayloadTable, StreamTotals, TurnTable
from ..rules.scan import StreamScan
from ..rules.transcript import TRANSCRIPT_VERSION, DerivedFile
from .stream import StreamJudge

MAX_PROBLEMS = 20

# Has other processes judge what they can of a stream, and yields the batches that are left.
Share = Callable[[Node, StreamJudge, Iterator[Batch], "Reading"], Iterator[Batch]]


class Options(Struct, frozen=True, kw_only=True):
    payloads: bool = True
    faulted: bool | None = None
    lanes: int = 0  # how many documents get a timeline
    stoppers: Collection[str] = ()


class Reading:
    """Gathers findings, totals and rows. The readings of a tree's parts add up to the reading of the whole."""

    def __init__(
        self,
        tree: Tree,
        judgement: Judgement,
        options: Options,
        scratch: Callable[[], str] | None = None,
        progress: Callable[[int], None] | None = None,
        share: Share | None = None,
    ) -> None:
        self.tree = tree
        self.judgement = judgement
        self.options = options
        self.turns: Spool[TurnTable] = Spool(TurnTable, scratch)
        self.payloads: Spool[PayloadTable] = Spool(PayloadTable, scratch)
        self.streams: list[StreamTotals] = []
        self.derived_files = 0
        self.problems: list[Problem] = []
        self._progress = progress or (lambda size: None)
        self._decoder = Decoder()
        self._share = share

    @property
    def stopped(self) -> bool:
        return self.stops_at(self.judgement)

    def stops_at(self, judgement: Judgement) -> bool:
        return bool(self.options.stoppers) and any(rule in self.options.stoppers for rule in judgement.breaches)

    def add_problem(self, problem: Problem) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)

    def unreadable(self, path: str, reason: str) -> None:
        self.judgement.fail(LAYOUT_UNREADABLE, f"This could not be read: {reason}.", path=path)
        self.add_problem(Problem("unreadable", f"{path} could not be read: {reason}.", LAYOUT_UNREADABLE.hint))

    def read_documents(self, documents: Iterable[tuple[int, Node]]) -> None:
        for source, node in documents:
            if self.stopped:
                return
            lines = Lines(self.tree, node, lambda error: self.unreadable(error.filename, describe(error)))
            batches = self._counted(lines, node.total_size)
            head = next(batches, None)
            if head is not None or not lines.has_failed:
                self._read_document(source, node, head, chain([head] if head else [], batches), lines.losses)

    def _counted(self, batches: Iterable[Batch], size: int) -> Iterator[Batch]:
        """Progress goes by stored size, which a compressed file's lines exceed."""
        for batch in batches:
            yield batch
            self._progress(step := min(size, len(batch.block)))
            size -= step

    def _read_document(
        self, source: int, node: Node, head: Batch | None, batches: Iterator[Batch], losses: list[int]
    ) -> None:
        kind = classify(node, head)
        if kind == "foreign":
            self.judgement.fail(LAYOUT_FOREIGN_FILE, "This is not an audit stream, and was not read.", path=node.path)
            return
        if kind != "outcome":
            for part in node.parts:
                judge_mode(self.judgement, part)
        if kind == "stream":
            self._read_stream(source, node, batches, losses)
            return
        self.derived_files += 1
        file = DerivedFile(node.path, source, self.judgement, self.turns.rows)
        if kind == "outcome":
            content = b"".join(batch.block for batch in batches) if node.size <= MAX_LINE_BYTES else TOO_LONG
            judge_outcome_file(file, content)
            return
        for batch in batches:
            file.take_transcript(batch)
            self.turns.settle()
        file.finish_transcript()
        if file.other_version is not None:
            self._refuse_version(node, file.other_version, TRANSCRIPT_VERSION)

    def _read_stream(self, source: int, node: Node, batches: Iterator[Batch], losses: list[int]) -> None:
        stream = StreamScan(
            node.path,
            source,
            self.judgement,
            turn_rows=self.turns.rows,
            payload_rows=self.payloads.rows if self.options.payloads else None,
            faulted=self.options.faulted,
            draws=source < self.options.lanes,
        )
        judge, early = StreamJudge(stream), False
        for batch in self._share(node, judge, batches, self) if self._share else batches:
            if early := self.stopped:
                break
            while losses:
                judge.skip(losses.pop(0))
            if clean := self._decoder.decode_clean(batch):
                judge.take_clean(batch, clean)
            else:
                judge.take(batch, self._decoder.decode_each(batch))
            self.turns.settle()
            self.payloads.settle()
        totals = judge.finish(early=early)
        self.streams.append(totals)
        if totals.records == 0 and totals.not_a_stream:
            hint = "A stream is UTF-8 text, with one JSON object on each line."
            self.add_problem(Problem("not-a-stream", f"{node.path} holds no record: {totals.not_a_stream}.", hint))
        elif totals.records == totals.other_versions > 0:
            self._refuse_version(node, totals.last_other_version, VERSION)

    def _refuse_version(self, node: Node, found: int, known: int) -> None:
        message = f"{node.path} was not judged: it is of version {found}, and this release knows version {known}."
        self.add_problem(Problem("unknown-version", message, RECORD_VERSION.hint))

    def read_payloads(self, entries: Sequence[tuple[FileRow, Node]]) -> None:
        for row, node in entries:
            if row.state == "unread" and stat.S_ISREG(node.mode):
                try:
                    judge_content(self.judgement, node, row, *_digest(read_chunks(self.tree, node)))
                except FileNotFoundError:
                    continue  # expired since it was listed
                except OSError as error:
                    self.unreadable(node.path, describe(error))
            self.payloads.rows.append(row)
            self._progress(node.size)
        if any(row.state == "intact" for row, _ in entries):
            self.judgement.exercise(PAYLOAD_HASH, PAYLOAD_LEFTOVER)
        self.payloads.settle()


def _digest(blocks: Iterable[bytes]) -> tuple[str, int]:
    digest, size = hashlib.sha256(), 0
    for block in blocks:
        digest.update(block)
        size += len(block)
    return digest.hexdigest(), size
