"""Finding payload stores, and knowing the files that crashes leave in them."""

import glob
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..audit.lock import STALE_SECONDS
from ..format import layout
from ..format.tree import is_store_on_disk, walk
from .manifest import IN_BACKUP, is_in_backup

# The staging files of `archive` and `restore`.
PACKING = ".packing.tmp"
RESTORING = ".restoring.tmp"

_STAGING = re.compile(r"\.?([0-9a-f]{64})(?:[.-].*)?\.tmp")


def real_path(path: str | os.PathLike[str]) -> Path:
    """Resolve links, but for a linked `payloads/` or store: its place says which audit directory it belongs to."""
    given = Path(path).absolute()
    for above in (given.parent, given.parent.parent):
        below = given.relative_to(above)
        if below.parts[:1] == (layout.PAYLOADS,) and below.name != ".." and not (given / layout.PAYLOADS).is_dir():
            return Path(os.path.realpath(above), below)
    return Path(os.path.realpath(given))


def audit_root(folder: Path) -> Path:
    """The audit directory that a store, `payloads/` or `tool-workers/` is part of. Any other folder is its own."""
    if is_store_on_disk(folder):
        folder = folder.parent
    while folder.name in (layout.PAYLOADS, layout.TOOL_WORKERS):
        folder = folder.parent
    return folder


def stream_of(store: Path) -> Path:
    return layout.stream_path(store.parent.parent, store.name)


def stores_and_files(root: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield each store under `root`, those behind a linked `payloads/` too, and all else that is not in a store."""
    if is_store_on_disk(root):
        yield root
        return

    def report(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # A directory that was just removed.
            on_error(error)

    for entry in walk(root, report, into_stores=False):
        path = Path(entry.path)
        if entry.name == layout.PAYLOADS and entry.is_link:
            try:
                yield from sorted(path.iterdir())
            except OSError as error:
                on_error(error)
        else:
            yield path


def reason_to_leave(store: Path) -> str | None:
    """Why no job may remove anything from a store. A link is followed only as far as its writer would have."""
    target = Path(os.path.realpath(store))
    if is_in_backup(store) or is_in_backup(target):
        return IN_BACKUP
    links = [step for step in (store, store.parent) if step.is_symlink()]
    if links and not glob.glob(glob.escape(str(stream_of(store))) + "*"):
        return "it is behind a symbolic link, and no stream here has its name"
    if any(link.lstat().st_uid not in (0, target.stat().st_uid) for link in links):
        return "it is behind a symbolic link that its owner did not make"
    return None


def staged_hash(name: str) -> str | None:
    """The payload that a writer's staging file was to become."""
    match = _STAGING.fullmatch(name)
    return match[1] if match else None


def is_stale(lock: os.stat_result) -> bool:
    return time.time() - lock.st_mtime > STALE_SECONDS
