"""Keeping memory flat: what outgrows it moves to a private SQLite file."""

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

_SPOOL = """
CREATE TABLE IF NOT EXISTS spilled (bucket INTEGER, rows BLOB);
CREATE INDEX IF NOT EXISTS by_bucket ON spilled (bucket);
"""


def scratch_database(schema: str, path: str = "") -> sqlite3.Connection:
    """Without a path, SQLite keeps it in a private, unlinked file once it outgrows a small cache."""
    import sqlite3

    database = sqlite3.connect(path)
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000; {schema}")
    return database


def as_blob(text: str) -> bytes:
    """SQLite's text cannot hold a lone surrogate, which an id may."""
    return text.encode("utf-8", "surrogatepass")


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


R = TypeVar("R", bound=Keyed)


class Spool(Generic[R]):
    """Rows that are grouped by key once all have arrived. Append to `rows`, and call `settle` now and then.

    A spool that is to be exported needs `scratch`, which gives a folder that the other process can reach.
    """

    def __init__(self, row_type: Any, scratch: Callable[[], str] | None = None) -> None:
        self.rows: list[R] = []
        self._row_type = row_type
        self._scratch = scratch
        self._file = ""
        self._database: sqlite3.Connection | None = None

    def add(self, row: R) -> None:
        self.rows.append(row)
        self.settle()

    def settle(self) -> None:
        if len(self.rows) >= MAX_ROWS_HELD:
            self._spill()

    def export(self) -> tuple[bytes, str]:
        """Close the spool, and pack its rows up for one in another process."""
        self.close()
        return msgpack.encode(self.rows), self._file

    def absorb(self, exported: tuple[bytes, str]) -> None:
        held, file = exported
        self.rows += self._decode(held)
        if file:
            with _as_os_error(), closing(scratch_database(_SPOOL, file)) as theirs:
                self._insert(theirs.execute("SELECT bucket, rows FROM spilled ORDER BY rowid"))
            os.remove(file)
        self.settle()

    def groups(self) -> Iterator[list[R]]:
        """Yield the rows of each key, holding one bucket at a time."""
        if self._database is None:
            yield from _grouped(self.rows)
            return
        self._spill()
        with _as_os_error():
            for bucket in range(BUCKETS):
                parts = self._database.execute("SELECT rows FROM spilled WHERE bucket = ? ORDER BY rowid", (bucket,))
                yield from _grouped(row for (part,) in parts for row in self._decode(part))

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def _decode(self, packed: bytes) -> list[R]:
        return msgpack.decode(packed, type=list[self._row_type])  # type: ignore[name-defined]

    def _spill(self) -> None:
        buckets: list[list[R]] = [[] for _ in range(BUCKETS)]
        for row in self.rows:
            buckets[zlib.crc32(row.key.encode()) % BUCKETS].append(row)
        self._insert(enumerate(map(msgpack.encode, buckets)))
        self.rows.clear()

    def _insert(self, parts: Iterable[tuple[int, bytes]]) -> None:
        with _as_os_error():
            if self._database is None:
                self._file = os.path.join(self._scratch(), f"{os.urandom(8).hex()}.sqlite") if self._scratch else ""
                self._database = scratch_database(_SPOOL, self._file)
            with self._database:
                self._database.executemany("INSERT INTO spilled VALUES (?, ?)", parts)


@contextmanager
def _as_os_error() -> Iterator[None]:
    import sqlite3

    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"the temporary directory cannot hold a large join: {error}") from error


def _grouped(rows: Iterable[R]) -> Iterable[list[R]]:
    groups: dict[str, list[R]] = {}
    for row in rows:
        if row.key in groups:
            groups[row.key].append(row)
        else:
            groups[row.key] = [row]
    return groups.values()
