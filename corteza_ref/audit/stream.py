"""One writer's append-only file of records.

Invariants:
- When `append` returns, the record is with the kernel or counted in the gap. Nothing is buffered.
- The file only grows. A torn line is ended with an LF, and a gap follows it.
- No failure leaves this module as an exception.
"""

import errno
from contextlib import suppress
from pathlib import Path
from threading import RLock

from .clock import format_timestamp
from .encoding import JsonObject, to_json
from .forks import reset_after_fork
from .gaps import Gap
from .runtime import Runtime
from .stream_file import StreamFile

VERSION = 1
_LF = b"\n"


class Stream:
    """Touches the disk only on first use."""

    def __init__(self, root: Path, runtime: Runtime | None = None) -> None:
        self._root = root
        self._runtime = runtime or Runtime()
        self._now_ns = self._runtime.now_ns
        self._files = self._runtime.files
        self._start()
        reset_after_fork(self)

    def _start(self) -> None:
        # The writer's only lock, and reentrant: a finaliser or signal handler can record at any point of another
        # record, so no order of taking several locks could be kept.
        self.lock = RLock()
        self._file = StreamFile(self._root, self._runtime)
        self._gap = Gap()

    def after_fork(self) -> None:
        """The file, the reservation and the lost count all stay the parent's."""
        self._start()

    @property
    def id(self) -> str:
        return self._file.id

    @property
    def path(self) -> Path:
        return self._file.path

    def prepare(self) -> None:
        """Settle the id before it is handed out. A failure here loses nothing: `append` tries again."""
        with self.lock, suppress(Exception):
            self._file.check()
            self._file.open()

    def append(self, event_type: str, fields: JsonObject) -> bool:
        """Write one record, and say whether it reached the file."""
        with self.lock:
            try:
                timestamp = format_timestamp(self._now_ns() // 1_000_000)
                if self._gap.lost_records:
                    self._write_gap(timestamp)
                self._write_record(event_type, timestamp, fields)
            except Exception:
                self.count_lost()
                return False
        return True

    def count_lost(self) -> None:
        """Account for a record that was due and will never be written."""
        with self.lock:
            self._gap.count(self._runtime.timestamp())
        self._runtime.notices.write_failure()

    def close(self) -> None:
        """Write any gap still owed and release the descriptor. A later append reopens the file."""
        with self.lock:
            if self._gap.lost_records:
                with suppress(Exception):
                    self._write_gap(self._runtime.timestamp())
            try:
                self._file.close()
            except OSError:
                self._runtime.notices.write_failure()

    def _write_gap(self, timestamp: str) -> None:
        self._write_record("gap", timestamp, self._gap.fields())
        self._gap.clear()

    def _write_record(self, event_type: str, timestamp: str, fields: JsonObject) -> None:
        file = self._file
        descriptor = file.descriptor or file.open()
        line = to_json({"version": VERSION, "type": event_type, "ts": timestamp, "stream_id": file.id, **fields}) + _LF
        if file.mid_line:
            line = self._after_torn_line(line)
        try:
            written = self._files.write(descriptor, line)
        except OSError as error:
            self._write_failed(error)
            raise
        if written != len(line):
            self._finish_short_write(descriptor, line, written)
        else:
            file.mid_line = False
        if file.reserved:
            file.release_reservation()

    def _after_torn_line(self, line: bytes) -> bytes:
        return _LF + line

    def _write_failed(self, error: OSError) -> None:
        if error.errno in (errno.EBADF, errno.ESTALE):
            self._file.check()

    def _finish_short_write(self, descriptor: int, line: bytes, written: int) -> None:
        progress = written
        try:
            while progress:
                self._file.mid_line = line[written - 1 : written] != _LF
                if written == len(line):
                    return
                progress = self._files.write(descriptor, line[written:])
                written += progress
            raise OSError(errno.EIO, "the write made no progress")
        except OSError:
            if not self._has_landed(line, written):
                raise
            self._runtime.notices.write_failure()

    def _has_landed(self, line: bytes, written: int) -> bool:
        """A record that lacks only its LF is readable as it is, and the next write supplies the LF."""
        return written == len(line) - 1
