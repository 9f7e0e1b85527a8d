"""An adapter's three pipes, served by threads so that no mistake of its own can block the runner."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from .watchers import Channel

MAX_MESSAGE_BYTES = 64 << 20
MAX_STDERR_BYTES = 8 << 20
_MAX_UNREAD_LINES = 1000
_CHUNK_BYTES = 1 << 16


class FloodError(Exception):
    """The adapter sent more than a stated limit."""


class Pipes:
    def __init__(
        self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], on_lines: Callable[[Channel, bytes], None]
    ) -> None:
        self._on_lines = on_lines
        self.unterminated = bytearray()
        self.stderr = bytearray()
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._incoming: queue.SimpleQueue[bytes | FloodError | None] = queue.SimpleQueue()
        # Each reader owns a duplicate, so that it never reads a descriptor that was closed and used again.
        self._threads = [
            threading.Thread(target=self._write, args=(stdin,), daemon=True),
            threading.Thread(target=self._read_lines, args=(os.dup(stdout.fileno()),), daemon=True),
            threading.Thread(target=self._read_stderr, args=(os.dup(stderr.fileno()),), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def write_line(self, line: bytes) -> None:
        self._on_lines("stdin", line)
        self._outgoing.put(line + b"\n")

    def close_stdin(self) -> None:
        self._outgoing.put(None)

    def read_line(self, timeout: float) -> bytes | None:
        """The next whole line, or None once stdout is closed. Raises TimeoutError and FloodError."""
        try:
            item = self._incoming.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None
        if item is None:
            self._incoming.put(None)
        if isinstance(item, FloodError):
            raise item
        return item

    def drain(self, timeout: float) -> None:
        """After the process has ended: wait for the last of its output."""
        self.close_stdin()
        for thread in self._threads:
            thread.join(timeout)

    def _write(self, stdin: IO[bytes]) -> None:
        with suppress(OSError, ValueError):  # a dead adapter shows itself on stdout
            while (line := self._outgoing.get()) is not None:
                stdin.write(line)
                stdin.flush()
            stdin.close()

    def _read_lines(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as stdout:
            while chunk := stdout.read(_CHUNK_BYTES):
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    line = bytes(self.unterminated) + end
                    self._on_lines("stdout", line)
                    self._incoming.put(line)
                    self.unterminated.clear()
                self.unterminated += rest
                if len(self.unterminated) > MAX_MESSAGE_BYTES:
                    self._incoming.put(FloodError(f"a line of over {MAX_MESSAGE_BYTES >> 20} MiB on stdout"))
                    break
                if self._incoming.qsize() > _MAX_UNREAD_LINES:
                    self._incoming.put(FloodError("lines without end on stdout"))
                    break
        self._incoming.put(None)

    def _read_stderr(self, descriptor: int) -> None:
        passed = 0
        with open(descriptor, "rb", buffering=0) as stderr:
            while chunk := stderr.read(_CHUNK_BYTES):
                self.stderr += chunk
                if b"\n" in chunk:
                    end = self.stderr.rindex(b"\n")
                    self._on_lines("stderr", bytes(self.stderr[passed:end]))
                    passed = end + 1
                if len(self.stderr) > MAX_STDERR_BYTES:
                    self._incoming.put(FloodError(f"over {MAX_STDERR_BYTES >> 20} MiB on stderr"))
                    break
        if rest := self.stderr[passed:]:
            self._on_lines("stderr", bytes(rest))
