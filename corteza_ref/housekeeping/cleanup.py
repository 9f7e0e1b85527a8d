"""Removing the litter of crashes and failed calls, where a whole stream shows that nothing depends on it.

Streams, payloads and pins are never candidates. A payload that no record cites may belong to a record that
was lost without a gap, so only expiry, which logs what it does, removes one.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..format import layout
from ..format.lines import open_regular, read_batches
from ..reading.payloads import has_content
from ..reading.tree import describe, walk
from .job import Action, cutoff, working_in
from .manifest import IN_BACKUP, is_in_backup
from .pins import is_pinned
from .writers import examine, is_held_open

DEFAULT_DAYS = 7


class _Leftover(NamedTuple):
    path: Path
    kind: str
    stream: Path
    digest: str | None = None


def cleanup(root: str | os.PathLike[str], days: float = DEFAULT_DAYS, dry_run: bool = True) -> Iterator[Action]:
    """Consider each staging file, lock and reservation under `root`, and unless `dry_run`, remove the safe ones."""
    folder, before = Path(os.path.realpath(root)), cutoff(days)
    os.scandir(folder).close()
    unlisted: list[OSError] = []
    with nullcontext() if dry_run else working_in(folder):
        for found in walk(folder, unlisted.append, into_stores=True):
            if leftover := _recognise(found, folder):
                yield _consider(leftover, os.path.relpath(found.path, folder), before, dry_run)
    for error in unlisted:
        if not isinstance(error, FileNotFoundError):  # A directory that was just removed.
            yield Action(os.path.relpath(error.filename, folder), "failed", describe(error))


def _recognise(found: os.DirEntry[str], root: Path) -> _Leftover | None:
    stem, suffix = os.path.splitext(found.name)
    is_directory = found.is_dir(follow_symlinks=False)
    if suffix == layout.RESERVATION_SUFFIX and stem.startswith(".") and is_directory:
        path = Path(found.path)
        return _Leftover(path, "reservation", layout.stream_path(path.parent, stem[1:]))
    is_staging = suffix == layout.STAGING_SUFFIX and found.is_file(follow_symlinks=False)
    if layout.is_hash(stem) and (is_staging or (suffix == layout.LOCK_SUFFIX and is_directory)):
        store = Path(found.path).parent
        if store.parent.name == layout.PAYLOADS and store.parent.parent.is_relative_to(root):
            stream = layout.stream_path(store.parent.parent, store.name)
            return _Leftover(Path(found.path), "staging file" if is_staging else "lock", stream, stem)
    return None


def _consider(leftover: _Leftover, name: str, before: float, dry_run: bool) -> Action:
    try:
        status = leftover.path.lstat()
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        if reason := _reason_to_keep(leftover, status, before):
            return Action(name, "kept", reason, size)
        if not dry_run:
            (os.unlink if stat.S_ISREG(status.st_mode) else os.rmdir)(leftover.path)
        return Action(name, "eligible" if dry_run else "removed", f"an old {leftover.kind}", size)
    except FileNotFoundError:
        return Action(name, "kept", "its writer is still running")
    except OSError as error:
        return Action(name, "failed", describe(error))


def _reason_to_keep(leftover: _Leftover, status: os.stat_result, before: float) -> str | None:
    path, _, stream, digest = leftover
    if is_in_backup(path):
        return IN_BACKUP
    if status.st_mtime >= before:
        return "it is too recent"
    if stream.is_symlink() or not stream.is_file():
        return "it has no stream to be checked against"
    written = stream.lstat()
    if written.st_mtime >= before or is_held_open(stream):
        return "its writer may still be running"
    if doubt := _doubt(stream, written.st_size, written.st_ctime_ns):
        return doubt
    if digest and is_pinned(path.parent, digest):
        return "its payload is pinned"
    if stat.S_ISDIR(status.st_mode):
        return "it holds something unknown" if os.listdir(path) else None
    if digest and _is_only_copy(path, digest, stream):
        return "it is the only intact copy of a payload that its stream cites"
    return None


@lru_cache(maxsize=1)
def _doubt(stream: Path, *state: int) -> str | None:
    """A store's leftovers come together, so this reads each stream once, unless its `state` changes."""
    return examine(stream).doubt


def _is_only_copy(staging: Path, digest: str, stream: Path) -> bool:
    if not has_content(staging, digest) or has_content(staging.with_name(digest), digest):
        return False
    with open_regular(stream) as file:
        return any(digest.encode() in batch.block for batch in read_batches(file))
