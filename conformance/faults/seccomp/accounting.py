"""Finds the files whose bytes a trace does not account for, and says why.

The trace is replayed to learn which writes went to each file, under whichever names it had. A file is accounted for if
it is no larger than they make it. If there was a way to change it unseen, it must also hold exactly those bytes.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..model import FileCall

Survey = dict[str, os.stat_result]

MAPPED = "it was written through a shared memory mapping, whose stores cannot be seen or cut; write it with write(2)"
HIDDEN = (
    "it was changed while a process ran whose memory the runner may not read; "
    "keep the writer dumpable (no PR_SET_DUMPABLE 0), "
    "or run the suite as root, with --cap-add SYS_PTRACE in a container"
)
_STAGED = "it was written outside the audit directory, as {}, and then brought in; stage it in the payload store"
_COPIED = "{} filled it from a source that could not be read beforehand; write it with write(2), or copy from a file"
_LINKED = "it is a symbolic link that leads outside the audit directory; keep the file itself in the directory"
_UNTRACED = (
    "it changed with no traced call; write it from a 64-bit process that descends from the command, "
    "not from a daemon or a container engine"
)
_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2


@dataclass
class _File:
    initial_size: int = 0
    writes: list[bytes] = field(default_factory=list)
    doubt: str | None = None  # how it could have changed unseen


def unaccounted(
    root: str, before: Survey, after: Survey, trace: Iterable[FileCall], doubts: Mapping[str, str]
) -> dict[str, str]:
    """`doubts` are ways to change a file unseen that the trace does not show, by path. "." stands for every file."""
    files = {path: _File(status.st_size) for path, status in before.items()}
    touched: set[str] = set()
    reasons = {}
    for call in trace:
        if call.injected in ("error", "kill") and not call.written:
            continue
        touched.add(call.path)
        if call.source:
            touched |= _move(files, call, call.source)
        elif call.operation == "open" and not call.existed:
            files[call.path] = _File()
        elif call.operation == "link" and _leads_outside(root, call.path):
            reasons[call.path] = _LINKED
        elif call.operation in ("write", "map"):
            file = files.setdefault(call.path, _File())
            file.writes.append(call.data[: call.written])
            if call.operation == "map":
                file.doubt = MAPPED
            elif call.syscall in ("splice", "sendfile"):  # these can take their bytes from a pipe or a device
                file.doubt = file.doubt or _COPIED.format(call.syscall)
    for path in doubts.keys() & files.keys():
        files[path].doubt = doubts[path]

    for path in before.keys() | after.keys():
        if path in before and path in after and _version(before[path]) == _version(after[path]):
            continue
        file = files.get(path) or _File(doubt=_doubt_of_folder(files, path))
        doubt = doubts.get(".") if file.doubt is None else file.doubt
        if path not in touched or (path in after and not _holds_its_writes(root, path, after[path], file, doubt)):
            reasons[path] = doubt or _UNTRACED
    return dict(sorted(reasons.items()))


def _move(files: dict[str, _File], call: FileCall, source: str) -> set[str]:
    """Give the file its new name, and return the names affected. It keeps the old one, as the call may have failed."""
    if call.existed and (call.operation == "link" or call.flags & _RENAME_NOREPLACE):
        return set()
    if os.path.isabs(source):
        files[call.path] = _File(doubt=_STAGED.format(source))
        return set()
    names = [source] if source in files else [path for path in files if path.startswith(f"{source}/")]
    moves = {call.path + name.removeprefix(source): name for name in names}
    if call.flags & _RENAME_EXCHANGE and call.path in files:
        moves[source] = call.path
    files.update({new: files[old] for new, old in moves.items()})
    return {*moves, *names}


def _doubt_of_folder(files: dict[str, _File], path: str) -> str | None:
    while path := os.path.dirname(path):
        if path in files:
            return files[path].doubt
    return None


def _holds_its_writes(root: str, path: str, status: os.stat_result, file: _File, doubt: str | None) -> bool:
    if doubt is None and status.st_size <= file.initial_size + sum(map(len, file.writes)):
        return True
    try:
        with open(os.path.join(root, path), "rb") as opened:
            added = opened.read(status.st_size)[file.initial_size :].rstrip(b"\0")  # NULs are preallocated space
    except OSError:
        return False
    changed_in_place = doubt is not None and file.initial_size > 0 and not added
    return not changed_in_place and b"".join(file.writes).rstrip(b"\0").endswith(added)


def _leads_outside(root: str, path: str) -> bool:
    return not os.path.realpath(os.path.join(root, path)).startswith(f"{root}/")


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
