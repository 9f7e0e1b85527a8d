"""The calls of a clean run, named so that a later run can be faulted at the same one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from ..evidence.fragments import visible_type
from ..faults.model import FileCall


class Point(Struct, frozen=True):
    index: int  # in the trace
    mutation: FileCall
    occurrence: int  # among the calls with the same place and operation, which other processes disturb the least

    @property
    def name(self) -> str:
        return f"{self.mutation.place}:{self.mutation.operation}:{self.occurrence}"

    @property
    def subject(self) -> str:
        """The type of the record that a write to a stream begins."""
        return visible_type(self.mutation.data.lstrip()) if self.mutation.place == "stream" else ""

    @property
    def can_fail(self) -> bool:
        """Not the host's own files, and not a call that changes nothing, whose answer a full disk leaves the same."""
        call = self.mutation
        if call.operation == "mkdir":
            return not call.existed
        return call.place != "other" and (call.existed or call.operation not in ("unlink", "rmdir"))

    def describe(self) -> str:
        return f"{self.name} ({self.subject})" if self.subject else self.name


def points_of(trace: Sequence[FileCall]) -> list[Point]:
    seen: Counter[tuple[str, str]] = Counter()
    points = []
    for index, mutation in enumerate(trace):
        seen[mutation.place, mutation.operation] += 1
        points.append(Point(index, mutation, seen[mutation.place, mutation.operation]))
    return points
