"""A stream as the writer left it, lined up with the calls that wrote it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..faults.model import FileCall
from .streams import AnyLine, lone_line


class TracedCall(NamedTuple):
    at: int  # the index in the trace
    call: FileCall


class Failure(NamedTuple):
    """A fault that stood between the writer and this stream."""

    at: int
    carried: tuple[AnyLine, ...]  # the records that a write would have completed
    is_write: bool


class WrittenStream:
    """`traced` is false where there is no trace, or where the traced writes do not add up to the file."""

    def __init__(
        self,
        path: str,
        content: bytes,
        lines: list[AnyLine],
        calls: Sequence[TracedCall],
        obstacles: Sequence[TracedCall] | None,
    ) -> None:
        """`calls` name this path. `obstacles` are the failed calls that can have cost it records."""
        self.path = path
        self.content = content
        self.calls = calls
        self.lines = lines
        self.records = [line for line in self.lines if line.is_record]
        self.sent = b"".join(landed(call) for _, call in calls)
        self.traced = obstacles is not None and self.sent.startswith(content)
        carried = self._line_up()
        self.failures = [Failure(at, carried.get(at, ()), call.operation == "write") for at, call in obstacles or ()]

    def lost_in(self, failure: Failure) -> list[AnyLine]:
        """The records that a failed write carried and that never landed."""
        return [each for each in failure.carried if each.type != "gap" and each.identity not in self._written]

    @cached_property
    def _written(self) -> set[object]:
        return {line.identity for line in self.records}

    def fresh_after(self, at: int) -> list[AnyLine]:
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

    def _line_up(self) -> dict[int, tuple[AnyLine, ...]]:
        """Tell each line how it arrived, and return what each failed write carried."""
        size, previous_size = 0, 0
        sizes: list[int] = []
        carried: dict[int, tuple[AnyLine, ...]] = {}
        doubtful: set[bytes] = set()
        for at, call in self.calls:
            if failed(call):
                since = previous_size if call.operation in ("sync", "close") else size
                texts = (self.sent[self.sent.rfind(b"\n", 0, since) + 1 : size] + call.data).split(b"\n")
                carried[at] = tuple(line for line in map(lone_line, texts) if line.is_record)
                doubtful.update(texts)
            size += len(landed(call))
            sizes.append(size)
            if call.operation in ("sync", "open"):  # a failed sync or close casts doubt on all writes since
                previous_size = size
        if self.traced:
            for line in self.records:
                line.arrived = self.calls[bisect_left(sizes, line.end)].at
                line.doubtful = line.text in doubtful
        return carried


def failed(call: FileCall) -> bool:
    return call.injected in ("error", "tear")


def landed(call: FileCall) -> bytes:
    """The bytes that a call was allowed to write."""
    return call.data if call.injected is None else call.data[: call.written or 0]
