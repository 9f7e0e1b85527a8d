"""What a writer costs its host, read from the calls of a program: descriptors that stay open, and time in retries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ..engine.points import is_stream_write
from ..faults.model import FileCall
from ..faults.subject import Subject
from ..rules.host import PATIENCE_SECONDS

# A hang is one call that fails very often for longer than the host's patience, or less often for much longer.
_QUICK_RETRIES, _RETRIES_PER_RECORD = 10_000, 2_000
_SLOW_RETRIES, _LONGEST_STALL = 20, 8.0
_WRITES_COUNTED = 100  # after these, only at powers of two


class DescriptorCount:
    """Those on the audit directory at a late write to a stream, less the closes that followed."""

    def __init__(self) -> None:
        self._writes = 0
        self._latest: tuple[float, int] | None = None

    def count_before(self, call: FileCall, subject: Subject) -> None:
        if is_stream_write(call):
            self._writes += 1
            if (self._writes < _WRITES_COUNTED or self._writes.bit_count() == 1) and (held := subject.descriptors()):
                self._latest = call.time, held.audit

    def kept(self, calls: Iterable[FileCall]) -> int | None:
        if self._latest is None:
            return None
        when, held = self._latest
        return max(0, held - sum(call.operation == "close" and call.time > when for call in calls))


def never_closed(calls: Iterable[FileCall]) -> int:
    """The most descriptors that one process wrote through and left open, on one stream or in its stores."""
    held: dict[tuple[int, int | None], str] = {}
    for call in calls:
        if call.operation == "close":
            held.pop((call.pid, call.descriptor), None)
        elif call.operation == "write" and call.place in ("stream", "store"):
            held[call.pid, call.descriptor] = call.path if call.place == "stream" else call.place
    return max(Counter((pid, file) for (pid, _), file in held.items()).values(), default=0)


def longest_wait(trace: Sequence[FileCall], ended: float) -> float | None:
    """The longest time from a failed call to the next that is no repeat of it, or to the end."""
    waits, since = [], None
    for call, following in pairwise([*trace, None]):
        assert call
        since = call.time if since is None and call.injected == "error" else since
        if since is not None and not (following and call.data and _repeats(following, call)):
            waits.append((following.time if following else ended) - since)
            since = None
    return max(waits, default=None)


class Retries:
    """Tells a writer that retries without end from one that gives up on each record in time.

    `slack` is the time that the host's own work may take. A call with no data may come anew for each of its `writes`.
    """

    def __init__(self, slack: float, writes: int) -> None:
        self._slack, self._writes = slack, writes
        self._first: FileCall | None = None
        self._count = 0

    def are_endless(self, call: FileCall) -> bool:
        """Show it each call that has been answered."""
        if call.injected != "error":
            return False
        if self._first is None or not _repeats(call, self._first):
            self._first, self._count = call, 0
        self._count += 1
        records = 1 if call.data else self._writes
        seconds = call.time - self._first.time - self._slack
        if self._count >= max(_QUICK_RETRIES, _RETRIES_PER_RECORD * records):
            return seconds > PATIENCE_SECONDS
        return self._count >= _SLOW_RETRIES and seconds > max(_LONGEST_STALL, PATIENCE_SECONDS * records)


def _repeats(call: FileCall, earlier: FileCall) -> bool:
    return (call.operation, call.place, call.data) == (earlier.operation, earlier.place, earlier.data)
