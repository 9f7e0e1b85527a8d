"""Telling streams from the other files that lie beside them, and reading small ones whole."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from corteza_ref.format.layout import APPLE_DOUBLE_MAGIC
from corteza_ref.format.lines import Batch, MalformedError, first_object, parse_record, read_batches

from .inventory import Inventory
from .records import TYPES
from .snapshot import Snapshot
from .trees import Memory, Node

Kind = Literal["stream", "transcript", "outcome", "foreign"]


class Line(NamedTuple):
    """`raw` lacks the LF, and `record` is None for a malformed line."""

    number: int
    raw: bytes
    record: dict[str, Any] | None
    terminated: bool


def classify(node: Node, head: Batch | None) -> Kind:
    """Decide what a file is from its name and its first lines. In doubt it is a stream, so that it gets judged."""
    if node.name.lower().endswith(".json") and not (node.named and head and b'"stream_id"' in head.lines[0]):
        return "outcome"
    if head is None or b'"stream_id"' in head.lines[0]:
        return "stream"
    if head.block.startswith(APPLE_DOUBLE_MAGIC):
        return "foreign"
    first = first_object(head)
    if first is None or str(first.get("type")) in TYPES:
        return "stream"
    if first.get("type") == "session" or (node.named and "role" in first):
        return "transcript"
    return "stream" if node.named or b'"stream_id"' in head.block else "foreign"


def parsed_streams(snapshot: Snapshot) -> dict[str, list[Line]]:
    """Give the lines of every stream in a snapshot, by path."""
    inventory = Inventory()
    inventory.walk(Memory(snapshot), ".")
    streams = {}
    for node in inventory.documents:
        batches = list(read_batches(io.BytesIO(snapshot[node.path].content or b"")))
        if classify(node, batches[0] if batches else None) == "stream":
            streams[node.path] = list(_parsed_lines(batches))
    return streams


def _parsed_lines(batches: Iterable[Batch]) -> Iterator[Line]:
    for batch in batches:
        for number, raw in enumerate(batch.lines, batch.first_line):
            yield Line(number, raw.removesuffix(b"\n"), record_or_none(raw), batch.terminated)


def record_or_none(line: bytes) -> dict[str, Any] | None:
    try:
        return parse_record(line)
    except MalformedError:
        return None
