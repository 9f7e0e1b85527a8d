"""A mapping that stays within a memory bound."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from ..format.spill import as_blob, scratch_database

IN_MEMORY = 300_000


class SpillingMap:
    """Maps strings to JSON values other than null. Entries past `in_memory` go to a scratch database."""

    def __init__(self, in_memory: int = IN_MEMORY) -> None:
        self._in_memory = in_memory
        self._held: dict[str, Any] = {}
        self._spilled: sqlite3.Connection | None = None

    def add(self, key: str, value: Any) -> Any:
        """Store the value and return None, unless the key has a value: then return that."""
        if (known := self._held.get(key) if self._spilled is None else self.get(key)) is not None:
            return known
        if len(self._held) < self._in_memory:
            self._held[key] = value
            return None
        if self._spilled is None:
            self._spilled = scratch_database("CREATE TABLE entries (key PRIMARY KEY, value) WITHOUT ROWID")
        self._spilled.execute("INSERT INTO entries VALUES (?, ?)", (as_blob(key), json.dumps(value)))
        return None

    def get(self, key: str) -> Any:
        if self._spilled is None or key in self._held:
            return self._held.get(key)
        row = self._spilled.execute("SELECT value FROM entries WHERE key = ?", (as_blob(key),)).fetchone()
        return row and json.loads(row[0])

    def pop(self, key: str) -> Any:
        if self._spilled is None or key in self._held:
            return self._held.pop(key, None)
        value = self.get(key)
        self._spilled.execute("DELETE FROM entries WHERE key = ?", (as_blob(key),))
        return value

    def items(self) -> Iterator[tuple[str, Any]]:
        yield from self._held.items()
        if self._spilled is not None:
            for key, value in self._spilled.execute("SELECT key, value FROM entries"):
                yield key.decode("utf-8", "surrogatepass"), json.loads(value)

    def close(self) -> None:
        if self._spilled is not None:
            self._spilled.close()
