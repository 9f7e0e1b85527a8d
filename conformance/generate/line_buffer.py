"""A stream's newest lines. They wait here, where faults can alter them, and get their numbers as they leave."""

from __future__ import annotations

import json
from typing import Any

from msgspec import Struct

from corteza_ref.private_files import write_all


class Line(Struct, eq=False, gc=False):
    """Whoever makes or alters a line says whether it is a record: no reader is asked."""

    data: bytes
    is_record: bool = True
    number: int = 0

    def is_a(self, event_type: str) -> bool:
        return self.data.startswith(b'{"version":1,"type":"%b"' % event_type.encode())

    def read(self) -> dict[str, Any]:
        record: dict[str, Any] = json.loads(self.data)
        return record

    def edit(self, **changes: object) -> Line:
        """Set fields of the record. `usage__cost` names a nested one, and the value `...` removes it."""
        record = self.read()
        for path, value in changes.items():
            *parents, name = path.split("__")
            holder = record
            for parent in parents:
                holder = holder[parent]
            if value is ...:
                del holder[name]
            else:
                holder[name] = value
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
        self.data = text.encode(errors="backslashreplace") + b"\n"
        return self

    def copy(self) -> Line:
        return Line(self.data)


class LineBuffer:
    """`path` is relative to the output folder."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lines: list[Line] = []
        self.has_holes = False  # whether something in the stream so far could excuse a missing record
        self._count = 0
        self._malformed: list[int] = []
        self._terminated = True

    def find(self, event_type: str, index: int = 0) -> Line:
        return [line for line in self.lines if line.is_a(event_type)][index]

    def before(self, place: Line, line: Line) -> Line:
        self.lines.insert(self.lines.index(place), line)
        return line

    def after(self, place: Line, line: Line) -> Line:
        self.lines.insert(self.lines.index(place) + 1, line)
        return line

    def following(self, place: Line) -> Line:
        return self.lines[self.lines.index(place) + 1]

    def drop(self, line: Line) -> Line:
        """Take a line out, and give the one that takes its place."""
        successor = self.following(line)
        self.lines.remove(line)
        return successor

    def flush(self, descriptor: int) -> None:
        if not self.lines:
            return
        for number, line in enumerate(self.lines, self._count + 1):
            line.number = number
            if not line.is_record:
                self._malformed.append(number)
        self._count += len(self.lines)
        write_all(descriptor, b"".join([line.data for line in self.lines]))
        self._terminated = self.lines[-1].data.endswith(b"\n")
        self.lines = []

    def reading(self) -> dict[str, Any]:
        return reading(self.path, self._count, self._malformed, terminated=self._terminated)


def reading(path: str, line_count: int, malformed: list[int], *, terminated: bool) -> dict[str, Any]:
    """What a reader must report of a stream with these malformed lines."""
    malformed_tail = malformed[-1:] == [line_count]
    return {
        "path": path,
        "records": line_count - len(malformed),
        "n_malformed": len(malformed),
        "malformed_lines": malformed,
        "torn_tail": malformed_tail and not terminated,
        "malformed_tail": malformed_tail,
        "interior_damage": len(malformed) > malformed_tail,
    }
