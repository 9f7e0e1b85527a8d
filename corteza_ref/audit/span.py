"""What turns, attempts, calls, deliveries and dispatches share: a start, and at most one ending."""

import os
from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from .blocks import Block
from .conditions import Condition
from .encoding import JsonObject

if TYPE_CHECKING:
    from .writer import Writer

Build = Callable[[], JsonObject]
# Is told whether a record was written or lost, even if an interrupt comes straight after. It may be told twice.
Note = Callable[[bool], object]


class Span(Block):
    """Starts when it is made. Leaving its `with` block ends it, unless it has ended already."""

    def __init__(self, writer: "Writer") -> None:
        self.writer = writer
        self._runtime = writer.runtime
        self._started_ns = writer.runtime.monotonic_ns()
        self._pid = os.getpid()
        self.has_ended = False
        self._is_ending_noted = False
        self._stream_id = writer.stream.id
        self._records_in_stream = 0

    @abstractmethod
    def end(self) -> object:
        """Record an ordinary ending."""

    @abstractmethod
    def fail(self, error: BaseException | Condition) -> object:
        """Record an ending by an error or an interrupt."""

    @property
    def is_open(self) -> bool:
        """What was open at a fork is the parent's to end."""
        return not self.has_ended and self._pid == os.getpid()

    def _leave(self, error: BaseException | Condition | None) -> None:
        if error is None:
            self.end()
        else:
            self.fail(error)

    def _record(self, event_type: str, build: Build, note: Note | None = None) -> bool:
        """Write a record that follows the start."""
        with self.writer.stream.lock:
            self._follow_stream()
            return self._record_here(event_type, build, note)

    def _record_here(self, event_type: str, build: Build, note: Note | None = None) -> bool:
        """Write a record to a stream that was checked a moment ago."""
        written = self.writer.record(event_type, build, note)
        self._records_in_stream += written
        return written

    def _follow_stream(self) -> None:
        """If the stream's file has been taken away, the new one declares what it lacks of this span."""
        stream = self.writer.stream
        if self.writer.enabled:
            stream.check_place()
        if self._stream_id != stream.id:
            self._stream_changed()
            while self._records_in_stream:
                stream.count_lost()
                self._records_in_stream -= 1
            self._stream_id = stream.id

    def _stream_changed(self) -> None:
        pass

    def _end_with(self, event_type: str, build: Build) -> None:
        self._end_once(lambda: self._is_ending_noted or self._record(event_type, build, self._note_ending))

    def _end_once(self, write_ending: Callable[[], object]) -> None:
        """Only the first caller's `write_ending` is called. If an interrupt cuts it short, it is called again."""
        if self._pid != os.getpid():
            return
        with self.writer.stream.lock:
            if self.has_ended:
                return
            try:
                self.has_ended = True
                write_ending()
            except BaseException:
                write_ending()
                raise

    def _note_ending(self, written: bool) -> None:
        self._is_ending_noted = True

    def _elapsed_ms(self) -> float:
        return (self._runtime.monotonic_ns() - self._started_ns) // 1000 / 1000
