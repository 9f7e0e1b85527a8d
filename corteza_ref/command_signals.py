"""Lets a command clean up when it is stopped: by Ctrl-C, a cancelled CI job (SIGTERM) or a closed terminal (SIGHUP)."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_RETRY_SECONDS = 0.05
_CLEAN_UP_SECONDS = 2.0  # a closing terminal signals twice, and so does an impatient user


class _Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def stoppable(on_signal: Callable[[int], None] = lambda number: None) -> Iterator[None]:
    """Each of the signals raises KeyboardInterrupt, unless it was being ignored, as under `nohup`.

    Every temporary file goes in one folder. That is removed last, when no signal can cut the removal short.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    deaf_until = 0.0

    def stop(number: int, frame: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _CLEAN_UP_SECONDS
            on_signal(number)
            raise _Stopped(number)

    def retry(lost: sys.UnraisableHookArgs) -> None:
        """Python drops an exception that is raised in a finaliser or a fork hook."""
        nonlocal deaf_until
        if isinstance(lost.exc_value, _Stopped):
            deaf_until = 0.0
            threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), lost.exc_value.number)).start()
        else:
            earlier_hook(lost)

    with ExitStack() as undo:
        earlier_hook, sys.unraisablehook = sys.unraisablehook, retry
        undo.callback(setattr, sys, "unraisablehook", earlier_hook)
        for number in _SIGNALS:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                undo.callback(signal.signal, number, signal.signal(number, stop))
        undo.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        try:
            with suppress(OSError):  # most commands need no temporary file, and the others report this themselves
                tempfile.tempdir = tempfile.mkdtemp(prefix="corteza-")
                undo.callback(shutil.rmtree, tempfile.tempdir, ignore_errors=True)
            yield
        finally:
            deaf_until = float("inf")
