"""Finding the references to a payload from the first digits of its hash."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..format import layout
from ..format.inventory import take_inventory
from ..format.tree import Disk, Node, given, is_store
from .payloads import PayloadError, PayloadMissingError, Ref, store_id
from .sources import Streams
from .streams import RecordLine, view_lines

_MAX_PACKS_NAMED = 5


def find_references(root: Path, prefix: str) -> list[tuple[Ref, Path]]:
    """Return a reference, and the root to resolve it in, for each store that holds or cites the payload.

    Those that hold it come first, each as its own root, which tells a store from a copy with the same id.
    """
    refs: dict[tuple[str, str | None], Ref] = {}
    streams = Streams([root])
    for _, batches in streams:
        for line in view_lines((batch for batch in batches if prefix.encode() in batch.block), None):
            for ref in _references_in(line.record) if isinstance(line, RecordLine) else ():
                key = (ref["hash"], store_id(ref["store"]))
                if ref["hash"].startswith(prefix) and (key not in refs or refs[key].get("status") == "omitted"):
                    refs[key] = ref
    found: list[tuple[Ref, Path]] = []
    with Disk() as disk:
        top = given(root)
        stores = [top] if is_store(disk, top) else take_inventory(disk, [top]).stores
        for store in sorted(stores, key=lambda store: store.pack is not None):
            for name in _names_in(disk, store):
                if name.startswith(prefix) and layout.is_hash(name):
                    # The record that cites a file may be lost, and then its format is not known.
                    cited = refs.pop((name, store.name), {})
                    ref = {"format": cited.get("format", "text"), "store": store.path, "hash": name}
                    found.append((ref, Path(store.pack or store.path)))
    found += [(ref, root) for ref in sorted(refs.values(), key=lambda ref: ref.get("status") == "omitted")]
    hashes = sorted({ref["hash"] for ref, _ in found})
    if not hashes:
        packs = ", ".join(trace.pack or trace.stream_id for trace in streams.archived[:_MAX_PACKS_NAMED])
        moved = f". Streams were archived to {packs}{', ...' * (len(streams.archived) > _MAX_PACKS_NAMED)}"
        message = f"No record or store in {root} has a payload whose hash begins {prefix}"
        raise PayloadMissingError(message + moved * bool(packs))
    if len(hashes) > 1:
        raise PayloadError(f"{prefix} begins several hashes, among them {hashes[0]} and {hashes[1]}")
    return found


def _names_in(disk: Disk, store: Node) -> list[str]:
    try:
        return sorted([node.name for node in disk.children(store)] if store.pack else os.listdir(store.path))
    except OSError:
        return []  # If a record cites this store, reading the payload gives the error.


def _references_in(record: Any) -> Iterator[Ref]:
    pending = [record]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            if layout.is_hash(value.get("hash")) and store_id(value.get("store")) and "format" in value:
                yield value
            else:
                pending += value.values()
