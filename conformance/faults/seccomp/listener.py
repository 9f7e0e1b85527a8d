"""The descriptor on which paused calls arrive. See seccomp_unotify(2)."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import select
import struct
from contextlib import suppress
from typing import NamedTuple

from ..model import FaultError, Operation
from .program import filter_program
from .syscalls import this_architecture

_PR_SET_NO_NEW_PRIVS, _SET_MODE_FILTER = 38, 1
_NEW_LISTENER, _WAIT_KILLABLE_RECV = 8, 32
_RECEIVE, _SEND, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_CONTINUE, _SYNC_WAKE_UP, _SET_FD = 1, 1, 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_ADDITION = struct.Struct("QIIII")

_REFUSALS = {
    errno.EBUSY: "another seccomp listener already supervises this process, as under the runner itself or on WSL2 "
    "with mirrored networking",
    errno.EINVAL: "this kernel has no seccomp user notification, as on gVisor, under emulation or before Linux 5.5",
    errno.ENOSYS: "this kernel has no seccomp",
}

LIBC = ctypes.CDLL(None, use_errno=True)


class Paused(NamedTuple):
    id: int
    thread: int
    number: int
    arguments: tuple[int, ...]


class Listener:
    def __init__(self, watch: frozenset[Operation]) -> None:
        """Filter the calling thread, and all that it starts from now on. No other thread is affected."""
        self._fd = _install(filter_program(watch), this_architecture().seccomp)
        with suppress(OSError):  # Linux 6.6 can hand the CPU straight over, which makes each call cheaper
            fcntl.ioctl(self._fd, _SET_FLAGS, _SYNC_WAKE_UP)

    def fileno(self) -> int:
        return self._fd

    def receive(self) -> Paused | None:
        """None if the call was interrupted, or its thread died, after it was announced."""
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self._fd, _RECEIVE, buffer)
        except (FileNotFoundError, InterruptedError):
            return None
        fields = _NOTIFICATION.unpack(buffer)
        return Paused(fields[0], fields[1], fields[3], fields[6:])

    def answer(self, paused: Paused, error: int = 0) -> bool:
        """Let the call go on, or fail it. False if it was no longer waiting."""
        while True:
            try:
                fcntl.ioctl(self._fd, _SEND, _RESPONSE.pack(paused.id, 0, -error, 0 if error else _CONTINUE))
            except FileNotFoundError:
                return False
            except InterruptedError:
                continue
            return True

    def replace_descriptor(self, paused: Paused, descriptor: int, ours: int) -> bool:
        """As dup2(2) would, in the paused thread. False if it was no longer waiting, and before Linux 5.9."""
        try:
            fcntl.ioctl(self._fd, _ADD_FD, _ADDITION.pack(paused.id, _SET_FD, ours, descriptor, os.O_CLOEXEC))
        except OSError:
            return False
        return True

    def has_no_processes(self, wait_ms: int) -> bool:
        """Whether every process under the filter has gone."""
        poller = select.poll()
        poller.register(self._fd, select.POLLHUP)
        return any(events & select.POLLHUP for _, events in poller.poll(wait_ms))

    def close(self) -> None:
        os.close(self._fd)


def _install(program: list[bytes], seccomp: int) -> int:
    code = ctypes.create_string_buffer(b"".join(program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    LIBC.prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE_RECV, _NEW_LISTENER):  # the first needs Linux 5.19
        fd: int = LIBC.syscall(*map(ctypes.c_long, (seccomp, _SET_MODE_FILTER, flags)), header)
        if fd >= 0:
            return fd
        error = ctypes.get_errno()
        if error != errno.EINVAL:
            break
    reason = _REFUSALS.get(error, f"the kernel refused a seccomp filter: {os.strerror(error)}")
    raise FaultError(f"{reason} ({errno.errorcode[error]})")
