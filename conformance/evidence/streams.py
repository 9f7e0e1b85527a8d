"""Telling streams from the other files that lie beside them, and reading small ones whole."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from msgspec import UNSET, Struct, structs, to_builtins

from corteza_ref.format.documents import classify
from corteza_ref.format.events import EVENTS
from corteza_ref.format.lines import Batch, read_batches

from .decoding import Decoder, Invalid, Malformed, OtherVersion, type_of
from .records import Manifest, PayloadRef, Record
from .snapshot import Memory, Snapshot

R = TypeVar("R", covariant=True)

_IDENTIFYING = ("turn_id", "outcome", *sorted({event.joins_by for event in EVENTS.values() if event.joins_by}))


class Line(Struct, Generic[R]):
    """One line of a stream that is held in memory, and the typed record that it decodes to."""

    path: str
    number: int
    text: bytes  # without its LF
    end: int  # the offset of its LF, or of the end of the file
    record: R
    type: str  # empty for a malformed line
    arrived: int | None = None  # the call that completed its text, where a trace explains the stream
    doubtful: bool = False  # it landed although a call that carried it failed, so the writer may think it lost

    @property
    def is_record(self) -> bool:
        return not isinstance(self.record, Malformed)

    @property
    def place(self) -> dict[str, Any]:
        return {"path": self.path, "line": self.number}

    @property
    def turn_id(self) -> str:
        return str(self.get("turn_id") or "")

    @property
    def identity(self) -> str:
        """The same for a record and for that record built again a moment later."""
        return repr([self.type, *map(self.get, _IDENTIFYING)])

    @property
    def declared_lost(self) -> int:
        """What a gap says was lost; nothing for any other record."""
        lost = self.get("lost_records") if self.type == "gap" else 0
        return int(lost) if isinstance(lost, int | float) and 0 < lost < 2**63 else 0

    @property
    def refs(self) -> list[PayloadRef]:
        return [ref for _, ref in self.named_refs]

    @property
    def named_refs(self) -> list[tuple[str, PayloadRef]]:
        """Each payload reference, with the name of the field that holds it."""
        return list(_refs(self.record)) if isinstance(self.record, Record) else []

    def get(self, name: str) -> Any:
        """A field as plain JSON, or None. The name may be dotted, and the record may break its schema."""
        value: Any = self.record.fields if isinstance(self.record, Invalid | OtherVersion) else self.record
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
        return None if value is UNSET else to_builtins(value) if isinstance(value, Struct | list) else value

    def is_on(self, disk: Snapshot) -> bool:
        return self.path in disk and len(disk[self.path].content or b"") >= self.end


AnyLine = Line[Any]


def parsed_streams(snapshot: Snapshot) -> dict[str, list[AnyLine]]:
    """Give the lines of every stream in a snapshot, by path."""
    streams = {}
    for node in Memory(snapshot).inventory().documents:
        content = snapshot[node.path].content or b""
        batches = list(read_batches(io.BytesIO(content)))
        if classify(node, batches[0] if batches else None) == "stream":
            streams[node.path] = list(_parsed_lines(node.path, content, batches))
    return streams


def lone_line(text: bytes) -> AnyLine:
    """A line that is in no stream, such as one that a failed write carried."""
    item = Decoder(explains=False).decode_exactly(text)
    return Line("", 0, text, 0, item, type_of(item))


def _parsed_lines(path: str, content: bytes, batches: Iterable[Batch]) -> Iterator[AnyLine]:
    decoder = Decoder(explains=False)  # the rules at rest word what is invalid
    items = (item for batch in batches for item in decoder.decode_each(batch))
    end = -1
    for number, (text, item) in enumerate(zip(content.split(b"\n"), items, strict=False), 1):
        end += len(text) + 1
        yield Line(path, number, text, end, item, type_of(item))


def _refs(holder: Struct) -> Iterator[tuple[str, PayloadRef]]:
    for name, value in zip(holder.__struct_fields__, structs.astuple(holder), strict=True):
        if type(value) is PayloadRef:
            yield name, value
        elif type(value) is Manifest:
            yield from _refs(value)
        elif name == "messages":
            yield from ((name, ref) for ref in value)
