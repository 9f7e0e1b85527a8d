"""A forked child is a new process: whatever holds per-process state starts afresh there."""

import os
import weakref
from typing import Protocol


class ForkAware(Protocol):
    def after_fork(self) -> None: ...


# Not a WeakSet, whose clean-up is Python code: a signal handler's exception inside that would be discarded.
_watched: set[weakref.ref[ForkAware]] = set()


def reset_after_fork(holder: ForkAware) -> None:
    _watched.add(weakref.ref(holder, _watched.discard))


def watched() -> list[ForkAware]:
    return [holder for reference in list(_watched) if (holder := reference())]


def _reset_all() -> None:
    for holder in watched():
        holder.after_fork()


os.register_at_fork(after_in_child=_reset_all)
