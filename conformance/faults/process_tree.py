"""Finds and ends a subject's processes. Run as a script, it is the watchdog, so it imports nothing of the package."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections import namedtuple

Status = namedtuple("Status", "state parent session cpu_ticks started")

# The leader of each session that the subject has opened, and its start time, which tells a reused pid apart.
Sessions = dict[int, int]

_PATIENCE_SECONDS = 5.0


def status_of(task: int) -> Status | None:
    """What Linux says of a process or thread. None if it is gone, and on other systems."""
    try:
        with open(f"/proc/{task}/task/{task}/stat", "rb", buffering=0) as file:
            fields = file.read(1024).rpartition(b")")[2].split()
        return Status(fields[0], int(fields[1]), int(fields[3]), int(fields[11]) + int(fields[12]), int(fields[19]))
    except (OSError, IndexError):
        return None


def start_time(pid: int) -> int:
    status = status_of(pid)
    return status.started if status else 0


def members(sessions: Sessions) -> set[int]:
    """Living processes in these sessions, and their descendants in any other. Empty where there is no /proc."""
    if sys.platform != "linux":
        return set()
    everyone = {
        int(name): status for name in os.listdir("/proc") if name.isdigit() and (status := status_of(int(name)))
    }
    leaders = _still_ours(sessions)
    found: set[int] = set()
    while more := {
        pid
        for pid, status in everyone.items()
        if pid not in found and (status.session in leaders or status.parent in found)
    }:
        found |= more
    return {pid for pid in found if everyone[pid].state not in b"ZX"}


def descriptor_links(pid: int) -> list[str]:
    """The links in /proc for the descriptors of a process. Empty if it is gone or may not be inspected."""
    try:
        return [f"/proc/{pid}/fd/{name}" for name in os.listdir(f"/proc/{pid}/fd")]
    except OSError:
        return []


def end_groups(sessions: Sessions) -> None:
    """Kill each leader's process group. This is quick, and nearly always ends every process."""
    for leader in _still_ours(sessions):
        if sys.platform == "win32":
            os.system(f"taskkill /T /F /PID {leader} >NUL 2>&1")
        else:
            _kill(-leader)


def end_all(sessions: Sessions) -> None:
    """Kill every member, also those that left the group, and wait until they are dead."""
    living = members(sessions)  # looked up first, as an orphan can no longer be found by its parent
    end_groups(sessions)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while living and time.monotonic() < deadline:
        for pid in living:
            _kill(pid)
        time.sleep(0.001)
        living = {pid for pid in living if (status := status_of(pid)) and status.state not in b"ZX"} or members(
            sessions
        )


def _still_ours(sessions: Sessions) -> set[int]:
    return {leader for leader, started in list(sessions.items()) if start_time(leader) in (0, started)}


def _kill(target: int) -> None:
    try:  # noqa: SIM105 (contextlib would slow the watchdog's start)
        os.kill(target, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass


def _watch_sessions() -> None:
    """Read "LEADER STARTED" to watch a session and "LEADER" to forget it. The input ends when the runner does."""
    sessions: Sessions = {}
    for line in sys.stdin.buffer:
        leader, *started = map(int, line.split())
        if started:
            sessions[leader] = started[0]
        else:
            sessions.pop(leader, None)
    if sessions:
        end_all(sessions)


if __name__ == "__main__":
    _watch_sessions()
