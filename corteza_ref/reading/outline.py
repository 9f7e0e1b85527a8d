"""Turns, requests, calls and children as one tree across streams.

A child may be read long before its parent, so nodes wait in a scratch database and memory stays bounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..format.lines import Record
from ..format.spill import as_blob, scratch_database
from ..providers.values import text_at
from ..terminal import printable
from .wording import Key, part_of

_MAX_INDENT = 24
_MAX_WORDS = 2000
_BATCH = 1000

_SCHEMA = """
CREATE TABLE nodes (key UNIQUE, parent, home, time, title, words, opened, closed, chosen);
CREATE TABLE shown (key PRIMARY KEY) WITHOUT ROWID;
"""
# Words already there are not repeated, which also merges a stream with its copies.
_UPSERT = f"""
INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET
    parent = iif(excluded.opened, coalesce(excluded.parent, parent), coalesce(parent, excluded.parent)),
    home = iif(excluded.opened AND NOT opened, excluded.home, home),
    time = iif(excluded.opened AND NOT opened, excluded.time, time),
    words = CASE WHEN instr(words, excluded.words) THEN words
        WHEN excluded.opened THEN trim(excluded.words || '  ' || words)
        WHEN length(words) > {_MAX_WORDS} AND NOT excluded.closed THEN rtrim(words, '.') || '...'
        ELSE trim(substr(words, 1, 2 * {_MAX_WORDS}) || '  ' || excluded.words) END,
    opened = opened OR excluded.opened, closed = closed OR excluded.closed, chosen = chosen OR excluded.chosen
"""
_ADOPT_ORPHANS = """
UPDATE nodes SET words = words || '  (its parent is not among these records)'
    WHERE parent NOT IN (SELECT key FROM nodes);
UPDATE nodes SET parent = home WHERE parent IS NULL OR parent NOT IN (SELECT key FROM nodes);
CREATE INDEX children ON nodes (parent, time);
"""
_NODES = """
SELECT key, home, title, words, opened, closed, chosen, EXISTS (SELECT 1 FROM nodes WHERE parent = node.key)
FROM nodes AS node WHERE
"""


@dataclass
class _Level:
    rows: Iterator[Any]
    chosen: bool = False  # This node or an ancestor is, so all below it are shown.
    heading: str | None = None  # Held back until something beneath it is shown.


class Outline:
    def __init__(self) -> None:
        self._database = scratch_database(_SCHEMA)
        self._rows: list[tuple[Any, ...]] = []
        self._home = b""
        self._time = b""
        self._last_turn: Key | None = None

    def begin_stream(self, name: str, chosen: bool) -> None:
        self._home, self._time = as_blob(f"stream {name}"), b""
        self._rows.append((self._home, None, None, b"", printable(f"stream {name}"), "", True, True, chosen))

    def add_record(self, record: Record, chosen: bool) -> None:
        part = part_of(record)
        # Streams are merged by time. Within one, time may step back, and the order of lines holds.
        self._time = max(self._time, as_blob((text_at(record, "ts") or "")[:40]))
        if part.parent and not part.opens and part.parent[0] == "turn" and part.parent != self._last_turn:
            self._last_turn = part.parent
            self._add(part.parent, None, "")  # Its start may be among the lost records.
        self._add(part.node, part.parent, part.words, part.opens, part.closes, chosen or record["type"] == "gap")

    def add_note(self, words: str) -> None:
        """Add a line to the current stream that every filter shows."""
        self._add(None, None, words, chosen=True)

    def lines(self) -> Iterator[str]:
        """Yield the chosen nodes, with their descendants and the ancestors that place them."""
        self._flush()
        self._database.executescript(_ADOPT_ORPHANS)
        yield from self._descend(self._database.execute(f"{_NODES} parent IS NULL ORDER BY rowid"))
        # No stream leads to turns that name one another as parents.
        for row in self._database.execute(f"{_NODES} parent IS NOT NULL AND key IS NOT NULL ORDER BY rowid"):
            if row[-1] and not self._database.execute("SELECT 1 FROM shown WHERE key = ?", row[:1]).fetchone():
                yield from self._descend(iter([row]))

    def close(self) -> None:
        self._database.close()

    def _add(
        self,
        node: Key | None,
        parent: Key | None,
        words: str,
        opens: bool = False,
        closes: bool = False,
        chosen: bool = False,
    ) -> None:
        name = " ".join(node) if node else ""
        key, parent_key = as_blob(name) or None, parent and as_blob(" ".join(parent))
        title, words = printable(name[:300]), printable(words)
        self._rows.append((key, parent_key, self._home, self._time, title, words, opens, closes, chosen))
        if len(self._rows) >= _BATCH:
            self._flush()

    def _flush(self) -> None:
        self._database.executemany(_UPSERT, self._rows)
        self._rows.clear()

    def _descend(self, roots: Iterator[Any]) -> Iterator[str]:
        levels, headed = [_Level(roots)], 1
        while levels:
            row = next(levels[-1].rows, None)
            if row is None:
                levels.pop()
                headed = min(headed, len(levels))
                continue
            key, home, title, words, opened, closed, chosen, has_children = row
            if has_children and not self._database.execute("INSERT OR IGNORE INTO shown VALUES (?)", (key,)).rowcount:
                continue
            chosen = chosen or levels[-1].chosen
            state = "" if key is None else _state(opened, closed)
            if home is None and not has_children:
                state = "(shown under its parents)"
            line = "  " * min(len(levels) - 1, _MAX_INDENT) + "  ".join(filter(None, (title, words.strip(), state)))
            if chosen:
                yield from (level.heading for level in levels[headed:] if level.heading)
                yield line
                headed = len(levels) + has_children
            if has_children:
                children = self._database.execute(f"{_NODES} parent = ? ORDER BY time, rowid", (key,))
                levels.append(_Level(children, chosen, line))


def _state(opened: bool, closed: bool) -> str:
    return "  ".join(["! no start recorded"] * (not opened) + ["! unresolved"] * (not closed))
