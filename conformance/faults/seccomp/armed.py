"""Decides which calls an armed fault applies to."""

from __future__ import annotations

import errno
import os
import posixpath
from typing import NamedTuple

from ..cuts import cut_position, records_in
from ..errnos import LACK_OF_SPACE, frees_space, possible_errnos
from ..handle import GIVE_WAY_CALLS, Handle
from ..model import WATCHABLE, Action, Fault, FileCall
from ..occupation import StreamName, stream_named_by


class Claim(NamedTuple):
    by: ArmedFault
    action: Action
    keep: int | None = None  # the bytes of a write to let through


class ArmedFault(Handle):
    """`claim` changes nothing, because a signal can withdraw a call: only those that were answered are counted."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.errno: int = getattr(errno, fault.errno)
        self._seen = 0
        self._attempts = 0
        self._fired_at = 0.0

    def claim(self, call: FileCall) -> Claim | None:
        fault = self.fault
        if not self.active:
            return None
        if self.fired:
            return Claim(self, "error") if self._spreads_to(call) else None
        matches = self._matches(call)[max(0, fault.occurrence - 1 - self._seen) :]
        if not matches:
            return None
        if fault.cuts:
            part = slice(0, None) if fault.cut == "after-leading-newline" else matches[0]
            keep = cut_position(fault.cut, call.data[part])
            return None if keep is None else Claim(self, fault.action, part.start + keep)
        if fault.action == "occupy" and not _creates_a_name(call):
            return None
        if fault.action == "error" and fault.realistic and fault.errno not in possible_errnos(call):
            return None
        return Claim(self, fault.action)

    def count(self, call: FileCall) -> None:
        if self.active and not self.fired:
            self._seen += len(self._matches(call))

    def spend(self, call: FileCall) -> None:
        """Its claim on this call was carried out."""
        if not self.fired:
            self.fired, self._fired_at = True, call.time
        if call.injected in ("kill", "occupy"):
            self.active = False
            self.occupied = call.path if call.injected == "occupy" else None
            return
        if call.place != "stderr":
            self.places.add(call.place)
        self.failures += not call.written
        self.failing_seconds = call.time - self._fired_at
        self._attempts += call.injected == "error"
        if self.fault.attempts is not None:
            self.active = self._attempts < self.fault.attempts
        elif self.gives_way and self.failures >= GIVE_WAY_CALLS:
            self.active, self.gave_way = False, True

    def _matches(self, call: FileCall) -> list[slice]:
        """The occurrences in this call, as parts of its data: the whole of it, or each record of the wanted type."""
        fault = self.fault
        operation = "write" if fault.cuts or fault.record else fault.operation
        fits = call.operation == operation if operation else call.operation not in WATCHABLE
        if not fits or call.place not in fault.places:
            return []
        if fault.record:
            return [part for event_type, part in records_in(call.data) if event_type == fault.record]
        return [slice(0, None)]

    def _spreads_to(self, call: FileCall) -> bool:
        fault = self.fault
        if call.place not in fault.later_places:
            return False
        if fault.realistic:
            return fault.errno in possible_errnos(call)
        if call.operation == fault.operation or call.place == "stderr":
            return True
        if call.operation in WATCHABLE or fault.operation in WATCHABLE:
            return False
        return not (fault.errno in LACK_OF_SPACE and frees_space(call))


class FirstSight(Handle):
    """An `occupy` that acts when a stream id first shows in any path, so that the writer cannot have looked before."""

    def __init__(self, fault: Fault, earlier_calls: list[FileCall]) -> None:
        super().__init__(fault)
        self._known: set[StreamName] = set()
        self._listed: set[str] = set()
        self._seen = 0
        for call in earlier_calls:
            self._new_name(call)

    def name_to_take(self, call: FileCall) -> StreamName | None:
        name = self._new_name(call) if self.active else None
        self._seen += name is not None
        return name if self._seen >= self.fault.occurrence else None

    def _new_name(self, call: FileCall) -> StreamName | None:
        if call.operation == "list" and call.descriptor is not None:
            self._listed.add(call.path)
        name = stream_named_by(call.path)
        if name is None or name in self._known:
            return None
        self._known.add(name)
        # A writer that has listed the folder has looked for every name.
        folder = posixpath.dirname(name.path_in(self.fault.places[0])) or "."
        return None if call.existed or folder in self._listed else name


def _creates_a_name(call: FileCall) -> bool:
    creates = call.operation == "mkdir" or (call.operation == "open" and bool(call.flags & os.O_CREAT))
    return creates and not call.existed
