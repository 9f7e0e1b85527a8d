"""What the jobs share: their error, their account of each item, their age limit and their lock."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from ..format.tree import describe

SECONDS_PER_DAY = 86_400


class HousekeepingError(Exception):
    """A job cannot go on. The message is for its user."""


class Action(NamedTuple):
    path: str  # Relative to the audit directory.
    outcome: Literal["eligible", "archived", "removed", "kept", "failed"]
    detail: str
    bytes: int = 0
    run_again: bool = False  # It was kept for a passing reason, so the job is not done.


def explain(error: HousekeepingError | OSError) -> str:
    return describe(error) if isinstance(error, OSError) else str(error)


def cutoff(days: float) -> float:
    """The time before which something is more than `days` old."""
    if not days >= 0:
        raise ValueError(f"days must be a number, zero or more, not {days}")
    return time.time() - days * SECONDS_PER_DAY


@contextmanager
def working_in(directory: Path, *, only_reading: bool = False) -> Iterator[int]:
    """Keep other jobs out of a directory, unless both only read. The lock leaves no file, and ends with the process."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if only_reading else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HousekeepingError(f"another housekeeping job is working in {directory}") from None
        yield descriptor
    finally:
        os.close(descriptor)
