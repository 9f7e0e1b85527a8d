"""The calls of a clean run, named so that a later run can be faulted at the same one, and sorted by what they do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count, pairwise

from msgspec import Struct, structs

from ..evidence.fragments import visible_type
from ..faults.model import WATCHABLE, Fault, FileCall
from ..faults.occupation import StreamName, stream_named_by
from ..faults.places import is_payload

# Past these, one more stream, or one more capture for the same record, is taken to be like the last.
_DISTINCT_STREAMS = 3
_DISTINCT_CAPTURES = 5


class Point(Struct, kw_only=True):
    """Points of one `sort` are the same step of a writer. Those of one `setting` are reached in the same way."""

    index: int  # in the trace. Watched calls and those to the provider are numbered after it
    call: FileCall
    occurrence: int  # among the calls with the same place and operation, which other processes disturb the least
    record_type: str = ""  # of the record that a write to a stream begins
    occurrence_of_type: int = 0
    sort: Hashable = ()
    setting: Hashable = ()
    hands_over: str = ""  # it is the last write before another writer or process begins one
    later_writes: int = 0  # to its stream: the room in which a writer can show that it recovers

    @property
    def name(self) -> str:
        """Such as `stream:write:3`."""
        return f"{self.call.place}:{self.call.operation}:{self.occurrence}"

    @property
    def sort_of_call(self) -> str:
        return f"{self.call.place} {self.call.operation}"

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


def is_stream_write(call: FileCall) -> bool:
    return call.place == "stream" and call.operation == "write"


def is_change(call: FileCall) -> bool:
    return call.operation not in WATCHABLE and call.place != "provider"


def record_begun_by(call: FileCall) -> str:
    """The type of the record that a write to a stream begins. Empty for any other call."""
    return visible_type(call.data) if call.place == "stream" and call.data.lstrip().startswith(b"{") else ""


def points_of(calls: Sequence[FileCall]) -> list[Point]:
    """Takes the calls in the order that they came, and gives the points by index."""
    occurrences: Counter[tuple[str, str]] = Counter()
    records: Counter[str] = Counter()
    indexes = {True: count(), False: count(sum(map(is_change, calls)))}
    by_stream: defaultdict[StreamName | None, list[Point]] = defaultdict(list)
    for call in calls:
        record_type = record_begun_by(call)
        occurrences[call.place, call.operation] += 1
        records[record_type] += 1
        point = Point(
            index=next(indexes[is_change(call)]),
            call=call,
            occurrence=occurrences[call.place, call.operation],
            record_type=record_type,
            occurrence_of_type=records[record_type],
        )
        by_stream[stream_named_by(call.path)].append(point)
    for number, name in enumerate(sorted(by_stream, key=lambda name: name is None)):
        _classify(by_stream[name], min(number, _DISTINCT_STREAMS - 1))
    points = sorted((point for points in by_stream.values() for point in points), key=lambda point: point.index)
    for point, following in pairwise(each for each in points if is_stream_write(each.call)):
        if following.call.path != point.call.path:
            to = "writer" if following.call.pid == point.call.pid else "process"
            point.hands_over = f"to a new {to}" if following.sort == "first write" else f"to another {to}"
    return points


def _classify(points: list[Point], stream: int) -> None:
    """The points of one stream, with those of its reservation and its store."""
    writes = sum(is_stream_write(point.call) for point in points)
    types = ["", *(point.record_type for point in points if point.record_type), ""]
    written = begun = captures = 0
    for point in points:
        call, previous, following = point.call, types[begun], types[begun + 1]
        if is_stream_write(call):
            written, begun, captures = written + 1, begun + bool(point.record_type), 0
            point.sort = "first write" if written == 1 else "last write" if written == writes else point.record_type
            point.setting = stream, previous, point.record_type
        else:
            depth = call.path.count("/") if call.operation == "mkdir" else 0
            point.sort = call.place, call.operation, call.existed, is_payload(call.path), depth
            if call.place == "store" and is_change(call):
                point.setting = stream, following, min(captures, _DISTINCT_CAPTURES - 1)
                captures += is_payload(call.path) and not call.existed
            else:
                point.setting = stream * is_change(call), call.place, call.operation
        point.later_writes = writes - written
