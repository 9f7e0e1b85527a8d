"""A cancelled CI job gets SIGTERM. Taken as Ctrl-C, it leaves no scratch folder behind."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RETRY_SECONDS = 0.05


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def retry(lost: sys.UnraisableHookArgs) -> None:
        """Python drops an exception that is raised in a finaliser or a fork hook."""
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), signal.SIGTERM)).start()
        else:
            earlier_hook(lost)

    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    earlier_hook, sys.unraisablehook = sys.unraisablehook, retry
    try:
        yield
    finally:
        sys.unraisablehook = earlier_hook
        signal.signal(signal.SIGTERM, earlier_handler)
