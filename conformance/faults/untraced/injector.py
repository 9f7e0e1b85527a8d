"""Sets up and removes the faults of tiers `limit` and `paths`."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from .. import process_tree
from ..abilities import Means, means_of
from ..handle import Handle
from ..launch import Launch
from ..model import Descriptors, Fault, FaultError, FileCall, Tier
from ..places import stream_sizes
from .obstacles import Obstacle, StoreLimit, StoreSwap, StreamLimit, StreamSwap

_OBSTACLES: dict[Means | None, type[Obstacle]] = {
    "limit-stream": StreamLimit,
    "limit-store": StoreLimit,
    "swap-store": StoreSwap,
    "swap-streams": StreamSwap,
}


class UntracedInjector:
    trace = all_calls = None

    def __init__(
        self,
        root: str,
        tier: Tier,
        sessions: process_tree.Sessions,
        set_own_limit: Callable[[int | None], object] | None,
    ) -> None:
        self._root, self._tier, self._sessions = root, tier, sessions
        self._set_limit = partial(_set_size_limit, sessions) if tier == "limit" else set_own_limit
        self._limit: int | None = None
        self._standing: list[Obstacle] = []

    def spawn(self, launch: Launch) -> subprocess.Popen[bytes]:
        self._inherited = stream_sizes(self._root)
        return launch.spawn()

    def arm(self, fault: Fault) -> Handle:
        kind = _OBSTACLES[means_of(self._tier, fault, own_limit=self._set_limit is not None)]
        try:
            obstacle = kind(fault, self._root, self._inherited)
        except OSError as error:
            raise FaultError(f"cannot set up a fault in {self._root}: {error}") from error
        self._standing.append(obstacle)
        self._apply_limit()
        return obstacle

    def lift(self, handle: Handle) -> None:
        if isinstance(handle, Obstacle) and handle in self._standing:
            self._standing.remove(handle)
            handle.lift()  # reads the disk while the limit still holds
            self._apply_limit()

    def unexplained(self, other_calls: Iterable[FileCall]) -> dict[str, str]:
        return {}

    def descriptors(self) -> Descriptors | None:
        if sys.platform != "linux":
            return None
        links = [link for pid in process_tree.members(self._sessions) for link in process_tree.descriptor_links(pid)]
        return Descriptors(sum(f"{os.path.realpath(link)}/".startswith(f"{self._root}/") for link in links), len(links))

    def all_gone(self) -> bool:
        return False

    def check(self) -> None:
        """Nothing is served in the background."""

    def close(self) -> None:
        self._set_limit = None  # nobody is left to limit
        for obstacle in self._standing[::-1]:
            self.lift(obstacle)

    def _apply_limit(self) -> None:
        limit = min((each.size_limit for each in self._standing if each.size_limit is not None), default=None)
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
