"""Serves one subject's paused calls from a thread: traces them, and carries out the faults that are armed."""

from __future__ import annotations

import os
import select
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future

from ..handle import Handle
from ..launch import Launch
from ..model import Fault, FaultError, FileCall
from ..occupation import occupy
from ..places import survey
from .accounting import unaccounted
from .armed import ArmedFault, Claim
from .calls import Call, relative_to
from .listener import Listener, Paused
from .syscalls import this_architecture
from .tearing import Tearer
from .threads import InFlight, status_field


class Supervisor:
    _listener: Listener

    def __init__(
        self,
        root: str,
        on_mutation: Callable[[FileCall], object] | None,
        on_session: Callable[[int], None],
        kill: Callable[[], None],
    ) -> None:
        self._root, self._on_mutation, self._on_session, self._kill = root, on_mutation, on_session, kill
        self._architecture = this_architecture()
        self._trace: list[FileCall] = []
        self._unseen: set[str] = set()  # files that were given bytes which no call's arguments show
        self._armed: list[ArmedFault] = []
        self._processes: dict[int, int] = {}  # by thread
        self._in_flight = InFlight()
        self._tearer = Tearer()
        self._lock = threading.RLock()  # held from a call's verdict until it is in the trace
        self._server: threading.Thread | None = None
        self._error: BaseException | None = None

    @property
    def trace(self) -> list[FileCall]:
        with self._lock:
            return self._trace

    def spawn(self, launch: Launch) -> subprocess.Popen[bytes]:
        """A filter belongs to a thread, so a short-lived one takes it on and starts the child, which inherits it."""
        self._found = survey(self._root)
        listener: Future[Listener] = Future()
        process: Future[subprocess.Popen[bytes]] = Future()

        def filter_and_spawn() -> None:
            try:
                listener.set_result(Listener(self._architecture))
                process.set_result(launch.spawn())
            except BaseException as error:
                (process if listener.done() else listener).set_exception(error)

        self._stop = os.eventfd(0)
        self._server = threading.Thread(target=self._serve, args=(listener,), name="fault-supervisor", daemon=True)
        self._server.start()
        launcher = threading.Thread(target=filter_and_spawn, name="fault-launcher", daemon=True)
        launcher.start()
        launcher.join()
        self._listener = listener.result()
        return process.result()

    def arm(self, fault: Fault) -> Handle:
        armed = ArmedFault(fault)
        with self._lock:
            self._armed = [*(each for each in self._armed if each.active), armed]
        return armed

    def lift(self, handle: Handle) -> None:
        with self._lock:
            handle.lift()

    def unexplained(self) -> list[str]:
        with self._lock:
            return sorted(self._unseen | unaccounted(self._found, survey(self._root), self._trace))

    def all_gone(self) -> bool:
        return self._listener.has_no_processes()

    def check(self) -> None:
        with self._lock:
            error, self._error = self._error, None
        if error:
            raise error

    def close(self) -> None:
        if self._server:
            os.eventfd_write(self._stop, 1)
            self._server.join()
            os.close(self._stop)
            self._server = None
            if hasattr(self, "_listener"):
                self._listener.close()

    def _serve(self, installed: Future[Listener]) -> None:
        if installed.exception():
            return
        self._listener = listener = installed.result()
        poller = select.poll()
        poller.register(listener, select.POLLIN)
        poller.register(self._stop, select.POLLIN)
        call_waiting = [(listener.fileno(), select.POLLIN)]
        try:
            while (events := poller.poll()) == call_waiting or events == [(listener.fileno(), select.POLLERR)]:
                if events == call_waiting and (paused := listener.receive()):
                    self._handle(paused)
        except BaseException as error:
            self._error = FaultError(f"cannot supervise the command: {error}") if isinstance(error, OSError) else error
            self._kill()  # nobody is left to answer its calls

    def _handle(self, paused: Paused) -> None:
        self._in_flight.discard(paused.thread)
        try:
            seen = self._inspect(paused)
        except OSError:
            seen = None  # the kernel will refuse these arguments as well, or else `unexplained` shows the change
        if seen is None:
            self._listener.answer(paused)
            return
        call, file_call = seen
        if self._on_mutation:
            self._in_flight.settle()
            self._on_mutation(file_call)
        with self._lock:
            self._decide(call, file_call)

    def _inspect(self, paused: Paused) -> tuple[Call, FileCall] | None:
        syscall = self._architecture.syscalls[paused.number]
        pid = self._process_of(paused.thread)
        if syscall.operation == "setsid":
            self._on_session(pid)
            return None
        call = Call(paused, syscall)
        if syscall.operation == "mmap":
            if (path := relative_to(self._root, call.target)) and call.maps_for_writing():
                with self._lock:
                    self._unseen.add(path)
            return None
        if file_call := call.file_call(self._root, pid):
            return call, file_call
        if call.target.startswith("/"):  # a file elsewhere, which the limit of a tear must not catch
            self._in_flight.add(paused)
        return None

    def _process_of(self, thread: int) -> int:
        if thread not in self._processes:
            self._processes[thread] = int(status_field(thread, b"Tgid"))
            self._tearer.undo_inheritance(self._processes[thread])
        return self._processes[thread]

    def _decide(self, call: Call, file_call: FileCall) -> None:
        claims = [claim for armed in self._armed if (claim := armed.claim(file_call))]
        claim = min(claims, key=lambda claim: claim.action != "kill", default=None)
        if not (self._carry_out(claim, call, file_call) if claim else self._release(call.paused)):
            return
        self._trace.append(file_call)
        if file_call.operation == "write" and call.syscall.data is None and not file_call.injected:
            self._unseen.add(file_call.path)
        for armed in self._armed:
            armed.count(file_call)
        if claim and file_call.injected:
            claim.by.spend(file_call)
        if file_call.injected == "kill":
            self._kill()  # last, so that the trace is complete when the exit is seen

    def _release(self, paused: Paused) -> bool:
        self._in_flight.add(paused)
        return self._listener.answer(paused)

    def _carry_out(self, claim: Claim, call: Call, file_call: FileCall) -> bool:
        """Note in `file_call` what was done to it. False if a signal withdrew the call, which will then come again."""
        if claim.action == "occupy":
            if occupy(call.target, file_call.operation):
                file_call.injected, file_call.existed = "occupy", True
            return self._release(call.paused) or bool(file_call.injected)
        if claim.action != "kill" and not claim.keep:
            file_call.injected, file_call.written = claim.action, claim.keep
            return self._listener.answer(call.paused, claim.by.errno)
        self._in_flight.settle()
        written = claim.keep
        if claim.keep:
            written = self._tearer.tear(call, file_call.pid, claim.keep, lambda: self._release(call.paused))
            if written != claim.keep:
                return written is not None  # the write failed by itself, so the fault waits for another
        file_call.injected, file_call.written = claim.action, written
        return True
