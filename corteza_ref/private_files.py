"""Files and directories that only their owner can open, whatever the umask."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

FILE_MODE = 0o600
DIRECTORY_MODE = 0o700


def make_directory(path: str | Path) -> None:
    """Create one directory. Raises FileExistsError if the name is taken."""
    os.mkdir(path, DIRECTORY_MODE)
    _set_mode(path, DIRECTORY_MODE)


def ensure_directory(path: Path) -> None:
    """Create a directory and its missing parents. Those that exist keep their modes."""
    if path.is_dir():
        return
    if not os.path.lexists(path.parent):
        ensure_directory(path.parent)
    try:
        make_directory(path)
    except FileExistsError:
        if not path.is_dir():
            raise


def create_file(path: str | Path, flags: int = os.O_WRONLY) -> int:
    """Create a file and return its descriptor. Raises FileExistsError if the name is taken, by a symlink too."""
    descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, FILE_MODE)
    _set_mode(descriptor, FILE_MODE)
    return descriptor


def write_all(descriptor: int, data: bytes, write: Callable[[int, memoryview], int] = os.write) -> None:
    """Write every byte or raise: `os.write` alone reports a short write as a success."""
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[write(descriptor, remaining) :]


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


def _publish(path: Path, data: bytes, put_in_place: Callable[[Path, Path], None]) -> None:
    staging = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(create_file(staging), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        put_in_place(staging, path)
    finally:
        with suppress(OSError):
            staging.unlink()


def sync(path: Path) -> None:
    """Flush a file or a directory to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _set_mode(target: int | str | Path, mode: int) -> None:
    # The umask can only have removed rights, so a file system that refuses chmod leaves nothing more open.
    with suppress(OSError):
        os.chmod(target, mode)
