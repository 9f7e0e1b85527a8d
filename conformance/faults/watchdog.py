"""One helper process for each runner, which ends the subjects if the runner dies, even by SIGKILL."""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress

from . import process_tree


class Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._sessions: process_tree.Sessions = {}

    def watch(self, leader: int, started: int) -> None:
        with self._lock:
            self._sessions[leader] = started
            if self._process is None or self._process.poll() is not None:
                self._start()
            else:
                self._send(f"{leader} {started}\n")

    def forget(self, leader: int) -> None:
        with self._lock:
            self._sessions.pop(leader, None)
            self._send(f"{leader}\n")

    def stop(self) -> None:
        """Have it end whatever is left, and wait for it, so that it does not outlive the runner itself."""
        if self._process is not None:
            self._close_pipe()
            self._process.wait()

    def reset_in_child(self) -> None:
        """In a forked child: a copy of the pipe would hide the parent's death from the parent's watchdog."""
        if self._process is not None:
            self._close_pipe()
            self._process.poll()  # learns that it is not our child, and so does not warn that it still runs
        self._lock, self._process, self._sessions = threading.Lock(), None, {}

    def _start(self) -> None:
        self._close_pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", process_tree.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of whatever ends the runner's own group
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        for leader, started in self._sessions.items():
            self._send(f"{leader} {started}\n")

    def _send(self, line: str) -> None:
        if self._process and self._process.stdin and not self._process.stdin.closed:
            with suppress(BrokenPipeError):  # it was killed, and the next launch starts another
                self._process.stdin.write(line.encode())

    def _close_pipe(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()


WATCHDOG = Watchdog()
atexit.register(WATCHDOG.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=WATCHDOG.reset_in_child)
