"""Makes the kernel itself cut one write short, by lowering the file-size limit for just that call."""

from __future__ import annotations

import os
import resource
from collections.abc import Callable
from contextlib import suppress

from .calls import Call
from .threads import wait_for_end


class Tearer:
    def __init__(self) -> None:
        self._usual_limits: dict[int, tuple[int, int]] = {}  # by the soft limit that stood in for each

    def tear(self, call: Call, pid: int, keep: int, release: Callable[[], bool]) -> int | None:
        """Release the write, and return how many bytes landed. None if the call was not waiting any more.

        The limit holds for the whole process, so no other call may be in flight.
        """
        try:
            start = call.write_position()
            file = os.open(f"/proc/{call.paused.thread}/fd/{call.paused.arguments[0] & 0xFFFFFFFF}", os.O_PATH)
        except (FileNotFoundError, ProcessLookupError):
            return None
        try:
            return self._tear(call, pid, file, start, start + keep, release)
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

    def _tear(self, call: Call, pid: int, file: int, start: int, end: int, release: Callable[[], bool]) -> int | None:
        usual = soft, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        grows = os.fstat(file).st_size < end
        if soft == resource.RLIM_INFINITY or end < soft:
            self._usual_limits[end] = usual
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (end, hard))
        try:
            if not release():
                return None
            wait_for_end(call.paused, lambda: grows and os.fstat(file).st_size >= end)
        finally:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        return max(0, os.fstat(file).st_size - start) if grows else end - start
