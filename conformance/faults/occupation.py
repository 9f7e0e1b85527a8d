"""Takes a name just before the writer does, as another writer might."""

from __future__ import annotations

import os
from pathlib import PurePath

import msgspec

from .model import Operation

_LONG_AGO = "2000-01-01T00:00:00.000Z"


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
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(occupant(path))
    except OSError:
        return False
    return True
