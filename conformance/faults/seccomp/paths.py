"""Turns a path or descriptor of the subject into the runner's name for the same file.

While the subject shares the runner's mounts and root, real paths mean the same to both. Once it has mounted something
or changed its root, and wherever a path goes through /proc, files are identified by device and inode.
"""

from __future__ import annotations

import errno
import os
import re
import stat
from contextlib import suppress

from corteza_ref.format.layout import PAYLOADS

_MOST_LINKS = 40  # the kernel's own limit
# These links lead to an open file or directory, whatever their text says. See proc(5).
_MAGIC_LINK = re.compile(r".*/proc/\d+(/task/\d+)?/(cwd|root|fd/\d+)")
_DELETED = " (deleted)"


class Resolver:
    """A file outside the audit directory may come back under a name in /proc."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.own_view = False  # whether any process may have mounts or a root of its own
        self._prefix = f"{root}/"
        self._folders: dict[tuple[int, int], str] = {}  # of the audit directory and its parent, by device and inode

    def relative(self, path: str) -> str | None:
        """None if it is outside the audit directory."""
        if path.startswith(self._prefix):
            return path[len(self._prefix) :]
        return "." if path == self.root else None

    def descriptor(self, link: str) -> str:
        """`link` is /proc/THREAD/fd/N or /proc/THREAD/cwd. What is not a file has a name like "pipe:[123]"."""
        return self._identify_open_file(link) if self.own_view else os.readlink(link).removesuffix(_DELETED)

    def path(self, pid: int, thread: int, start: str, path: str, *, follow: bool) -> str:
        """Resolve it as the thread would, from the link `start` if it is relative. See path_resolution(7)."""
        top = f"/proc/{thread}/root" if self.own_view else ""
        if not path.startswith("/"):
            current = start if self.own_view else self.descriptor(start).rstrip("/")
        elif path.startswith(self._prefix) and not self.own_view:
            current, path = self.root, path[len(self._prefix) :]
        else:
            current = top
        parts, links = _reversed_parts(path), 0
        while parts:
            part = parts.pop()
            if part == "..":
                current = _parent(current, top)
            elif part in ("self", "thread-self") and current == f"{top}/proc":
                current = f"/proc/{pid if part == 'self' else thread}"
            elif (parts or follow) and (text := _link_text(f"{current}/{part}")):
                if (links := links + 1) > _MOST_LINKS:
                    raise OSError(errno.ELOOP, path)
                parts += _reversed_parts(text)
                current = top if text.startswith("/") else current
            else:
                current = f"{current}/{part}"
        return self._identify(current) if current.startswith("/proc/") else current or "/"

    def _identify(self, path: str) -> str:
        if _MAGIC_LINK.fullmatch(path):
            return self._identify_open_file(path)
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR((status := os.lstat(path)).st_mode):
                return self._folder(status) or path
        parent, name = os.path.split(path)
        return f"{self._identify(parent)}/{name}"

    def _identify_open_file(self, link: str) -> str:
        text, status = os.readlink(link), os.stat(link)
        if not text.startswith("/"):
            return text
        if stat.S_ISDIR(status.st_mode):
            return self._folder(status) or link
        parent, name = os.path.split(text.removesuffix(_DELETED))
        if text.endswith(_DELETED):  # only its folder is left to identify
            top = f"{link.rpartition('/fd/')[0]}/root"
            for view in (f"{top}/{parent.removeprefix(os.readlink(top))}", parent):
                with suppress(OSError):
                    if folder := self._folder(os.stat(view)):
                        return f"{folder}/{name}"
            return link
        if found := self._file_named(name, status):
            return found
        self._find_folders(status)
        return self._file_named(name, status) or link

    def _file_named(self, name: str, status: os.stat_result) -> str | None:
        return next((path for folder in self._folders.values() if _is(path := f"{folder}/{name}", status)), None)

    def _folder(self, status: os.stat_result) -> str | None:
        key = status.st_dev, status.st_ino
        if not (key in self._folders and _is(self._folders[key], status)):
            self._find_folders(status)
        return self._folders.get(key)

    def _find_folders(self, wanted: os.stat_result) -> None:
        if self._folders and all(device != wanted.st_dev for device, _ in self._folders):
            return
        paths = [os.path.dirname(self.root)]
        for parent, names, _ in os.walk(self.root):
            paths.append(parent)
            if os.path.basename(parent) == PAYLOADS:  # a store can hold too many files to list
                paths += (f"{parent}/{name}" for name in names)
                names.clear()
        folders = {}
        for path in paths:
            with suppress(OSError):
                status = os.lstat(path)
                folders[status.st_dev, status.st_ino] = path
        self._folders = folders


def _reversed_parts(path: str) -> list[str]:
    return [part for part in reversed(path.split("/")) if part not in ("", ".")]


def _parent(path: str, top: str) -> str:
    if not path.startswith("/proc/"):
        return path.rpartition("/")[0]
    return path if os.path.samefile(path, top or "/") else f"{path}/.."


def _link_text(path: str) -> str | None:
    if path.startswith("/proc/") and _MAGIC_LINK.fullmatch(path):
        return None
    try:
        return os.readlink(path)
    except OSError:
        return None


def _is(path: str, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.lstat(path), status)
    except OSError:
        return False
