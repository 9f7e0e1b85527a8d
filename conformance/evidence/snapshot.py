"""An audit directory at one instant, held in memory."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct


class Entry(Struct, frozen=True):
    """A file's bytes, or None for anything that is not a regular file. `mode` is the whole `st_mode`."""

    content: bytes | None
    mode: int


# Keys are POSIX paths relative to the audit directory, which is itself ".".
Snapshot = dict[str, Entry]


def read_entry(path: str, status: os.stat_result) -> Entry:
    if not stat.S_ISREG(status.st_mode):
        return Entry(None, status.st_mode)
    with open(path, "rb", buffering=0) as file:
        return Entry(file.readall(), status.st_mode)


def take_snapshot(root: Path, read: Callable[[str, os.stat_result], Entry] = read_entry) -> Snapshot:
    """Read a small tree whole, following no symlinks. A root that does not exist gives an empty snapshot."""
    snapshot: Snapshot = {}
    pending = ["."]
    while pending:
        name = pending.pop()
        path = os.path.join(root, name)
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                prefix = "" if name == "." else f"{name}/"
                pending += [prefix + child for child in os.listdir(path)]
            snapshot[name] = read(path, status)
        except FileNotFoundError:
            continue  # a live writer renamed it after the listing
    return dict(sorted(snapshot.items()))


def as_evidence(snapshot: Snapshot) -> dict[str, bytes]:
    """The regular files, by the paths under which a report keeps them."""
    return {f"audit/{path}": entry.content for path, entry in snapshot.items() if entry.content is not None}


def restore_snapshot(snapshot: Snapshot, root: Path) -> None:
    """Lay a snapshot's directories and regular files out under `root`."""
    for name, entry in snapshot.items():
        path = root / name
        if stat.S_ISDIR(entry.mode):
            path.mkdir(parents=True, exist_ok=True)
        elif entry.content is not None:
            path.write_bytes(entry.content)
        else:
            continue
        path.chmod(stat.S_IMODE(entry.mode))
