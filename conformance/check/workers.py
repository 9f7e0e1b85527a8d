"""Splitting a check into parts, and spreading the parts over processes.

The parts depend on the tree alone, and their results are added up in order, so the number of jobs changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, cached_property, partial
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from msgspec import Struct

from corteza_ref.format.tree import Disk, Node

from ..model.results import Problem
from ..parallel import Pool, cores
from ..rules.judgement import Judgement
from ..rules.payload import PAYLOAD_HASH, PAYLOAD_LEFTOVER
from ..rules.rows import StreamTotals
from .engine import Step
from .reading import Options, Reading
from .stores import Run, accept_intact, listed_parts, nodes_of

PART_BYTES = 4 << 20
BYTES_PER_FILE = 8 << 10  # Opening a file costs about as much as reading this many.
MIN_PARTS = 2
MIN_SHARED_BYTES = 16 << 20

T = TypeVar("T")
Part = list[tuple[Any, Node]]


class Result(Struct):
    judgement: Judgement
    turns: tuple[bytes, str]
    payloads: tuple[bytes, str]
    streams: list[StreamTotals]
    derived_files: int
    problems: list[Problem]


class Workers(ExitStack):
    """A schedule. It starts processes, and makes a scratch folder, only when there is enough work to need them."""

    def __init__(self, jobs: int | None, total: int, progress: Callable[[int], None]) -> None:
        super().__init__()
        self._jobs = jobs or cores()
        self._total = total
        self._progress = progress

    def scratch(self) -> str:
        return self._folder

    @cached_property
    def _folder(self) -> str:
        import tempfile

        return self.enter_context(tempfile.TemporaryDirectory(prefix="corteza-check-"))

    @cached_property
    def _pool(self) -> Pool:
        return self.enter_context(closing(Pool(self._jobs)))

    def __call__(self, whole: Reading, step: Step, items: Iterable[tuple[Any, Node]]) -> None:
        for is_large, alike in groupby(_parts(items), partial(self._is_large, step)):
            is_worth_it, parts = self._is_worth_spreading(alike)
            results = self._run_apart if is_worth_it and not is_large else partial(self._run_here, is_large=is_large)
            for result in results(whole, step, parts):
                _add(whole, result)
                if whole.stopped:
                    return

    def doubtful_entries(self, whole: Reading, stores: Sequence[Node]) -> Iterator[Run]:
        """Add the payloads that are plainly intact to `whole`, and yield all the other entries."""
        is_worth_it, parts = self._is_worth_spreading(listed_parts(stores))
        done = self._pool.map(accept_intact, parts) if is_worth_it else ((part, accept_intact(part)) for part in parts)
        for part, accepted in done:
            whole.payloads.absorb((accepted.rows, ""))
            if accepted.files:
                whole.judgement.exercise(PAYLOAD_HASH, PAYLOAD_LEFTOVER)
            self._progress(accepted.size)
            for listing, names in zip(part, accepted.others, strict=True):
                yield listing.store, nodes_of(whole.tree, listing, names)

    def _is_large(self, step: Step, part: Part) -> bool:
        """Whether its last stream would keep one process busy after the others are done."""
        size = part[-1][1].size if step is Reading.read_documents and self._jobs > 1 else 0
        return size > max(MIN_SHARED_BYTES, self._total // self._jobs)

    def _is_worth_spreading(self, parts: Iterator[T]) -> tuple[bool, Iterator[T]]:
        first = list(islice(parts, MIN_PARTS))
        return self._jobs > 1 and len(first) == MIN_PARTS, chain(first, parts)

    def _run_here(self, whole: Reading, step: Step, parts: Iterator[Part], *, is_large: bool) -> Iterator[Result]:
        share = None
        if is_large:
            from .pieces import left_by_helpers

            share = partial(left_by_helpers, self._pool)
        for part in parts:
            yield _run(Reading(whole.tree, Judgement(), whole.options, self.scratch, self._progress, share), step, part)

    def _run_apart(self, whole: Reading, step: Step, parts: Iterator[Part]) -> Iterator[Result]:
        run = partial(_run_in_worker, whole.options, step, self.scratch())
        for part, result in self._pool.map(run, parts):
            yield result
            self._progress(sum(node.total_size for _, node in part))


def _parts(items: Iterable[tuple[Any, Node]]) -> Iterator[Part]:
    part: Part = []
    weight = 0
    for item in items:
        part.append(item)
        weight += item[1].total_size + BYTES_PER_FILE
        if weight >= PART_BYTES:
            yield part
            part, weight = [], 0
    if part:
        yield part


@cache
def _disk() -> Disk:
    """One for each worker process, so that a large pack is listed once and not for each part."""
    return Disk()


def _run_in_worker(options: Options, step: Step, scratch: str, part: Part) -> Result:
    return _run(Reading(_disk(), Judgement(), options, lambda: scratch), step, part)


def _run(reading: Reading, step: Step, part: Part) -> Result:
    step(reading, part)
    turns, payloads = reading.turns.export(), reading.payloads.export()
    return Result(reading.judgement, turns, payloads, reading.streams, reading.derived_files, reading.problems)


def _add(whole: Reading, result: Result) -> None:
    whole.judgement.absorb(result.judgement)
    whole.turns.absorb(result.turns)
    whole.payloads.absorb(result.payloads)
    whole.streams += result.streams
    whole.derived_files += result.derived_files
    for problem in result.problems:
        whole.add_problem(problem)
