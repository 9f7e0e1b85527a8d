"""The disk that the reference writer is given. It fails when the script says so, and sends lines to a buffer."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from corteza_ref.audit.files import Files
from corteza_ref.private_files import create_file, ensure_directory, write_all

from .line_buffer import Line, LineBuffer

_STAGED = -1  # stands for the descriptor of a staging file, which is held in memory


class RealFailure(BaseException):
    """The real disk failed. The writer would absorb an Exception, and the answers would then be wrong."""


@dataclass
class Outage:
    """`count` records are lost, from the next one of this type on. `cut` says how much of the first one lands."""

    event_type: str
    count: int = 1
    cut: Callable[[bytes], bytes] | None = None
    fatal: bool = False


def write_file(path: str | Path, data: bytes) -> None:
    try:
        descriptor = create_file(path)
    except FileNotFoundError:
        ensure_directory(Path(path).parent)
        descriptor = create_file(path)
    try:
        write_all(descriptor, data)
    finally:
        os.close(descriptor)


def _refuse() -> NoReturn:
    raise OSError(errno.ENOSPC, "No space left on device")


def _really(operation: Callable[..., Any], *arguments: object) -> Any:
    try:
        return operation(*arguments)
    except OSError as error:
        raise RealFailure from error


class Disk(Files):
    """One writer's view. Once `dead`, nothing that the writer does has any effect, as if its process were gone."""

    def __init__(self) -> None:
        self.buffer = LineBuffer("")
        self.descriptor: int | None = None
        self.outage: Outage | None = None
        self.refused_payload: bytes | None = None
        self.fatal_payload: bytes | None = None
        self.keeps_reservation = False
        self.dead = False
        self._refusals = 0
        self._mid_line = False
        self._staged = b""

    def make_directory(self, path: Path) -> None:
        _really(super().make_directory, path)

    def ensure_directory(self, path: Path) -> None:
        _really(super().ensure_directory, path)

    def status(self, path: Path) -> None:
        return None

    def reopen(self, path: Path) -> int:
        _refuse()  # only a dead writer's stream is closed

    def remove_directory(self, path: Path) -> None:  # type: ignore[override]
        if self.keeps_reservation:
            _refuse()
        _really(os.rmdir, path)

    def create(self, path: str | Path) -> int:
        if self.dead:
            _refuse()
        if isinstance(path, str):
            self._staged = b""
            return _STAGED
        descriptor: int = _really(super().create, path)
        self.descriptor = descriptor
        return descriptor

    def write(self, descriptor: int, data: bytes) -> int:  # type: ignore[override]
        if descriptor == _STAGED:
            self._staged = data
        elif self.outage or self._refusals or self._mid_line or self.dead:
            return self._write_in_trouble(data)
        else:
            self.buffer.lines.append(Line(data))
        return len(data)

    def _write_in_trouble(self, data: bytes) -> int:
        if self.dead:
            _refuse()
        if self._refusals:
            self._refusals -= 1
            _refuse()
        line = Line(data)
        if self._mid_line and data.startswith(b"\n"):
            self.buffer.lines[-1].data += b"\n"
            self._mid_line, line.data = False, data[1:]
        if self.outage and line.is_a(self.outage.event_type):
            return self._begin_outage(self.outage, data)
        self.buffer.lines.append(line)
        return len(data)

    def _begin_outage(self, outage: Outage, data: bytes) -> int:
        self.outage, self.dead, self._refusals = None, outage.fatal, outage.count
        if outage.cut is None:
            return self._write_in_trouble(data)
        landed = outage.cut(data)
        self.buffer.lines.append(Line(landed, is_record=landed == data[:-1]))
        self._mid_line = True
        return len(landed)

    def close(self, descriptor: int) -> None:
        if descriptor != _STAGED:
            _really(os.close, descriptor)

    def rename(self, staging: str, path: str) -> None:  # type: ignore[override]
        if self._staged == self.fatal_payload:
            _really(write_file, staging, self._staged[: len(self._staged) // 2])
            self.dead = True
        if self.dead or self._staged == self.refused_payload:
            _refuse()
        _really(write_file, path, self._staged)

    def unlink(self, staging: str) -> None:  # type: ignore[override]
        """A staging file is on the real disk only if its writer has died."""
