"""Decides which calls an armed fault applies to."""

from __future__ import annotations

import errno
import os
import time
from typing import NamedTuple

from ..cuts import cut_position
from ..handle import GIVE_WAY_CALLS, GIVE_WAY_SECONDS, Handle
from ..model import Action, Fault, FileCall

_LACK_OF_SPACE = ("ENOSPC", "EDQUOT", "EFBIG")
_NEEDS_NO_SPACE = ("unlink", "rmdir", "truncate")


class Claim(NamedTuple):
    by: ArmedFault
    action: Action
    keep: int | None = None  # the bytes of a write to let through


class ArmedFault(Handle):
    """Asking changes nothing, because a signal can withdraw a call: only those that were answered are counted."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.errno: int = getattr(errno, fault.errno)
        self._seen = 0
        self._attempts = 0
        self._fired_at = 0.0

    def claim(self, call: FileCall) -> Claim | None:
        if not self.active:
            return None
        if self.fired:
            return Claim(self, "error") if self._spreads_to(call) else None
        if not self._matches(call) or self._seen + 1 < self.fault.occurrence:
            return None
        if self.fault.cuts:
            keep = cut_position(self.fault.cut, call.data)
            return None if keep is None else Claim(self, self.fault.action, keep)
        if self.fault.action == "occupy" and not _creates_a_name(call):
            return None
        return Claim(self, self.fault.action)

    def count(self, call: FileCall) -> None:
        if self.active and self._matches(call):
            self._seen += 1

    def spend(self, call: FileCall) -> None:
        """Its claim on this call was carried out."""
        if not self.fired:
            self.fired, self._fired_at = True, time.monotonic()
        if call.injected in ("kill", "occupy"):
            self.active = False
            return
        self.places.add(call.place)
        self.failures += not call.written
        self._attempts += call.injected == "error"
        if self.fault.attempts is not None:
            self.active = self._attempts < self.fault.attempts
        elif self.failures >= GIVE_WAY_CALLS or time.monotonic() - self._fired_at >= GIVE_WAY_SECONDS:
            self.active, self.gave_way = False, True

    def _matches(self, call: FileCall) -> bool:
        operation = "write" if self.fault.cuts else self.fault.operation
        return call.place in self.fault.places and operation in (None, call.operation)

    def _spreads_to(self, call: FileCall) -> bool:
        spared = self.fault.errno in _LACK_OF_SPACE and call.operation in _NEEDS_NO_SPACE
        return call.place in self.fault.later_places and (not spared or call.operation == self.fault.operation)


def _creates_a_name(call: FileCall) -> bool:
    creates = call.operation == "mkdir" or (call.operation == "open" and bool(call.flags & os.O_CREAT))
    return creates and not call.existed
