"""The one directory walk. It follows no symbolic link, and can treat an archive pack as the folder that it was."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast

from msgspec import Struct

from . import layout
from .lines import open_regular

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_PACK_DEPTH = 32

OnError = Callable[[OSError], None]


class Node(Struct, gc=False):
    """A directory entry. One in a pack has the path `<pack>/<path under the audit root>`."""

    path: str
    name: str
    mode: int
    size: int  # As stored, so compressed if the file is.
    named: bool = False  # The user gave this path, which makes it the only kind of link that is followed.
    is_store: bool = False
    pack: str | None = None
    earlier: tuple[Node, ...] = ()  # The rotated parts of this stream, oldest first.
    follows_loss: bool = False  # The part before this one is not in the tree.
    status: os.stat_result | None = None

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_dir(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_pack(self) -> bool:
        return self.name.endswith(layout.PACK_SUFFIX) and self.is_file and self.pack is None

    @property
    def parts(self) -> tuple[Node, ...]:
        return (*self.earlier, self)

    @property
    def total_size(self) -> int:
        return sum(part.size for part in self.parts) if self.earlier else self.size


def given(path: str | os.PathLike[str]) -> Node:
    """The node of a path that the user gave. Raises OSError if nothing is there."""
    status = os.stat(path)
    path = os.fspath(path).rstrip(os.sep) or os.sep
    return Node(path, os.path.basename(os.path.abspath(path)), status.st_mode, status.st_size, named=True)


def describe(error: OSError) -> str:
    return error.strerror or str(error)


def raise_error(error: OSError) -> None:
    raise error


class Tree(Protocol):
    def children(self, folder: Node) -> Iterable[Node]: ...

    def open(self, node: Node) -> BinaryIO: ...


class Disk(ExitStack):
    """The file system and the packs in it. It keeps the latest pack open until it is closed."""

    def __init__(self, *, keeps_status: bool = False) -> None:
        super().__init__()
        self._keeps_status = keeps_status  # It takes room, and time to send to another process.
        self._pack: tuple[str, ZipFile, dict[str, dict[str, Node]]] | None = None

    def children(self, folder: Node) -> Iterator[Node]:
        if pack := folder.path if folder.is_pack else folder.pack:
            yield from self._enter(pack)[1].get(folder.path, {}).values()
            return
        start = 2 if folder.path == "." else 0
        with os.scandir(folder.path) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue  # A live writer renamed it after the listing.
                kept = status if self._keeps_status else None
                yield Node(entry.path[start:], entry.name, status.st_mode, status.st_size, status=kept)

    def open(self, node: Node) -> BinaryIO:
        if node.pack is None:
            return open_regular(node.path, follow_symlinks=node.named)
        archive = self._enter(node.pack)[0]
        with decoding(node.path):
            return cast(BinaryIO, archive.open(layout.PACKED_FILES + node.path.removeprefix(node.pack)))

    def _enter(self, pack: str) -> tuple[ZipFile, dict[str, dict[str, Node]]]:
        if self._pack is None or self._pack[0] != pack:
            from zipfile import ZipFile

            self.close()
            self.callback(setattr, self, "_pack", None)
            file = self.enter_context(open_regular(pack, follow_symlinks=True))
            with decoding(pack):
                archive = self.enter_context(ZipFile(file))
                self._pack = pack, archive, _folders(pack, archive, stat.S_IMODE(os.fstat(file.fileno()).st_mode))
        return self._pack[1:]


def _folders(pack: str, archive: ZipFile, permissions: int) -> dict[str, dict[str, Node]]:
    """Each folder's entries by name. They are as private as the pack is."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED

    folders: dict[str, dict[str, Node]] = {}
    for member in archive.infolist():
        top, *names = member.filename.split("/", MAX_PACK_DEPTH)
        if top != layout.PACKED_FILES or not names or member.is_dir():
            continue
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile puts no bound on what others expand to.
            raise ValueError("it is compressed with a method that no pack uses")
        path = pack
        for depth, name in enumerate(names, 1):
            entries, path = folders.setdefault(path, {}), f"{path}/{name}"
            if depth == len(names):
                entries[name] = Node(path, name, stat.S_IFREG | permissions, member.compress_size, pack=pack)
            elif name not in entries:
                entries[name] = Node(path, name, stat.S_IFDIR | permissions, 0, pack=pack)
    if not folders:
        raise ValueError(f"it has no {layout.PACKED_FILES}/ folder, so it is not an archive pack")
    return folders


