"""One stream's account: the records owed, against those written and those declared lost.

Every bound here leans the writer's way. Where the evidence allows an innocent reading, that reading is taken.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from ...evidence.records import TYPES
from ...wording import count
from .life import Life
from .owed import OwedStream
from .records import STEP_TYPES, declared_lost, identity
from .stream import Failure, Line, Stream


class Breach(NamedTuple):
    rule: str
    message: str
    line: Line | None
    expected: str
    found: str


class _Shortfall(NamedTuple):
    """At this record, more had surely gone missing than the gaps before it declare."""

    line: Line
    missing: int
    declared: int


class Ledger:
    def __init__(self, life: Life, parts: Sequence[Stream], owed: OwedStream, *, batches: bool) -> None:
        """`parts` is one stream, or several where the writer moved to a new file."""
        self.life = life
        self.parts = parts
        self.batches = batches
        self.traced = all(part.traced for part in parts)
        self.failures = sorted({failure.at: failure for part in parts for failure in part.failures}.values())
        self.obstructed = bool(self.failures) if life.traced else life.obstructed

        # A failed capture changes which payloads are omitted, and a writer may log events of its own about a fault.
        self.unsteady = {"payload_omitted"} if life.captures_at_risk else set()
        self.all_owed = owed.types
        self.all_lines = [line for part in parts for line in part.records]
        self.owed = [kind for kind in owed.types if kind not in self.unsteady]
        kinds = {"gap", *owed.types}
        self.lines = [
            line for line in self.all_lines if line.type not in self.unsteady and (line.type in kinds or None in kinds)
        ]
        self.gaps = [line for line in self.lines if line.type == "gap"]
        self.declared = sum(declared_lost(gap.record) for gap in self.gaps)
        self.missing = len(self.owed) - (len(self.lines) - len(self.gaps))

    @property
    def went_on(self) -> bool:
        """Whether the writer is known to have had its chance to account for every failure."""
        if self.life.seen.recovered or not self.obstructed:
            return True
        return self.traced and not self._unanswered()

    def breach(self) -> Breach | None:
        shortfalls = self._shortfalls()
        late = shortfalls[0] if shortfalls and self._has_gap_after(shortfalls[0].line) else None
        if self.declared > self.missing + self._leeway():
            return self._overcount()
        if self.declared < self.missing and (shortfall := self._undercount(shortfalls)):
            return shortfall
        if late and self.declared >= self.missing:
            message = f"This {late.line.type} was written ahead of the gap for the records lost before it."
            return Breach("gap.comes-first", message, late.line, "a gap", f"a {late.line.type}")
        return None

    def _overcount(self) -> Breach:
        if self.missing + self._leeway() < 0:
            message = f"The stream holds {count(-self.missing, 'record')} more than a clean run writes."
            return Breach("gap.exact-count", message, None, str(len(self.owed)), str(len(self.owed) - self.missing))
        return self._miscount(max(self.missing, 0), self.declared, self.gaps[-1])

    def _undercount(self, shortfalls: list[_Shortfall]) -> Breach | None:
        seen = self.life.seen
        last = next((line for line in reversed(self.lines) if line.type != "gap"), None)
        inside = shortfalls[-1] if shortfalls and shortfalls[-1].line is last else None
        if inside and self.declared < inside.missing:
            return self._miscount(inside.missing, self.declared, self.gaps[-1] if self.gaps else shortfalls[0].line)
        if seen.killed:
            return None
        if seen.recovered or (self.went_on and not seen.unbuildable):
            stopped = self._unanswered() if self.traced else last is None or last.type != self.owed[-1]
            if self.obstructed and stopped:
                return self._no_recovery()
            return self._miscount(self.missing, self.declared, self.gaps[-1] if self.gaps else self._first_fresh())
        if self.obstructed and not (self.traced and seen.lifted):
            return None  # the fault may have lasted to the end
        steps = sum(kind in STEP_TYPES for kind in self.owed[self.declared - self.missing :])
        return self._no_recovery() if steps > seen.unbuildable + sum(map(self._cost, self._unanswered())) else None

    def _miscount(self, missing: int, declared: int, line: Line | None) -> Breach:
        said = f"its gaps add up to {declared}" if self.gaps else "it has no gap"
        message = f"The stream lacks {count(missing, 'record')} that a clean run writes, and {said}."
        return Breach("gap.exact-count", message, line, f"lost_records adding up to {missing}", str(declared))

    def _no_recovery(self) -> Breach:
        message = "The writer did not record again, although the fault had lifted and more records fell due."
        unwritten = self.owed[self.declared - self.missing :]
        expected = f"a gap, and the records up to {unwritten[-1] or 'the end'}"
        found = f"the last {count(len(unwritten), 'record')} missing"
        return Breach("gap.recovery", message, self.lines[-1] if self.lines else None, expected, found)

    def _shortfalls(self) -> list[_Shortfall]:
        """Lay the written records on the owed ones, each as early as it fits, which leaves the fewest missing."""
        shortfalls = []
        position = missing = declared = 0
        previous: Line | None = None
        for line in self.lines:
            declared += declared_lost(line.record)
            if line.type == "gap":
                continue
            if previous and previous.doubtful and identity(previous.record) == identity(line.record):
                declared += 1  # written again, or else its twin: either way it explains one place
                continue
            previous = line
            while position < len(self.owed) and self.owed[position] not in (line.type, None):
                position += 1
                missing += 1
            if position == len(self.owed):
                return []  # the order differs from the clean run's, so only totals can be trusted
            position += 1
            if missing > declared and not self._precedes_every_failure(line):
                shortfalls.append(_Shortfall(line, missing, declared))
        return shortfalls

    def _precedes_every_failure(self, line: Line) -> bool:
        return bool(self.failures) and line.arrived is not None and line.arrived < self.failures[0].at

    def _has_gap_after(self, line: Line) -> bool:
        index = next(index for index, other in enumerate(self.lines) if other is line)
        return any(later.type == "gap" for later in self.lines[index:])

    def _first_fresh(self) -> Line | None:
        start = self.failures[0].at if self.failures else inf
        return next((line for line in self.lines if line.arrived is not None and line.arrived > start), None)

    def _unanswered(self) -> list[Failure]:
        """The failures after the last record that the writer knows it wrote."""
        last = max((line.arrived or 0 for line in self.all_lines if not line.doubtful), default=-1)
        return [failure for failure in self.failures if failure.at > last]

    def _cost(self, failure: Failure) -> float:
        """The most steps of the host that one failed call can have left unrecorded."""
        if self.batches and not failure.is_write:
            return inf
        return max(1, sum(record["type"] in STEP_TYPES for record in failure.carried))

    def _leeway(self) -> float:
        """How far the gaps may exceed what is missing."""
        leeway: float = sum(declared_lost(line.record) or 1 for line in self.all_lines if line.doubtful)
        leeway += self._own_events_lost()
        if not (self.unsteady and self.obstructed):
            return leeway
        if not self.traced:
            return inf
        carried = sum(record["type"] in self.unsteady for failure in self.failures for record in failure.carried)
        faulted_captures = sum(call.place != "stream" for _, call in self.life.failures)
        unwritten = self.all_owed.count("payload_omitted") - sum(line.type in self.unsteady for line in self.all_lines)
        return leeway + max(unwritten, 0) + max(faulted_captures, carried + self._blind_failures())

    def _own_events_lost(self) -> float:
        """The most that can be lost of the events that a writer logs about a fault, which no clean run shows."""

        def is_own(kind: str) -> bool:
            return kind not in TYPES and kind not in self.all_owed

        carried = sum(is_own(record["type"]) for failure in self.failures for record in failure.carried)
        if not (self.obstructed and (carried or any(is_own(line.type) for line in self.all_lines))):
            return 0
        return carried + self._blind_failures() if self.traced else inf

    def _blind_failures(self) -> int:
        """Those that do not show which record they cost."""
        return sum(not failure.carried or failure.carried[0]["type"] == "gap" for failure in self.failures)
