"""What a process does for all of its streams: it bounds their descriptors, and closes those that owe a gap at exit."""

import atexit
import os
import sys
import weakref
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from .stream_file import StreamFile

if TYPE_CHECKING:
    from .stream import Stream

MAX_OPEN = 32

# The file that was used longest ago comes first. Each has a finaliser, for a writer that is dropped while it is open.
_open: dict[StreamFile, "weakref.finalize[[StreamFile], Stream]"] = {}
_owing: set["Stream"] = set()  # strong references: a writer that the host has dropped still owes its gap


def note_use(stream: "Stream") -> None:
    """Make room for this stream's descriptor. A stream that gives up its own reopens its file when it needs to."""
    finaliser = _open.pop(stream.file, None) or weakref.finalize(stream, _close_dropped, stream.file)
    finaliser.atexit = False
    _open[stream.file] = finaliser
    for oldest in list(_open.values())[:-MAX_OPEN]:
        if alive := oldest.peek():
            alive[0].close_file_if_idle()


def note_closed(file: StreamFile) -> None:
    if finaliser := _open.pop(file, None):
        finaliser.detach()


def note_gap_owed(stream: "Stream") -> None:
    _owing.add(stream)
    _arrange_for_exit(os.getpid())


def note_gap_written(stream: "Stream") -> None:
    _owing.discard(stream)


def _close_dropped(file: StreamFile) -> None:
    note_closed(file)
    with suppress(OSError):
        file.close()


@cache
def _arrange_for_exit(pid: int) -> None:
    """A child of `multiprocessing` leaves without calling what `atexit` holds."""
    if (multiprocessing := sys.modules.get("multiprocessing")) and multiprocessing.parent_process():
        multiprocessing.util.Finalize(None, _write_gaps, exitpriority=-100)


@atexit.register
def _write_gaps() -> None:
    for stream in list(_owing):
        stream.close()
