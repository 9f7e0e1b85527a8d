"""Serves one subject's paused calls from a thread: traces them, and finds the armed fault that applies to each."""

from __future__ import annotations

import os
import select
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future
from contextlib import suppress

from ..handle import Handle
from ..launch import Launch
from ..model import WATCHABLE, Descriptors, Fault, FaultError, FileCall, Operation
from ..occupation import occupy_stream_name
from ..places import survey
from ..process_tree import descriptor_links
from .accounting import HIDDEN, MAPPED, Survey, unaccounted
from .armed import ArmedFault, Claim, FirstSight
from .calls import Call
from .listener import Listener, Paused
from .paths import Resolver
from .responder import Responder, pipe_name
from .syscalls import this_architecture
from .threads import status_field

_LAUNCHER_EXIT_MS = 20  # the launching thread counts as a user of the filter, and ends just after the command


class Supervisor:
    _listener: Listener
    _responder: Responder

    def __init__(
        self,
        root: str,
        watch: frozenset[Operation],
        on_mutation: Callable[[FileCall], object] | None,
        write_delay: float,
        on_session: Callable[[int], None],
        kill: Callable[[], None],
    ) -> None:
        self._root, self._watch = root, watch
        self._on_mutation, self._on_session, self._kill = on_mutation, on_session, kill
        self._syscalls = this_architecture().syscalls
        self._resolver = Resolver(root)
        self._trace: list[FileCall] = []
        self._all_calls: list[FileCall] = []
        self._doubts: dict[str, str] = {}
        self._final_files: Survey | None = None
        self._armed: list[ArmedFault] = []
        self._first_sights: list[FirstSight] = []
        self._write_delay = write_delay
        self._held: deque[tuple[float, Call, FileCall]] = deque()  # delayed writes, each with the time that it is due
        self._failed_data = b""
        self._stderr: str | None = None  # the name of its pipe, once a fault may need it
        self._processes: dict[int, int] = {}  # by thread
        self._lock = threading.RLock()  # held from a call's verdict until it is in the trace
        self._server: threading.Thread | None = None
        self._installed: Future[Listener] = Future()
        self._error: BaseException | None = None

    @property
    def trace(self) -> list[FileCall]:
        with self._lock:
            return self._trace

    @property
    def all_calls(self) -> list[FileCall]:
        with self._lock:
            return self._all_calls

    def spawn(self, launch: Launch) -> subprocess.Popen[bytes]:
        """A filter belongs to a thread, so a new one takes it on and starts the child, which inherits it."""
        self._found = survey(self._root)
        listener = self._installed
        process: Future[subprocess.Popen[bytes]] = Future()

        def filter_and_spawn() -> None:
            if not listener.set_running_or_notify_cancel():
                return
            try:
                self._listener = Listener(self._watch)
                self._responder = Responder(self._listener)
                listener.set_result(self._listener)
                process.set_result(launch.spawn())
            except BaseException as error:
                (process if listener.done() else listener).set_exception(error)
                return
            with suppress(ChildProcessError):  # a parent-death signal is sent when this thread ends, so it must wait
                os.waitid(os.P_PID, process.result().pid, os.WEXITED | os.WNOWAIT)

        self._stop = os.eventfd(0)
        self._server = threading.Thread(target=self._serve, args=(listener,), name="fault-supervisor", daemon=True)
        self._server.start()
        threading.Thread(target=filter_and_spawn, name="fault-launcher", daemon=True).start()
        listener.result()
        self._process = process.result()
        assert self._process.stderr
        self._stderr_pipe = pipe_name(self._process.stderr.fileno())
        return self._process

    def arm(self, fault: Fault) -> Handle:
        with self._lock:
            if fault.at_first_sight:
                self._first_sights.append(FirstSight(fault, self._all_calls))
                return self._first_sights[-1]
            if "stderr" in (*fault.places, *fault.later_places):
                self._stderr = self._stderr_pipe
            self._armed = [*(each for each in self._armed if each.active), ArmedFault(fault)]
            return self._armed[-1]

    def lift(self, handle: Handle) -> None:
        with self._lock:
            handle.lift()

    def unexplained(self, other_calls: Iterable[FileCall]) -> dict[str, str]:
        others = list(other_calls)
        with self._lock:
            files = survey(self._root) if self._final_files is None else self._final_files
            return unaccounted(self._root, self._found, files, [*others, *self._trace], self._doubts)

    def descriptors(self) -> Descriptors:
        """Of the command, and of each process that has made a paused call."""
        names = []
        for pid in {self._process.pid, *list(self._processes.values())} - {os.getpid()}:
            for link in descriptor_links(pid):
                with suppress(OSError):
                    names.append(self._resolver.descriptor(link))
        audit = sum(self._resolver.relative(name) is not None for name in names)
        return Descriptors(audit, sum(name != self._responder.placeholder_name for name in names))

    def all_gone(self) -> bool:
        return self._process.returncode is not None and self._listener.has_no_processes(_LAUNCHER_EXIT_MS)

    def check(self) -> None:
        with self._lock:
            error, self._error = self._error, None
        if error:
            raise error

    def close(self) -> None:
        if self._server:
            os.eventfd_write(self._stop, 1)
            if not self._installed.cancel():  # an interrupt may have come before the launcher began
                self._server.join()
            os.close(self._stop)
            self._server = None
            self._final_files = survey(self._root)
            if hasattr(self, "_listener"):
                self._responder.close()
                self._listener.close()

    def _serve(self, installed: Future[Listener]) -> None:
        try:
            if installed.exception():
                return
        except CancelledError:
            return
        listener = installed.result()
        poller = select.poll()
        poller.register(listener, select.POLLIN)
        poller.register(self._stop, select.POLLIN)
        call_waiting = [(listener.fileno(), select.POLLIN)]
        try:
            while (events := poller.poll(self._release_held())) in (
                call_waiting,
                [],
                [(listener.fileno(), select.POLLERR)],
            ):
                if events == call_waiting and (paused := listener.receive()):
                    self._handle(paused)
        except BaseException as error:
            self._error = FaultError(f"cannot supervise the command: {error}") if isinstance(error, OSError) else error
            self._kill()  # nobody is left to answer its calls

    def _release_held(self) -> float | None:
        """Answer the delayed writes that are due. Returns the milliseconds until the next."""
        while self._held:
            if (left := self._held[0][0] - time.monotonic()) > 0:
                return 1000 * left
            self._answer(*self._held.popleft()[1:])
        return None

    def _handle(self, paused: Paused) -> None:
        self._responder.in_flight.discard(paused.thread)
        seen = None
        try:
            seen = self._inspect(paused)
        except PermissionError:
            if self._syscalls[paused.number].operation not in WATCHABLE:
                self._doubts["."] = HIDDEN
                self._responder.in_flight.add(paused)
        except (OSError, OverflowError):
            pass  # the kernel will refuse these arguments as well, or else `unexplained` shows the change
        if seen is None:
            self._listener.answer(paused)
        elif self._write_delay and seen[1].operation == "write":
            self._held.append((time.monotonic() + self._write_delay, *seen))
        else:
            self._answer(*seen)

    def _answer(self, call: Call, file_call: FileCall) -> None:
        is_change = file_call.operation not in WATCHABLE and file_call.place != "stderr"
        if is_change:
            self._announce(file_call)
        with self._lock:
            for first_sight in self._first_sights:
                self._take_name(first_sight, file_call)
            claim = self._claim(call, file_call) if self._armed else None
            in_trace = is_change or (claim is not None and file_call.place != "stderr")
            if in_trace and not is_change:
                self._announce(file_call)
            if (
                self._responder.carry_out(claim, call, file_call)
                if claim
                else self._responder.let_through(call, file_call)
            ):
                self._record(file_call, claim, in_trace=in_trace)

    def _inspect(self, paused: Paused) -> tuple[Call, FileCall] | None:
        syscall = self._syscalls[paused.number]
        pid = self._process_of(paused.thread)
        if syscall.operation == "setsid":
            self._on_session(pid)
            return None
        if syscall.operation == "mount":
            self._resolver.own_view = True
            return None
        call = Call(paused, syscall, pid, self._resolver)
        if call.target == self._stderr and syscall.operation == "write":
            return call, call.stderr_call()
        file_call = call.file_call()
        if file_call is None:
            if syscall.operation not in WATCHABLE and call.target.startswith("/"):
                self._responder.in_flight.add(paused)  # a file elsewhere, which the limit of a tear must not catch
            return None
        if file_call.operation == "map" and not call.maps_writably():
            if file_call.flags & os.O_RDWR:  # mprotect(2) can make it writable later
                self._doubts[file_call.path] = MAPPED
            return None
        unwatched = file_call.operation in WATCHABLE and file_call.operation not in self._watch
        return None if unwatched else (call, file_call)

    def _process_of(self, thread: int) -> int:
        if thread not in self._processes:
            self._processes[thread] = int(status_field(thread, b"Tgid"))
            self._responder.undo_inheritance(self._processes[thread])
        return self._processes[thread]

    def _announce(self, file_call: FileCall) -> None:
        if self._on_mutation:
            self._responder.in_flight.settle()
            self._on_mutation(file_call)

    def _take_name(self, handle: FirstSight, file_call: FileCall) -> None:
        name, place = handle.name_to_take(file_call), handle.fault.places[0]
        if name and occupy_stream_name(self._root, name, place):
            handle.fired, handle.active, handle.occupied = True, False, name.path_in(place)
            file_call.existed |= file_call.path == handle.occupied
            self._note_planted(handle.occupied)

    def _note_planted(self, planted: str) -> None:
        self._found |= {path: each for path, each in survey(self._root).items() if f"{path}/".startswith(f"{planted}/")}

    def _claim(self, call: Call, file_call: FileCall) -> Claim | None:
        claims = [claim for armed in self._armed if (claim := armed.claim(file_call))]
        with suppress(OSError):  # the thread has died
            claims = [claim for claim in claims if not claim.keep or call.can_be_cut()]
        return min(claims, key=lambda claim: claim.action != "kill", default=None)

    def _record(self, file_call: FileCall, claim: Claim | None, *, in_trace: bool) -> None:
        if file_call.injected == "error" and file_call.data:  # a writer that retries must not fill the runner's memory
            same = file_call.data == self._failed_data
            self._failed_data = file_call.data = self._failed_data if same else file_call.data
        if file_call.injected == "occupy":
            self._note_planted(file_call.path)
        if in_trace:
            self._trace.append(file_call)
        if file_call.injected or file_call.place != "stderr":
            self._all_calls.append(file_call)
        for armed in self._armed:
            armed.count(file_call)
        if claim and file_call.injected:
            claim.by.spend(file_call)
        if file_call.injected == "kill":
            self._kill()  # last, so that the trace is complete when the exit is seen
