"""What the engine asks of a driver, and what it gets back."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct, field

from ..evidence.observation import Observation
from ..evidence.snapshot import Snapshot, as_evidence
from ..faults.model import Fault, FileCall
from .snapshots import CallFilter, SnapshotLog
from .timeline import Timeline


class Recording(Struct, kw_only=True):
    """One run of the work, in an audit directory of its own."""

    observations: list[Observation] = field(default_factory=list)  # more than one if the work has restarts
    snapshots: SnapshotLog = field(default_factory=SnapshotLog)  # by the index of the traced call that each precedes
    all_calls: list[FileCall] | None = None  # the trace with the watched calls in between, if any were watched
    fired: list[Fault] = field(default_factory=list)
    unfired: list[Fault] = field(default_factory=list)
    unexplained: dict[str, str] = field(default_factory=dict)  # files that changed with no traced call, and why
    logs: dict[str, bytes] = field(default_factory=dict)  # what the processes said, by a file name for the evidence
    notes: list[str] = field(default_factory=list)  # where the provider could not give what was asked for

    @property
    def trace(self) -> list[FileCall]:
        return [call for observation in self.observations for call in observation.trace or ()]

    @property
    def faultable(self) -> list[FileCall]:
        """The calls on the audit directory, and then those to the provider."""
        served = (call for observation in self.observations for call in observation.served)
        asked = [FileCall(pid=0, operation="call", place="provider", path=call.wire) for call in served]
        return (self.all_calls or self.trace) + asked

    @property
    def final(self) -> Snapshot:
        return self.observations[-1].after if self.observations else {}

    def bytes_held(self) -> int:
        """Roughly, for whoever keeps many recordings."""
        states = [state for each in self.observations for state in (*each.states, each.after)]
        entries = {id(entry): entry for state in states for entry in state.values()}
        return 100 * sum(map(len, states)) + sum(len(entry.content or b"") for entry in entries.values())

    def evidence(self, disk: Snapshot) -> dict[str, bytes]:
        """The files that a report keeps: this state of the directory, the logs and the timeline."""
        trace = os.fsencode("".join(f"{line}\n" for each in self.observations for line in Timeline(each).in_full()))
        return as_evidence(disk) | self.logs | ({"trace.txt": trace} if trace else {})


class Driver(Protocol):
    """Starts a writer on one piece of work, and judges nothing. It is pickled if trials run side by side."""

    def run_clean(self, snapshot_before: CallFilter | None = None) -> Recording:
        """Do the work with no fault, not even one that the work itself names."""

    def run_faulted(self, faults: Sequence[Fault], snapshot_before: CallFilter | None = None) -> Recording:
        """Do the work with these faults armed from the start."""

    def restart(self, leftovers: Snapshot) -> Recording:
        """Start the writer with no fault, in a directory that holds what an earlier one left."""
