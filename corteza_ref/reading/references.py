"""Finding the references to a payload from the first digits of its hash."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..format import layout
from ..format.tree import find_stores
from .payloads import PayloadError, PayloadMissingError, Ref, store_id
from .sources import Streams
from .streams import RecordLine, view_lines


def find_references(root: Path, prefix: str) -> list[tuple[Ref, Path]]:
    """Return a reference, and the root to resolve it in, for each store that holds or cites the payload.

    Those that hold it come first, each as its own root, which tells a store from a copy with the same id.
    """
    os.scandir(root).close()
    refs: dict[tuple[str, str | None], Ref] = {}
    for _, batches in Streams([root]):
        for line in view_lines((batch for batch in batches if prefix.encode() in batch.block), None):
            for ref in _references_in(line.record) if isinstance(line, RecordLine) else ():
                key = (ref["hash"], store_id(ref["store"]))
                if ref["hash"].startswith(prefix) and (key not in refs or refs[key].get("status") == "omitted"):
                    refs[key] = ref
    found: list[tuple[Ref, Path]] = []
    for store in find_stores(root, on_error=lambda _: None):
        for name in _names_in(store):
            if name.startswith(prefix) and layout.is_hash(name):
                # The record that cites a file may be lost, and then its format is not known.
                cited = refs.pop((name, store.name), {})
                found.append(({"format": cited.get("format", "text"), "store": str(store), "hash": name}, store))
    found += [(ref, root) for ref in sorted(refs.values(), key=lambda ref: ref.get("status") == "omitted")]
    hashes = sorted({ref["hash"] for ref, _ in found})
    if not hashes:
        raise PayloadMissingError(f"No record or store in {root} has a payload whose hash begins {prefix}")
    if len(hashes) > 1:
        raise PayloadError(f"{prefix} begins several hashes, among them {hashes[0]} and {hashes[1]}")
    return found


def _names_in(store: Path) -> list[str]:
    try:
        return sorted(os.listdir(store))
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
