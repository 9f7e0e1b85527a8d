"""The two notices that tell an operator that records are incomplete."""

import errno
import os
import select
import sys
from collections.abc import Callable

from ..interrupts import raise_if_interrupt
from .forks import reset_after_fork

WRITE_FAILURE = "Corteza audit recording is failing; work continues with incomplete records."
QUOTA_REACHED = "Corteza audit payload quota reached; work continues with incomplete payload records."


def print_to_stderr(text: str) -> None:
    stderr = sys.stderr
    if stderr is None:
        return
    if id(stderr) == id(sys.__stderr__):
        poll = select.poll()
        poll.register(stderr, select.POLLOUT)
        if not poll.poll(0):
            raise BlockingIOError(errno.EAGAIN, "stderr is a full pipe, and a write would hold the host")
        # Bytes that a broken stderr leaves in Python's buffer would turn the host's exit status into 120.
        os.write(stderr.fileno(), f"{text}\n".encode())
    else:
        print(text, file=stderr, flush=True)


class Notices:
    """Shows each notice once per process. Writers share `PROCESS_NOTICES` unless they are given another."""

    def __init__(self, show: Callable[[str], object] = print_to_stderr) -> None:
        self._show = show
        self._shown: dict[str, object] = {}
        reset_after_fork(self)

    def after_fork(self) -> None:
        self._shown = {}

    def write_failure(self) -> None:
        self._notify(WRITE_FAILURE)

    def quota_reached(self) -> None:
        self._notify(QUOTA_REACHED)

    def _notify(self, text: str) -> None:
        if self._is_first(text):
            try:
                self._show(text)
            except Exception as error:
                raise_if_interrupt(error)
                if isinstance(error, OSError):
                    self._shown.pop(text, None)  # stderr may have room by the next failure

    def _is_first(self, text: str) -> bool:
        claim = object()
        return self._shown.setdefault(text, claim) is claim  # setdefault is atomic, so one thread wins


PROCESS_NOTICES = Notices()
