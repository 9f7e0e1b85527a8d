"""A stream as the writer left it, lined up with the calls that wrote it."""

from __future__ import annotations

from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from corteza_ref.format.lines import Record

from ...evidence.streams import record_or_none
from ...faults.model import FileCall
from .records import identity


class Call(NamedTuple):
    at: int  # the index in the trace
    mutation: FileCall


class Line(Struct):
    number: int
    text: bytes  # without its LF
    end: int  # the offset of its LF, or of the end of the file
    record: Record  # empty for a line that is not a record
    arrived: int | None = None  # the call that completed its text, where a trace explains the stream
    doubtful: bool = False  # it landed although a call that carried it failed, so the writer may think it lost

    @property
    def type(self) -> str:
        return str(self.record["type"])


class Failure(NamedTuple):
    """A fault that stood between the writer and this stream."""

    at: int
    carried: tuple[Record, ...]  # the records that a write would have completed
    is_write: bool


class Stream:
    """`traced` is false where there is no trace, or where the traced writes do not add up to the file."""

    def __init__(self, path: str, content: bytes, calls: Sequence[Call], obstacles: Sequence[Call] | None) -> None:
        """`calls` name this path. `obstacles` are the failed calls that can have cost it records."""
        self.path = path
        self.content = content
        self.calls = calls
        self.lines = list(_split(content))
        self.records = [line for line in self.lines if line.record]
        self.sent = b"".join(landed(call.mutation) for call in calls)
        self.traced = obstacles is not None and self.sent.startswith(content)
        carried = self._line_up()
        self.failures = [Failure(at, carried.get(at, ()), call.operation == "write") for at, call in obstacles or ()]

    def lost_in(self, failure: Failure) -> list[Record]:
        """The records that a failed write carried and that never landed."""
        return [each for each in failure.carried if each["type"] != "gap" and identity(each) not in self._written]

    @cached_property
    def _written(self) -> set[str]:
        return {identity(line.record) for line in self.records}

    def fresh_after(self, at: int) -> list[Line]:
        """The records that the writer knows it wrote after this call."""
        return [line for line in self.records if line.arrived is not None and line.arrived > at and not line.doubtful]

    def doubt_by_states(self, contents: Sequence[bytes]) -> None:
        """Without a trace, any record that came to rest in the same interval as a later gap may be a late arrival."""
        for gap in (line for line in self.records if line.type == "gap"):
            settled = max((len(content) for content in contents if len(content) < gap.end), default=0)
            for line in self.records:
                line.doubtful |= settled <= line.end < gap.end
        unterminated = {len(content) for content in contents}
        for line in self.records:
            line.doubtful |= line.end in unterminated

    def _line_up(self) -> dict[int, tuple[Record, ...]]:
        """Tell each line how it arrived, and return what each failed write carried."""
        size, previous_size = 0, 0
        sizes: list[int] = []
        carried: dict[int, tuple[Record, ...]] = {}
        doubtful: set[bytes] = set()
        for at, mutation in self.calls:
            if failed(mutation):
                since = previous_size if mutation.operation == "sync" else size
                texts = (self.sent[self.sent.rfind(b"\n", 0, since) + 1 : size] + mutation.data).split(b"\n")
                carried[at] = tuple(filter(None, map(record_or_none, texts)))
                doubtful.update(texts)
            size += len(landed(mutation))
            sizes.append(size)
            if mutation.operation == "sync":
                previous_size = size
        if self.traced:
            for line in self.records:
                line.arrived = self.calls[bisect_left(sizes, line.end)].at
                line.doubtful = line.text in doubtful
        return carried


def failed(mutation: FileCall) -> bool:
    return mutation.injected in ("error", "tear")


def landed(mutation: FileCall) -> bytes:
    """The bytes that a call was allowed to write."""
    return mutation.data if mutation.injected is None else mutation.data[: mutation.written or 0]


def _split(content: bytes) -> Iterator[Line]:
    texts = content.split(b"\n")
    if not texts[-1]:
        texts.pop()
    end = -1
    for number, text in enumerate(texts, 1):
        end += len(text) + 1
        yield Line(number, text, end, record_or_none(text.removeprefix(BOM_UTF8) if number == 1 else text) or {})
