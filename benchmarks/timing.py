"""Timing a job, and racing two contenders at one."""

import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

HEADINGS = ("Job", "Input", "Peer", "Ours", "Theirs", "Ratio (range)")

Clock = Callable[[], float]


def children_time() -> float:
    """User and system time of the child processes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime


def cpu_time() -> float:
    return time.process_time() + children_time()


def timed(job: Callable[[], Any], clock: Clock = cpu_time) -> tuple[float, Any]:
    began = clock()
    result = job()
    return clock() - began, result


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def insist(found: object, expected: object, who: str) -> None:
    if found != expected:
        raise SystemExit(f"{who} did not do the job: expected {expected!r:.200}, found {found!r:.200}")


@dataclass
class Side:
    """`proof` is not timed, and turns what `job` returns into `expected`. A slow peer gets a `share` of the work."""

    job: Callable[[], Any]
    expected: object
    proof: Callable[[Any], object] = lambda result: result
    share: float = 1

    def seconds(self, clock: Clock, who: str) -> float:
        seconds, result = timed(self.job, clock)
        insist(self.proof(result), self.expected, who)
        return seconds / self.share


@dataclass
class Race:
    job: str
    input: str
    peer: str
    ours: Side
    theirs: Side
    work: tuple[int, str] | None = None  # a count and its unit, to show rates rather than times
    clock: Clock = cpu_time

    def run(self, rounds: int) -> tuple[str, ...]:
        """The sides take turns to go first."""
        ours: list[float] = []
        theirs: list[float] = []
        sides = [(self.ours, self.job, ours), (self.theirs, self.peer, theirs)]
        for _ in range(rounds):
            for side, who, times in sides:
                times.append(side.seconds(self.clock, who))
            sides.reverse()
        ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
        ratio = f"**{median(ratios):.2f}** ({min(ratios):.2f}-{max(ratios):.2f})"
        return self.job, self.input, self.peer, self._show(median(ours)), self._show(median(theirs)), ratio

    def _show(self, seconds: float) -> str:
        return f"{self.work[0] / seconds:,.0f} {self.work[1]}/s" if self.work else f"{seconds:.2f} s"
