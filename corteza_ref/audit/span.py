"""What turns, attempts, calls, deliveries and dispatches share: a start, and at most one ending."""

import os
from abc import ABC, abstractmethod
from threading import Lock
from types import TracebackType
from typing import Self

from .conditions import Condition
from .runtime import Runtime


class Span(ABC):
    """Starts when it is made. Leaving its `with` block ends it, unless it has ended already."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._started_ns = runtime.monotonic_ns()
        self._pid = os.getpid()
        self._ending = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            self.end()
        else:
            self.fail(error)

    @abstractmethod
    def end(self) -> object:
        """Record an ordinary ending."""

    @abstractmethod
    def fail(self, error: BaseException | Condition) -> object:
        """Record an ending by an error or an interrupt."""

    @property
    def is_open(self) -> bool:
        return not self._ending.locked() and not self._is_inherited()

    def _is_inherited(self) -> bool:
        """What was open at a fork is the parent's to end."""
        return self._pid != os.getpid()

    def _take_ending(self) -> bool:
        """True for the one caller that gets to record the ending."""
        return not self._is_inherited() and self._ending.acquire(blocking=False)

    def _elapsed_ms(self) -> float:
        return (self._runtime.monotonic_ns() - self._started_ns) // 1000 / 1000
