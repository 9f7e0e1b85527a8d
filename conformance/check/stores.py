"""Listing payload stores. Most entries are small, intact payloads, which a short loop accepts without a `Node`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from hashlib import sha256
from itertools import islice

from msgspec import Struct, msgpack

from corteza_ref.format.tree import Node, Tree, describe

from ..evidence.decoding import plain
from ..rules.payload import judge_entry
from ..rules.privacy import OTHERS, judge_mode
from ..rules.rows import FileRow
from .reading import Reading

FILES_PER_PART = 2000
MAX_SMALL_BYTES = 64 << 10

# Entries of the store with this index. A large store comes in several runs.
Run = tuple[int, Iterable[Node]]


class Listing(Struct):
    """Some of a store's entries. A pack's are not listed here."""

    store: int
    folder: Node
    names: list[str]
    regular: set[str]
    error: OSError | None = None


class Accepted(Struct):
    rows: bytes
    files: int
    size: int
    others: list[list[str]]  # for each listing, the names that are left to the rules


def all_entries(whole: Reading, stores: Sequence[Node]) -> Iterator[Run]:
    return enumerate(map(whole.tree.children, stores))


def judge_entries(whole: Reading, stores: Sequence[Node], runs: Iterable[Run]) -> Iterator[tuple[FileRow, Node]]:
    """Judge each entry by its name and mode, and yield the payloads and pins."""
    current, is_loose, has_failed = None, False, False
    for index, nodes in runs:
        store = stores[index]
        if index != current:
            current, is_loose, has_failed = index, judge_mode(whole.judgement, store), False
        try:
            for node in () if has_failed else nodes:
                if row := judge_entry(whole.judgement, index, store.name, node):
                    is_loose = is_loose or judge_mode(whole.judgement, node)
                    yield row, node
        except FileNotFoundError:
            continue
        except OSError as error:
            has_failed = True
            whole.unreadable(store.path, describe(error))


def listed_parts(stores: Sequence[Node]) -> Iterator[list[Listing]]:
    part: list[Listing] = []
    count = 0
    for index, store in enumerate(stores):
        for listing in _listings(index, store):
            part.append(listing)
            count += len(listing.names) + 1
            if count >= FILES_PER_PART:
                yield part
                part, count = [], 0
    if part:
        yield part


def _listings(index: int, store: Node) -> Iterator[Listing]:
    if store.pack:
        yield Listing(index, store, [], set())
        return
    try:
        with os.scandir(store.path) as entries:
            while True:
                some = list(islice(entries, FILES_PER_PART))
                regular = {entry.name for entry in some if entry.is_file(follow_symlinks=False)}
                yield Listing(index, store, [entry.name for entry in some], regular)
                if len(some) < FILES_PER_PART:
                    return
    except OSError as error:
        yield Listing(index, store, [], set(), error)


def accept_intact(part: list[Listing]) -> Accepted:
    rows: list[FileRow] = []
    others = []
    for listing in part:
        accepted = dict(_intact(listing)) if listing.regular and os.supports_dir_fd else {}
        prefix, store = f"{plain(listing.folder.name)}/", listing.store
        rows += [FileRow(prefix + name, store, "intact", size) for name, size in accepted.items()]
        others.append([name for name in listing.names if name not in accepted])
    return Accepted(msgpack.encode(rows), len(rows), sum([row.size for row in rows]), others)


def _intact(listing: Listing) -> Iterator[tuple[str, int]]:
    """The name and size of each payload that no rule objects to. The first that others can read is left out."""
    flags, regular, forbidden = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW, listing.regular, OTHERS
    with suppress(OSError), ExitStack() as stack:  # whatever is left out is opened again, and its error is reported
        folder = os.open(listing.folder.path, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        for name in listing.names:
            if len(name) != 64 or name not in regular:
                continue
            file = os.open(name, flags, dir_fd=folder)
            try:
                status = os.fstat(file)
                size = status.st_size
                if size > MAX_SMALL_BYTES or sha256(os.read(file, size + 1)).hexdigest() != name:
                    continue
            finally:
                os.close(file)
            if status.st_mode & forbidden:
                forbidden = 0
            else:
                yield name, size


def nodes_of(tree: Tree, listing: Listing, names: list[str]) -> Iterator[Node]:
    if listing.error:
        raise listing.error
    if listing.folder.pack:
        yield from tree.children(listing.folder)
    for name in names:
        path = os.path.join(listing.folder.path, name)
        with suppress(FileNotFoundError):  # a live writer renamed it after the listing
            status = os.lstat(path)
            yield Node(path, name, status.st_mode, status.st_size)
