"""Trials, side by side."""

from collections.abc import Generator, Sequence
from contextlib import closing

from ..parallel import Pool
from .plan import Trial
from .trials import Bench, Outcome


def attempt_all(bench: Bench, trials: Sequence[Trial], jobs: int) -> Generator[Outcome, None, None]:
    if min(jobs, len(trials)) <= 1:
        yield from map(bench.attempt, trials)
        return
    with closing(Pool(min(jobs, len(trials)))) as pool:
        yield from (outcome for _, outcome in pool.map(bench.attempt, trials))
