"""Reads a paused call's arguments out of its process, through /proc."""

from __future__ import annotations

import ctypes
import os
import struct

from ..model import FileCall, Operation
from ..places import place_of
from .listener import Paused
from .syscalls import WRITING_FLAGS, PathArguments, Syscall
from .threads import status_field

_AT_FDCWD, _AT_REMOVEDIR, _RWF_APPEND = -100, 0x200, 0x10
_PATH_MAX, _IOV_MAX, _MOST_BYTES_IN_A_WRITE = 4096, 1024, 0x7FFFF000
_TWO_WORDS = struct.Struct("QQ")  # an iovec, or the start of an open_how


class Call:
    """Any method raises OSError if the thread has died, or has passed a descriptor or address that is not valid."""

    def __init__(self, paused: Paused, syscall: Syscall) -> None:
        self.paused, self.syscall = paused, syscall
        self._proc = f"/proc/{paused.thread}"
        self._arguments = paused.arguments
        self.target = self._descriptor(syscall.fd) if syscall.path is None else self._path(syscall.path)

    def file_call(self, root: str, pid: int) -> FileCall | None:
        """None unless it would change something under `root`."""
        operation = self.syscall.operation
        assert operation not in ("mmap", "setsid")
        path = relative_to(root, self.target)
        source = self._path(self.syscall.source) if self.syscall.source else None
        source_inside = source and relative_to(root, source)
        if path is None:
            return (
                _file_call(pid, "unlink", source_inside, existed=True)
                if source_inside and operation == "rename"
                else None
            )
        if operation == "unlink" and self._flags() & _AT_REMOVEDIR:
            operation = "rmdir"
        file_call = _file_call(pid, operation, path, existed=self.syscall.path is None or os.path.lexists(self.target))
        file_call.source = source_inside or source
        if operation == "open":
            file_call.flags, mode = self._open_flags_and_mode()
            if not file_call.flags & WRITING_FLAGS:
                return None
            file_call.mode = self._after_umask(mode) if file_call.flags & os.O_CREAT else None
        elif operation == "mkdir":
            file_call.mode = self._after_umask(self._after_path(1))
        elif self.syscall.data:
            file_call.data = self._data()
        return file_call

    def file_size(self) -> int:
        return os.stat(f"{self._proc}/fd/{self._integer(0)}").st_size

    def write_position(self) -> int:
        """The offset at which this write will start."""
        position, flags = self._descriptor_state(0)
        if flags & os.O_APPEND or self._flags() & _RWF_APPEND:  # on Linux, this overrides the offset of a pwrite
            return self.file_size()
        offset = -1 if self.syscall.offset is None else ctypes.c_int64(self._arguments[self.syscall.offset]).value
        return position if offset < 0 else offset

    def maps_for_writing(self) -> bool:
        """The descriptor decides, as a read-only mapping of a writable one can be made writable later."""
        assert self.syscall.fd is not None
        return bool(self._descriptor_state(self.syscall.fd)[1] & os.O_RDWR)

    def _integer(self, index: int) -> int:
        return ctypes.c_int32(self._arguments[index]).value

    def _flags(self) -> int:
        return 0 if self.syscall.flags is None else self._integer(self.syscall.flags)

    def _after_path(self, distance: int) -> int:
        assert self.syscall.path is not None
        return self._arguments[self.syscall.path[1] + distance]

    def _open_flags_and_mode(self) -> tuple[int, int]:
        if self.syscall.name == "creat":
            return os.O_WRONLY | os.O_CREAT | os.O_TRUNC, self._after_path(1)
        if self.syscall.name == "openat2":
            return _TWO_WORDS.unpack(self._read([(self._after_path(1), _TWO_WORDS.size)]).ljust(_TWO_WORDS.size, b"\0"))
        return self._flags(), self._after_path(2)

    def _after_umask(self, mode: int) -> int:
        return mode & 0o7777 & ~int(status_field(self.paused.thread, b"Umask"), 8)

    def _descriptor(self, index: int | None) -> str:
        fd = _AT_FDCWD if index is None else self._integer(index)
        return os.readlink(f"{self._proc}/cwd" if fd == _AT_FDCWD else f"{self._proc}/fd/{fd}").removesuffix(
            " (deleted)"
        )

    def _descriptor_state(self, index: int) -> tuple[int, int]:
        with open(f"{self._proc}/fdinfo/{self._integer(index)}", "rb") as file:
            _, position, _, flags, *_ = file.read().split()
        return int(position), int(flags, 8)

    def _path(self, arguments: PathArguments) -> str:
        directory, name = arguments
        path = os.fsdecode(self._read([(self._arguments[name], _PATH_MAX)]).partition(b"\0")[0])
        if path.startswith(("/proc/self/fd/", "/dev/fd/")):  # these mean the caller's descriptors, not ours
            path = f"{self._proc}/fd/{path.partition('/fd/')[2]}"
            return os.path.realpath(path).removesuffix(" (deleted)")
        if not path.startswith("/"):
            path = f"{self._descriptor(directory)}/{path}"
        if self.syscall.operation in ("open", "truncate"):  # these follow a symlink in the last place too
            return os.path.realpath(path)
        parent, last = os.path.split(path.rstrip("/") or "/")
        return os.path.normpath(os.path.join(os.path.realpath(parent), last))

    def _data(self) -> bytes:
        _, address, count, *_ = self._arguments
        if self.syscall.data == "buffer":
            return self._read([(address, count)])
        vector = self._read([(address, _TWO_WORDS.size * min(count, _IOV_MAX))])
        return self._read(list(_TWO_WORDS.iter_unpack(vector[: len(vector) - len(vector) % _TWO_WORDS.size])))

    def _read(self, spans: list[tuple[int, int]]) -> bytes:
        memory = os.open(f"{self._proc}/mem", os.O_RDONLY)
        try:
            return b"".join(
                os.pread(memory, min(size, _MOST_BYTES_IN_A_WRITE), ctypes.c_int64(address).value)
                for address, size in spans
                if size
            )
        finally:
            os.close(memory)


def relative_to(root: str, path: str) -> str | None:
    if path == root:
        return "."
    return path[len(root) + 1 :] if path.startswith(f"{root}/") else None


def _file_call(pid: int, operation: Operation, path: str, *, existed: bool) -> FileCall:
    return FileCall(pid=pid, operation=operation, place=place_of(path), path=path, existed=existed)
