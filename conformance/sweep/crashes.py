"""Every state in which a crash could leave the directory, from one traced run.

A snapshot taken while a call is paused is what a kill at that call would leave. A kill in mid-write leaves that
snapshot and the first bytes of the write.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ..evidence.snapshot import Entry, Snapshot, take_snapshot
from ..faults.cuts import cut_position
from ..faults.model import Cut, Fault, FileCall
from ..faults.wording import describe
from .points import Point, points_of

_CUTS: tuple[Cut, ...] = ("half", "inside-character", "before-newline")


class CrashState(Struct, frozen=True):
    point: Point
    cut: int | None  # the bytes of the write that got through; None is a crash before the call
    snapshot: Snapshot

    @property
    def fault(self) -> Fault:
        """The real kill that leaves this state."""
        call = self.point.mutation
        occurrence = self.point.occurrence
        return Fault(action="kill", places=(call.place,), operation=call.operation, occurrence=occurrence, cut=self.cut)

    def describe(self) -> str:
        return describe(self.fault)


class Camera:
    """An `on_mutation` callback that keeps a snapshot from before each wanted call, by its index in the trace."""

    def __init__(self, root: Path, wanted: Callable[[int, FileCall], bool] = lambda index, mutation: True) -> None:
        self.states: dict[int, Snapshot] = {}
        self._root = root
        self._wanted = wanted
        self._calls = 0
        self._entries: dict[Entry, Entry] = {}  # so that a file's bytes are held once, however many states show them

    def __call__(self, mutation: FileCall) -> None:
        if self._wanted(self._calls, mutation):
            snapshot = take_snapshot(self._root)
            self.states[self._calls] = {path: self._entries.setdefault(each, each) for path, each in snapshot.items()}
        self._calls += 1


def crash_states(trace: Sequence[FileCall], states: Mapping[int, Snapshot], final: Snapshot) -> Iterator[CrashState]:
    """The distinct states at the calls that have a snapshot. `final`, which is no crash, is left out."""
    seen = {frozenset(final.items())}
    for point in points_of(trace):
        if point.index not in states:
            continue
        for state in (CrashState(point, None, states[point.index]), *_mid_write(point, states[point.index], final)):
            if (key := frozenset(state.snapshot.items())) not in seen:
                seen.add(key)
                yield state


def _mid_write(point: Point, before: Snapshot, final: Snapshot) -> Iterator[CrashState]:
    call = point.mutation
    entry = before.get(call.path)
    if call.operation != "write" or entry is None or entry.content is None:
        return
    for cut in _CUTS if call.place == "stream" else _CUTS[:1]:
        if kept := cut_position(cut, call.data):
            content = entry.content + call.data[:kept]
            # A trace has no offsets. Only a stream that ends up with these bytes in this place was appended to.
            if call.place != "stream" or (call.path in final and (final[call.path].content or b"").startswith(content)):
                yield CrashState(point, kept, before | {call.path: Entry(content, entry.mode)})
