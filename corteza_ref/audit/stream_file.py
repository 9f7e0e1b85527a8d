"""The identity of a stream: its id, its reservation and its open file."""

import errno
import fcntl
import os
import stat
from contextlib import suppress
from pathlib import Path

from ..format import layout
from ..interrupts import ignoring, is_interrupt, raise_if_interrupt
from .runtime import Runtime

_MAX_NAMES_TRIED = 100


class StreamFile:
    """Claims a name that nobody else holds, and keeps a descriptor on that very file.

    The id can change until `open` first succeeds, and again if the file is deleted, moved, replaced or truncated.
    """

    def __init__(self, root: Path, runtime: Runtime) -> None:
        self.root = root
        self._runtime = runtime
        self._files = runtime.files
        self.descriptor: int | None = None
        self.size = 0  # what this writer has put in the file
        self.take_new_name()

    def open(self) -> int:
        if self.descriptor is not None:
            return self.descriptor
        descriptor = self._reopen() if self._was_created else self.claim()
        with ignoring(OSError):  # tells housekeeping that an idle writer is still alive
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return descriptor

    def close(self) -> None:
        self.check_descriptor()
        descriptor, self.descriptor = self.descriptor, None
        if descriptor is not None:
            self._files.close(descriptor)

    def check_descriptor(self) -> None:
        """Forget a descriptor that the host has closed, and whose number may now be one of the host's files."""
        try:
            if self.descriptor is not None and not self._is_own(os.fstat(self.descriptor)):
                self.descriptor = None
        except OSError as error:
            raise_if_interrupt(error)
            if error.errno == errno.EBADF:
                self.descriptor = None

    def check_place(self) -> None:
        """Close a file that no longer seems to be at its path. `open` then takes a second look."""
        if self.descriptor is not None and self._is_displaced():
            self.close()

    def count_unnoted_bytes(self) -> int:
        """Bring `size` up to date after an interrupt has discarded the result of a write."""
        noted = self.size
        with ignoring(OSError):
            self.size = max(noted, os.fstat(self.open()).st_size)
        return self.size - noted

    def take_new_name(self) -> None:
        stream_id = self._runtime.new_id()
        self.id, self.path = stream_id, layout.stream_path(self.root, stream_id)
        self.reserved = False
        self.mid_line = False
        self.size = 0
        self._was_created = False
        self._may_have_store = False
        self._inode: tuple[int, int, int] | None = None

    def claim(self) -> int:
        try:
            self._files.ensure_directory(self.root)
            for _ in range(_MAX_NAMES_TRIED):
                with suppress(FileExistsError):
                    if not self.reserved:
                        self.reserve()
                    if self._may_have_store or not os.access(layout.store_path(self.root, self.id), os.F_OK):
                        return self.create()
                self.give_up_name()
            raise FileExistsError(f"every stream name tried in {self.root} is taken")
        finally:
            self._may_have_store = True  # the writer goes on under this id, with a stream or without

    def reserve(self) -> None:
        self._files.make_directory(layout.reservation_path(self.root, self.id))
        self.reserved = True

    def create(self) -> int:
        descriptor = self.descriptor = self._files.create(self.path)
        self._was_created = True
        self.check_descriptor()  # learns the inode
        return descriptor

    def release_reservation(self) -> None:
        """Once the file holds a record it guards the name. A removal that fails is tried again later."""
        with ignoring(OSError):
            with suppress(FileNotFoundError):
                self._files.remove_directory(layout.reservation_path(self.root, self.id))
            self.reserved = False

    def give_up_name(self) -> None:
        if self.reserved:
            self.release_reservation()
        self.take_new_name()

    def _reopen(self) -> int:
        opened = None
        try:
            opened = self._files.reopen(self.path)
            if self._is_whole(os.fstat(opened)):
                self.descriptor, opened = opened, None
                return self.descriptor
        except OSError as error:
            if is_interrupt(error) or not self._is_displaced():
                raise
        finally:
            if opened is not None:
                self._files.close(opened)
        self._runtime.notices.write_failure()
        self.give_up_name()
        return self.claim()

    def _is_displaced(self) -> bool:
        """An error that says nothing about the file is no reason to abandon it."""
        try:
            status = self._files.status(self.path)
            return status is not None and not self._is_whole(status)
        except OSError as error:
            raise_if_interrupt(error)
            return error.errno in (errno.ENOENT, errno.ENOTDIR)

    def _is_whole(self, status: os.stat_result) -> bool:
        return self._is_own(status) and status.st_size >= self.size

    def _is_own(self, status: os.stat_result) -> bool:
        inode = (status.st_dev, status.st_ino, stat.S_IFMT(status.st_mode))  # a freed number is soon used again
        self._inode = self._inode or inode
        return inode == self._inode
