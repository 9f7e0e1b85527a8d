"""What a writer does with no fault. A faulted run is measured against this, and never against another writer."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import structs

from .driver import Driver, Recording
from .judging import Expected, learn
from .points import points_of
from .snapshots import CallFilter

_MOST_RUNS = 3


class CleanRuns:
    """Runs the work twice. `choose_snapshots` takes the first run, and picks the calls to snapshot in the second.

    Scripted work with no snapshots is run once. More runs only lower what is expected, so they wait for `revise`.
    """

    def __init__(
        self,
        driver: Driver,
        choose_snapshots: Callable[[Recording], CallFilter] | None = None,
        *,
        ignore_stdout: bool = False,
    ) -> None:
        self._ignore_stdout = ignore_stdout
        self.recording = first = driver.run_clean()
        self._recordings = [first]  # until the last run is made
        is_program = any(each.program for each in first.observations)
        if is_program or choose_snapshots:
            self.recording = driver.run_clean(choose_snapshots(first) if choose_snapshots else None)
            self._recordings.append(self.recording)
        self.compares_stdout = is_program and not ignore_stdout
        self.points = points_of(self.recording.faultable)
        self.expected = self._agreed(*self._recordings)
        self.runs = len(self._recordings)

    def revise(self, driver: Driver) -> bool:
        """Make it three runs: two can agree by chance, as on a time to the second. True if less is now expected."""
        if self.runs == _MOST_RUNS:
            return False
        before = list(map(_comparable, self.expected))
        self.expected = self._agreed(*self._recordings, *(driver.run_clean() for _ in range(self.runs, _MOST_RUNS)))
        self._recordings, self.runs = [], _MOST_RUNS
        return list(map(_comparable, self.expected)) != before

    def distrust(self, what: str) -> bool:
        """Stop comparing the `counts` of records, `stdout` or the provider's `calls`. True if that is a change."""
        before = self.expected
        self.expected = [
            structs.replace(each, records=each.records and structs.replace(each.records, streams=()))
            if what == "counts"
            else structs.replace(each, **{what: None})
            for each in before
        ]
        return self.expected != before

    def _agreed(self, *recordings: Recording) -> list[Expected]:
        """One for each observation of a run."""
        learnt = [learn(same) for same in zip(*(each.observations for each in recordings), strict=True)]
        return [structs.replace(each, stdout=None) for each in learnt] if self._ignore_stdout else learnt


def _comparable(expected: Expected) -> tuple[object, ...]:
    printed = expected.stdout and (expected.stdout.patterns, expected.stdout.counts)
    return expected.records, printed, expected.calls
