"""Files and directories that only their owner can open, whatever the umask.

What creates or opens something either returns it or leaves nothing behind, even if an interrupt comes.
"""

import errno
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .interrupts import ignoring, raise_if_interrupt

FILE_MODE = 0o600
DIRECTORY_MODE = 0o700


def make_directory(path: str | Path) -> None:
    """Create one directory. Raises FileExistsError if the name is taken."""
    made: list[None] = []
    try:
        _call_into(made, os.mkdir, path, DIRECTORY_MODE)
        _set_mode(path, DIRECTORY_MODE)
    except BaseException:
        if made:
            with ignoring(OSError):
                os.rmdir(path)
        raise


def ensure_directory(path: Path) -> None:
    """Create a directory and its missing parents. Those that exist keep their modes."""
    if path.is_dir():
        return
    if path.parent != path and not os.access(path.parent, os.F_OK):
        ensure_directory(path.parent)
    try:
        make_directory(path)
    except FileExistsError:
        if not path.is_dir():
            raise


def create_file(path: str | Path, flags: int = os.O_WRONLY) -> int:
    """Create a file and return its descriptor. Raises FileExistsError if the name is taken, by a symlink too."""
    return open_file(path, flags | os.O_CREAT | os.O_EXCL)


def open_file(path: str | Path, flags: int) -> int:
    """Never gives descriptor 0, 1 or 2: in a daemon that closed its stdout, that file would get all that it prints."""
    is_new = flags & os.O_EXCL
    opened: list[int] = []
    try:
        _call_into(opened, os.open, path, flags, FILE_MODE)
        while opened[-1] <= 2:
            _call_into(opened, os.dup, opened[-1])
        while len(opened) > 1:
            os.close(opened.pop(0))
        if is_new:
            _set_mode(opened[0], FILE_MODE)
        return opened[0]
    except BaseException:
        with ignoring(OSError):
            for descriptor in opened:
                os.close(descriptor)
            if opened and is_new:
                os.unlink(path)
        raise


def write_all(descriptor: int, data: bytes, write: Callable[[int, memoryview], int] = os.write) -> None:
    """Write every byte or raise: `os.write` alone reports a short write as a success."""
    remaining = memoryview(data)
    while remaining:
        if not (written := write(descriptor, remaining)):
            raise OSError(errno.EIO, "the write made no progress")
        remaining = remaining[written:]


def replace_file(path: Path, data: bytes) -> None:
    """Give `path` this content, durably and all at once: it never holds a mixture of old and new."""
    _publish(path, data, os.replace)
    sync(path.parent)


def commit_file(path: Path, data: bytes) -> None:
    """Like `replace_file`, but raises FileExistsError rather than replace anything."""
    _publish(path, data, os.link)
    try:
        sync(path.parent)
    except OSError:
        path.unlink()  # a commit that is reported as failed must not be found later
        raise


def _publish(path: Path, data: bytes, put_in_place: Callable[[str, Path], None]) -> None:
    staging = str(path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp"))
    try:
        descriptor = create_file(staging)
        try:
            write_all(descriptor, data)
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        put_in_place(staging, path)
    finally:
        try:
            os.unlink(staging)
        except OSError as error:  # not `ignoring`, which an interrupt could stop before the removal
            raise_if_interrupt(error)


def sync(path: Path) -> None:
    """Flush a file or a directory to the disk."""
    descriptor = open_file(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _call_into(results: list[Any], function: Callable[..., object], *arguments: object) -> None:
    """A signal handler can run as a built-in function returns, and lose its result, but not inside `extend`."""
    results.extend(map(function, *zip(arguments)))


def _set_mode(target: int | str | Path, mode: int) -> None:
    # The umask can only have removed rights, so a file system that refuses chmod leaves nothing more open.
    with ignoring(OSError):
        os.chmod(target, mode)
