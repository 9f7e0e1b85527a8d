"""Every change that a writer makes to the file system, and its look at whether its stream is still there."""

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

    def status(self, path: Path) -> os.stat_result | None:
        """A subclass that holds writes back gives None, because its files would look truncated."""
        return os.lstat(path)

    def make_directory(self, path: Path) -> None:
        private_files.make_directory(path)

    def ensure_directory(self, path: Path) -> None:
        private_files.ensure_directory(path)

    def create(self, path: str | Path) -> int:
        """Create a file that must not exist yet, for appending."""
        return private_files.create_file(path, _APPEND)

    def reopen(self, path: Path) -> int:
        try:
            return private_files.open_file(path, _APPEND | os.O_NOFOLLOW | os.O_NONBLOCK)  # a FIFO must not hang us
        except BlockingIOError:  # housekeeping holds a lease for an instant, to see whether the stream is in use
            return private_files.open_file(path, _APPEND | os.O_NOFOLLOW)
