"""One writer's payloads, each in a file named by its SHA-256.

Invariants:
- A payload is staged and then renamed, so its name never stands for other bytes.
- Identical bytes are stored and charged once.
"""

import os
import time
from pathlib import Path
from typing import Literal

from ..format import layout
from ..interrupts import ignoring, is_interrupt, raise_if_interrupt
from ..private_files import open_file, write_all
from .lock import PayloadLock
from .runtime import Runtime

Reason = Literal["per_result", "per_turn", "quota", "capture_failure"]

_LOCK_WAIT_SECONDS = 0.5  # expiry holds a lock for an instant, and one that a crash left must not hold up the host


class PayloadStore:
    """Its callers hold the writer's lock, and need only `put`. The other public methods are its steps."""

    def __init__(self, directory: Path, quota_bytes: int | None, runtime: Runtime) -> None:
        self.directory = directory
        self.recorded_directory = runtime.recorded_path(directory)
        self.quota_bytes = quota_bytes
        self._files = runtime.files
        self._used_bytes = 0
        self._next_recount = 0.0

    def put(self, digest: str, data: bytes) -> Reason | None:
        """Make sure that the store holds these bytes, or say why it does not."""
        try:
            return self.put_or_raise(digest, data)
        except Exception as error:
            raise_if_interrupt(error)
            return "capture_failure"

    def put_or_raise(self, digest: str, data: bytes) -> Reason | None:
        path = layout.payload_path(self.directory, digest)
        if self.refresh(path, digest):
            if not self.is_intact(path, data):
                self.write(path, digest, data)
            return None
        if not self.has_room(len(data)):
            return "quota"
        self.charge(len(data))
        try:
            self.write(path, digest, data)
        except Exception as error:
            if not is_interrupt(error):  # which may have come after the rename; a recount will tell
                self.charge(-len(data))
            raise
        return None

    def refresh(self, path: str, digest: str) -> bool:
        """Mark a payload as captured just now, and say whether it exists.

        Expiry reads the mtime only under the payload's lock. So once the mtime is fresh and the lock is free, an
        expiry has either finished, which the caller's check of the file will show, or will spare the file.
        """
        try:
            self._files.touch(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        PayloadLock(self.directory, digest).wait_until_free(_LOCK_WAIT_SECONDS)
        return True

    def is_intact(self, path: str, data: bytes) -> bool:
        try:
            descriptor = open_file(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                return os.read(descriptor, len(data) + 1) == data  # as strict as hashing it, and quicker
            finally:
                os.close(descriptor)
        except OSError as error:
            raise_if_interrupt(error)
            return False

    def has_room(self, size: int) -> bool:
        if self.fits(size):
            return True
        with ignoring(OSError):
            self.recount()  # expiry may have made room
        return self.fits(size)

    def fits(self, size: int) -> bool:
        return self.quota_bytes is None or self._used_bytes + size <= self.quota_bytes

    def charge(self, size: int) -> None:
        self._used_bytes += size

    def recount(self) -> None:
        if not self._used_bytes or time.monotonic() < self._next_recount:
            return
        sizes = self._sizes_on_disk()
        self._used_bytes = sum(sizes)
        # A full store of many files must not spend its host's time on being measured again and again.
        self._next_recount = time.monotonic() + len(sizes) // 1000 * 0.1

    def _sizes_on_disk(self) -> list[int]:
        """Raises rather than leave a file out, which would let the store pass its quota."""
        try:
            names = os.listdir(self.directory)
        except FileNotFoundError:
            if os.access(self.directory, os.F_OK):
                raise
            return []
        return [os.lstat(layout.payload_path(self.directory, name)).st_size for name in names if layout.is_hash(name)]

    def write(self, path: str, digest: str, data: bytes) -> None:
        staging = layout.staging_path(self.directory, digest)
        descriptor = self._create(staging)
        try:
            try:
                self.write_all(descriptor, data)
            finally:
                self._files.close(descriptor)
            self._files.rename(staging, path)
        except BaseException:
            with ignoring(OSError):
                self._files.unlink(staging)
            raise

    def _create(self, staging: str) -> int:
        try:
            return self._files.create(staging)
        except FileNotFoundError:
            self._files.ensure_directory(self.directory)
        except FileExistsError:
            self._files.unlink(staging)  # left by an earlier failure
        return self._files.create(staging)

    def write_all(self, descriptor: int, data: bytes) -> None:
        write_all(descriptor, data, self._files.write)
