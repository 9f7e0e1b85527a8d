"""The system calls that the supervisor knows, and where each keeps its arguments."""

from __future__ import annotations

import os
import struct
from functools import cache
from typing import Literal, NamedTuple

from ..model import FaultError, Operation

# Argument indexes of a directory descriptor (None: the working directory) and of a path.
PathArguments = tuple[int | None, int]


class Syscall(NamedTuple):
    name: str
    x86_64: int
    aarch64: int | None
    operation: Operation | Literal["setsid", "mount"]
    fd: int | None = None  # it acts on this descriptor,
    path: PathArguments | None = None  # or on this path
    source: PathArguments | None = None
    flags: int | None = None
    data: Literal["buffer", "vector", "copy"] | None = None  # a copy moves bytes within the kernel
    offset: int | None = None  # for a copy, the address of the offset


SYSCALLS = (
    Syscall("write", 1, 64, "write", fd=0, data="buffer"),
    Syscall("pwrite64", 18, 68, "write", fd=0, data="buffer", offset=3),
    Syscall("writev", 20, 66, "write", fd=0, data="vector"),
    Syscall("pwritev", 296, 70, "write", fd=0, data="vector", offset=3),
    Syscall("pwritev2", 328, 287, "write", fd=0, data="vector", offset=3, flags=5),
    Syscall("sendfile", 40, 71, "write", fd=0, data="copy"),
    Syscall("splice", 275, 76, "write", fd=2, data="copy", offset=3),
    Syscall("copy_file_range", 326, 285, "write", fd=2, data="copy", offset=3),
    Syscall("ioctl", 16, 29, "write", fd=0, data="copy"),  # only FICLONE and FICLONERANGE
    Syscall("truncate", 76, 45, "truncate", path=(None, 0)),
    Syscall("ftruncate", 77, 46, "truncate", fd=0),
    Syscall("fallocate", 285, 47, "truncate", fd=0, flags=1),
    Syscall("fsync", 74, 82, "sync", fd=0),
    Syscall("fdatasync", 75, 83, "sync", fd=0),
    Syscall("open", 2, None, "open", path=(None, 0), flags=1),
    Syscall("creat", 85, None, "open", path=(None, 0)),
    Syscall("openat", 257, 56, "open", path=(0, 1), flags=2),
    Syscall("openat2", 437, 437, "open", path=(0, 1)),
    Syscall("mkdir", 83, None, "mkdir", path=(None, 0)),
    Syscall("mkdirat", 258, 34, "mkdir", path=(0, 1)),
    Syscall("rename", 82, None, "rename", source=(None, 0), path=(None, 1)),
    Syscall("renameat", 264, 38, "rename", source=(0, 1), path=(2, 3)),
    Syscall("renameat2", 316, 276, "rename", source=(0, 1), path=(2, 3), flags=4),
    Syscall("link", 86, None, "link", source=(None, 0), path=(None, 1)),
    Syscall("linkat", 265, 37, "link", source=(0, 1), path=(2, 3)),
    Syscall("symlink", 88, None, "link", path=(None, 1)),
    Syscall("symlinkat", 266, 36, "link", path=(1, 2)),
    Syscall("unlink", 87, None, "unlink", path=(None, 0)),
    Syscall("unlinkat", 263, 35, "unlink", path=(0, 1), flags=2),
    Syscall("rmdir", 84, None, "rmdir", path=(None, 0)),
    Syscall("mmap", 9, 222, "map", fd=4, flags=3),
    Syscall("setsid", 112, 157, "setsid"),
    Syscall("mount", 165, 40, "mount"),
    Syscall("move_mount", 429, 429, "mount"),
    Syscall("pivot_root", 155, 41, "mount"),
    Syscall("chroot", 161, 51, "mount"),
    Syscall("setns", 308, 268, "mount"),
    Syscall("read", 0, 63, "read", fd=0),
    Syscall("pread64", 17, 67, "read", fd=0),
    Syscall("readv", 19, 65, "read", fd=0),
    Syscall("preadv", 295, 69, "read", fd=0),
    Syscall("preadv2", 327, 286, "read", fd=0),
    Syscall("stat", 4, None, "stat", path=(None, 0)),
    Syscall("lstat", 6, None, "stat", path=(None, 0)),
    Syscall("fstat", 5, 80, "stat", fd=0),
    Syscall("newfstatat", 262, 79, "stat", path=(0, 1)),
    Syscall("statx", 332, 291, "stat", path=(0, 1)),
    Syscall("access", 21, None, "stat", path=(None, 0)),
    Syscall("faccessat", 269, 48, "stat", path=(0, 1)),
    Syscall("faccessat2", 439, 439, "stat", path=(0, 1)),
    Syscall("getdents", 78, None, "list", fd=0),
    Syscall("getdents64", 217, 61, "list", fd=0),
    Syscall("close", 3, 57, "close", fd=0),
    Syscall("chmod", 90, None, "chmod", path=(None, 0)),
    Syscall("fchmod", 91, 52, "chmod", fd=0),
    Syscall("fchmodat", 268, 53, "chmod", path=(0, 1)),
    Syscall("fchmodat2", 452, 452, "chmod", path=(0, 1)),
    Syscall("utime", 132, None, "utimes", path=(None, 0)),
    Syscall("utimes", 235, None, "utimes", path=(None, 0)),
    Syscall("futimesat", 261, None, "utimes", path=(0, 1)),
    Syscall("utimensat", 280, 88, "utimes", path=(0, 1)),
)

IO_URING_SETUP = 425
FICLONE, FICLONERANGE = 0x40049409, 0x4020940D
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Architecture(NamedTuple):
    audit_arch: int
    seccomp: int
    syscalls: dict[int, Syscall]


@cache
def this_architecture() -> Architecture:
    machine = os.uname().machine if struct.calcsize("P") == 8 else "32-bit"
    if machine == "x86_64":
        return Architecture(0xC000003E, 317, {call.x86_64: call for call in SYSCALLS})
    if machine == "aarch64":
        return Architecture(0xC00000B7, 277, {call.aarch64: call for call in SYSCALLS if call.aarch64 is not None})
    raise FaultError(f"it needs x86_64 or aarch64, and this is {machine}")
