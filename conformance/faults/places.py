"""Which part of an audit directory a path belongs to."""

from __future__ import annotations

import os
import stat

from corteza_ref.format.layout import PAYLOADS, RESERVATION_SUFFIX, STREAM_SUFFIX, is_hash

from .model import Place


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
    found = {}
    for folder, _, names in os.walk(root):
        for name in names:
            path = os.path.join(folder, name)
            try:
                status = os.lstat(path)
            except OSError:
                continue  # a live writer renamed it after the listing
            if stat.S_ISREG(status.st_mode):
                found[os.path.relpath(path, root).replace(os.sep, "/")] = status
    return found


def is_payload(path: str | None) -> bool:
    return path is not None and is_hash(path.rpartition("/")[2])
