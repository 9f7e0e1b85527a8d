"""Every state in which a crash could leave the directory, from one traced run.

A snapshot taken while a call is paused is what a kill at that call would leave. A kill in mid-write leaves that
snapshot and the first bytes of the write.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from msgspec import Struct, structs

from ..evidence.snapshot import Entry, Snapshot
from ..faults.cuts import cut_position
from ..faults.model import Cut, Fault
from ..faults.places import is_payload, place_of
from .driver import Recording
from .kinds import CRASH
from .points import Point, points_of
from .snapshots import CallFilter, SnapshotLog

# Each state is judged whole, so a long program gets as many snapshots as fit in this much reading.
_SNAPSHOT_BYTES = 400_000_000
_BYTES_PER_ENTRY = 4096
_FEWEST_SNAPSHOTS = 20
_MOST_SNAPSHOTS = 2000

_CUTS: tuple[Cut, ...] = ("half", "inside-character", "before-newline")


class CrashState(Struct, frozen=True):
    point: Point
    cut: int | None  # the bytes of the write that got through; None is a crash before the call
    snapshot: Snapshot

    @property
    def fault(self) -> Fault:
        """The real kill that leaves this state."""
        return structs.replace(self.point.aim(CRASH.fault), cut=self.cut)

    @property
    def debris(self) -> frozenset[str]:
        """What it leaves unfinished. States that agree on this are alike to a program that starts on them."""
        return frozenset(_debris_of(path, entry) for path, entry in self.snapshot.items()) - {""}


def _debris_of(path: str, entry: Entry) -> str:
    place, content = place_of(path), entry.content
    if place == "store" and content is not None:
        return "" if is_payload(path) else "staging file"
    if place != "stream" or content is None:
        return place if place == "reservation" else ""
    if not content or content.endswith(b"\n"):
        return "whole stream" if content else "empty stream"
    return "torn line" if content[-1:].isascii() else "torn character"


def crash_points(first: Recording, seed: int = 0, point: str | None = None) -> CallFilter:
    """The calls to snapshot in the next run: the named one, or all, unless the first run shows that to be too much."""
    calls = len(first.trace)
    size = sum(_BYTES_PER_ENTRY + len(entry.content or b"") for entry in first.final.values())
    room = min(max(_SNAPSHOT_BYTES // max(size, 1), _FEWEST_SNAPSHOTS), _MOST_SNAPSHOTS)
    if point is not None:
        chosen = {each.index for each in points_of(first.trace) if point in each.names}
    elif calls <= room:
        chosen = set(range(2 * room))
    else:
        opening = room // 4  # the reservation and the first payload come only once
        chosen = {*range(opening), *Random(seed).sample(range(opening, calls), room - opening)}
    return lambda index, call: index in chosen


def crash_states(points: Sequence[Point], states: SnapshotLog, final: Snapshot) -> Iterator[CrashState]:
    """The distinct states at the calls that have a snapshot, one at a time. `final`, which is no crash, is left out."""
    by_index = {point.index: point for point in points}
    seen = {hash(frozenset(final.items()))}
    for index, before in states.items():
        if point := by_index.get(index):
            for state in (CrashState(point, None, before), *_mid_write(point, before, final)):
                if (key := hash(frozenset(state.snapshot.items()))) not in seen:
                    seen.add(key)
                    yield state


def _mid_write(point: Point, before: Snapshot, final: Snapshot) -> Iterator[CrashState]:
    call = point.call
    entry = before.get(call.path)
    if call.operation != "write" or entry is None or entry.content is None:
        return
    for cut in _CUTS if call.place == "stream" else _CUTS[:1]:
        if kept := cut_position(cut, call.data):
            content = entry.content + call.data[:kept]
            # A trace has no offsets. Only a stream that ends up with these bytes in this place was appended to.
            if call.place != "stream" or (call.path in final and (final[call.path].content or b"").startswith(content)):
                yield CrashState(point, kept, before | {call.path: Entry(content, entry.mode)})
