"""Following streams as they grow.

A file is known by its first line, not its path. So what has been shown is not shown again when a rotator renames,
compresses or copies it, or `archive` packs it, and a file that was emptied and refilled is read from its start.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from ..format.documents import classify, read_chunks
from ..format.lines import Batch, split_lines
from ..format.rotation import opening
from ..format.tree import Disk, Node
from .sources import Streams

POLL_SECONDS = 0.2


class GrowingStreams(Streams):
    """Yields a stream again whenever it has new lines, without end. `on_idle` is called before each wait."""

    def __init__(self, paths: Iterable[str], on_idle: Callable[[], None]) -> None:
        super().__init__(paths)
        self._on_idle = on_idle
        self._positions: dict[int, tuple[int, int]] = {}  # The next byte and line, by the hash of the first line.
        self._states: dict[str, tuple[int, int]] = {}  # The size and time of each file when it was last read.

    def __iter__(self) -> Iterator[tuple[str, Iterator[Batch]]]:
        for path in self.paths:
            os.stat(path)
        paths = self.paths
        while True:
            # A rotator may have moved a named file away for a moment.
            self.paths, began = list(filter(os.path.exists, paths)), time.monotonic()
            with Disk(keeps_status=True) as disk:
                documents = self._take_inventory(disk).documents
                listing_seconds, before, self._states = time.monotonic() - began, self._states, {}
                for node in documents:
                    for part in node.parts:
                        self._states[part.path] = state = part.size, part.status.st_mtime_ns if part.status else 0
                        if before.get(part.path) != state or part.named:
                            yield from self._new_lines(disk, part, is_growing=part is node and not node.pack)
            self._on_idle()
            time.sleep(max(POLL_SECONDS, 4 * listing_seconds))

    def _new_lines(self, disk: Disk, node: Node, is_growing: bool) -> Iterator[tuple[str, Iterator[Batch]]]:
        block = opening(disk, node, self._skip)
        first_line, ended, _ = block.partition(b"\n")
        if not (ended or len(block) < node.size) or classify(node, next(split_lines([block]), None)) != "stream":
            return
        # A first line that is blank or torn could open any stream.
        key = hash(first_line if b'"stream_id"' in first_line else (node.name.partition(".")[0], first_line))
        self._starts = [(1, node.path)]
        batches = self._read_on(disk, node, key, first_line, is_growing)
        if head := next(batches, None):
            yield node.path, chain([head], batches)

    def _read_on(self, disk: Disk, node: Node, key: int, first_line: bytes, is_growing: bool) -> Iterator[Batch]:
        start, number = self._positions.get(key, (0, 1))

        def chunks() -> Iterator[bytes]:
            offset, line = start, number
            for chunk in read_chunks(disk, node, start):
                if is_growing and not opening(disk, node).startswith(first_line):
                    return  # It was emptied and refilled just now, so this chunk is of another file.
                if end := chunk.rfind(b"\n") + 1:
                    line += chunk.count(b"\n")
                    self._positions[key] = offset + end, line
                offset += len(chunk)
                yield chunk

        try:
            # The writer may be in the middle of the last line.
            yield from (batch for batch in split_lines(chunks(), number) if batch.terminated or not is_growing)
        except OSError as error:
            self._skip(OSError(error.errno, error.strerror, node.path))
