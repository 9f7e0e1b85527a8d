"""A child process, with all its descendants, whose audit directory can be watched and faulted."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import IO, Protocol, Self, cast

from . import process_tree
from .abilities import can_inject, flaw_in
from .handle import Handle
from .launch import Launch, open_gate
from .model import WATCHABLE, Descriptors, Fault, FaultError, FileCall, Operation, Place, Tier
from .watchdog import WATCHDOG
from .wording import describe


class Injector(Protocol):
    """What a subject needs from a tier."""

    @property
    def trace(self) -> list[FileCall] | None: ...

    @property
    def all_calls(self) -> list[FileCall] | None: ...

    def spawn(self, launch: Launch) -> subprocess.Popen[bytes]: ...

    def arm(self, fault: Fault) -> Handle: ...

    def lift(self, handle: Handle) -> None: ...

    def unexplained(self, other_calls: Iterable[FileCall]) -> dict[str, str]: ...

    def descriptors(self) -> Descriptors | None: ...

    def all_gone(self) -> bool:
        """Whether it knows that no process of the subject is left."""

    def check(self) -> None:
        """Raise whatever went wrong in the background, once."""

    def close(self) -> None:
        """Release everything. The subject's processes are dead by now."""


class Subject:
    """Entering starts the command, with `faults` already armed. Leaving ends every process that it started.

    `on_mutation` is called from another thread before each call of `trace`, while the directory is still.
    `watch` names the operations to trace besides changes. Those that `faults` need are added.
    `write_delay` holds each write for so many seconds, while other calls go on; only tier `seccomp` can.
    `set_size_limit` asks the subject to move its own soft file-size limit; only tier `paths` uses it.
    """

    def __init__(
        self,
        command: Sequence[str],
        audit_dir: str | os.PathLike[str],
        tier: Tier,
        *,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        umask: int | None = None,
        faults: Iterable[Fault] = (),
        watch: Iterable[Operation] = (),
        on_mutation: Callable[[FileCall], object] | None = None,
        write_delay: float = 0,
        set_size_limit: Callable[[int | None], object] | None = None,
    ) -> None:
        self.tier = tier
        self.armed: list[Handle] = []
        self.killed = False
        self._first_faults = tuple(faults)
        self._watch = WATCHABLE & frozenset(watch).union(*(fault.watches for fault in self._first_faults))
        self._own_limit = set_size_limit is not None
        self._sessions: process_tree.Sessions = {}
        self._cleanup = ExitStack()
        for fault in self._first_faults:
            self._require(fault, own_limit=False)  # a subject that has not started cannot be asked anything
            if tier == "paths" and "stream" in fault.places:
                raise FaultError(f'cannot inject "{describe(fault)}": tier paths needs the stream to exist first')

        root = os.path.realpath(audit_dir)
        env = dict(os.environ if env is None else env)
        self._injector: Injector
        if tier == "seccomp":
            from .seccomp.supervisor import Supervisor

            self._injector = Supervisor(
                root, self._watch, on_mutation, write_delay, on_session=self._adopt, kill=self.kill
            )
        else:
            from .untraced.injector import UntracedInjector

            self._injector = UntracedInjector(root, tier, self._sessions, set_size_limit)
            env["PYTHONDONTWRITEBYTECODE"] = "1"  # under a size limit, Python would leave truncated .pyc files behind
        self._launch = Launch(command, env, os.path.abspath(cwd or "."), umask)

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.callback(self._injector.close)
            self._process = self._injector.spawn(self._launch)
            cleanup.callback(self._end)
            self.pid = self._process.pid
            self.stdin = cast(IO[bytes], self._process.stdin)
            self.stdout = cast(IO[bytes], self._process.stdout)
            self.stderr = cast(IO[bytes], self._process.stderr)
            self._adopt(self.pid)
            self.armed += map(self._injector.arm, self._first_faults)
            open_gate(self._process)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
        self._injector.check()

    @property
    def trace(self) -> list[FileCall] | None:
        """Every call so far that would change the audit directory or that a fault hit there. None below `seccomp`."""
        return self._injector.trace

    @property
    def all_calls(self) -> list[FileCall] | None:
        """The trace, together with the watched calls and the failed writes to stderr."""
        return self._injector.all_calls

    @property
    def refused_stderr(self) -> list[bytes]:
        """What each failed write to stderr tried to print. A runtime may try the same bytes many times."""
        return [call.data for call in self.all_calls or () if call.place == "stderr"]

    @property
    def faulted(self) -> set[Place]:
        return {place for handle in self.armed for place in handle.places}

    @property
    def returncode(self) -> int | None:
        return self._process.poll()

    def unexplained(self, *others: Subject) -> dict[str, str]:
        """Files whose content the trace does not account for, each with the reason and what to change.

        `others` wrote to the directory at the same time. Empty where there is no trace.
        """
        return self._injector.unexplained(call for other in others for call in other.trace or ())

    def descriptors(self) -> Descriptors | None:
        """Counted now. None where there is no /proc."""
        return self._injector.descriptors()

    def arm(self, fault: Fault) -> Handle:
        self._require(fault, own_limit=self._own_limit)
        handle = self._injector.arm(fault)
        self.armed.append(handle)
        return handle

    def lift(self, handle: Handle | None = None) -> None:
        """Lift one fault, or all of them."""
        for each in [handle] if handle else reversed(self.armed):
            self._injector.lift(each)

    def kill(self) -> None:
        """SIGKILL every process of the subject, and wait until they are dead."""
        self.killed = True
        process_tree.end_all(self._sessions)

    def wait(self, timeout: float | None = None) -> int:
        status = self._process.wait(timeout)
        self._injector.check()
        return status

    def wait_for_descendants(self, timeout: float) -> bool:
        """After `wait`: give background processes time to end. False if some are still running."""
        deadline = time.monotonic() + timeout
        while not self._injector.all_gone() and process_tree.members(self._sessions):
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        self._injector.check()
        return True

    def communicate(self, input: bytes = b"", timeout: float | None = None) -> tuple[bytes, bytes]:
        """Send `input`, close stdin, and read stdout and stderr until the last process lets go of them."""
        output = self._process.communicate(input, timeout)
        self._injector.check()
        return output

    def _require(self, fault: Fault, *, own_limit: bool) -> None:
        if not can_inject(self.tier, fault, own_limit=own_limit):
            reason = flaw_in(fault) or f"tier {self.tier} has no means to"
            raise FaultError(f'cannot inject "{describe(fault)}": {reason}')
        if unwatched := fault.watches - self._watch:
            raise FaultError(f'cannot inject "{describe(fault)}": the subject does not watch {sorted(unwatched)}')

    def _adopt(self, leader: int) -> None:
        self._sessions[leader] = started = process_tree.start_time(leader)
        WATCHDOG.watch(leader, started)

    def _end(self) -> None:
        if self._process.poll() is None or not self._injector.all_gone():
            process_tree.end_all(self._sessions)
        self._process.kill()  # in case an interrupt came before it was adopted
        self._process.wait()
        for leader in list(self._sessions):
            WATCHDOG.forget(leader)
        self._sessions.clear()
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            with suppress(OSError):  # unsent input has nowhere to go
                cast(IO[bytes], pipe).close()
