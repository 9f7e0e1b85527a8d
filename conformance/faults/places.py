"""Which part of an audit directory a path belongs to."""

from __future__ import annotations

import os
import stat
from functools import lru_cache

from corteza_ref.format.layout import PAYLOADS, RESERVATION_SUFFIX, STREAM_SUFFIX, is_hash
from corteza_ref.format.tree import statuses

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
