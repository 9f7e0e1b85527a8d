"""Sets up and removes the faults of tiers `limit` and `paths`."""

from __future__ import annotations

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from .. import process_tree
from ..abilities import Means, means_of
from ..handle import GIVE_WAY_SECONDS, Handle
from ..launch import Launch
from ..model import Fault, FaultError, Tier
from .obstacles import Obstacle, StoreLimit, StoreSwap, StreamLimit, StreamSwap, stream_sizes

_OBSTACLES: dict[Means | None, type[Obstacle]] = {
    "limit-stream": StreamLimit,
    "limit-store": StoreLimit,
    "swap-store": StoreSwap,
    "swap-streams": StreamSwap,
}


class UntracedInjector:
    trace = None

    def __init__(
        self,
        root: str,
        tier: Tier,
        sessions: process_tree.Sessions,
        set_own_limit: Callable[[int | None], object] | None,
    ) -> None:
        self._root, self._tier = root, tier
        self._set_limit = partial(_set_size_limit, sessions) if tier == "limit" else set_own_limit
        self._limit: int | None = None
        self._timers: dict[Obstacle, threading.Timer] = {}  # of the obstacles that stand
        self._lock = threading.RLock()

    def spawn(self, launch: Launch) -> subprocess.Popen[bytes]:
        self._inherited = stream_sizes(self._root)
        return launch.spawn()

    def arm(self, fault: Fault) -> Handle:
        kind = _OBSTACLES[means_of(self._tier, fault, own_limit=self._set_limit is not None)]
        with self._lock:
            try:
                obstacle = kind(fault, self._root, self._inherited)
            except OSError as error:
                raise FaultError(f"cannot set up a fault in {self._root}: {error}") from error
            self._timers[obstacle] = timer = threading.Timer(GIVE_WAY_SECONDS, self._give_way, [obstacle])
            timer.daemon = True
            self._apply_limit()
            if self._tier == "limit" or obstacle.size_limit is None:  # a stuck subject cannot move its own limit
                timer.start()
        return obstacle

    def lift(self, handle: Handle) -> None:
        with self._lock:
            if isinstance(handle, Obstacle) and handle in self._timers:
                self._timers.pop(handle).cancel()
                handle.lift()  # reads the disk while the limit still holds
                self._apply_limit()

    def unexplained(self) -> list[str]:
        return []

    def all_gone(self) -> bool:
        return False

    def check(self) -> None:
        """Nothing is served in the background."""

    def close(self) -> None:
        with self._lock:
            self._set_limit = None  # nobody is left to limit
            for obstacle in reversed(list(self._timers)):
                self.lift(obstacle)

    def _give_way(self, obstacle: Obstacle) -> None:
        with self._lock:
            obstacle.gave_way = obstacle.active
            self.lift(obstacle)

    def _apply_limit(self) -> None:
        limit = min((each.size_limit for each in self._timers if each.size_limit is not None), default=None)
        if limit != self._limit and self._set_limit:
            self._limit = limit
            self._set_limit(limit)


def _set_size_limit(sessions: process_tree.Sessions, size: int | None) -> None:
    """Move the soft limit of every process. None gives back the limit that the subject inherited from the runner."""
    assert sys.platform == "linux"
    import resource

    done: set[int] = set()
    while waiting := process_tree.members(sessions) - done:  # again, for children that were forked meanwhile
        for pid in waiting:
            with suppress(ProcessLookupError):
                _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
                soft = resource.getrlimit(resource.RLIMIT_FSIZE)[0] if size is None else size
                if hard != resource.RLIM_INFINITY and not 0 <= soft <= hard:
                    soft = hard
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))
        done |= waiting
