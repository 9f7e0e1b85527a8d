"""One writer's payloads, each in a file named by its SHA-256.

Invariants:
- A payload is staged and then renamed, so its name never stands for other bytes.
- Identical bytes are stored and charged once.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..format import layout
from ..private_files import write_all
from .lock import PayloadLock
from .runtime import Runtime

Reason = Literal["per_result", "per_turn", "quota", "capture_failure"]


class PayloadStore:
    """Its callers hold the writer's lock."""

    def __init__(self, directory: Path, quota_bytes: int | None, runtime: Runtime) -> None:
        self.directory = directory
        self.recorded_directory = runtime.recorded_path(directory)
        self._quota_bytes = quota_bytes
        self._files = runtime.files
        self._used_bytes = 0
        self._next_recount = 0.0

    def put(self, digest: str, data: bytes) -> Reason | None:
        """Make sure that the store holds these bytes, or say why it does not."""
        try:
            return self._put(digest, data)
        except Exception:
            return "capture_failure"

    def _put(self, digest: str, data: bytes) -> Reason | None:
        path = layout.payload_path(self.directory, digest)
        if self._refresh(path, digest):
            if not self._is_intact(path, data):
                self._write(path, digest, data)
            return None
        if not self._has_room(len(data)):
            return "quota"
        self._write(path, digest, data)
        self._charge(len(data))
        return None

    def _refresh(self, path: str, digest: str) -> bool:
        """Mark a payload as captured just now, and say whether it exists.

        Expiry reads the mtime only under the payload's lock. So once the mtime is fresh and the lock is free, an
        expiry has either finished, which the caller's check of the file will show, or will spare the file.
        """
        try:
            self._files.touch(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        PayloadLock(self.directory, digest).wait_until_free()
        return True

    def _is_intact(self, path: str, data: bytes) -> bool:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return False
        try:
            return os.read(descriptor, len(data) + 1) == data  # as strict as hashing it, and quicker
        finally:
            os.close(descriptor)

    def _has_room(self, size: int) -> bool:
        if self._fits(size):
            return True
        with suppress(OSError):
            self._recount()  # expiry may have made room
        return self._fits(size)

    def _fits(self, size: int) -> bool:
        return self._quota_bytes is None or self._used_bytes + size <= self._quota_bytes

    def _charge(self, size: int) -> None:
        self._used_bytes += size

    def _recount(self) -> None:
        if not self._used_bytes or time.monotonic() < self._next_recount:
            return
        sizes = self._sizes_on_disk()
        self._used_bytes = sum(sizes)
        # A full store of many files must not spend its host's time on being measured again and again.
        self._next_recount = time.monotonic() + len(sizes) // 1000 * 0.1

    def _sizes_on_disk(self) -> list[int]:
        sizes = []
        with suppress(FileNotFoundError), os.scandir(self.directory) as entries:
            for entry in entries:
                if layout.is_hash(entry.name):
                    with suppress(FileNotFoundError):
                        sizes.append(entry.stat(follow_symlinks=False).st_size)
        return sizes

    def _write(self, path: str, digest: str, data: bytes) -> None:
        staging = layout.staging_path(self.directory, digest)
        descriptor = self._create(staging)
        try:
            try:
                self._write_all(descriptor, data)
            finally:
                self._files.close(descriptor)
            self._files.rename(staging, path)
        except BaseException:
            with suppress(OSError):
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

    def _write_all(self, descriptor: int, data: bytes) -> None:
        write_all(descriptor, data, self._files.write)
