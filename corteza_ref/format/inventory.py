"""What some paths hold. Every reader starts from this, so they all meet the same streams."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from time import time_ns
from typing import NamedTuple

from msgspec import Struct, field

from . import layout
from .lines import MalformedError, parse_json
from .rotation import join_parts, opening, split_infix, with_infix
from .tree import Node, Tree, describe, walk

_LIKE_A_STREAM = re.compile(r"\.(jsonl|ndjson)", re.IGNORECASE)
_NOT_OPENED = re.compile(r"\.(zip|tar|tgz|7z|lz4|lzo|br|z|gpg|age|tar\.\w+)\Z", re.IGNORECASE)
_RECORD = re.compile(rb'\s*(?:\[\s*)?\{(?=[^\n]*"type")[^\n]*"stream_id"')
_SETTLED_NS = 2 * 10**9


class Archived(NamedTuple):
    """A stream that `archive --to` moved away."""

    path: str  # Of the file that says so.
    stream_id: str
    pack: str | None


class Inventory(Struct):
    """Every list is in the order of the walk. `documents` are streams, transcripts and job outcomes."""

    documents: list[Node] = field(default_factory=list)
    stores: list[Node] = field(default_factory=list)
    reservations: list[Node] = field(default_factory=list)
    irregular: list[Node] = field(default_factory=list)  # Links, FIFOs, devices, and folders with a stream's name.
    lookalikes: list[Node] = field(default_factory=list)  # They may hold records, and are not read.
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    archived: list[Archived] = field(default_factory=list)  # Only those whose streams are not among the documents.


def take_inventory(tree: Tree, roots: Iterable[Node]) -> Inventory:
    """List folders, packs and files. A path that lies inside another, or is given twice, is taken once."""
    taker = _Taker(tree)
    by_path: dict[str, Node] = {}
    for root in roots:
        by_path.setdefault(os.path.realpath(root.path), root)
    for real, root in by_path.items():
        is_walked = root.is_dir or root.is_pack or _is_document(real) or real.endswith(layout.ARCHIVED_SUFFIX)
        if is_walked and _has_ancestor(real, by_path):
            continue
        if root.is_dir or root.is_pack:
            for node in walk(root, taker.add_error, into_stores=False, into_packs=True, tree=tree):
                taker.add(node)
        else:
            taker.add_lone_file(root, by_path)
    return taker.finish()


def _is_document(path: str) -> bool:
    name = os.path.basename(path)
    return name == layout.OUTCOME or bool(layout.parse_stream_name(name))


def _has_ancestor(path: str, roots: dict[str, Node]) -> bool:
    while (parent := os.path.dirname(path)) != path:
        if parent in roots:
            return True
        path = parent
    return False


class _Taker:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._found = Inventory()
        self._files: dict[tuple[str, str], list[tuple[Node, str]]] = {}  # With their rotation, by folder and stem.
        self._others: list[Node] = []
        self._traces: list[Node] = []
        self._beside: dict[str, dict[str, list[str]]] = {}

    def add_error(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._found.unreadable.append((error.filename, describe(error)))

    def add(self, node: Node) -> None:
        if node.is_store:
            self._found.stores.append(node)
        elif node.is_file:
            self._add_file(node)
        elif not node.is_dir or _is_document(node.name):
            self._found.irregular.append(node)
        elif node.name.startswith(".") and node.name.endswith(layout.RESERVATION_SUFFIX):
            self._found.reservations.append(node)

    def add_lone_file(self, node: Node, roots: dict[str, Node]) -> None:
        """A stream that is given by itself brings along its own store and rotated parts, and nothing else."""
        self.add(node)
        stem = layout.stream_stem(node.name)
        if node.is_file and node.name == stem + layout.STREAM_SUFFIX:
            if node.folder not in self._beside:
                self._beside[node.folder] = _rotated_names(node.folder)
            for path in (os.path.join(node.folder, name) for name in self._beside[node.folder].get(stem, ())):
                if os.path.realpath(path) not in roots and (part := _unnamed(path)):
                    name = layout.parse_stream_name(part.name)
                    if name and with_infix(self._tree, part, name).stem == stem:
                        self.add(part)
        folder = os.path.join(node.folder, layout.PAYLOADS)
        store = stem.strip(".") and not os.path.islink(folder) and _unnamed(os.path.join(folder, stem))
        if store and store.is_dir:
            self._found.stores.append(store)

    def _add_file(self, node: Node) -> None:
        if name := layout.parse_stream_name(node.name):
            stem, rotation = with_infix(self._tree, node, name)
            self._files.setdefault((node.folder, stem), []).append((node, rotation))
        elif node.name.endswith(layout.ARCHIVED_SUFFIX):
            self._traces.append(node)
        elif node.named or node.name == layout.OUTCOME:
            self._files[node.path, ""] = [(node, "")]
        elif not node.is_pack:
            self._others.append(node)

    def finish(self) -> Inventory:
        found, files = self._found, self._files
        # A rotator may keep old parts in a folder of their own.
        live = {stem: parts for (_, stem), parts in reversed(files.items()) if not all(part[1] for part in parts)}
        for (_, stem), parts in files.items():
            if stem in live and all(rotation for _, rotation in parts):
                live[stem][:0] = parts
                parts.clear()
        found.documents = [node for parts in files.values() if parts for node in join_parts(self._tree, parts)]
        found.stores = list({store.path: store for store in found.stores}.values())
        folders = {folder for folder, _ in files}
        for node in self._others:
            self._add_other(node, is_beside_streams=node.folder in folders)
        found.archived = [trace for trace in map(self._read_trace, self._traces) if trace.stream_id not in live]
        return found

    def _add_other(self, node: Node, is_beside_streams: bool) -> None:
        is_like, is_packed = _LIKE_A_STREAM.search(node.name), _NOT_OPENED.search(node.name)
        if is_like and is_packed:
            self._found.unreadable.append((node.path, "it is packed in a way that is not read; unpack it first"))
        elif node.size and (is_like or (is_beside_streams and (is_packed or _RECORD.match(opening(self._tree, node))))):
            self._found.lookalikes.append(node)

    def _read_trace(self, node: Node) -> Archived:
        """A damaged trace still shows that its stream was here."""
        pack = None
        with suppress(MalformedError):
            trace = parse_json(opening(self._tree, node))
            pack = trace.get("pack") if isinstance(trace, dict) else None
        stream_id = node.name.removesuffix(layout.ARCHIVED_SUFFIX)
        return Archived(node.path, stream_id, pack if isinstance(pack, str) else None)


def _unnamed(path: str) -> Node | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return Node(path, os.path.basename(path), status.st_mode, status.st_size)


def _rotated_names(folder: str) -> dict[str, list[str]]:
    """The names in a folder that may be parts of a stream, by its stem."""
    try:
        status = os.stat(folder or ".")
        # A program that reads each stream in turn must not list the folder each time. Times are coarse, so only
        # an old one proves that nothing has changed.
        is_settled = time_ns() - status.st_ctime_ns > _SETTLED_NS
        return (_list_rotated if is_settled else _list_rotated.__wrapped__)(folder, status.st_ino, status.st_ctime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=4)
def _list_rotated(folder: str, *state: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder or ".")):
        if parsed := layout.parse_stream_name(name):
            for stem in {parsed.stem, split_infix(parsed).stem}:
                names.setdefault(stem, []).append(name)
    return names
