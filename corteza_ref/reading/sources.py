"""The streams that some paths hold, and what could not be read of them."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from itertools import chain
from typing import NamedTuple, cast

from ..format import layout
from ..format.documents import Lines, classify, place
from ..format.inventory import Archived, Inventory, take_inventory
from ..format.lines import (
    BLOCK_BYTES,
    RECORD_VERSION,
    Batch,
    MalformedError,
    could_begin_record,
    is_current,
    parse_record,
    split_lines,
)
from ..format.tree import Disk, Node, describe, given

STANDARD_INPUT = "-"


class Skipped(NamedTuple):
    path: str
    reason: str
    failed: bool = True  # False when it was left out on purpose.


class Streams:
    """Directories, packs, files or standard input. What is not read is listed in `skipped` and `archived`."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.before_reading_input: Callable[[], None] = lambda: None  # Reading a pipe may wait for long.
        self.skipped: list[Skipped] = []
        self.archived: list[Archived] = []
        self.count = 0
        self.refused = 0  # How many of those counted hold something, but no record that can be read.
        self._starts: list[tuple[int, str]] = []

    def __iter__(self) -> Iterator[tuple[str, Iterator[Batch]]]:
        """Yield the path and the lines of each stream. A given path that does not exist raises OSError."""
        with Disk() as disk:
            for node in self._take_inventory(disk).documents:
                lines = Lines(disk, node, self._skip)
                yield from self._if_stream(node, iter(lines), lines.starts)
        if STANDARD_INPUT in self.paths:
            node = Node(STANDARD_INPUT, STANDARD_INPUT, 0, 0, named=True)
            yield from self._if_stream(node, split_lines(iter(self._read_input, b"")), [(1, node.path)])

    @property
    def failures(self) -> list[Skipped]:
        return [skipped for skipped in self.skipped if skipped.failed]

    def place(self, line: int) -> tuple[str, int]:
        """The file that holds a line of the current stream, and the line's number there."""
        return place(self._starts, line)

    def _read_input(self) -> bytes:
        self.before_reading_input()
        return cast(BufferedIOBase, sys.stdin.buffer).read1(BLOCK_BYTES)

    def _take_inventory(self, disk: Disk) -> Inventory:
        found = take_inventory(disk, [given(path) for path in self.paths if path != STANDARD_INPUT])
        self.archived = found.archived
        self.skipped = [Skipped(*unreadable) for unreadable in found.unreadable]
        for node in found.irregular:
            reason = "a symbolic link, not followed" if node.is_link else "not a regular file"
            is_stream = node.named or node.name.endswith(layout.PACK_SUFFIX) or layout.parse_stream_name(node.name)
            self.skipped.append(Skipped(node.path, reason, failed=bool(is_stream)))
        reason = "it may hold records, but is not named as a stream is; give its path, once it is unpacked"
        self.skipped += [Skipped(node.path, reason, failed=False) for node in found.lookalikes]
        for part in (part for node in found.documents for part in node.parts if part.follows_loss):
            self.skipped.append(Skipped(part.path, "the rotated part before this one, which is gone", failed=False))
        found.documents = [node for node in found.documents if node.named or node.name != layout.OUTCOME]
        return found

    def _if_stream(
        self, node: Node, batches: Iterator[Batch], starts: list[tuple[int, str]]
    ) -> Iterator[tuple[str, Iterator[Batch]]]:
        skipped_before, self._starts = len(self.skipped), starts
        head = next(batches, None)
        if classify(node, head) != "stream":
            self.skipped.append(Skipped(node.path, "a transcript or other log, not an audit stream", failed=False))
        elif head or len(self.skipped) == skipped_before:
            self.count += 1
            yield node.path, chain(self._until_a_record(node, chain([head] if head else [], batches)), batches)

    def _until_a_record(self, node: Node, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Pass batches on until one has a record. A file with none is refused, unless a crash could have left it."""
        cause = None
        for batch in batches:
            yield batch
            for line in batch.lines:
                try:
                    record = parse_record(line)
                except MalformedError as error:
                    cause = cause or (None if could_begin_record(line) else str(error))
                    continue
                if is_current(record):
                    return
                cause = f"it is of version {record['version']!r:.40}, and this release knows version {RECORD_VERSION}"
        if cause:
            self.refused += 1
            self.skipped.append(Skipped(node.path, f"it holds no record that can be read: {cause}"))

    def _skip(self, error: OSError) -> None:
        self.skipped.append(Skipped(str(error.filename), describe(error)))
