"""The filter: a classic BPF program that picks the calls to pause. See seccomp(2)."""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import struct
from functools import cache

from ..model import WATCHABLE, Operation
from .syscalls import FICLONE, FICLONERANGE, IO_URING_SETUP, WRITING_FLAGS, Syscall, this_architecture

_LOAD, _SUBTRACT, _JUMP_IF_EQUAL, _JUMP_IF_GREATER, _JUMP_IF_ANY, _RETURN = 0x20, 0x14, 0x15, 0x25, 0x45, 0x06
_NUMBER_AT, _ARCH_AT, _CALLER_AT, _ARGUMENTS_AT = 0, 4, 8, 16
_WRAPPER_BYTES = 64  # a C library's wrapper makes its system call within so many bytes


def _instruction(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)


_ALLOW, _NOTIFY, _NO_SUCH_CALL = (_instruction(_RETURN, r) for r in (0x7FFF0000, 0x7FC00000, 0x50000 | errno.ENOSYS))


@cache
def filter_program(watch: frozenset[Operation]) -> list[bytes]:
    architecture = this_architecture()
    # Work that is queued on an io_uring would go unseen, so runtimes are told that there is none.
    rules = {IO_URING_SETUP: [_NO_SUCH_CALL]}
    for number, syscall in architecture.syscalls.items():
        if syscall.operation not in WATCHABLE or syscall.operation in watch:
            rules[number] = _rule(syscall, watch)
    program = [
        _instruction(_LOAD, _ARCH_AT),
        _instruction(_JUMP_IF_EQUAL, architecture.audit_arch, if_true=1),
        _ALLOW,
        _instruction(_LOAD, _NUMBER_AT),
    ]
    for number, rule in rules.items():
        program += [_instruction(_JUMP_IF_EQUAL, number, if_false=len(rule)), *rule]
    return [*program, _ALLOW]


def _rule(syscall: Syscall, watch: frozenset[Operation]) -> list[bytes]:
    if syscall.operation == "setsid":
        return _notify_unless_from(_address_of("setsid"), _WRAPPER_BYTES)
    if syscall.operation in WATCHABLE:
        return _notify_unless_from(*_own_libc())
    if syscall.name == "ioctl":
        return [*_notify_if(1, _JUMP_IF_EQUAL, FICLONE), *_notify_if(1, _JUMP_IF_EQUAL, FICLONERANGE), _ALLOW]
    if syscall.operation == "map" and syscall.flags:
        return [*_notify_if(syscall.flags, _JUMP_IF_ANY, mmap.MAP_SHARED), _ALLOW]
    if syscall.operation == "open" and syscall.flags:
        rule = _notify_if(syscall.flags, _JUMP_IF_ANY, WRITING_FLAGS)
        if "read-open" not in watch:
            rule += [_instruction(_JUMP_IF_ANY, os.O_DIRECTORY if "list" in watch else 0, if_true=1), _ALLOW]
        return [*rule, *_notify_unless_from(*_own_libc())] if watch else [*rule, _ALLOW]
    return [_NOTIFY]


def _notify_if(argument: int, test: int, operand: int) -> list[bytes]:
    return [_instruction(_LOAD, _ARGUMENTS_AT + 8 * argument), _instruction(test, operand, if_false=1), _NOTIFY]


def _notify_unless_from(start: int, size: int) -> list[bytes]:
    """The launch's own calls, known by the address that they are made from, must not pause.

    The launching thread may hold the GIL, which the supervisor needs to answer. And until its exec the child holds
    copies of the listener and the watchdog's pipe: if the runner died just then, neither would ever close.
    """
    return [
        _instruction(_LOAD, _CALLER_AT + 4),
        _instruction(_JUMP_IF_EQUAL, start >> 32, if_true=1),
        _instruction(_JUMP_IF_EQUAL, (start + size) >> 32, if_false=4),
        _instruction(_LOAD, _CALLER_AT),
        _instruction(_SUBTRACT, start & 0xFFFFFFFF),
        _instruction(_JUMP_IF_GREATER, size, if_true=1),
        _ALLOW,
        _NOTIFY,
    ]


def _address_of(function: str) -> int:
    return ctypes.cast(ctypes.CDLL(None)[function], ctypes.c_void_p).value or 0


@cache
def _own_libc() -> tuple[int, int]:
    """The start and size of the runner's copy of the C library's code."""
    address = _address_of("setsid")
    with open("/proc/self/maps", "rb") as maps:
        spans = [[int(bound, 16) for bound in line.split()[0].split(b"-")] for line in maps]
    return next((start, end - start) for start, end in spans if start <= address < end)
