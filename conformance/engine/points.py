"""The calls of a clean run, named so that a later run can be faulted at the same one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, structs

from ..evidence.fragments import visible_type
from ..faults.model import Fault, FileCall


class Point(Struct, frozen=True):
    index: int  # in the trace
    call: FileCall
    occurrence: int  # among the calls with the same place and operation, which other processes disturb the least
    record_type: str = ""  # of the record that a write to a stream begins
    occurrence_of_type: int = 0

    @property
    def name(self) -> str:
        """Such as `stream:write:3`."""
        return f"{self.call.place}:{self.call.operation}:{self.occurrence}"

    @property
    def names(self) -> tuple[str, ...]:
        """A write that begins a record also has a name such as `stream:write:request_end:2`."""
        by_meaning = f"stream:write:{self.record_type}:{self.occurrence_of_type}"
        return (self.name, by_meaning) if self.record_type else (self.name,)

    def aim(self, fault: Fault) -> Fault:
        """The same fault, starting at this call."""
        call = self.call
        return structs.replace(fault, places=(call.place,), operation=call.operation, occurrence=self.occurrence)

    def describe(self) -> str:
        return f"{self.name} ({self.record_type})" if self.record_type else self.name


def points_of(trace: Sequence[FileCall]) -> list[Point]:
    calls: Counter[tuple[str, str]] = Counter()
    records: Counter[str] = Counter()
    points = []
    for index, call in enumerate(trace):
        begins_record = call.place == "stream" and call.data.lstrip().startswith(b"{")
        record_type = visible_type(call.data) if begins_record else ""
        calls[call.place, call.operation] += 1
        records[record_type] += 1
        points.append(Point(index, call, calls[call.place, call.operation], record_type, records[record_type]))
    return points
