"""What can be known of a writer from outside: whether it still runs, and what its unfinished work may need."""

import fcntl
import math
import re
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..format.events import EVENTS, EventType
from ..format.lines import Record, open_regular, read_batches
from ..reading.streams import RecordLine, view_lines

_CLOCK_SLACK_SECONDS = 2  # File times are coarser than the clock that stamps records.
_HASH = re.compile(r"\b[0-9a-f]{64}\b")
_UNKNOWN_TYPE = EventType()

Work = tuple[str, str]  # The field that joins its records, and that field's value.


@dataclass
class InUse:
    """The payloads that a live writer may cite again without looking for them, since it does so within a turn."""

    cited: dict[str, str] = field(default_factory=dict)  # The id of the open work, by hash.
    unrecorded: list[tuple[float, float]] = field(default_factory=list)  # When it captured, and wrote no record.

    def reason(self, digest: str, captured: float) -> str | None:
        if work := self.cited.get(digest):
            return f"{work} has not ended, and its writer is still running"
        if any(start < captured < end for start, end in self.unrecorded):
            return "its writer is still running, and may have captured it for work that has not ended"
        return None


def payloads_in_use(stream: Path) -> InUse:
    in_use = InUse()
    if stream.is_symlink() or not stream.is_file() or not is_held_open(stream):
        return in_use
    last_write = stream.stat().st_mtime
    if not (unfinished := _open_work(stream)):
        return in_use
    in_use.unrecorded.append((last_write, math.inf))
    keys, first_line = {key for key, _ in unfinished}, min(unfinished.values())
    for number, record in enumerate(records_in(stream)):
        if record["type"] == "gap" and number >= first_line:
            start, end = (
                _seconds(record.get("first_failure"), -math.inf),
                _seconds(record.get("last_failure"), math.inf),
            )
            in_use.unrecorded.append((start - _CLOCK_SLACK_SECONDS, end + _CLOCK_SLACK_SECONDS))
        for key in keys:
            if (key, work := str(record.get(key))) in unfinished:
                in_use.cited |= dict.fromkeys(_HASH.findall(repr(record)), work)
    return in_use


def _open_work(stream: Path) -> dict[Work, int]:
    """Each piece of work that has no end, with the number of the record at which it began."""
    unfinished: dict[Work, int] = {}
    last_gap = None
    for number, record in enumerate(records_in(stream)):
        event = EVENTS.get(record["type"], _UNKNOWN_TYPE)
        if record["type"] == "gap":
            last_gap = number
        elif event.needs_open_turn and last_gap is not None:  # The turn's start may be among the lost records.
            unfinished.setdefault(("turn_id", str(record.get("turn_id"))), last_gap)
        elif event.joins_by and event.starts and not event.in_turn:
            unfinished[event.joins_by, str(record.get(event.joins_by))] = number
        elif event.joins_by and event.ends:
            unfinished.pop((event.joins_by, str(record.get(event.joins_by))), None)
    return unfinished


def _seconds(timestamp: object, default: float) -> float:
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return default


def records_in(stream: Path) -> Iterator[Record]:
    with open_regular(stream) as file:
        yield from (line.record for line in view_lines(read_batches(file), None) if isinstance(line, RecordLine))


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
