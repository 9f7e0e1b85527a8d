"""Turns, requests, calls and children as one tree across streams.

A child may be read long before its parent, so nodes wait in a scratch database and memory stays bounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from ..format.lines import Record
from ..format.spill import scratch_database
from ..terminal import printable
from .wording import part_of

_MAX_INDENT = 24
_MAX_TITLE = 300
_MAX_WORDS = 2000
_MAX_HELD = 900  # Older SQLite takes no more than 999 values in a query.

_SCHEMA = """
CREATE TABLE nodes (key UNIQUE, parent, home, time, words, opened, closed, chosen, chosen_if_open);
CREATE TABLE shown (key PRIMARY KEY) WITHOUT ROWID;
"""
# A node that is stored again keeps its rowid, which is its place among nodes of the same time.
_STORE = """
REPLACE INTO nodes (key, parent, home, time, words, opened, closed, chosen, chosen_if_open, rowid)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_ADOPT_ORPHANS = """
UPDATE nodes SET words = words || iif(parent IS NULL, '', '  (its parent is not among these records)'), parent = home
    WHERE home NOT NULL AND NOT EXISTS (SELECT 1 FROM nodes AS other WHERE other.key = nodes.parent);
CREATE INDEX children ON nodes (parent, time);
"""
_NODES = """
SELECT key, home IS NULL, words, opened, closed, chosen OR (chosen_if_open AND NOT closed),
    EXISTS (SELECT 1 FROM nodes WHERE parent = node.key)
FROM nodes AS node WHERE
"""


class _Node(msgspec.Struct, gc=False):
    key: str | None  # None for a line of its own.
    parent: str | None
    home: str | None  # The stream that shows it if it has no parent. None for a stream.
    time: str
    words: str
    opened: int = 0
    closed: int = 0
    chosen: int = 0
    chosen_if_open: int = 0
    rowid: int | None = None

    def merge(self, later: "_Node") -> None:
        """Words that are already there are not repeated, which also merges a stream with its copies."""
        if later.opened:
            self.parent = later.parent or self.parent
            if not self.opened:
                self.home, self.time, self.opened = later.home, later.time, 1
        elif self.parent is None:
            self.parent = later.parent
        if later.words not in self.words:
            if later.opened:
                self.words = f"{later.words}  {self.words}".rstrip()
            elif len(self.words) > _MAX_WORDS and not later.closed:
                self.words = self.words.rstrip(".") + "..."
            else:
                self.words = f"{self.words[: 2 * _MAX_WORDS]}  {later.words}".lstrip()
        self.closed |= later.closed
        self.chosen |= later.chosen
        self.chosen_if_open |= later.chosen_if_open


@dataclass(slots=True)
class _Level:
    rows: Iterator[Any]
    chosen: bool = False  # This node or an ancestor is, so all below it are shown.
    heading: str | None = None  # Held back until something beneath it is shown.


class Outline:
    def __init__(self) -> None:
        self._database = scratch_database(_SCHEMA)
        self._held: dict[str | int, _Node] = {}  # A node's records come close together, so most merge here.
        self._home = self._time = ""

    def begin_stream(self, name: str, chosen: bool) -> None:
        self._home, self._time = f"stream {name}", ""
        self._add(_Node(self._home, None, None, "", "", 1, 1, int(chosen)))

    def add_record(self, record: Record, chosen: bool, chosen_if_open: bool = False) -> None:
        """`chosen_if_open` chooses the record's node if no record ever closes it."""
        key, parent, words, opens, closes = part_of(record)
        # Streams are merged by time. Within one, time may step back, and the order of lines holds.
        if type(ts := record.get("ts")) is str and ts > self._time:
            self._time = ts[:40]
        if parent and not opens and parent not in self._held and parent.startswith("turn "):
            self._add(_Node(parent, None, self._home, self._time, ""))  # Its start may be among the lost records.
        chosen = chosen or record["type"] == "gap"
        # SQLite binds integers several times faster than booleans.
        self._add(_Node(key, parent, self._home, self._time, words, +opens, +closes, +chosen, +chosen_if_open))

    def add_note(self, words: str) -> None:
        """Add a line to the current stream that every filter shows."""
        self._add(_Node(None, None, self._home, self._time, words, chosen=1))

    def count_unresolved(self) -> int:
        """How many nodes are chosen because nothing closed them."""
        self._flush()
        query = "SELECT count(*) FROM nodes WHERE key NOT NULL AND chosen_if_open AND NOT closed"
        return int(self._database.execute(query).fetchone()[0])

    def lines(self) -> Iterator[str]:
        """Yield the chosen nodes, with their descendants and the ancestors that place them."""
        self._flush()
        self._database.executescript(_ADOPT_ORPHANS)
        yield from self._descend(self._database.execute(f"{_NODES} parent IS NULL ORDER BY rowid"))
        # No stream leads to turns that name one another as parents.
        unreached = "key IN (SELECT parent FROM nodes EXCEPT SELECT key FROM shown) ORDER BY rowid"
        for row in self._database.execute(f"{_NODES} {unreached}"):
            yield from self._descend(iter([row]))

    def close(self) -> None:
        self._database.close()

    def _add(self, node: _Node) -> None:
        if (known := self._held.setdefault(node.key or len(self._held), node)) is not node:
            known.merge(node)
        elif len(self._held) >= _MAX_HELD:
            self._flush()

    def _flush(self) -> None:
        nodes = {_storable(node).key or key: node for key, node in self._held.items()}
        keys = [node.key for node in nodes.values()]
        query = f"SELECT *, rowid FROM nodes WHERE key IN ({','.join('?' * len(keys))})"
        for row in self._database.execute(query, keys).fetchall():
            stored = _Node(*row)
            stored.merge(nodes[row[0]])
            nodes[row[0]] = stored
        self._database.executemany(_STORE, map(msgspec.structs.astuple, nodes.values()))
        self._held.clear()

    def _descend(self, roots: Iterator[Any]) -> Iterator[str]:
        levels, headed = [_Level(roots)], 1
        while levels:
            row = next(levels[-1].rows, None)
            if row is None:
                levels.pop()
                headed = min(headed, len(levels))
                continue
            key, is_stream, words, opened, closed, chosen, has_children = row
            if has_children and not self._database.execute("INSERT OR IGNORE INTO shown VALUES (?)", (key,)).rowcount:
                continue
            chosen = chosen or levels[-1].chosen
            if not (chosen or has_children):
                continue
            if is_stream:
                words = key if has_children else f"{key}  (shown under its parents)"
            elif key is not None:
                words = f"{key[:_MAX_TITLE]}  {words.strip()}".rstrip()
                words += "  ! no start recorded" * (not opened) + "  ! unresolved" * (not closed)
            line = "  " * min(len(levels) - 1, _MAX_INDENT) + printable(words)
            if chosen:
                if headed < len(levels):
                    yield from (level.heading for level in levels[headed:] if level.heading)
                yield line
                headed = len(levels) + has_children
            if has_children:
                # A statement that an ancestor still reads would be compiled again, so each depth has its own.
                query = f"{_NODES} parent = ? ORDER BY time, rowid -- {len(levels)}"
                levels.append(_Level(self._database.execute(query, (key,)), chosen, line))


def _storable(node: _Node) -> _Node:
    """SQLite's text cannot hold a lone surrogate, so spell each out as `printable` would."""
    if not f"{node.key}{node.parent}{node.home}{node.time}{node.words}".isascii():
        for name in ("key", "parent", "home", "time", "words"):
            setattr(node, name, (text := getattr(node, name)) and text.encode(errors="backslashreplace").decode())
    return node
