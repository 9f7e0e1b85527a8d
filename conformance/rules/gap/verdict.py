"""Whether one stream's gaps account for its losses.

The theory. A writer's clean runs give the types of the records that a stream is *expected* to hold, in order. Those
that a faulted stream lacks are *missing*, and its gaps *declare* a number lost. A correct writer declares exactly what
is missing, before it writes on. Two things keep that from being a simple equation:

- Declaring more can be right. A record that landed although its call failed may be counted as lost. A failed capture
  may add a `payload_omitted`, and a writer may log events of its own about a fault; neither is expected, and either may
  be lost. `_leeway` is the most that these can add.
- Declaring less can be right, but only for the records at the very end, which no later record follows. The writer may
  have died, the fault may have lasted, or nothing more may have fallen due.

Where threads vary the order, only the number of each type is expected. Where the amount of work varies, `losses` takes
what is expected from the faulted run itself, and each failure that does not show its record may have cost one more.

`LossCheck` reads a stream into the facts below, and the first row of `TABLE` whose facts all hold is the verdict.
Wherever the evidence allows an innocent reading, the fact is left out.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from corteza_ref.format.events import EVENTS

from ...evidence.activity import ATTEMPT_TYPES, OWN_CALL, Activity, ExpectedStream
from ...evidence.streams import AnyLine
from ...evidence.written import Failure, WrittenStream
from ...wording import count
from ..consequences import AFTER_MISSING_RECORDS
from ..judgement import Judgement
from ..rule import Rule

GAP_RECOVERY = Rule(
    "gap.recovery",
    statement="Records that fall due after a fault has lifted are written.",
    hint="Never switch recording off. Try again for each record, and reopen the file if an error kills the handle.",
    requirements="GAP-1",
    needs="process",
    leads_to=f"{AFTER_MISSING_RECORDS} gap.exact-count gap.comes-first usage.lost-request",
)
GAP_COMES_FIRST = Rule(
    "gap.comes-first",
    statement="After losing records, a writer writes a gap before the next record.",
    hint="Write the gap first. If the gap fails, count the new record as lost too instead of writing it.",
    requirements="GAP-3",
    needs="process",
    leads_to=AFTER_MISSING_RECORDS,
    case_of="gap.exact-count",
)
GAP_EXACT_COUNT = Rule(
    "gap.exact-count",
    statement="The gaps in a stream add up to exactly the records that are missing from it.",
    hint="Count each record that was not written, those cut short and those that could not be built included. Do not "
    "count a failed gap, and reset the count only when a gap has been written.",
    requirements="RECORD-4 GAP-2 GAP-4",
    source="reading",
    needs="process",
    leads_to=AFTER_MISSING_RECORDS,
)


NO_RECOVERY = "The writer did not record again, although the fault had lifted and more records fell due."
_NO_STREAM = "No stream was written, although the fault had lifted and more records fell due."

Fact = Literal[
    "surplus",  # the stream holds more records than expected, beyond the leeway
    "overdeclared",  # the gaps exceed what is missing, beyond the leeway
    "underdeclared",
    "wrote-on",  # a record follows more missing ones than all of the gaps declare
    "killed",
    "had-its-chance",  # the fault had lifted before the last record fell due
    "stopped",  # nothing was written after the last failure
    "fault-may-have-lasted",
    "too-many-steps",  # more calls into the writer went unrecorded than the failures can explain
    "gap-came-late",  # a record stands between a loss and the gap that declares it
]
Verdict = Literal["correct", "extra-records", "wrong-count", "no-recovery", "late-gap"]

TABLE: tuple[tuple[set[Fact], Verdict], ...] = (
    ({"surplus"}, "extra-records"),
    ({"overdeclared"}, "wrong-count"),
    ({"underdeclared", "wrote-on"}, "wrong-count"),
    ({"underdeclared", "killed"}, "correct"),
    ({"underdeclared", "had-its-chance", "stopped"}, "no-recovery"),
    ({"underdeclared", "had-its-chance"}, "wrong-count"),
    ({"underdeclared", "fault-may-have-lasted"}, "correct"),
    ({"underdeclared", "too-many-steps"}, "no-recovery"),
    ({"underdeclared"}, "correct"),
    ({"gap-came-late"}, "late-gap"),
    (set(), "correct"),
)


def decide(facts: set[Fact]) -> Verdict:
    return next(verdict for needed, verdict in TABLE if needed <= facts)


class _Shortfall(NamedTuple):
    """At this record, more had surely gone missing than the gaps before it declare."""

    line: AnyLine
    missing: int


class LossCheck:
    def __init__(self, activity: Activity, parts: Sequence[WrittenStream], expected: ExpectedStream) -> None:
        """`parts` is one stream, or several where the writer moved to a new file."""
        self.activity = activity
        self.parts = parts
        self.traced = all(part.traced for part in parts)
        self.failures = sorted({failure.at: failure for part in parts for failure in part.failures}.values())
        self.obstructed = bool(self.failures) if activity.traced else activity.obstructed
        self._all_expected = expected.types
        self._all_lines = [line for part in parts for line in part.records]
        # A failed capture changes which payloads are omitted, so then those records are left out of the comparison.
        self._uncompared = {"payload_omitted"} if activity.captures_at_risk else set()
        self._expected = [kind for kind in expected.types if kind not in self._uncompared]
        kinds = {"gap", *self._expected}
        compared = (line for line in self._all_lines if line.type not in self._uncompared)
        self._lines = [line for line in compared if line.type in kinds or None in kinds]
        self._gaps = [line for line in self._lines if line.type == "gap"]
        self.declared = sum(gap.declared_lost for gap in self._gaps)
        self.missing = len(self._expected) - (len(self._lines) - len(self._gaps))
        self._is_ordered, self._is_exact = expected.is_ordered, expected.is_exact
        self._shortfalls = self._find_shortfalls() if expected.is_ordered else []
        self._unwritten = self._find_unwritten()
        self.facts = self._find_facts()
        self.verdict = decide(self.facts)

    @property
    def went_on(self) -> bool:
        """Whether the writer is known to have had its chance to account for every failure."""
        return self.activity.seen.recovered or not self.obstructed or (self.traced and not self._unanswered())

    def report(self, judgement: Judgement) -> None:
        last = self._lines[-1] if self._lines else None
        if self.verdict == "extra-records":
            message = f"The stream holds {count(-self.missing, 'record')} more than a clean run writes."
            if sum(line.type in ATTEMPT_TYPES for line in self._lines) > sum(map(self._expected.count, ATTEMPT_TYPES)):
                message += " Some are requests: if the host asked again because recording failed, it breaks HOST-2."
            counts: dict[str, Any] = {"expected": len(self._expected), "found": len(self._expected) - self.missing}
            judgement.fail(GAP_EXACT_COUNT, message, symptom="extra records", **counts, **self._place(None))
        elif self.verdict == "wrong-count":
            self._report_count(judgement)
        elif self.verdict == "no-recovery":
            expected = f"a gap, and the records up to {self._unwritten[-1] or 'the end'}"
            found = f"the last {count(len(self._unwritten), 'record')} missing"
            message = NO_RECOVERY if last else _NO_STREAM
            judgement.fail(GAP_RECOVERY, message, expected=expected, found=found, **self._place(last))
        elif self.verdict == "late-gap":
            line = self._shortfalls[0].line
            message = f"This {line.type} was written ahead of the gap for the records lost before it."
            judgement.fail(GAP_COMES_FIRST, message, expected="a gap", found=f"a {line.type}", symptom="", **line.place)

    def _report_count(self, judgement: Judgement) -> None:
        wrote_on = "wrote-on" in self.facts
        missing = self._shortfalls[-1].missing if wrote_on else max(self.missing, 0)
        due = "that a clean run writes" if self._is_exact else "that this run shows to have been due"
        lacks = f"lacks {count(missing, 'record')} {due}" if missing else "has every record"
        said = f"its gaps add up to {self.declared}" if self._gaps else "it has no gap"
        line = self._gaps[-1] if self._gaps else self._shortfalls[0].line if wrote_on else self._first_after_failure()
        expected = f"lost_records adding up to {missing}" if missing else "no gap"
        message = f"The stream {lacks}, and {said}."
        if not self._all_lines:
            message = f"No stream was written, where a clean run writes {count(missing, 'record')}."
        symptom = (
            "overcounted" if self.declared > missing else "undercounted" if self._gaps else "undercounted (no gap)"
        )
        place = self._place(line)
        judgement.fail(GAP_EXACT_COUNT, message, expected=expected, found=self.declared, symptom=symptom, **place)

    def _place(self, line: AnyLine | None) -> dict[str, Any]:
        return line.place if line else {"path": self.parts[-1].path or None}

    def _find_facts(self) -> set[Fact]:
        seen, shortfalls, most = self.activity.seen, self._shortfalls, self.missing + self._leeway()
        last = next((line for line in reversed(self._lines) if line.type != "gap"), None)
        ends_early = last is None or (self._is_ordered and [last.type] != self._expected[-1:])
        steps = sum(kind in OWN_CALL for kind in self._unwritten)
        holds: dict[Fact, object] = {
            "surplus": most < 0,
            "overdeclared": self.declared > most,
            "underdeclared": self.declared < self.missing,
            "wrote-on": shortfalls and shortfalls[-1].line is last and self.declared < shortfalls[-1].missing,
            "killed": seen.killed,
            "had-its-chance": seen.recovered or (self.went_on and not seen.unbuildable),
            "stopped": self.obstructed and (self._unanswered() if self.traced else ends_early),
            "fault-may-have-lasted": self.obstructed and not (self.traced and seen.lifted),
            "too-many-steps": steps > seen.unbuildable + sum(map(self._cost, self._unanswered())),
            "gap-came-late": shortfalls and self._has_gap_after(shortfalls[0].line),
        }
        return {fact for fact, value in holds.items() if value}

    def _find_unwritten(self) -> list[str | None]:
        """The missing records that no gap declares. With no order, the gaps are taken to be for the surest ones."""
        candidates = self._expected
        if not self._is_ordered:
            lacking = Counter(self._expected) - Counter(line.type for line in self._lines)
            candidates = sorted(lacking.elements(), key=lambda kind: kind not in OWN_CALL)
        return candidates[len(candidates) - max(self.missing - self.declared, 0) :]

    def _find_shortfalls(self) -> list[_Shortfall]:
        """Lay the written records on the expected ones, each as early as it fits, which leaves the fewest missing."""
        shortfalls = []
        position = missing = declared = 0
        previous: AnyLine | None = None
        for line in self._lines:
            declared += line.declared_lost
            if line.type == "gap":
                continue
            if previous and previous.doubtful and previous.identity == line.identity:
                declared += 1  # the same record again, or another just like it: either way it explains one place
                continue
            previous = line
            while position < len(self._expected) and self._expected[position] not in (line.type, None):
                position += 1
                missing += 1
            if position == len(self._expected):
                return []  # the order differs from the clean run's, so only totals can be trusted
            position += 1
            if missing > declared and not self._precedes_every_failure(line):
                shortfalls.append(_Shortfall(line, missing))
        return shortfalls

    def _precedes_every_failure(self, line: AnyLine) -> bool:
        return bool(self.failures) and line.arrived is not None and line.arrived < self.failures[0].at

    def _has_gap_after(self, line: AnyLine) -> bool:
        index = next(index for index, other in enumerate(self._lines) if other is line)
        return any(later.type == "gap" for later in self._lines[index:])

    def _first_after_failure(self) -> AnyLine | None:
        start = self.failures[0].at if self.failures else math.inf
        return next((line for line in self._lines if line.arrived is not None and line.arrived > start), None)

    def _unanswered(self) -> list[Failure]:
        """The failures after the last record that the writer knows it wrote."""
        last = max((line.arrived or 0 for line in self._all_lines if not line.doubtful), default=-1)
        return [failure for failure in self.failures if failure.at > last]

    def _cost(self, failure: Failure) -> float:
        """The most calls into the writer that one failure can have left unrecorded."""
        if self.activity.expected and self.activity.expected.batches and not failure.is_write:
            return math.inf
        return max(1, sum(line.type in OWN_CALL for line in failure.carried))

    def _leeway(self) -> float:
        """How far the gaps may exceed what is missing."""
        landed_anyway = sum(line.declared_lost or 1 for line in self._all_lines if line.doubtful)
        unseen = 0 if self._is_exact else self.activity.seen.unbuildable + sum(map(self._cost, self._blind()))
        return landed_anyway + unseen + self._own_events_lost() + self._omissions_lost()

    def _omissions_lost(self) -> float:
        if not (self._uncompared and self.obstructed):
            return 0
        if not self.traced:
            return math.inf
        faulted_captures = sum(call.place != "stream" for _, call in self.activity.failures)
        written = sum(line.type in self._uncompared for line in self._all_lines)
        unwritten = max(self._all_expected.count("payload_omitted") - written, 0)
        blind = self._blind()
        if not faulted_captures and self._all_lines:  # the store is usable once the stream has a record
            blind = [failure for failure in blind if failure.at < (self._all_lines[0].arrived or 0)]
        return unwritten + max(faulted_captures, self._carried(self._uncompared.__contains__) + len(blind))

    def _own_events_lost(self) -> float:
        def is_own(kind: str) -> bool:
            return kind not in EVENTS and kind not in self._all_expected

        carried = self._carried(is_own)
        if not (self.obstructed and (carried or any(is_own(line.type) for line in self._all_lines))):
            return 0
        return carried + len(self._blind()) if self.traced else math.inf

    def _carried(self, counts: Callable[[str], bool]) -> int:
        return sum(counts(line.type) for failure in self.failures for line in failure.carried)

    def _blind(self) -> list[Failure]:
        """The failures that do not show which record they cost."""
        return [failure for failure in self.failures if not failure.carried or failure.carried[0].type == "gap"]
