"""An audit directory at one instant, held in memory."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from corteza_ref.format.inventory import Inventory, take_inventory
from corteza_ref.format.tree import Node, statuses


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
    with suppress(FileNotFoundError):
        for name, status in [(".", os.stat(root)), *statuses(root, _raise_unless_gone)]:
            with suppress(FileNotFoundError):  # a live writer renamed it after the listing
                snapshot[name] = read(os.path.join(root, name), status)
    return dict(sorted(snapshot.items()))


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


class Memory:
    """A snapshot as a tree that can be walked."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._children: dict[str, list[Node]] = {}
        for path, entry in snapshot.items():
            if path != ".":
                folder, _, name = path.rpartition("/")
                node = Node(path, name, entry.mode, len(entry.content or b""))
                self._children.setdefault(folder or ".", []).append(node)

    def children(self, folder: Node) -> list[Node]:
        return self._children.get(folder.path, [])

    def open(self, node: Node) -> BinaryIO:
        return io.BytesIO(self._snapshot[node.path].content or b"")

    def inventory(self) -> Inventory:
        return take_inventory(self, [Node(".", ".", stat.S_IFDIR, 0)])


def as_evidence(snapshot: Snapshot) -> dict[str, bytes]:
    """The regular files and the directories, by the paths under which a report keeps them. A directory's ends in /."""
    folders = {f"audit/{path}/": b"" for path, entry in snapshot.items() if stat.S_ISDIR(entry.mode)}
    return folders | {f"audit/{path}": entry.content for path, entry in snapshot.items() if entry.content is not None}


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
