"""Lets a command follow its adapters as they run, for someone who is debugging one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

Channel = Literal["stdin", "stdout", "stderr"]


class Watcher:
    """Does nothing. What a subclass is given is not redacted."""

    uses_stderr = False  # so that no progress may be shown there

    def begins(self, scenario: str, *, judged: bool) -> None:
        """A play begins. One that is not `judged` only learns what the writer does with no fault."""

    def greeted(self, pid: int) -> None:
        """A process has answered its hello. It gets no command until this returns."""

    def note(self, pid: int, text: str) -> None:
        """The runner did something to a process."""

    def passed(self, pid: int, channel: Channel, lines: bytes) -> None:
        """Whole lines went through a pipe. This is called from several threads."""


_watchers = [Watcher()]


def watcher() -> Watcher:
    return _watchers[-1]


@contextmanager
def watched_by(new: Watcher) -> Iterator[None]:
    """It holds for this process alone."""
    _watchers.append(new)
    try:
        yield
    finally:
        _watchers.pop()
