"""Many snapshots of one directory, at the cost of what changed between them."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..evidence.snapshot import Entry, Snapshot, read_entry, take_snapshot
from ..faults.model import FileCall

CallFilter = Callable[[int, FileCall], bool]  # takes a call's index in the trace, and the call

MAX_STATES = 50  # of those before calls, so many are kept whole for the rules on what held at every instant

# Two changes in one tick of a file system's clock get the same time. A tick is at most 10 ms, or else whole seconds.
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class SnapshotLog:
    """Snapshots by the index of a call. Only what changed is held, and of a file that grew only the new bytes."""

    def __init__(self) -> None:
        self._changes: dict[int, dict[str, tuple[Entry, bool] | None]] = {}  # True if appended; None if removed
        self._latest: Snapshot = {}

    def __len__(self) -> int:
        return len(self._changes)

    def add(self, index: int, snapshot: Snapshot) -> None:
        changes: dict[str, tuple[Entry, bool] | None] = dict.fromkeys(self._latest.keys() - snapshot.keys())
        for path, entry in snapshot.items():
            if entry != (earlier := self._latest.get(path)):
                start = earlier and earlier.content
                if start and entry.content and entry.content.startswith(start):
                    changes[path] = Entry(entry.content[len(start) :], entry.mode), True
                else:
                    changes[path] = entry, False
        self._changes[index], self._latest = changes, snapshot

    def items(self) -> Iterator[tuple[int, Snapshot]]:
        files: Snapshot = {}
        for index, changes in self._changes.items():
            for path, change in changes.items():
                if change is None:
                    del files[path]
                    continue
                entry, appended = change
                if appended:
                    entry = Entry((files[path].content or b"") + (entry.content or b""), entry.mode)
                files[path] = entry
            yield index, dict(sorted(files.items()))


class SnapshotRecorder:
    """A file is read again only if its status may hide a change, and snapshots share the entries that are equal."""

    def __init__(self, root: Path, wanted: CallFilter | None = None) -> None:
        self.states: list[Snapshot] = []  # those that were kept, in order and without repeats
        self.before_calls = SnapshotLog()
        self._root = root
        self._wanted = wanted
        self._calls = 0
        self._lock = threading.Lock()
        self._latest: Snapshot = {}
        self._entries: dict[str, Entry] = {}
        self._versions: dict[str, tuple[int, ...]] = {}

    def on_call(self, call: FileCall) -> None:
        """Show it each traced call while the call is paused."""
        if self._wanted and self._wanted(self._calls, call):
            self.before_calls.add(self._calls, self.take(keep=len(self.before_calls) < MAX_STATES))
        self._calls += 1

    def take(self, *, keep: bool = False) -> Snapshot:
        with self._lock:
            if (snapshot := take_snapshot(self._root, self._read)) != self._latest:
                self._latest = snapshot
            if keep and self.states[-1:] != [snapshot]:
                self.states.append(self._latest)
            return self._latest

    def take_final(self) -> Snapshot:
        """Read every file again, since a write through a memory map need not change a file's status."""
        self._versions.clear()
        return self.take()

    def _read(self, path: str, status: os.stat_result) -> Entry:
        version = status.st_ino, status.st_size, status.st_mode, status.st_mtime_ns, status.st_ctime_ns
        if self._versions.get(path) != version:
            tick = _FINE_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
            next_change_will_show = time.time_ns() - status.st_ctime_ns > tick
            if (entry := read_entry(path, status)) != self._entries.get(path):
                self._entries[path] = entry
            self._versions[path] = version if next_change_will_show else ()
        return self._entries[path]
