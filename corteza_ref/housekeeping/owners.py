"""What a job makes for an audit directory belongs to that directory's owner, also when root runs the job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .. import private_files

Owner = tuple[int, int] | None  # A user and a group. None leaves a new file to whoever made it.


def owner_of(*paths: str | Path) -> Owner:
    """The first of their owners that is not root. Only root can give files away, so for anyone else it is None."""
    for path in paths if os.geteuid() == 0 else ():
        with suppress(OSError):
            if owner := owner_in(os.stat(path)):
                return owner
    return None


def owner_in(status: os.stat_result) -> Owner:
    return (status.st_uid, status.st_gid) if status.st_uid and os.geteuid() == 0 else None


def give(target: int | str | Path, owner: Owner) -> None:
    if owner:
        with suppress(PermissionError):  # The file system has no owners, or does not trust root.
            os.fchown(target, *owner) if isinstance(target, int) else os.lchown(target, *owner)


def ensure_directory(path: Path, owner: Owner) -> None:
    """Create a private directory and its missing parents. Those that exist keep their owners."""
    missing = missing_directories(path)
    private_files.ensure_directory(path)
    for directory in missing:
        give(directory, owner)


def missing_directories(path: Path) -> list[Path]:
    return [directory for directory in (path, *path.parents) if not os.path.lexists(directory)]


@contextmanager
def staged(staging: Path, target: Path, owner: Owner) -> Iterator[BinaryIO]:
    """Yield a private file that gets the name `target` if the block succeeds, and is removed if not.

    Each job has one fixed staging name, so that running it again clears what a killed run left.
    """
    staging.unlink(missing_ok=True)
    try:
        with open(private_files.create_file(staging), "wb") as file:
            give(file.fileno(), owner)
            yield file
        os.rename(staging, target)
    except BaseException:
        with suppress(OSError):
            staging.unlink()
        raise
