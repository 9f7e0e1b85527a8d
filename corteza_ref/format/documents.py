"""Reading a stream, a transcript or a job outcome, however it is compressed or split into rotated parts."""

from __future__ import annotations

import errno
import os
import sys
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from importlib import import_module
from operator import itemgetter
from typing import Literal

from . import lines
from .events import EVENTS
from .layout import APPLE_DOUBLE_MAGIC, is_hash
from .lines import Batch, first_object, record_or_none, split_lines
from .tree import Node, OnError, Tree, decoding, describe

# Past these allowances, a file may grow by its method's ratio, and to one line for each stored byte.
FREE_BYTES = 64 * 1024 * 1024
FREE_LINES = 1_000_000

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# Deflate sees 32 KiB back. The others see whole earlier records, so a long conversation shrinks far more.
_DEFLATE_RATIO, _WIDE_RATIO = 500, 10_000
_METHODS = {
    ".gz": ("gzip", _DEFLATE_RATIO),
    ".zst": (_ZSTD, _WIDE_RATIO),
    ".zstd": (_ZSTD, _WIDE_RATIO),
    ".xz": ("lzma", _WIDE_RATIO),
    ".bz2": ("bz2", _WIDE_RATIO),
}

Kind = Literal["stream", "transcript", "outcome", "foreign"]


def classify(node: Node, head: Batch | None) -> Kind:
    """Decide what a file is from its name and its first lines. In doubt it is a stream, so that it gets judged."""
    if node.name.lower().endswith(".json"):
        holds_records = head and (b'"stream_id"' in head.lines[0] or head.block.lstrip().startswith(b"["))
        return "stream" if node.named and holds_records else "outcome"
    if head is None or b'"stream_id"' in head.lines[0]:
        return "stream"
    if head.block.startswith(APPLE_DOUBLE_MAGIC):
        return "foreign"
    first = first_object(head)
    if first is None or str(first.get("type")) in EVENTS:
        return "stream"
    if first.get("type") == "session" or (node.named and "role" in first):
        return "transcript"
    return "stream" if node.named or b'"stream_id"' in head.block else "foreign"


def is_compressed(node: Node) -> bool:
    return _suffix(node) in _METHODS


def _suffix(node: Node) -> str:
    return os.path.splitext(node.name)[1].lower()


def read_chunks(tree: Tree, node: Node, start: int = 0) -> Generator[bytes, None, None]:
    """Yield one file's bytes from `start` on, decompressed as its name says. Whatever goes wrong is an OSError."""
    module, ratio = _METHODS.get(_suffix(node), (None, _DEFLATE_RATIO))
    with tree.open(node) as stored:
        if not (module or node.pack):
            if start:
                stored.seek(start)
            wanted = min(node.size + 1, lines.BLOCK_BYTES)  # Most payloads are small, and a large buffer is slow.
            while chunk := stored.read(wanted):
                yield chunk
                wanted = lines.BLOCK_BYTES if len(chunk) == wanted else wanted
            return
        size, count, has_lines = 0, 0, not is_hash(node.name)
        with decoding(node.path), import_module(module).open(stored) if module else nullcontext(stored) as file:
            # read1 hands over all that precedes a cut or a damaged block, which read would drop.
            while chunk := file.read1(lines.BLOCK_BYTES):  # type: ignore[union-attr]
                size, count = size + len(chunk), count + chunk.count(b"\n")
                used = node.size if node.pack else stored.tell()
                if size > FREE_BYTES + ratio * used or (has_lines and count > FREE_LINES + used):
                    limit = f"{ratio:,} bytes or one line for each stored byte"
                    raise OSError(errno.EFBIG, f"it expands past the limit of {limit}; unpack it first")
                if size > start:
                    yield chunk[max(0, start - size + len(chunk)) :]


class Lines:
    """A document's lines, numbered on through its rotated parts. A part that fails goes to `on_error`."""

    def __init__(self, tree: Tree, node: Node, on_error: OnError) -> None:
        self._tree, self._node, self._on_error = tree, node, on_error
        self.starts = [(1, node.parts[0].path)]  # The first line of each part that has been reached.
        self.has_failed = False
        self.losses: list[int] = []  # The lines before which a part, or the rest of one, is missing.

    def __iter__(self) -> Iterator[Batch]:
        return split_lines(self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        number, is_in_line, failed = 1, False, False
        for part in self._node.parts:
            is_first, is_loss, failed = True, failed or part.follows_loss, False
            try:
                for chunk in read_chunks(self._tree, part):
                    if is_first and number + is_in_line > 1:
                        chunk = chunk.removeprefix(BOM_UTF8)
                        # A rotator may cut a line in two. If a record follows, the line was torn instead.
                        if is_in_line and (is_loss or record_or_none(chunk.partition(b"\n")[0])):
                            number += 1
                            yield b"\n"
                    if is_first:
                        self.starts.append((number, part.path))
                        self.losses += [number] * is_loss
                        is_first = is_loss = False
                    if part is not self._node:
                        number, is_in_line = number + chunk.count(b"\n"), not chunk.endswith(b"\n")
                    yield chunk
            except OSError as error:
                failed = self.has_failed = True
                self._on_error(OSError(error.errno, describe(error), part.path))
            failed = failed or is_loss  # An empty part hands its loss on.


def place(starts: list[tuple[int, str]], line: int) -> tuple[str, int]:
    """The file that holds a line of a document, and the line's number in that file."""
    first, path = starts[bisect_right(starts, line, key=itemgetter(0)) - 1]
    return path, line - first + 1
