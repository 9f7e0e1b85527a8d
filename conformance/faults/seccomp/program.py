"""The filter: a classic BPF program that picks the calls to pause. See seccomp(2)."""

from __future__ import annotations

import ctypes
import errno
import mmap
import struct

from .syscalls import IO_URING_SETUP, WRITING_FLAGS, Architecture, Syscall

_LOAD, _SUBTRACT, _JUMP_IF_EQUAL, _JUMP_IF_GREATER, _JUMP_IF_ANY, _RETURN = 0x20, 0x14, 0x15, 0x25, 0x45, 0x06
_NUMBER_AT, _ARCH_AT, _CALLER_AT, _ARGUMENTS_AT = 0, 4, 8, 16
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x50000
_WRAPPER_BYTES = 64  # a C library's wrapper makes its system call within so many bytes


def _instruction(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)


def filter_program(architecture: Architecture) -> list[bytes]:
    allow = _instruction(_RETURN, _ALLOW)
    # Work that is queued on an io_uring would go unseen, so runtimes are told that there is none.
    rules = {IO_URING_SETUP: [_instruction(_RETURN, _ERRNO | errno.ENOSYS)]}
    rules |= {number: _rule(syscall) for number, syscall in architecture.syscalls.items()}
    program = [
        _instruction(_LOAD, _ARCH_AT),
        _instruction(_JUMP_IF_EQUAL, architecture.audit_arch, if_true=1),
        allow,
        _instruction(_LOAD, _NUMBER_AT),
    ]
    for number, rule in rules.items():
        program += [_instruction(_JUMP_IF_EQUAL, number, if_false=len(rule)), *rule]
    return [*program, allow]


def _rule(syscall: Syscall) -> list[bytes]:
    """Notify, but not for the many opens that only read and the many mappings that are private."""
    notify = _instruction(_RETURN, _NOTIFY)
    if syscall.operation == "setsid":
        return [*_allow_own_setsid(), notify]
    telling_flags = {"open": WRITING_FLAGS, "mmap": mmap.MAP_SHARED}.get(syscall.operation)
    if telling_flags is None or syscall.flags is None:
        return [notify]
    return [
        _instruction(_LOAD, _ARGUMENTS_AT + 8 * syscall.flags),
        _instruction(_JUMP_IF_ANY, telling_flags, if_false=1),
        notify,
        _instruction(_RETURN, _ALLOW),
    ]


def _allow_own_setsid() -> list[bytes]:
    """The launch's own setsid, known by the address it is made from, must not pause.

    Until its exec the child holds copies of the listener and the watchdog's pipe. If the runner died just then, neither
    would ever close.
    """
    address = ctypes.cast(ctypes.CDLL(None).setsid, ctypes.c_void_p).value or 0
    return [
        _instruction(_LOAD, _CALLER_AT),
        _instruction(_SUBTRACT, address & 0xFFFFFFFF),
        _instruction(_JUMP_IF_GREATER, _WRAPPER_BYTES, if_true=1),
        _instruction(_RETURN, _ALLOW),
    ]
