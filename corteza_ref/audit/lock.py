"""The lock directory that keeps expiry away from a payload that is being pinned or reused."""

import os
import time
from pathlib import Path

from .. import private_files
from ..format import layout
from ..interrupts import ignoring

WAIT_SECONDS = 5.0
POLL_SECONDS = 0.05
STALE_SECONDS = 60.0


class PayloadLock:
    """Whoever removes a payload holds this lock, and reads the payload's mtime only after taking it."""

    def __init__(self, store: str | Path, digest: str) -> None:
        self.path = layout.lock_path(store, digest)

    def try_acquire(self) -> bool:
        """Take the lock if it is free. Never waits, and never breaks a lock."""
        try:
            private_files.make_directory(self.path)
        except FileExistsError:
            return False
        return True

    def release(self) -> None:
        with ignoring(OSError):  # a lock left behind goes stale
            os.rmdir(self.path)

    def wait_until_free(self, seconds: float = WAIT_SECONDS) -> bool:
        """Wait for the holder, if there is one, and say whether it left in time."""
        deadline = time.monotonic() + seconds
        while os.access(self.path, os.F_OK):
            if time.monotonic() > deadline:
                return False
            if self._is_stale():
                self.release()
            time.sleep(POLL_SECONDS)
        return True

    def __enter__(self) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while not self.try_acquire():
            if time.monotonic() > deadline or not self.wait_until_free(WAIT_SECONDS):
                raise TimeoutError(f"the payload is locked by another process: {self.path}")

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _is_stale(self) -> bool:
        with ignoring(OSError):
            return time.time() - os.stat(self.path).st_mtime > STALE_SECONDS
        return False
