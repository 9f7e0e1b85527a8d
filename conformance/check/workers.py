"""Splitting a check into parts, and spreading the parts over processes.

The parts depend on the tree alone, and their results are added up in order, so the number of jobs changes nothing.
"""

from __future__ import annotations

import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..evidence.trees import Disk, Node
from ..model.results import Problem
from ..parallel import cores, die_with_parent
from ..rules.at_rest.rows import StreamTotals
from ..rules.judgement import Judgement
from .engine import Step
from .reading import Options, Reading

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

PART_BYTES = 4 << 20
BYTES_PER_FILE = 8 << 10  # Opening a file costs about as much as reading this many.
MIN_PARTS = 2
PARTS_AHEAD_PER_JOB = 8

Part = list[tuple[Any, Node]]


class Result(Struct):
    judgement: Judgement
    turns: tuple[bytes, str | None]
    payloads: tuple[bytes, str | None]
    streams: list[StreamTotals]
    derived_files: int
    problems: list[Problem]


class Workers(ExitStack):
    """A schedule. It starts processes, and makes a scratch folder, only when there is enough work to need them."""

    def __init__(self, jobs: int | None, progress: Callable[[int], None]) -> None:
        super().__init__()
        self._jobs = jobs or cores()
        self._progress = progress

    def scratch(self) -> str:
        return self._folder

    @cached_property
    def _folder(self) -> str:
        import tempfile

        return self.enter_context(tempfile.TemporaryDirectory(prefix="corteza-check-"))

    @cached_property
    def _pool(self) -> Executor:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        method = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
        pool = ProcessPoolExecutor(self._jobs, multiprocessing.get_context(method), _start_worker)
        self.callback(pool.shutdown, cancel_futures=True)
        return pool

    def __call__(self, whole: Reading, step: Step, items: Iterable[tuple[Any, Node]]) -> None:
        parts = _parts(items)
        first = list(islice(parts, MIN_PARTS))
        run = self._run_apart if self._jobs > 1 and len(first) == MIN_PARTS else self._run_here
        for result in run(whole.options, step, chain(first, parts)):
            _add(whole, result)
            if whole.stopped:
                return

    def _run_here(self, options: Options, step: Step, parts: Iterator[Part]) -> Iterator[Result]:
        for part in parts:
            yield _run(options, step, part, self.scratch, self._progress)

    def _run_apart(self, options: Options, step: Step, parts: Iterator[Part]) -> Iterator[Result]:
        from concurrent.futures import BrokenExecutor

        try:
            yield from self._keep_pool_busy(options, step, parts)
        except BrokenExecutor as error:
            raise OSError("one of its processes was killed") from error

    def _keep_pool_busy(self, options: Options, step: Step, parts: Iterator[Part]) -> Iterator[Result]:
        scratch = partial(str, self.scratch())
        running: deque[tuple[Future[Result], int]] = deque()
        while True:
            for part in islice(parts, self._jobs * PARTS_AHEAD_PER_JOB - len(running)):
                size = sum(node.size for _, node in part)
                running.append((self._pool.submit(_run, options, step, part, scratch, None), size))
            if not running:
                return
            future, size = running.popleft()
            yield future.result()
            self._progress(size)


def _parts(items: Iterable[tuple[Any, Node]]) -> Iterator[Part]:
    part: Part = []
    weight = 0
    for item in items:
        part.append(item)
        weight += item[1].size + BYTES_PER_FILE
        if weight >= PART_BYTES:
            yield part
            part, weight = [], 0
    if part:
        yield part


def _start_worker() -> None:
    """Die quietly on Ctrl-C, and never outlive the parent."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    die_with_parent()


def _run(
    options: Options, step: Step, part: Part, scratch: Callable[[], str], progress: Callable[[int], None] | None
) -> Result:
    reading = Reading(Disk(), Judgement("check"), options, scratch, progress)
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
