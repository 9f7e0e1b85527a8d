"""Removing what crashes and failed calls leave behind: staging files, locks and spent reservations.

Streams, payloads and pins are never candidates. A payload that no record cites may belong to a record that
was lost without a gap, so only expiry, which logs what it does, removes one.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from ..format import layout
from ..format.lines import open_regular, read_batches
from ..format.tree import describe, is_store_on_disk
from ..reading.payloads import has_content
from . import stores
from .job import Action, cutoff, working_in
from .manifest import IN_BACKUP, is_in_backup
from .pins import is_pinned
from .writers import is_held_open

DEFAULT_DAYS = 7


def cleanup(root: str | os.PathLike[str], days: float = DEFAULT_DAYS, dry_run: bool = True) -> Iterator[Action]:
    """Consider each staging file, lock and reservation under `root`, and unless `dry_run`, remove the safe ones."""
    folder, before = stores.real_path(root), cutoff(days)
    os.scandir(folder).close()
    unlisted: list[OSError] = []
    with nullcontext() if dry_run else working_in(stores.audit_root(folder)):
        for found in stores.stores_and_files(folder, unlisted.append):
            try:
                for action in _clean(found, before, dry_run):
                    yield action._replace(path=os.path.relpath(action.path, folder))
            except FileNotFoundError:
                continue
            except OSError as error:
                unlisted.append(error)
    yield from (Action(os.path.relpath(error.filename, folder), "failed", describe(error)) for error in unlisted)


def _clean(found: Path, before: float, dry_run: bool) -> Iterator[Action]:
    in_store = is_store_on_disk(found)
    folder, names = (found, sorted(os.listdir(found))) if in_store else (found.parent, [found.name])
    for name in names:
        if (kind := _kind(name, in_store)) and (action := _consider(folder / name, kind, before, dry_run)):
            yield action


def _kind(name: str, in_store: bool) -> str | None:
    if name in (stores.PACKING, stores.RESTORING) or (in_store and stores.staged_hash(name)):
        return "staging file"
    stem, suffix = os.path.splitext(name)
    if in_store:
        return "lock" if suffix == layout.LOCK_SUFFIX and layout.is_hash(stem) else None
    return "reservation" if suffix == layout.RESERVATION_SUFFIX and stem.startswith(".") else None


def _consider(path: Path, kind: str, before: float, dry_run: bool) -> Action | None:
    is_file = kind == "staging file"
    try:
        status = path.lstat()
        if not (stat.S_ISREG if is_file else stat.S_ISDIR)(status.st_mode):
            return None
        size = status.st_size if is_file else 0
        if reason := _reason_to_keep(path, kind, status, before):
            return Action(str(path), "kept", reason, size)
        if not dry_run:
            (os.unlink if is_file else os.rmdir)(path)
        return Action(str(path), "eligible" if dry_run else "removed", f"an old {kind}", size)
    except FileNotFoundError:  # Its writer has just finished with it.
        return None
    except OSError as error:
        return Action(str(path), "failed", describe(error))


def _reason_to_keep(path: Path, kind: str, status: os.stat_result, before: float) -> str | None:
    if is_in_backup(path):
        return IN_BACKUP
    if is_store_on_disk(path.parent) and (reason := stores.reason_to_leave(path.parent)):
        return reason
    if status.st_mtime >= before or (kind == "lock" and not stores.is_stale(status)):
        return "it is too recent"
    if kind == "staging file":
        digest = stores.staged_hash(path.name)
        return _reason_to_keep_staging(path, digest, status) if digest else None
    if os.access(path, os.R_OK) and os.listdir(path):
        return "it holds something unknown"
    if kind == "reservation":
        stream = layout.stream_path(path.parent, path.stem[1:])
        if not _is_regular(stream):
            return "it is the only trace of a writer that left no stream"
        if is_held_open(stream):
            return "its writer is still running"
    return None


def _reason_to_keep_staging(path: Path, digest: str, status: os.stat_result) -> str | None:
    stream = stores.stream_of(path.parent)
    if not stores.is_stale(status) and _is_regular(stream) and is_held_open(stream):
        return "its writer is still running"
    if not has_content(path, digest) or has_content(path.with_name(digest), digest):
        return None
    if is_pinned(path.parent, digest):
        return "it is the only intact copy of a pinned payload"
    if _is_regular(stream) and _mentions(stream, digest):
        return "it is the only intact copy of a payload that its stream cites, so it is left to `expire`"
    return None


def _is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _mentions(stream: Path, digest: str) -> bool:
    with open_regular(stream) as file:
        return any(digest.encode() in batch.block for batch in read_batches(file))
