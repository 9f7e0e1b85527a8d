"""Rows that are grouped by key once all have arrived, and that move to a temporary SQLite file when there are many."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from msgspec import msgpack

if TYPE_CHECKING:
    import sqlite3

MAX_ROWS_HELD = 50_000
BUCKETS = 256

_SETUP = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS spilled (bucket INTEGER, rows BLOB);
CREATE INDEX IF NOT EXISTS by_bucket ON spilled (bucket);
"""


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


R = TypeVar("R", bound=Keyed)


class Spool(Generic[R]):
    """Append to `rows`, and call `settle` now and then. `scratch` gives a folder to spill to; None never spills."""

    def __init__(self, row_type: Any, scratch: Callable[[], str] | None) -> None:
        self.rows: list[R] = []
        self._row_type = row_type
        self._scratch = scratch
        self._file: str | None = None

    def add(self, row: R) -> None:
        self.rows.append(row)
        self.settle()

    def settle(self) -> None:
        if self._scratch and len(self.rows) >= MAX_ROWS_HELD:
            self._spill()

    def export(self) -> tuple[bytes, str | None]:
        """Pack the rows up for a spool in another process."""
        return msgpack.encode(self.rows), self._file

    def absorb(self, exported: tuple[bytes, str | None]) -> None:
        held, file = exported
        self.rows += self._decode(held)
        if file:
            with _opened(file) as theirs:
                self._insert(theirs.execute("SELECT bucket, rows FROM spilled ORDER BY rowid"))
            os.remove(file)
        self.settle()

    def groups(self) -> Iterator[list[R]]:
        """Yield the rows of each key, holding one bucket at a time."""
        if self._file is None:
            yield from _grouped(self.rows)
            return
        self._spill()
        with _opened(self._file) as database:
            for bucket in range(BUCKETS):
                parts = database.execute("SELECT rows FROM spilled WHERE bucket = ? ORDER BY rowid", (bucket,))
                yield from _grouped(row for (part,) in parts for row in self._decode(part))

    def _decode(self, packed: bytes) -> list[R]:
        return msgpack.decode(packed, type=list[self._row_type])  # type: ignore[name-defined]

    def _spill(self) -> None:
        buckets: list[list[R]] = [[] for _ in range(BUCKETS)]
        for row in self.rows:
            buckets[zlib.crc32(row.key.encode()) % BUCKETS].append(row)
        self._insert(enumerate(map(msgpack.encode, buckets)))
        self.rows.clear()

    def _insert(self, parts: Iterable[tuple[int, bytes]]) -> None:
        assert self._scratch
        self._file = self._file or os.path.join(self._scratch(), f"{os.urandom(8).hex()}.sqlite")
        with _opened(self._file) as database:
            database.executemany("INSERT INTO spilled VALUES (?, ?)", parts)


@contextmanager
def _opened(file: str) -> Iterator[sqlite3.Connection]:
    import sqlite3

    try:
        with closing(sqlite3.connect(file)) as database, database:
            database.executescript(_SETUP)
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(f"{file}: {error}") from error


def _grouped(rows: Iterable[R]) -> Iterable[list[R]]:
    groups: dict[str, list[R]] = {}
    for row in rows:
        if row.key in groups:
            groups[row.key].append(row)
        else:
            groups[row.key] = [row]
    return groups.values()
