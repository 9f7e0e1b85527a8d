"""One writer's append-only file of records.

Invariants:
- When `append` returns, the record is with the kernel or counted in the gap. Nothing is buffered.
- The file only grows. A torn line is ended with an LF, and a gap follows it.
- No failure leaves this module as an exception. An interrupt does, and `last_written` then says what had landed.
"""

import errno
from pathlib import Path
from threading import RLock

from ..interrupts import ignoring, is_interrupt, raise_if_interrupt
from . import process_streams
from .clock import format_timestamp
from .encoding import JsonObject, to_json
from .forks import reset_after_fork
from .gaps import Gap
from .runtime import Runtime
from .stream_file import StreamFile

VERSION = 1
_LF = b"\n"


class Stream:
    """Touches the disk only on first use. `write_gap` and the public methods after it are the steps of `append`."""

    def __init__(self, root: Path, runtime: Runtime | None = None) -> None:
        self._root = root
        self.runtime = runtime or Runtime()
        self._now_ns = self.runtime.now_ns
        self._files = self.runtime.files
        self._start()
        reset_after_fork(self)

    def _start(self) -> None:
        # The writer's only lock, and reentrant: a finaliser or signal handler can record at any point of another
        # record, so no order of taking several locks could be kept.
        self.lock = RLock()
        self.file = StreamFile(self._root, self.runtime)
        self.gap = Gap()
        self.last_written: JsonObject | None = None

    def after_fork(self) -> None:
        """The file, the reservation and the lost count all stay the parent's, so a failed close loses nothing."""
        with ignoring(OSError):
            self.file.close()
        process_streams.note_closed(self.file)
        self._start()

    @property
    def id(self) -> str:
        return self.file.id

    @property
    def path(self) -> Path:
        return self.file.path

    def prepare(self) -> None:
        """Settle the id before it is handed out."""
        with self.lock:
            self.file.check_descriptor()
            process_streams.note_use(self)
            self.check_place()

    def check_place(self) -> None:
        """Start a new file if this one has been taken away. A failure here loses nothing: `append` tries again."""
        with self.lock:
            try:
                self.file.check_place()
                if self.file.descriptor is None:
                    self._open()
            except Exception as error:
                raise_if_interrupt(error)

    def append(self, event_type: str, fields: JsonObject) -> bool:
        """Write one record, and say whether it reached the file."""
        with self.lock:
            try:
                timestamp = format_timestamp(self._now_ns() // 1_000_000)
                if self.gap.lost_records:
                    self.write_gap(timestamp)
                self.write_record(event_type, timestamp, fields)
            except Exception as error:
                raise_if_interrupt(error)
                self.count_lost()
                return False
        return True

    def count_lost(self) -> None:
        """Account for a record that was due and will never be written."""
        with self.lock:
            process_streams.note_gap_owed(self)
            self.gap.count(self.runtime.timestamp())
        self.runtime.notices.write_failure()

    def close(self) -> None:
        """Write any gap still owed and release the descriptor. A later append reopens the file."""
        with self.lock:
            if self.gap.lost_records:
                self.prepare()
                with ignoring(Exception):
                    self.write_gap(self.runtime.timestamp())
            if self.file.reserved and self.file.size and not self.file.mid_line:
                self.file.release_reservation()
            self._close_file()

    def close_file_if_idle(self) -> None:
        """Never waits, because the caller holds another stream's lock."""
        if self.lock._is_owned():  # type: ignore[attr-defined]
            return  # the caller is a finaliser or a signal handler, in the middle of one of this stream's records
        try:
            if self.lock.acquire(blocking=False):
                self._close_file()
        finally:
            try:
                self.lock.release()
            except RuntimeError as error:
                raise_if_interrupt(error)

    def write_gap(self, timestamp: str) -> None:
        fields = self.gap.fields()
        try:
            self.write_record("gap", timestamp, fields)
            self.gap.clear()
        except BaseException:
            if self.last_written is fields:
                self.gap.clear()
            raise
        process_streams.note_gap_written(self)

    def write_record(self, event_type: str, timestamp: str, fields: JsonObject) -> None:
        file = self.file
        descriptor = file.descriptor or self._open()
        line = to_json({"version": VERSION, "type": event_type, "ts": timestamp, "stream_id": file.id, **fields}) + _LF
        if file.mid_line:
            line = self.after_torn_line(line)
        size_before, written = file.size, 0
        try:
            written = self._files.write(descriptor, line)
            file.size += written
            if written != len(line):
                self.finish_short_write(descriptor, line, written)
            else:
                file.mid_line = False
            self.last_written = fields
        except BaseException as error:
            if is_interrupt(error):
                unnoted = file.count_unnoted_bytes()
                self._note_interrupted(fields, line, file.size - size_before if written else unnoted)
            elif isinstance(error, OSError) and not written:
                self.write_failed(error)
            raise
        if file.reserved:
            file.release_reservation()

    def after_torn_line(self, line: bytes) -> bytes:
        return _LF + line

    def write_failed(self, error: OSError) -> None:
        if error.errno in (errno.EBADF, errno.ESTALE):
            self._close_file()

    def finish_short_write(self, descriptor: int, line: bytes, written: int) -> None:
        progress = written
        try:
            while progress:
                self.file.mid_line = line[written - 1 : written] != _LF
                if written == len(line):
                    return
                progress = self._files.write(descriptor, line[written:])
                self.file.size += progress
                written += progress
            raise OSError(errno.EIO, "the write made no progress")
        except OSError as error:
            if is_interrupt(error) or not self.has_landed(line, written):
                raise
            self.runtime.notices.write_failure()

    def has_landed(self, line: bytes, written: int) -> bool:
        """A record that lacks only its LF is readable as it is, and the next write supplies the LF."""
        return written >= len(line) - 1

    def _note_interrupted(self, fields: JsonObject, line: bytes, written: int) -> None:
        if not written:
            return
        self.file.mid_line = not line[:written].endswith(_LF)
        if self.has_landed(line, written):
            self.last_written = fields
        elif self.file.mid_line and not self.gap.lost_records:
            self.count_lost()

    def _open(self) -> int:
        process_streams.note_use(self)
        return self.file.open()

    def _close_file(self) -> None:
        try:
            self.file.close()
        except OSError as error:
            raise_if_interrupt(error)
            self.runtime.notices.write_failure()
        process_streams.note_closed(self.file)
