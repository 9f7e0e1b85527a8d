"""Takes a name just before the writer does, as another writer might."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec

from corteza_ref.format.layout import PAYLOADS, RESERVATION_SUFFIX, STREAM_SUFFIX

from .model import Operation, Place

_LONG_AGO = "2000-01-01T00:00:00.000Z"
OCCUPANT_PAYLOAD = b"A payload of another writer.\n"  # the one file in a store that is taken at first sight


class StreamName(NamedTuple):
    folder: str  # relative to the audit directory: empty, or ending in a slash
    id: str

    def path_in(self, place: Place) -> str:
        names = {"stream": f"{self.id}{STREAM_SUFFIX}", "store": f"{PAYLOADS}/{self.id}"}
        return self.folder + names.get(place, f".{self.id}{RESERVATION_SUFFIX}")


def stream_named_by(path: str) -> StreamName | None:
    """The stream whose file, reservation or store this path is in."""
    folder, parts = "", path.split("/")
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if part == PAYLOADS:
            return StreamName(folder, following) if following else None
        if part.startswith(".") and part.endswith(RESERVATION_SUFFIX):
            return StreamName(folder, part[1:].removesuffix(RESERVATION_SUFFIX))
        if part.endswith(STREAM_SUFFIX) and not following:
            return StreamName(folder, part.removesuffix(STREAM_SUFFIX))
        folder += f"{part}/"
    return None


def occupant(path: str) -> bytes:
    """The one valid record that an occupied file holds. Its date tells it from the writer's records."""
    record = {
        "version": 1,
        "type": "gap",
        "ts": _LONG_AGO,
        "stream_id": PurePath(path).stem,
        "lost_records": 1,
        "first_failure": _LONG_AGO,
        "last_failure": _LONG_AGO,
    }
    return msgspec.json.encode(record) + b"\n"


def occupy(path: str, operation: Operation) -> bool:
    """False if the name cannot be taken, as when its parent is missing."""
    try:
        if operation == "mkdir":
            os.mkdir(path, 0o700)
        else:
            _create(path, occupant(path))
    except OSError:
        return False
    return True


def occupy_stream_name(root: str, name: StreamName, place: Place) -> bool:
    """Create the stream or the store, and leave the reservation free. False if the name is in use already."""
    places: tuple[Place, ...] = ("stream", "store", "reservation")
    if any(os.path.lexists(Path(root, name.path_in(each))) for each in places):
        return False
    file, content = Path(root, name.path_in(place)), occupant(name.path_in("stream"))
    if place == "store":
        file, content = file / hashlib.sha256(OCCUPANT_PAYLOAD).hexdigest(), OCCUPANT_PAYLOAD
    try:
        for folder in reversed(file.parents):
            folder.mkdir(0o700, exist_ok=True)
        _create(file, content)
    except OSError:
        return False
    return True


def _create(path: str | Path, content: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
