"""Removing payloads by age, on record, and saying why anything that is due stays."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from ..audit.lock import PayloadLock
from ..audit.stream import Stream
from ..format import layout
from ..format.tree import describe, is_store_on_disk
from . import owners
from .job import SECONDS_PER_DAY, Action, HousekeepingError, cutoff, explain, working_in
from .manifest import is_in_backup
from .packs import open_pack, traced_pack
from .pins import is_pinned
from .stores import (
    PACKING,
    RESTORING,
    audit_root,
    is_stale,
    real_path,
    reason_to_leave,
    staged_hash,
    stores_and_files,
    stream_of,
)
from .writers import InUse, payloads_in_use

DEFAULT_DAYS = 30
_LOCKED = "another process has locked it; a lock goes stale after a minute, so run this again"


class Expiry(NamedTuple):
    hash: str
    bytes: int
    last_capture: datetime
    status: Literal["eligible", "removed", "failed"]


def audit_payload_expire(
    store: str | os.PathLike[str], days: float = DEFAULT_DAYS, dry_run: bool = True
) -> list[Expiry]:
    """List the unpinned payloads of a store last captured over `days` ago, and unless `dry_run`, remove them.

    A staging file of that age is listed under the hash that it was to have.
    Each removal of a payload is logged, intent then result, in a new stream under `maintenance/`.
    Raises HousekeepingError, and removes no more, if that log cannot be written.
    """
    folder, before = real_path(store), cutoff(days)
    os.scandir(folder).close()
    if folder.parent.name != layout.PAYLOADS:
        raise HousekeepingError(f"{folder} is not a payload store: a store is a directory in {layout.PAYLOADS}/")
    if reason := reason_to_leave(folder):
        raise HousekeepingError(f"{folder} is left alone: {reason}")
    return [
        Expiry(digest, action.bytes, _date(status), action.outcome)
        for action, status in _expire_store(folder, before, dry_run)
        if (digest := action.path if layout.is_hash(action.path) else staged_hash(action.path))
        and (action.outcome == "eligible" or action.outcome == "removed" or action.outcome == "failed")
    ]


def expire(root: str | os.PathLike[str], days: float = DEFAULT_DAYS, dry_run: bool = True) -> Iterator[Action]:
    """Expire every store under `root`, and name each place where something that is due stays."""
    folder, before = real_path(root), cutoff(days)
    os.scandir(folder).close()
    unlisted: list[OSError] = []
    with nullcontext() if dry_run else working_in(audit_root(folder)):
        for path in stores_and_files(folder, unlisted.append):
            name = os.path.relpath(path, folder)
            try:
                for action in _expire_path(path, before, dry_run):
                    yield action._replace(path=os.path.normpath(os.path.join(name, action.path)))
            except (HousekeepingError, OSError) as error:
                yield Action(name, "failed", explain(error))
    yield from (Action(os.path.relpath(error.filename, folder), "failed", describe(error)) for error in unlisted)


def _expire_path(path: Path, before: float, dry_run: bool) -> Iterator[Action]:
    if is_store_on_disk(path):
        if reason := reason_to_leave(path):
            yield Action("", "kept", reason)
        else:
            yield from (action for action, _ in _expire_store(path, before, dry_run))
    elif path.name.endswith(layout.PACK_SUFFIX):
        yield from _kept_in_pack(path, before)
    elif path.name.endswith(layout.ARCHIVED_SUFFIX):
        yield Action("", "kept", f"its payloads, whatever their age, are in the pack {traced_pack(path)}")
    elif path.is_symlink():
        if path.is_dir():
            yield Action("", "kept", "a symbolic link, not followed; expire the folder that it leads to")
    elif path.name in (PACKING, RESTORING) and not is_in_backup(path):
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_mtime < before:
            yield _remove_staging(path, status, dry_run)._replace(path="")


def _kept_in_pack(path: Path, before: float) -> Iterator[Action]:
    count = size = 0
    try:
        with open_pack(path) as pack:
            for entry in pack.entries():
                if not entry.path.endswith(layout.STREAM_SUFFIX) and entry.mtime_ns < before * 1e9:
                    count, size = count + 1, size + entry.bytes
    except (HousekeepingError, OSError) as error:
        yield Action("", "kept", f"a pack is never changed, and what this one holds is not known: {explain(error)}")
        return
    if count:
        yield Action("", "kept", f"a pack is never changed; payloads in it that are due: {count:,}", size)


def _expire_store(store: Path, before: float, dry_run: bool) -> Iterator[tuple[Action, os.stat_result]]:
    """Yield each outcome as it happens, so that a caller knows what was removed before a failure."""
    if layout.maintenance_root(store).is_symlink():
        raise HousekeepingError(f"{layout.maintenance_root(store)} is a symbolic link, so the log would go elsewhere")
    in_use = cache(partial(payloads_in_use, stream_of(store)))
    with closing(_Log(store)) as log:
        for name in sorted(os.listdir(store)):
            if name.endswith((layout.PIN_SUFFIX, layout.LOCK_SUFFIX)) or not (status := _if_due(store, name, before)):
                continue
            if reason := _reason_to_keep(store, name, status, in_use()):
                yield Action(name, "kept", reason, status.st_size, run_again=reason is _LOCKED), status
            elif not layout.is_hash(name):
                yield _remove_staging(store / name, status, dry_run), status
            elif dry_run:
                yield _payload_action(name, "eligible", status), status
            elif action := _remove_payload(store, name, before, log):
                yield action, status


def _if_due(store: Path, name: str, before: float) -> os.stat_result | None:
    """The status of a file that is old, or whose time is so far ahead that it would not grow old."""
    try:
        status = os.lstat(layout.payload_path(store, name))
    except FileNotFoundError:
        return None
    return status if status.st_mtime < before or _is_in_the_future(status) else None


def _is_in_the_future(status: os.stat_result) -> bool:
    return status.st_mtime > time.time() + SECONDS_PER_DAY


def _reason_to_keep(store: Path, name: str, status: os.stat_result, in_use: InUse) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "a symbolic link, not followed" if stat.S_ISLNK(status.st_mode) else "it is not a regular file"
    if _is_in_the_future(status):
        return "its modification time is in the future"
    if name == RESTORING:
        return None
    if digest := staged_hash(name):
        if is_pinned(store, digest) and not os.path.lexists(layout.payload_path(store, digest)):
            return "it may be the only copy of a pinned payload"
        return in_use.reason(name, status.st_mtime)
    if not layout.is_hash(name):
        return "it is neither a payload nor a staging file"
    if is_pinned(store, name):
        return "it is pinned"
    return in_use.reason(name, status.st_mtime) or (_LOCKED if _lock_state(store, name) == "held" else None)


def _lock_state(store: Path, digest: str) -> Literal["free", "held", "stale"]:
    try:
        return "stale" if is_stale(os.lstat(layout.lock_path(store, digest))) else "held"
    except FileNotFoundError:
        return "free"


def _remove_staging(path: Path, status: os.stat_result, dry_run: bool) -> Action:
    """No record can cite a staging file, so there is nothing to log."""
    action = Action(path.name, "eligible", f"a staging file from {_date(status):%Y-%m-%d}", status.st_size)
    if dry_run:
        return action
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        return action._replace(outcome="failed", detail=describe(error))
    return action._replace(outcome="removed")


def _remove_payload(store: Path, digest: str, before: float, log: "_Log") -> Action | None:
    lock = PayloadLock(store, digest)
    if _lock_state(store, digest) == "stale":
        lock.release()
    if not lock.try_acquire():
        return Action(digest, "kept", _LOCKED, run_again=True)
    try:
        # A writer may have reused the payload, or someone pinned it, since it was listed.
        if not (status := _if_due(store, digest, before)):
            return None
        if is_pinned(store, digest):
            return Action(digest, "kept", "it is pinned", status.st_size)
        log.record(digest, "intent")
        try:
            os.unlink(layout.payload_path(store, digest))
            action = _payload_action(digest, "removed", status)
        except OSError as error:
            action = Action(digest, "failed", describe(error), status.st_size)
        log.record(digest, action.outcome)
        return action
    finally:
        lock.release()


def _payload_action(digest: str, outcome: Literal["eligible", "removed"], status: os.stat_result) -> Action:
    return Action(digest, outcome, f"last captured {_date(status):%Y-%m-%d}", status.st_size)


def _date(status: os.stat_result) -> datetime:
    return datetime.fromtimestamp(status.st_mtime, UTC)


class _Log:
    """The stream of one store's expiry. It is created with its first record."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._stream: Stream | None = None

    def record(self, digest: str, status: str) -> None:
        stream = self._stream = self._stream or self._open()
        fields = {"store": str(self._store), "hash": digest, "reason": "expiry", "status": status}
        if not stream.append("payload_expiry", fields):
            done = "is removed" if status == "removed" else "is still there"
            raise HousekeepingError(f"expiry stopped, as it cannot write to {stream.path}; payload {digest} {done}")

    def close(self) -> None:
        if self._stream:
            self._stream.close()

    def _open(self) -> Stream:
        folder = layout.maintenance_root(self._store)
        stream, owner = Stream(folder), owners.owner_of(self._store, folder.parent)
        stream.prepare()
        with suppress(FileNotFoundError, NotADirectoryError):  # The first record will fail, and say so.
            owners.give(stream.path, owner)
            owners.give(folder, owners.owner_of(folder) or owner)
        return stream
