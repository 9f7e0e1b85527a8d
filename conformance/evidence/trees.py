"""Two places where an audit directory can lie: on disk, and in a snapshot."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from typing import BinaryIO, Protocol

from msgspec import Struct

from corteza_ref.format.lines import open_regular

from .snapshot import Snapshot


class Node(Struct, frozen=True, gc=False):
    """A directory entry. `named` marks a path that the user gave, the only kind of link that is followed."""

    path: str
    name: str
    mode: int
    size: int
    named: bool = False

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)


class Tree(Protocol):
    def children(self, path: str) -> Iterator[Node]: ...

    def open(self, node: Node) -> BinaryIO: ...


class Disk:
    def children(self, path: str) -> Iterator[Node]:
        with os.scandir(path) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue  # a live writer renamed it after the listing
                yield Node(_join(path, entry.name), entry.name, status.st_mode, status.st_size)

    def open(self, node: Node) -> BinaryIO:
        return open_regular(node.path, follow_symlinks=node.named)


class Memory:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._children: dict[str, list[Node]] = {}
        for path, entry in snapshot.items():
            if path != ".":
                folder, _, name = path.rpartition("/")
                node = Node(path, name, entry.mode, len(entry.content or b""))
                self._children.setdefault(folder or ".", []).append(node)

    def children(self, path: str) -> Iterator[Node]:
        return iter(self._children.get(path, ()))

    def open(self, node: Node) -> BinaryIO:
        return io.BytesIO(self._snapshot[node.path].content or b"")


def _join(folder: str, name: str) -> str:
    return name if folder == "." else os.path.join(folder, name)
