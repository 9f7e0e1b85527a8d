"""The pool of worker processes that `check` and the engine share. It imports multiprocessing only when it starts."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_AHEAD_PER_JOB = 8

# A worker holds this between items. One that died while it sent a result would leave its parent waiting for the rest.
_between_items = threading.Lock()


class WorkerDiedError(OSError):
    pass


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """The workers end at once when it is closed, and when their parent ends, even by SIGKILL."""

    def __init__(self, jobs: int) -> None:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork" if can_fork else "spawn")
        self.jobs = jobs
        self._stop_reader, self._stop_writer = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(jobs, context, _start_worker, (self._stop_reader,))

    def map(self, function: Callable[[T], R], items: Iterable[T], *, ahead: int = 0) -> Iterator[tuple[T, R]]:
        """Each item with its result, in order. Items are taken only a little ahead, so they may be many."""
        from concurrent.futures import BrokenExecutor

        waiting = iter(items)
        running: deque[tuple[T, Future[R]]] = deque()
        try:
            while True:
                for item in islice(waiting, (ahead or self.jobs * _ITEMS_AHEAD_PER_JOB) - len(running)):
                    running.append((item, self._executor.submit(_work, function, item)))
                if not running:
                    return
                item, future = running.popleft()
                yield item, future.result()
        except BrokenExecutor as error:
            raise WorkerDiedError("one of its processes was killed") from error

    def close(self) -> None:
        self._stop_writer.send_bytes(b"stop")
        self._executor.shutdown()  # what is still queued makes a worker take an item, and so end
        self._stop_writer.close()
        self._stop_reader.close()


def _start_worker(stop: Connection) -> None:
    # The parent acts on Ctrl-C and SIGHUP. A handler, unlike SIG_IGN, is not inherited by a worker's programs.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, frame: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _between_items.acquire()
    threading.Thread(target=_exit_when_unwanted, args=(stop,), daemon=True).start()


def _exit_when_unwanted(stop: Connection) -> None:
    from multiprocessing import connection, parent_process

    parent = parent_process()
    assert parent
    connection.wait([parent.sentinel, stop])
    while parent.is_alive() and not _between_items.acquire(timeout=0.05):
        pass
    os._exit(1)


def _work(function: Callable[[T], R], item: T) -> R:
    _between_items.release()
    try:
        return function(item)
    finally:
        _between_items.acquire()
