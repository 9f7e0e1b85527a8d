"""Every change that a writer makes to the file system."""

import os
from pathlib import Path

from .. import private_files

_APPEND = os.O_WRONLY | os.O_APPEND


class Files:
    """The real operations. A subclass can make any of them fail, or make `write` stop short."""

    write = staticmethod(os.write)
    close = staticmethod(os.close)
    rename = staticmethod(os.replace)
    unlink = staticmethod(os.unlink)
    touch = staticmethod(os.utime)
    remove_directory = staticmethod(os.rmdir)

    def make_directory(self, path: Path) -> None:
        private_files.make_directory(path)

    def ensure_directory(self, path: Path) -> None:
        private_files.ensure_directory(path)

    def create(self, path: str | Path) -> int:
        """Create a file that must not exist yet, for appending."""
        return _above_standard_streams(private_files.create_file(path, _APPEND))

    def reopen(self, path: Path) -> int:
        try:
            descriptor = os.open(path, _APPEND | os.O_NOFOLLOW | os.O_NONBLOCK)  # a FIFO must not hang the host
        except BlockingIOError:  # housekeeping holds a lease for an instant, to see whether the stream is in use
            descriptor = os.open(path, _APPEND | os.O_NOFOLLOW)
        return _above_standard_streams(descriptor)


def _above_standard_streams(descriptor: int) -> int:
    """In a daemon that closed its stdout, a file opened as descriptor 1 would receive everything it prints."""
    if descriptor > 2:
        return descriptor
    try:
        return _above_standard_streams(os.dup(descriptor))
    finally:
        os.close(descriptor)
