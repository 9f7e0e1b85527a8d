"""Reading one stream: its records, and the damage among them."""

import errno
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from ..format.documents import Lines
from ..format.inventory import take_inventory
from ..format.lines import Batch, MalformedError, Record, open_regular, parse_record
from ..format.redaction import Redactor
from ..format.tree import Disk, given, raise_error


class RecordLine(msgspec.Struct, gc=False):
    number: int
    record: Record
    raw: bytes | None  # The line as stored, unless it may hold something that the view hides.


class MalformedLine(msgspec.Struct, gc=False):
    number: int
    reason: str
    torn: bool  # The file ends in the middle of this line.


@dataclass
class Damage:
    malformed_lines: list[int] = field(default_factory=list)  # Counted from 1.
    torn_tail: bool = False  # The last line is malformed and has no LF.
    malformed_tail: bool = False  # The last line is malformed.
    interior_damage: bool = False  # A line before the last is malformed.

    @property
    def n_malformed(self) -> int:
        return len(self.malformed_lines)


@dataclass
class AuditRead(Damage):
    records: list[Record] = field(default_factory=list)


class AuditIterator(Damage):
    """Yields records one at a time. The damage attributes describe the lines read so far."""

    def __init__(self, lines: Iterator[RecordLine | MalformedLine]) -> None:
        super().__init__()
        self._records = self._note_damage(lines)

    def __iter__(self) -> Iterator[Record]:
        return self._records

    def __next__(self) -> Record:
        return next(self._records)

    def _note_damage(self, lines: Iterator[RecordLine | MalformedLine]) -> Iterator[Record]:
        for line in lines:
            if self.malformed_tail:
                self.interior_damage, self.malformed_tail = True, False
            if isinstance(line, RecordLine):
                yield line.record
            else:
                self.malformed_lines.append(line.number)
                self.malformed_tail, self.torn_tail = True, line.torn


def audit_read(path: str | os.PathLike[str], redact: bool = True, secrets: Iterable[str] = ()) -> AuditRead:
    """Read a whole stream with its rotated parts, or the one in a pack. The default view hides credentials.

    Damaged lines are reported, never raised. A file that is missing, not regular, or cannot be read or unpacked
    raises OSError.
    """
    stream = audit_iter(path, redact, secrets)
    records = list(stream)
    return AuditRead(stream.malformed_lines, stream.torn_tail, stream.malformed_tail, stream.interior_damage, records)


def audit_iter(path: str | os.PathLike[str], redact: bool = True, secrets: Iterable[str] = ()) -> AuditIterator:
    """Like `audit_read`, but holding one record at a time."""
    # Fail at the call, yet hold no descriptor for an iterator that is never started.
    open_regular(path, follow_symlinks=True).close()
    return AuditIterator(view_lines(_batches(path), Redactor(secrets) if redact else None))


def view_lines(batches: Iterable[Batch], redactor: Redactor | None) -> Iterator[RecordLine | MalformedLine]:
    """Parse every line, and redact those that need it."""
    for batch in batches:
        suspects = {batch.first_line + index for index in redactor.suspect_lines(batch.block)} if redactor else ()
        for number, line in enumerate(batch.lines, batch.first_line):
            try:
                record = parse_record(line)
            except MalformedError as error:
                yield MalformedLine(number, str(error), not batch.terminated)
                continue
            if number in suspects and redactor:
                yield RecordLine(number, redactor.value(record), None)
            else:
                yield RecordLine(number, record, line)


def _batches(path: str | os.PathLike[str]) -> Iterator[Batch]:
    with Disk() as disk:
        root = given(path)
        found = take_inventory(disk, [root])
        for unreadable, reason in found.unreadable:
            raise OSError(errno.EIO, reason, unreadable)
        # Beside a stream may lie a copy of it, or another stream that once had its name.
        for node in [node for node in found.documents if root.is_pack or root in node.parts] or [root]:
            yield from Lines(disk, node, raise_error)
