"""Faults that are set up on the disk or in a limit, and that learn from the disk whether they fired."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from corteza_ref.format.layout import PAYLOADS

from ..handle import Handle
from ..model import Fault, Place
from ..places import place_of, stream_sizes, survey

_INSIDE_ANY_RECORD = 40  # bytes; the four fields that open every record are longer
_ROOM_FOR_RECORDS = 16 * 1024
_HASH = re.compile(rb'"hash"\s*:\s*"([0-9a-f]{64})"')


class Obstacle(Handle):
    inferred = True
    size_limit: int | None = None

    def __init__(self, fault: Fault, root: str, inherited: dict[str, int]) -> None:
        """`inherited` are the streams that were there at launch, which are not the subject's until they grow."""
        super().__init__(fault)
        self._root, self._inherited = root, inherited
        self._sizes = self._own_streams()
        self._swaps: dict[str, Swap] = {}
        self._set_up()

    def lift(self) -> None:
        if self.active:
            super().lift()
            try:
                self.fired, self.places = self._outcome()
            finally:
                for swap in self._swaps.values():
                    swap.undo()

    def _set_up(self) -> None:
        raise NotImplementedError

    def _outcome(self) -> tuple[bool, set[Place]]:
        """Whether the disk shows that it fired, and every place where it may have."""
        raise NotImplementedError

    def _own_streams(self) -> dict[str, int]:
        return {path: size for path, size in stream_sizes(self._root).items() if self._inherited.get(path) != size}

    def _new_hashes(self) -> set[str]:
        """The payloads that records have named since this was armed."""
        hashes: set[str] = set()
        for path in self._own_streams():
            with open(Path(self._root, path), "rb") as stream:
                stream.seek(self._sizes.get(path, 0))
                hashes.update(found.decode() for found in _HASH.findall(stream.read()))
        return hashes


class StreamLimit(Obstacle):
    """A size limit at the end of the stream, or a few bytes past it. Larger payloads meet it too."""

    def _set_up(self) -> None:
        sizes = list(self._sizes.values()) or [0]
        if self.fault.action == "tear":
            self.size_limit = sizes[-1] + (self.fault.cut if isinstance(self.fault.cut, int) else _INSIDE_ANY_RECORD)
        else:
            self.size_limit = 0 if "store" in (*self.fault.places, *self.fault.later_places) else min(sizes)

    def _outcome(self) -> tuple[bool, set[Place]]:
        assert self.size_limit is not None
        sizes = self._own_streams()
        at_the_limit = [path for path, size in sizes.items() if size >= self.size_limit]
        if not at_the_limit:
            return False, {"store"} if self._new_hashes() else set()
        if self.fault.action == "tear" and self.fault.cut != 0:
            fired = any(map(self._is_torn, at_the_limit))
        else:
            # A refused write leaves no mark. All that can be seen is that none got through.
            fired = all(sizes[path] == self._sizes.get(path, 0) for path in at_the_limit)
        return fired, {"stream", "store"}

    def _is_torn(self, path: str) -> bool:
        content = Path(self._root, path).read_bytes()
        return len(content) == self.size_limit != self._sizes.get(path) and not content.endswith(b"\n")


class StoreLimit(Obstacle):
    """A size limit well past the end of the streams, which only a large payload meets."""

    def _set_up(self) -> None:
        cut = self.fault.cut if isinstance(self.fault.cut, int) else 0
        self.size_limit = max(cut, max(self._sizes.values(), default=0) + _ROOM_FOR_RECORDS)

    def _outcome(self) -> tuple[bool, set[Place]]:
        files = survey(self._root)
        hit = {place_of(path) for path, status in files.items() if status.st_size == self.size_limit}
        if self._new_hashes() - {Path(path).name for path in files}:
            hit.add("store")
        return "store" in hit, hit


class StoreSwap(Obstacle):
    """A file in place of the payload store."""

    def _set_up(self) -> None:
        roots = {"."} | {str(Path(path).parent) for path in self._sizes}
        for name in (f"{root}/{PAYLOADS}" for root in roots):
            self._swaps[name] = Swap(self._root, name, with_directory=False)

    def _outcome(self) -> tuple[bool, set[Place]]:
        folders = [self._root, *(str(swap.aside) for swap in self._swaps.values())]
        stored = {Path(path).name for folder in folders for path in survey(folder)}
        wanted = self._new_hashes()
        return bool(wanted - stored), {"store"} if wanted else set()


class StreamSwap(Obstacle):
    """A directory in place of each stream. A writer that holds its stream open does not notice."""

    def _set_up(self) -> None:
        for path in self._sizes:
            with suppress(PermissionError):  # Windows does not rename an open file
                self._swaps[path] = Swap(self._root, path, with_directory=True)

    def _outcome(self) -> tuple[bool, set[Place]]:
        grew = any(swap.aside.stat().st_size != self._sizes[path] for path, swap in self._swaps.items())
        fired = bool(self._swaps) and not grew and not self._own_streams()
        return fired, {"stream"} if fired else set()


class Swap:
    """Replaces a file with a directory, or the reverse.

    The original is moved beside the audit directory, on the same filesystem, so open descriptors stay valid.
    """

    def __init__(self, root: str, name: str, *, with_directory: bool) -> None:
        self._path = Path(root, name)
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.aside = Path(tempfile.mkdtemp(prefix=".set-aside-", dir=os.path.dirname(root)), "original")
        self._with_directory = with_directory
        try:
            if self._path.exists():
                self._path.rename(self.aside)
        except OSError:
            self.aside.parent.rmdir()
            raise
        if with_directory:
            self._path.mkdir(0o700)
        else:
            self._path.touch(0o600)

    def undo(self) -> None:
        if self._with_directory:
            shutil.rmtree(self._path, ignore_errors=True)
        elif self._path.is_file():
            self._path.unlink()
        if self.aside.is_dir() and self._path.is_dir():  # the writer cleared the obstacle and started afresh
            shutil.copytree(self._path, self.aside, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(self._path)
        if self.aside.exists() and not self._path.exists():
            self.aside.rename(self._path)
        shutil.rmtree(self.aside.parent)
