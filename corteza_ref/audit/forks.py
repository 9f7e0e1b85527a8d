"""A forked child is a new process: whatever holds per-process state starts afresh there."""

import os
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def after_fork(self) -> None: ...


_watched: WeakSet[ForkAware] = WeakSet()


def reset_after_fork(holder: ForkAware) -> None:
    _watched.add(holder)


def _reset_all() -> None:
    for holder in list(_watched):
        holder.after_fork()


os.register_at_fork(after_in_child=_reset_all)
