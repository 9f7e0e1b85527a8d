"""The errors that each operation can give on an ordinary file system, from section 2 of the Linux manual.

Left out are errors that blame the arguments (EINVAL, EFAULT), errors of devices, sockets and executables, and errors
that say what the directory holds (ENOENT, EEXIST, ENOTEMPTY): injected, those would lie to the writer.
"""

from __future__ import annotations

import os

from .model import FileCall, Operation

ERRNOS: dict[Operation, tuple[str, ...]] = {
    "mkdir": ("ENOSPC", "EDQUOT", "EROFS", "EACCES", "EPERM", "EMLINK", "ENOMEM"),
    "open": ("ENOSPC", "EDQUOT", "EROFS", "EACCES", "EPERM", "EMFILE", "ENFILE", "ENOMEM", "EINTR"),
    # write(2) allows for other errors. EROFS is what follows a remount after a disk error.
    "write": ("ENOSPC", "EDQUOT", "EFBIG", "EIO", "EROFS", "EPERM", "EINTR", "EAGAIN"),
    "truncate": ("ENOSPC", "EFBIG", "EIO", "EROFS", "EACCES", "EPERM", "EINTR"),  # with fallocate(2)
    "map": ("ENOMEM", "ENFILE", "ENODEV"),
    "sync": ("ENOSPC", "EDQUOT", "EIO", "EINTR"),
    "rename": ("ENOSPC", "EDQUOT", "EROFS", "EACCES", "EPERM", "EXDEV", "ENOMEM"),
    "link": ("ENOSPC", "EDQUOT", "EIO", "EROFS", "EACCES", "EPERM", "EXDEV", "EMLINK", "ENOMEM"),
    "unlink": ("EIO", "EROFS", "EACCES", "EPERM", "EBUSY", "ENOMEM"),
    "rmdir": ("EROFS", "EACCES", "EPERM", "EBUSY", "ENOMEM"),
    "read-open": ("EACCES", "EMFILE", "ENFILE", "ENOMEM", "EINTR"),
    "read": ("EIO", "EINTR", "EAGAIN"),
    "stat": ("EACCES", "ENOMEM"),
    "list": ("EACCES", "EMFILE", "ENFILE", "ENOMEM"),  # opendir(3)
    "close": ("ENOSPC", "EDQUOT", "EIO"),  # runtimes take EINTR for success, so no writer could heed it
    "chmod": ("EIO", "EROFS", "EACCES", "EPERM", "ENOMEM"),
    "utimes": ("EROFS", "EACCES", "EPERM"),
}
STDERR_ERRNOS = ("ENOSPC", "EDQUOT", "EFBIG", "EIO", "EBADF", "EPIPE")

LACK_OF_SPACE = ("ENOSPC", "EDQUOT", "EFBIG")
# These tell the caller to try again, which runtimes do without limit. So no fault may give them for ever.
TRANSIENT = ("EINTR", "EAGAIN")

_BEFORE_THE_LOOKUP = ("EACCES", "ENOMEM", "EMFILE", "ENFILE")  # a call can meet these whether or not its file exists
_FALLOCATE_FREES = 0x02 | 0x08  # FALLOC_FL_PUNCH_HOLE, FALLOC_FL_COLLAPSE_RANGE


def possible_errnos(call: FileCall) -> tuple[str, ...]:
    """Those of its operation's errors that this call could really have given, in the state that it found."""
    if call.place == "stderr":
        return STDERR_ERRNOS
    return tuple(name for name in ERRNOS[call.operation] if _is_possible(name, call))


def frees_space(call: FileCall) -> bool:
    """Whether it is a removal or truncation, which a full disk allows."""
    if call.syscall == "fallocate":
        return bool(call.flags & _FALLOCATE_FREES)
    return call.operation in ("unlink", "rmdir", "truncate")


def _is_possible(name: str, call: FileCall) -> bool:
    if _fails_by_itself(call):
        return name in _BEFORE_THE_LOOKUP
    if call.operation == "close":  # its errors are those of earlier writes
        return bool(call.flags & (os.O_WRONLY | os.O_RDWR))
    if call.descriptor is not None and (name == "EACCES" or call.operation == "list"):
        return False  # permission was checked, and the descriptor found, when it was opened
    if name in LACK_OF_SPACE:
        return not frees_space(call) and not (call.operation == "open" and call.existed)
    if name == "EXDEV":
        return call.source is not None and os.path.dirname(call.source) != os.path.dirname(call.path)
    return True


def _fails_by_itself(call: FileCall) -> bool:
    """It makes a name that exists, or uses one that does not."""
    if call.operation == "open" and call.flags & os.O_CREAT:
        return call.existed and bool(call.flags & os.O_EXCL)
    return call.operation != "rename" and call.existed == (call.operation in ("mkdir", "link"))
