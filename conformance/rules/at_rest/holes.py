"""The places in a stream where records may be missing, and how many each can excuse."""

from __future__ import annotations

import math
from bisect import bisect_right
from operator import attrgetter
from typing import Literal

from msgspec import Struct

MAX_HOLES = 512

# counted: a gap, or a fragment that one follows. retried: the record was written again, so nothing is missing.
# damage: nobody counted what stood there. opaque: a record does stand there, but it could not be judged.
Cause = Literal["counted", "retried", "damage", "opaque"]


class Hole(Struct, gc=False):
    """`kind` is as much of the type of what stood there as is known."""

    line: int
    cause: Cause
    room: float
    kind: str = ""

    def fits(self, kind: str) -> bool:
        return kind.startswith(self.kind) or self.kind.startswith(kind)


class Holes:
    """Holes arrive in order. The oldest are folded into one that excuses anything, which bounds time and memory."""

    def __init__(self) -> None:
        self.last_line = 0
        self._holes: list[Hole] = []

    def add(self, hole: Hole) -> None:
        self.last_line = hole.line
        self._holes.append(hole)
        if len(self._holes) > MAX_HOLES:
            self._holes[: MAX_HOLES // 2] = [Hole(self._holes[MAX_HOLES // 2 - 1].line, "opaque", math.inf)]

    def since(self, line: int, kind: str = "") -> list[Hole]:
        """List the holes after a line where a record of this kind could have stood."""
        first = bisect_right(self._holes, line, key=attrgetter("line"))
        return [hole for hole in self._holes[first:] if hole.fits(kind)]

    def excuse(self, line: int, kind: str) -> bool:
        """Charge a missing record to the earliest hole that has room, which leaves the most for those to come."""
        for hole in self.since(line, kind):
            if hole.room > 0:
                hole.room -= 1
                return True
        return False
