"""Trials, side by side in forked workers."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Generator, Sequence

from ..faults.model import FaultError
from ..parallel import die_with_parent
from .plan import Trial
from .trials import Bench, Outcome

_SPARE_SECONDS = 300


def attempt_all(bench: Bench, trials: Sequence[Trial], jobs: int) -> Generator[Outcome, None, None]:
    """Outcomes in the order of the trials, for any number of jobs. Closing the generator ends the workers."""
    if min(jobs, len(trials)) <= 1:
        yield from map(bench.attempt, trials)
        return
    with multiprocessing.get_context("fork").Pool(min(jobs, len(trials)), _start_worker, (bench, trials)) as pool:
        outcomes = pool.imap(_attempt, range(len(trials)))
        for _ in trials:
            try:
                yield outcomes.next(3 * bench.yardstick.timeout + _SPARE_SECONDS)
            except multiprocessing.TimeoutError:
                raise FaultError("a worker process of the sweep died; the machine may be out of memory") from None


_work: tuple[Bench, Sequence[Trial]]


def _start_worker(bench: Bench, trials: Sequence[Trial]) -> None:
    global _work
    _work = bench, trials
    die_with_parent()
    # Ctrl-C is the parent's to act on. A handler, unlike SIG_IGN, is not passed on to the program.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    # Die at once, and let the watchdog end the program. A handler is missed if another thread takes the signal.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _attempt(index: int) -> Outcome:
    bench, trials = _work
    return bench.attempt(trials[index])
