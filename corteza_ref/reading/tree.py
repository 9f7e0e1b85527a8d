"""Finding streams and stores in a directory, without leaving it. Symbolic links inside are never followed."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..format import layout
from ..format.lines import Batch, first_object, open_regular, read_batches

PACK_SUFFIX = ".pack.zip"
STANDARD_INPUT = "-"

OnError = Callable[[OSError], None]


class Skipped(NamedTuple):
    path: str
    reason: str
    failed: bool = True  # False when it was left out on purpose.


def describe(error: OSError) -> str:
    return error.strerror or str(error)


def walk(root: str | Path, on_error: OnError, *, into_stores: bool) -> Iterator[os.DirEntry[str]]:
    """Yield what is under `root`, by name, each directory before its contents."""
    pending = [(os.fspath(root), False)]
    while pending:
        directory, holds_stores = pending.pop()
        try:
            with os.scandir(directory) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            on_error(error)
            continue
        yield from entries
        if into_stores or not holds_stores:
            folders = [entry for entry in reversed(entries) if entry.is_dir(follow_symlinks=False)]
            pending += [(folder.path, folder.name == layout.PAYLOADS) for folder in folders]


def find_stores(root: str | Path, on_error: OnError) -> Iterator[Path]:
    """Yield every payload store under `root`, or `root` itself if it is one."""
    root = Path(os.path.abspath(root))
    if root.parent.name == layout.PAYLOADS and not os.path.isdir(root / layout.PAYLOADS):
        yield root
        return
    for entry in walk(root, on_error, into_stores=False):
        if entry.is_dir(follow_symlinks=False) and (store := Path(entry.path)).parent.name == layout.PAYLOADS:
            yield store


class Streams:
    """The streams in some directories, files or standard input. Whatever is not read is listed in `skipped`."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.skipped: list[Skipped] = []
        self.count = 0

    def __iter__(self) -> Iterator[tuple[str, Iterator[Batch]]]:
        """Yield the path and the lines of each stream. A given path that does not exist raises OSError."""
        for path in self.paths:
            if path != STANDARD_INPUT:
                os.stat(path)
        for path, named in self._files():
            skipped_before = len(self.skipped)
            batches = self._read(path, named)
            first = next(batches, None)
            if first and _is_another_log(first):
                self.skipped.append(Skipped(path, "a transcript or other log, not an audit stream", failed=False))
            elif len(self.skipped) == skipped_before:
                self.count += 1
                yield path, chain([first], batches) if first else batches

    @property
    def failures(self) -> list[Skipped]:
        return [skipped for skipped in self.skipped if skipped.failed]

    def _files(self) -> Iterator[tuple[str, bool]]:
        for path in self.paths:
            if path == STANDARD_INPUT or not os.path.isdir(path):
                yield path, True
                continue
            for entry in walk(path, lambda error: self._skip(error.filename, error), into_stores=False):
                if entry.is_symlink():
                    is_stream = entry.name.endswith(layout.STREAM_SUFFIX)
                    self.skipped.append(Skipped(entry.path, "a symbolic link, not followed", failed=is_stream))
                elif entry.name.endswith(PACK_SUFFIX):
                    self.skipped.append(Skipped(entry.path, "an archived writer; restore it to read it", failed=False))
                elif entry.name.endswith(layout.STREAM_SUFFIX) and not entry.is_dir():
                    yield entry.path, False

    def _read(self, path: str, named: bool) -> Iterator[Batch]:
        try:
            if path == STANDARD_INPUT:
                yield from read_batches(sys.stdin.buffer)
            else:
                with open_regular(path, follow_symlinks=named) as file:
                    yield from read_batches(file)
        except OSError as error:
            self._skip(path, error)

    def _skip(self, path: str, error: OSError) -> None:
        self.skipped.append(Skipped(path, describe(error)))


def _is_another_log(first: Batch) -> bool:
    if b'"stream_id"' in first.block or b'"turn_start"' in first.block:
        return False
    if first.block.startswith(layout.APPLE_DOUBLE_MAGIC):
        return True
    header = first_object(first)
    return header is not None and header.get("type", "session") == "session"
