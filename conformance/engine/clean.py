"""What a writer does with no fault. A faulted run is measured against this, and never against another writer."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import structs

from .driver import Driver, Recording
from .judging import Expected, learn
from .points import points_of
from .snapshots import CallFilter


class CleanRuns:
    """Runs the work twice. `choose_snapshots` takes the first run, and picks the calls to snapshot in the second."""

    def __init__(
        self,
        driver: Driver,
        choose_snapshots: Callable[[Recording], CallFilter] | None = None,
        *,
        ignore_stdout: bool = False,
    ) -> None:
        self._ignore_stdout = ignore_stdout
        first = driver.run_clean()
        self.recording = driver.run_clean(choose_snapshots(first) if choose_snapshots else None)
        self.compares_stdout = not ignore_stdout and any(each.program for each in first.observations)
        self.points = points_of(self.recording.faultable)
        self.expected = self._agreed(first, self.recording)
        self.runs = 2
        self._first: Recording | None = first  # until a third run is made

    def revise(self, driver: Driver) -> bool:
        """Make a third run, once: two can agree by chance, as on a time to the second. True if less is now expected."""
        if self._first is None:
            return False
        before = list(map(_comparable, self.expected))
        self.expected = self._agreed(self._first, self.recording, driver.run_clean())
        self._first, self.runs = None, 3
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
