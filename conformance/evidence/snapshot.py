"""An audit directory at one instant, held in memory."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from msgspec import Struct


class Entry(Struct, frozen=True):
    """A file's bytes, or None for anything that is not a regular file. `mode` is the whole `st_mode`."""

    content: bytes | None
    mode: int


# Keys are POSIX paths relative to the audit directory, which is itself ".".
Snapshot = dict[str, Entry]


def take_snapshot(root: Path) -> Snapshot:
    """Read a small tree whole, following no symlinks. A root that does not exist gives an empty snapshot."""
    snapshot: Snapshot = {}
    pending = ["."]
    while pending:
        name = pending.pop()
        path = os.path.join(root, name)
        try:
            mode = os.lstat(path).st_mode
            if stat.S_ISDIR(mode):
                prefix = "" if name == "." else f"{name}/"
                pending += [prefix + child for child in os.listdir(path)]
            snapshot[name] = Entry(Path(path).read_bytes() if stat.S_ISREG(mode) else None, mode)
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
