"""Removing payloads by age, on record."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from ..audit.lock import PayloadLock
from ..audit.stream import Stream
from ..format import layout
from .job import HousekeepingError, cutoff
from .manifest import IN_BACKUP, is_in_backup
from .pins import is_pinned
from .writers import examine, is_held_open

DEFAULT_DAYS = 30
_CLOCK_SLACK_SECONDS = 2  # File times are coarser than the clock that stamps records.


class Expiry(NamedTuple):
    hash: str
    bytes: int
    last_capture: datetime
    status: Literal["eligible", "removed", "failed"]


def audit_payload_expire(
    store: str | os.PathLike[str], days: float = DEFAULT_DAYS, dry_run: bool = True
) -> list[Expiry]:
    """List the unpinned payloads of a store last captured over `days` ago, and unless `dry_run`, remove them.

    Each removal is logged, intent then result, in a new stream under `maintenance/`.
    Raises HousekeepingError, and removes no more, if that log cannot be written.
    """
    return list(expire_each(store, days, dry_run))


def expire_each(store: str | os.PathLike[str], days: float, dry_run: bool) -> Iterator[Expiry]:
    """Yield each outcome as it happens, so that a caller knows what was removed before a failure."""
    folder = Path(os.path.abspath(store))
    names = sorted(filter(layout.is_hash, os.listdir(folder)))
    if folder.parent.name != layout.PAYLOADS:
        raise HousekeepingError(f"{folder} is not a payload store: a store is a directory in {layout.PAYLOADS}/")
    for step in (folder, folder.parent, layout.maintenance_root(folder)):
        if step.is_symlink():
            raise HousekeepingError(f"{step} is a symbolic link, and expiry follows none")
    if is_in_backup(folder):
        raise HousekeepingError(f"{folder} is left alone: {IN_BACKUP}")
    before = min(cutoff(days), _start_of_live_work(folder))
    eligible = [found for name in names if (found := _if_eligible(folder, name, before))]
    # A locked payload is in use, or was when its user died. Expiry neither waits nor breaks the lock.
    eligible = [found for found in eligible if not os.path.lexists(layout.lock_path(folder, found.hash))]
    if dry_run:
        yield from eligible
        return
    folder = folder.resolve()
    with closing(Stream(layout.maintenance_root(folder))) as log:
        yield from filter(None, (_expire(folder, found, before, log) for found in eligible))


def _start_of_live_work(store: Path) -> float:
    """A running turn cites its payloads again without touching them, so those must stay."""
    stream = layout.stream_path(store.parent.parent, store.name)
    if stream.is_symlink() or not stream.is_file() or not is_held_open(stream):
        return float("inf")
    starts = [_seconds(began) for began in examine(stream).open_work.values()]
    return min(starts, default=float("inf")) - _CLOCK_SLACK_SECONDS


def _seconds(timestamp: object) -> float:
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return float("-inf")


def _if_eligible(store: Path, digest: str, before: float) -> Expiry | None:
    try:
        status = os.lstat(layout.payload_path(store, digest))
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_mtime >= before or is_pinned(store, digest):
        return None
    return Expiry(digest, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), "eligible")


def _expire(store: Path, found: Expiry, before: float, log: Stream) -> Expiry | None:
    def record(status: str) -> None:
        fields = {"store": str(store), "hash": found.hash, "reason": "expiry", "status": status}
        if not log.append("payload_expiry", fields):
            done = "is removed" if status == "removed" else "is still there"
            raise HousekeepingError(f"expiry stopped, as it cannot write to {log.path}; payload {found.hash} {done}")

    lock = PayloadLock(store, found.hash)
    if not lock.try_acquire():
        return None
    try:
        # A writer may have reused the payload, or someone pinned it, since it was listed.
        if not _if_eligible(store, found.hash, before):
            return None
        record("intent")
        try:
            os.unlink(layout.payload_path(store, found.hash))
            outcome = found._replace(status="removed")
        except OSError:
            outcome = found._replace(status="failed")
        record(outcome.status)
        return outcome
    finally:
        lock.release()
