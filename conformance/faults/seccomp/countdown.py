"""An armed fault that is shown every call, and says which of them it wants."""

from __future__ import annotations

import errno
import os
import time
from typing import Literal, NamedTuple

from ..cuts import cut_position
from ..handle import GIVE_WAY_CALLS, GIVE_WAY_SECONDS, Handle
from ..model import Fault, FileCall

_LACK_OF_SPACE = ("ENOSPC", "EDQUOT", "EFBIG")
_NEEDS_NO_SPACE = ("unlink", "rmdir", "truncate")


class Claim(NamedTuple):
    by: Countdown
    action: Literal["error", "tear", "kill", "occupy"]
    keep: int | None = None  # the bytes of a write to let through


class Countdown(Handle):
    """Asking changes nothing, because a signal can withdraw a call: only those that were answered are counted."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.errno: int = getattr(errno, fault.errno)
        self._seen = 0
        self._attempts = 0
        self._fired_at = 0.0

    def claim(self, mutation: FileCall) -> Claim | None:
        if not self.active:
            return None
        if self.fired:
            return Claim(self, "error") if self._spreads_to(mutation) else None
        if not self._matches(mutation) or self._seen + 1 < self.fault.occurrence:
            return None
        if self.fault.cuts:
            keep = cut_position(self.fault.cut, mutation.data)
            return None if keep is None else Claim(self, self.fault.action, keep)
        if self.fault.action == "occupy" and not _creates_a_name(mutation):
            return None
        return Claim(self, self.fault.action)

    def count(self, mutation: FileCall) -> None:
        if self.active and self._matches(mutation):
            self._seen += 1

    def spend(self, mutation: FileCall) -> None:
        """Its claim on this call was carried out."""
        if not self.fired:
            self.fired, self._fired_at = True, time.monotonic()
        if mutation.injected in ("kill", "occupy"):
            self.active = False
            return
        self.places.add(mutation.place)
        self.failures += not mutation.written
        self._attempts += mutation.injected == "error"
        if self.fault.attempts is not None:
            self.active = self._attempts < self.fault.attempts
        elif self.failures >= GIVE_WAY_CALLS or time.monotonic() - self._fired_at >= GIVE_WAY_SECONDS:
            self.active, self.gave_way = False, True

    def _matches(self, mutation: FileCall) -> bool:
        operation = "write" if self.fault.cuts else self.fault.operation
        return mutation.place in self.fault.places and operation in (None, mutation.operation)

    def _spreads_to(self, mutation: FileCall) -> bool:
        spared = self.fault.errno in _LACK_OF_SPACE and mutation.operation in _NEEDS_NO_SPACE
        return mutation.place in self.fault.later_places and (not spared or mutation.operation == self.fault.operation)


def _creates_a_name(mutation: FileCall) -> bool:
    creates = mutation.operation == "mkdir" or (mutation.operation == "open" and bool(mutation.flags & os.O_CREAT))
    return creates and not mutation.existed
