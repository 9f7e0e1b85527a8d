"""What can be known of a writer from outside: whether it still runs, and whether its stream is whole."""

import fcntl
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ..format.lines import open_regular, read_batches
from ..reading.streams import RecordLine, is_current, view_lines

# The record that opens each kind of work, the record that closes it, and the field that joins them.
_SPANS = (
    ("turn_start", "turn_end", "turn_id"),
    ("tool_capture_start", "tool_capture_end", "call_id"),
    ("delivery_start", "delivery_end", "delivery_id"),
    ("auxiliary_dispatch", "auxiliary_exit", "dispatch_id"),
)
_OPENERS = {start: key for start, _, key in _SPANS}
_CLOSERS = {end: key for _, end, key in _SPANS}
_ONLY_IN_AN_OPEN_TURN = ("turn_metadata", "request_start", "tool_call")


@dataclass
class Health:
    records: int = 0
    damaged: bool = False
    has_gap: bool = False
    misnamed: bool = False
    has_other_version: bool = False
    open_work: dict[tuple[str, str], object] = field(default_factory=dict)  # The time at which each began.

    @property
    def doubt(self) -> str | None:
        """Why the stream may not be the whole story of its store."""
        doubts = (
            (self.damaged, "its stream is damaged"),
            (self.misnamed, "its stream is not named after its stream id"),
            (self.has_gap, "its stream has a gap"),
            (self.open_work, "its stream has an open turn or other unfinished work"),
            (self.has_other_version, "its stream has records of another version"),
            (not self.records, "its stream is empty"),
        )
        return next((reason for holds, reason in doubts if holds), None)


def examine(stream: Path) -> Health:
    health, lost_since = Health(), None
    with open_regular(stream) as file:
        for line in view_lines(read_batches(file), None):
            if not isinstance(line, RecordLine):
                health.damaged = True
                continue
            record, kind = line.record, line.record["type"]
            health.records += 1
            health.misnamed |= record.get("stream_id") != stream.stem
            health.has_gap |= kind == "gap"
            health.has_other_version |= not is_current(record)
            if key := _OPENERS.get(kind):
                health.open_work[key, str(record.get(key))] = record.get("ts")
            elif kind == "gap":
                lost_since = lost_since or record.get("first_failure")
            elif health.has_gap and kind in _ONLY_IN_AN_OPEN_TURN:  # Its start may be among the lost records.
                health.open_work.setdefault(("turn_id", str(record.get("turn_id"))), lost_since)
            elif key := _CLOSERS.get(kind):
                health.open_work.pop((key, str(record.get(key))), None)
    return health


def is_held_open(stream: Path) -> bool:
    """Whether some process is known to be writing the stream. One that reopens it for each record is not seen."""
    with open_regular(stream) as file:
        try:
            if sys.platform == "linux":
                _probe_lease(file.fileno())
            # The reference writer holds a shared lock for as long as its stream is open.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            pass  # This file system has no locks, so age is all there is to go by.
    return False


def _probe_lease(descriptor: int) -> None:
    """Linux refuses a read lease on a file that anyone has open for writing, whatever program that is."""
    try:
        # A broken lease is signalled, and the default signal would end this process. SIGURG is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        raise
    except OSError:
        pass  # Leases need ownership of the file, and a file system that has them.