@contextmanager
def decoding(path: str) -> Iterator[None]:
    """Each decompressor has exceptions of its own for bad input. Readers handle only OSError."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise OSError(error.errno, error.strerror, path) from error
        raise OSError(errno.EIO, f"cannot be unpacked: {error}", path) from error


def walk(
    root: Node | str | os.PathLike[str],
    on_error: OnError,
    *,
    into_stores: bool,
    into_packs: bool = False,
    tree: Tree | None = None,
) -> Iterator[Node]:
    """Yield what is under `root`: each folder's entries by name, then the contents of its folders."""
    tree = tree or Disk()
    try:
        top = root if isinstance(root, Node) else given(root)
    except OSError as error:
        on_error(error)
        return
    pending: list[tuple[Node, frozenset[str]]] = [(top, frozenset())]
    while pending:
        folder, streams_beside = pending.pop()
        try:
            nodes = sorted(tree.children(folder), key=attrgetter("name"))
        except OSError as error:
            on_error(OSError(error.errno, describe(error), folder.path))
            continue
        folders = [node for node in nodes if node.is_dir or (into_packs and node.is_pack)]
        if folder.name == layout.PAYLOADS:
            for node in folders:
                node.is_store = node.is_dir and (node.name in streams_beside or _holds_payloads(tree, node))
        yield from nodes
        has_stores = any(node.name == layout.PAYLOADS for node in folders)
        stems = frozenset(layout.stream_stem(node.name) for node in nodes if has_stores and node.is_file)
        pending += [(node, stems) for node in reversed(folders) if into_stores or not node.is_store]


def statuses(root: str | Path, on_error: OnError) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative POSIX path and the status of everything under `root`."""
    start = len(os.path.join(os.path.abspath(root), ""))
    for node in walk(os.path.abspath(root), on_error, into_stores=True, tree=Disk(keeps_status=True)):
        assert node.status
        yield node.path[start:].replace(os.sep, "/"), node.status


def is_store(tree: Tree, node: Node) -> bool:
    """Whether a path that was given by itself is a payload store."""
    return (
        node.is_dir and Path(os.path.abspath(node.path)).parent.name == layout.PAYLOADS and _holds_payloads(tree, node)
    )


def is_store_on_disk(path: Path) -> bool:
    """`is_store` for an absolute path, which may be a link or lead to nothing."""
    try:
        return path.parent.name == layout.PAYLOADS and is_store(Disk(), given(path))
    except OSError:
        return False


def _holds_payloads(tree: Tree, folder: Node) -> bool:
    """Someone's own folder may be called `payloads` too, and hold audit directories."""
    holds_more = False
    try:
        for node in tree.children(folder):
            if layout.is_hash(node.name[:64]):
                return True
            holds_more = holds_more or node.is_dir or node.is_pack or bool(layout.parse_stream_name(node.name))
    except OSError:
        return True  # Whoever opens the store meets the error again, and reports it.
    return not holds_more


def find_stores(root: str | Path, on_error: OnError) -> Iterator[Path]:
    """Yield every payload store on disk under `root`, or `root` itself if it is one."""
    root = Path(os.path.abspath(root))
    if is_store_on_disk(root):
        yield root
    else:
        yield from (Path(node.path) for node in walk(root, on_error, into_stores=False) if node.is_store)
