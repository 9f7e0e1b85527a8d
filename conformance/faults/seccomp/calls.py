"""Reads a paused call's arguments out of its process, through /proc."""

from __future__ import annotations

import ctypes
import fcntl
import mmap
import os
import signal
import stat
import struct
import time

from ..model import FileCall, Operation, Place
from ..places import place_of
from .listener import LIBC, Paused
from .paths import Resolver
from .syscalls import FICLONE, WRITING_FLAGS, PathArguments, Syscall
from .threads import status_field

_AT_FDCWD, _AT_REMOVEDIR, _RWF_APPEND, _SPLICE_F_NONBLOCK = -100, 0x200, 0x10, 2
_PATH_MAX, _IOV_MAX, _MOST_BYTES_IN_A_WRITE = 4096, 1024, 0x7FFFF000
_TWO_WORDS = struct.Struct("QQ")  # an iovec, or the start of an open_how


class Call:
    """Any method raises OSError if the thread has died, or has passed a descriptor or address that is not valid.

    PermissionError means that the process may not be inspected.
    """

    def __init__(self, paused: Paused, syscall: Syscall, pid: int, resolver: Resolver) -> None:
        self.paused, self.syscall, self._pid, self._resolver = paused, syscall, pid, resolver
        self._proc = f"/proc/{paused.thread}"
        self._arguments = paused.arguments
        self.descriptor: int | None = None
        if syscall.path is not None:
            self.target, self.descriptor = self._path(syscall.path)
        elif syscall.fd is not None:
            self.descriptor = self._integer(syscall.fd)
            self.target = resolver.descriptor(self.link)

    @property
    def link(self) -> str:
        return f"{self._proc}/fd/{self.descriptor}"

    def file_call(self) -> FileCall | None:
        """None unless it is about something in the audit directory."""
        operation = self.syscall.operation
        assert operation not in ("setsid", "mount")
        path = self._resolver.relative(self.target)
        source = self._path(self.syscall.source)[0] if self.syscall.source else None
        source_inside = source and self._resolver.relative(source)
        if path is None:
            return self._new("unlink", source_inside) if source_inside and operation == "rename" else None
        call = self._new(operation, path)
        call.existed = self.descriptor is not None or os.access(self.target, os.F_OK, follow_symlinks=False)
        call.source = source_inside or source
        if self.syscall.data:
            data = self._data()
            if data is None:
                return None
            call.data = data
        elif operation == "open":
            call.flags, mode = self._open_flags_and_mode()
            if not call.flags & WRITING_FLAGS:
                call.operation = "list" if call.flags & os.O_DIRECTORY else "read-open"
            call.mode = self._after_umask(mode) if call.flags & os.O_CREAT else None
        elif operation == "mkdir":
            call.mode = self._after_umask(self._after_path(1))
        elif operation == "unlink" and self._flags() & _AT_REMOVEDIR:
            call.operation = "rmdir"
        elif operation in ("close", "map"):
            call.flags = self._descriptor_state(self.descriptor)[1]
        else:
            call.flags = self._flags()
        return call

    def stderr_call(self) -> FileCall:
        call = self._new("write", "", "stderr")
        call.data = self._data() or b""
        return call

    def maps_writably(self) -> bool:
        return bool(self._arguments[2] & mmap.PROT_WRITE)

    def write_position(self) -> int:
        """The offset at which this write will start."""
        position, flags = self._descriptor_state(self.descriptor)
        if flags & os.O_APPEND or self._flags() & _RWF_APPEND:  # on Linux, this overrides the offset of a pwrite
            return os.stat(self.link).st_size
        if self.syscall.name == "ioctl":
            return self._clone_range()[3]
        if self.syscall.offset is None:
            return position
        if self.syscall.data == "copy":
            return self._offset_at(self.syscall.offset, position)
        offset = ctypes.c_int64(self._arguments[self.syscall.offset]).value
        return position if offset < 0 else offset

    def can_be_cut(self) -> bool:
        """A clone is all or nothing. The other copies go on past a cut, which raises SIGXFSZ."""
        if self.syscall.data != "copy":
            return True
        survived = sum(int(status_field(self.paused.thread, name), 16) for name in (b"SigIgn", b"SigCgt"))
        return self.syscall.name != "ioctl" and bool(survived >> (signal.SIGXFSZ - 1) & 1)

    def _new(self, operation: Operation, path: str, place: Place | None = None) -> FileCall:
        return FileCall(
            pid=self._pid,
            operation=operation,
            place=place or place_of(path),
            path=path,
            existed=True,
            syscall=self.syscall.name,
            descriptor=self.descriptor,
            time=time.time(),
        )

    def _integer(self, index: int) -> int:
        return ctypes.c_int32(self._arguments[index]).value

    def _flags(self) -> int:
        return 0 if self.syscall.flags is None else self._integer(self.syscall.flags)

    def _after_path(self, distance: int) -> int:
        assert self.syscall.path is not None
        return self._arguments[self.syscall.path[1] + distance]

    def _open_flags_and_mode(self) -> tuple[int, ...]:
        if self.syscall.name == "creat":
            return os.O_WRONLY | os.O_CREAT | os.O_TRUNC, self._after_path(1)
        if self.syscall.name == "openat2":
            return self._words(self._after_path(1), 2)
        return self._flags(), self._after_path(2)

    def _after_umask(self, mode: int) -> int:
        return mode & 0o7777 & ~int(status_field(self.paused.thread, b"Umask"), 8)

    def _descriptor_state(self, descriptor: int | None) -> tuple[int, int]:
        with open(f"{self._proc}/fdinfo/{descriptor}", "rb", buffering=0) as file:
            _, position, _, flags, *_ = file.read(256).split()
        return int(position), int(flags, 8)

    def _path(self, arguments: PathArguments) -> tuple[str, int | None]:
        """With the descriptor, where an empty path means the descriptor itself."""
        directory, name = arguments
        address = self._arguments[name]
        path = os.fsdecode(self._read([(address, _PATH_MAX)]).partition(b"\0")[0]) if address else ""
        fd = _AT_FDCWD if directory is None else self._integer(directory)
        start = f"{self._proc}/cwd" if fd == _AT_FDCWD else f"{self._proc}/fd/{fd}"
        if not path:
            return ("", None) if fd == _AT_FDCWD else (self._resolver.descriptor(start), fd)
        follow = self.syscall.operation in ("open", "truncate")
        return self._resolver.path(self._pid, self.paused.thread, start, path, follow=follow), None

    def _data(self) -> bytes | None:
        if self.syscall.data == "copy":
            return self._copied_data()
        _, address, count, *_ = self._arguments
        if self.syscall.data == "buffer":
            return self._read([(address, count)])
        vector = self._read([(address, _TWO_WORDS.size * min(count, _IOV_MAX))])
        return self._read(list(_TWO_WORDS.iter_unpack(vector[: len(vector) - len(vector) % _TWO_WORDS.size])))

    def _copied_data(self) -> bytes | None:
        """What the kernel is about to copy. Empty if that cannot be read, and None at the end of a file."""
        if self.syscall.name == "ioctl":
            source, offset, count, _ = self._clone_range()
        else:
            source_at, offset_at, count_at = (1, 2, 3) if self.syscall.name == "sendfile" else (0, 1, 4)
            source, count = self._integer(source_at), self._arguments[count_at]
            offset = self._offset_at(offset_at, self._descriptor_state(source)[0])
        link = f"{self._proc}/fd/{source}"
        status = os.stat(link)
        is_pipe = stat.S_ISFIFO(status.st_mode)
        if not (is_pipe or stat.S_ISREG(status.st_mode)) or not os.access(link, os.R_OK):
            return b""
        opened = os.open(link, os.O_RDONLY | os.O_NONBLOCK)
        try:
            if is_pipe:
                return _peek(opened, count)
            count = min(count, status.st_size - offset, _MOST_BYTES_IN_A_WRITE)
            return os.pread(opened, count, offset) if count > 0 else None
        finally:
            os.close(opened)

    def _clone_range(self) -> tuple[int, int, int, int]:
        """The source's descriptor and offset, the count, and the target's offset. See ioctl_ficlonerange(2)."""
        whole = self._integer(1) == FICLONE
        source, offset, count, target = (self._integer(2), 0, 0, 0) if whole else self._words(self._arguments[2], 4)
        return source, offset, count or _MOST_BYTES_IN_A_WRITE, target

    def _offset_at(self, index: int, default: int) -> int:
        return self._words(self._arguments[index], 1)[0] if self._arguments[index] else default

    def _words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}Q", self._read([(address, 8 * count)]).ljust(8 * count, b"\0"))

    def _read(self, spans: list[tuple[int, int]]) -> bytes:
        memory = os.open(f"{self._proc}/mem", os.O_RDONLY)
        try:
            return b"".join(
                [
                    os.pread(memory, min(size, _MOST_BYTES_IN_A_WRITE), ctypes.c_int64(address).value)
                    for address, size in spans
                    if size
                ]
            )
        finally:
            os.close(memory)


def _peek(pipe: int, count: int) -> bytes:
    """Read a pipe and leave its bytes in it. See tee(2)."""
    reader, writer = os.pipe()
    try:
        room = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
        copied = LIBC.tee(pipe, writer, ctypes.c_size_t(min(count, room)), _SPLICE_F_NONBLOCK)
        return os.read(reader, copied) if copied > 0 else b""
    finally:
        os.close(reader)
        os.close(writer)
