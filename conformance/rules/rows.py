"""What reading a file leaves for the merge. A `source` indexes the inventory's documents, a `store` its stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from corteza_ref.format.layout import stream_stem
from corteza_ref.format.tree import Node

from ..model.results import Lane
from .judgement import Judgement
from .rule import Rule

Tokens = tuple[int | None, int | None]


class Row(Struct, array_like=True, gc=False, tag=True):
    key: str


class TurnRow(Row):
    """One occurrence of a turn, keyed by its id. `start` and `end` are line numbers, or 0."""

    source: int
    start: int
    end: int
    tokens: Tokens = (None, None)
    parent: str | None = None
    dispatch: str | None = None


class LinkRow(Row):
    """A reference, keyed by the id of the turn that it points to. The optional fields are its claims on that turn."""

    source: int
    line: int
    stream: str
    parent: str | None = None
    dispatch: str | None = None
    derived: Tokens | None = None


class StreamLinkRow(Row):
    """A reference to a whole stream, keyed by its id."""

    source: int
    line: int


class ShareRow(Row):
    """One cited turn's share of a derived total, keyed by the place of that total. None if the turn has no end."""

    source: int
    line: int
    derived: Tokens
    share: Tokens | None


class CitationRow(Row):
    """A reference to stored bytes. Like the next two, it is keyed by `<store's stream id>/<hash>`."""

    source: int
    line: int
    size: int


class ExpiryRow(Row):
    source: int
    line: int
    status: str


class FileRow(Row):
    store: int
    state: Literal["intact", "damaged", "unread", "pin"]
    size: int = 0


TurnTable = TurnRow | LinkRow | StreamLinkRow
PayloadTable = CitationRow | ExpiryRow | FileRow


class Refusal(Struct, frozen=True):
    """An omission for quota. It was wrong unless the store held more than `room` bytes."""

    line: int
    size: int
    room: float


class StreamTotals(Struct, kw_only=True, gc=False):
    source: int
    stream_id: str | None = None
    records: int = 0
    other_versions: int = 0
    last_other_version: int = 0
    malformed_lines: int = 0
    lost_records: int = 0
    has_holes: bool = False
    not_a_stream: str | None = None  # why the first line that could never have begun a record is none
    quota: float | None = None  # the largest that was declared, if every turn declared one
    refusal: Refusal | None = None  # the hardest to justify
    lane: Lane | None = None

    def note_refusal(self, refusal: Refusal) -> None:
        if self.refusal is None or refusal.room > self.refusal.room:
            self.refusal = refusal


class TreeScan:
    """The files of a tree, once every stream has been read."""

    def __init__(self, judgement: Judgement, documents: Sequence[Node], streams: Sequence[StreamTotals]) -> None:
        self.judgement = judgement
        self.documents = documents
        self.streams = streams
        self.ids = {totals.source: totals.stream_id or self.stem(totals.source) for totals in streams}
        self.present = {*self.ids.values(), *map(self.stem, self.ids)}
        self.holed = {self.ids[totals.source] for totals in streams if totals.has_holes}

    def stem(self, source: int) -> str:
        return stream_stem(self.documents[source].name)

    def fail(self, rule: Rule, source: int, line: int | None, message: str, **details: Any) -> None:
        self.judgement.fail(rule, message, path=self.documents[source].path, line=line or None, **details)


def base_name(recorded_path: str) -> str:
    """Give the stream id in a recorded stream or store path, which may come from another machine."""
    return recorded_path.replace("\\", "/").rstrip("/").rpartition("/")[2].removesuffix(".jsonl")
