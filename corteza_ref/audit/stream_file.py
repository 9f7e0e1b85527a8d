"""The identity of a stream: its id, its reservation and its open file."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from ..format import layout
from .runtime import Runtime

_MAX_NAMES_TRIED = 100


class StreamFile:
    """Claims a name that nobody else holds, and keeps a descriptor on that very file.

    The id can change until `open` first succeeds, and again if the file is deleted.
    """

    def __init__(self, root: Path, runtime: Runtime) -> None:
        self._root = root
        self._runtime = runtime
        self._files = runtime.files
        self.descriptor: int | None = None
        self._take_new_name()

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()

    def open(self) -> int:
        if self.descriptor is None:
            self.descriptor = self._reopen() if self._inode else self._claim()
            with suppress(OSError):  # tells housekeeping that an idle writer is still alive
                fcntl.flock(self.descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return self.descriptor

    def close(self) -> None:
        descriptor, self.descriptor = self.descriptor, None
        if descriptor is not None and self._is_own(descriptor):
            self._files.close(descriptor)

    def check(self) -> None:
        """Let go of a descriptor that the host has closed, or whose file has been deleted."""
        if self.descriptor is not None and not (self._is_own(self.descriptor) and os.fstat(self.descriptor).st_nlink):
            self.close()

    def release_reservation(self) -> None:
        """Once the file holds a record it guards the name. A removal that fails is tried again later."""
        with suppress(OSError):
            with suppress(FileNotFoundError):
                self._files.remove_directory(layout.reservation_path(self._root, self.id))
            self.reserved = False

    def _take_new_name(self) -> None:
        self.id = self._runtime.new_id()
        self.path = layout.stream_path(self._root, self.id)
        self.reserved = False
        self.mid_line = False
        self._inode: tuple[int, int] | None = None

    def _claim(self) -> int:
        self._files.ensure_directory(self._root)
        for _ in range(_MAX_NAMES_TRIED):
            try:
                if not self.reserved:
                    self._reserve()
                return self._create()
            except FileExistsError:
                self._give_up_name()
        raise FileExistsError(f"every stream name tried in {self._root} is taken")

    def _reserve(self) -> None:
        self._files.make_directory(layout.reservation_path(self._root, self.id))
        self.reserved = True

    def _create(self) -> int:
        descriptor = self._files.create(self.path)
        self._inode = _inode_of(descriptor)
        return descriptor

    def _give_up_name(self) -> None:
        if self.reserved:
            self.release_reservation()
        self._take_new_name()

    def _reopen(self) -> int:
        with suppress(FileNotFoundError):
            descriptor = self._files.reopen(self.path)
            if self._is_own(descriptor):
                return descriptor
            self._files.close(descriptor)
        # The file is gone, and with it an unknown number of records.
        self._runtime.notices.write_failure()
        self._give_up_name()
        return self._claim()

    def _is_own(self, descriptor: int) -> bool:
        try:
            return _inode_of(descriptor) == self._inode
        except OSError:
            return False


def _inode_of(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino
