"""Which part of an audit directory a path belongs to."""

from __future__ import annotations

import os
import stat
from functools import lru_cache
from pathlib import Path

from corteza_ref.format.layout import PAYLOADS, RESERVATION_SUFFIX, STREAM_SUFFIX, is_hash
from corteza_ref.format.tree import Disk, statuses, walk

from .model import Place


@lru_cache(maxsize=256)
def place_of(path: str) -> Place:
    """Classify a POSIX path that is relative to the audit directory. Any other folder may be a nested root."""
    for part in path.split("/"):
        if part == PAYLOADS:
            return "store"
        if part.startswith(".") and part.endswith(RESERVATION_SUFFIX):
            return "reservation"
    return "stream" if path.endswith(STREAM_SUFFIX) else "other"


def survey(root: str) -> dict[str, os.stat_result]:
    """The status of every regular file under `root`, by relative POSIX path."""
    return {path: status for path, status in statuses(root, lambda _: None) if stat.S_ISREG(status.st_mode)}


def is_payload(path: str | None) -> bool:
    return path is not None and is_hash(path.rpartition("/")[2])


def stream_sizes(root: str | Path) -> dict[str, int]:
    """By relative POSIX path. The stream that was written last comes last. No store is entered, to keep it cheap."""
    nodes = walk(root, lambda _: None, into_stores=False, tree=Disk(keeps_status=True))
    files = sorted((node.status.st_mtime_ns, node.path, node.size) for node in nodes if node.is_file and node.status)
    sizes = {Path(path).relative_to(root).as_posix(): size for _, path, size in files}
    return {path: size for path, size in sizes.items() if place_of(path) == "stream"}
