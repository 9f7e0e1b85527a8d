"""Answers paused calls: lets them through, or fails, cuts or occupies them."""

from __future__ import annotations

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from ..model import WATCHABLE, FileCall
from ..occupation import occupy
from .armed import Claim
from .calls import Call
from .listener import Listener, Paused
from .threads import InFlight, wait_for_end


class Responder:
    def __init__(self, listener: Listener) -> None:
        self.in_flight = InFlight()
        self.placeholder_name: str | None = None  # of the pipe that a failed close leaves behind
        self._placeholder: int | None = None
        self._listener = listener
        self._usual_limits: dict[int, tuple[int, int]] = {}  # by the soft limit that stood in for each

    def close(self) -> None:
        if self._placeholder is not None:
            os.close(self._placeholder)

    def let_through(self, call: Call, file_call: FileCall) -> bool:
        """False if a signal withdrew the call, which will then come again."""
        if file_call.operation in WATCHABLE or file_call.place == "stderr":
            return self._listener.answer(call.paused)
        if call.syscall.data == "copy" and file_call.data:
            # The kernel often refuses a copy, and the writer then writes the same bytes another way.
            return self._run_write(call, file_call, len(file_call.data), cut=False) is not None
        return self._release(call.paused)

    def carry_out(self, claim: Claim, call: Call, file_call: FileCall) -> bool:
        """Note in `file_call` what was done to it. False if a signal withdrew the call."""
        if claim.action == "occupy":
            if occupy(call.target, file_call.operation):
                file_call.injected, file_call.existed = "occupy", True
            return self._release(call.paused) or bool(file_call.injected)
        if claim.action != "kill" and not claim.keep:
            if file_call.operation == "close" and not self._close_anyway(call, file_call.pid):
                return self.let_through(call, file_call)
            file_call.injected, file_call.written = claim.action, claim.keep
            return self._listener.answer(call.paused, claim.by.errno)
        self.in_flight.settle()
        written = self._run_write(call, file_call, claim.keep, cut=True) if claim.keep else claim.keep
        if written != claim.keep:
            return written is not None  # the write failed by itself, so the fault waits for another
        file_call.injected, file_call.written = claim.action, written
        return True

    def _run_write(self, call: Call, file_call: FileCall, size: int, *, cut: bool) -> int | None:
        """Release a write of `size` bytes, or cut it to that, and return how many landed. None if it was withdrawn."""
        self.in_flight.settle()  # the file-size limit holds for the whole process
        written = self._measure_write(call, file_call.pid, size, cut=cut)
        if written is not None and written < size and call.syscall.data == "copy":
            file_call.data = file_call.data[:written]
        return written

    def _close_anyway(self, call: Call, pid: int) -> bool:
        """Linux releases a descriptor even when close fails, but a paused call cannot both run and fail.

        So the file is closed by putting a dead pipe in its place. The descriptor limit grows to make room for that.
        """
        if self._placeholder is None:
            self._placeholder, writer = os.pipe()
            os.close(writer)
            self.placeholder_name = pipe_name(self._placeholder)
        assert call.descriptor is not None
        if not self._listener.replace_descriptor(call.paused, call.descriptor, self._placeholder):
            return False
        with suppress(OSError):
            soft, hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (min(soft + 1, hard), hard))
        return True

    def _release(self, paused: Paused) -> bool:
        self.in_flight.add(paused)
        return self._listener.answer(paused)

    def _measure_write(self, call: Call, pid: int, size: int, *, cut: bool) -> int | None:
        try:
            start = call.write_position()
            file = os.open(call.link, os.O_PATH)
        except (FileNotFoundError, ProcessLookupError):
            return None
        try:
            end, reached = start + size, os.fstat(file).st_size
            grows = reached < end
            with self._limit(pid, end) if cut else nullcontext():
                if not self._release(call.paused):
                    return None
                while True:  # a large write outlasts one wait
                    wait_for_end(call.paused, lambda: grows and os.fstat(file).st_size >= end)
                    earlier, reached = reached, os.fstat(file).st_size
                    if reached == earlier or reached >= end:
                        return max(0, reached - start) if grows else size
        except ProcessLookupError:
            return None
        finally:
            os.close(file)

    def undo_inheritance(self, pid: int) -> None:
        """A process that was forked during a tear was born with the lowered limit."""
        if self._usual_limits:
            with suppress(ProcessLookupError, PermissionError):
                if usual := self._usual_limits.get(resource.prlimit(pid, resource.RLIMIT_FSIZE)[0]):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)

    @contextmanager
    def _limit(self, pid: int, end: int) -> Iterator[None]:
        usual = soft, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        if soft == resource.RLIM_INFINITY or end < soft:
            self._usual_limits[end] = usual
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (end, hard))
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


def pipe_name(descriptor: int) -> str:
    return f"pipe:[{os.fstat(descriptor).st_ino}]"
