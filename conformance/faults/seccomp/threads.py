"""Knows the subject's threads, and waits for those that were let go to finish their calls."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..process_tree import status_of
from .listener import Paused

_PATIENCE_SECONDS = 5.0
_TICKS_BEYOND_ANY_CALL = 3


class InFlight:
    """The kernel does not say when a continued call has ended, so that is told from its thread's state."""

    def __init__(self) -> None:
        self._calls: dict[int, Paused] = {}

    def add(self, paused: Paused) -> None:
        self._calls[paused.thread] = paused

    def discard(self, thread: int) -> None:
        self._calls.pop(thread, None)

    def settle(self) -> None:
        while self._calls:
            wait_for_end(self._calls.popitem()[1])


def wait_for_end(paused: Paused, has_ended: Callable[[], bool] = lambda: False) -> None:
    """Patience is counted in the thread's own CPU time, because on a busy machine it may not have run at all."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    first = status = status_of(paused.thread)
    while first and status and not has_ended() and time.monotonic() < deadline:
        running = status.state == b"R" and status.cpu_ticks - first.cpu_ticks < _TICKS_BEYOND_ANY_CALL
        if not running and not (status.state == b"D" and _still_inside(paused)):
            return
        time.sleep(0.00005)
        status = status_of(paused.thread)


def status_field(thread: int, name: bytes) -> bytes:
    """A field of /proc/THREAD/status, some of which go as the thread dies."""
    with open(f"/proc/{thread}/status", "rb", buffering=0) as file:
        _, found, rest = file.read().partition(b"\n%b:" % name)
    if not found:
        raise ProcessLookupError(thread)
    return rest.split()[0]


def _still_inside(paused: Paused) -> bool:
    """Tells a wait for the disk from another deep sleep, such as that of a parent in vfork."""
    try:
        with open(f"/proc/{paused.thread}/syscall", "rb") as file:
            return file.read().split()[0] in (b"running", b"%d" % paused.number)
    except OSError:
        return False
