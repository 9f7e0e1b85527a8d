"""Pins exempt payloads from expiry. They still count toward the quota."""

import os
import time
from contextlib import suppress

from .. import private_files
from ..audit.clock import format_timestamp
from ..audit.lock import PayloadLock
from ..format import layout
from ..reading.payloads import Ref, Root, locate, verify
from .owners import give, owner_of


def audit_payload_pin(ref: Ref, *, root: Root = None) -> None:
    """Keep a payload from expiring. Raises PayloadError unless it is there and intact."""
    store, digest = locate(ref, root)
    verify(store, digest)
    with PayloadLock(store, digest):
        verify(store, digest)  # Expiry may have held the lock meanwhile.
        with suppress(FileExistsError), open(private_files.create_file(layout.pin_path(store, digest)), "w") as pin:
            give(pin.fileno(), owner_of(layout.payload_path(store, digest), store))
            pin.write(f"{format_timestamp(time.time_ns() // 1_000_000)} \n")


def audit_payload_unpin(ref: Ref, *, root: Root = None) -> bool:
    """Let a payload expire again, and say whether it was pinned."""
    try:
        os.unlink(layout.pin_path(*locate(ref, root)))
    except FileNotFoundError:
        return False
    return True


def is_pinned(store: str | os.PathLike[str], digest: str) -> bool:
    """Only the pin's existence matters. A failure to look is raised, never taken as a no."""
    try:
        os.lstat(layout.pin_path(os.fspath(store), digest))
    except FileNotFoundError:
        return False
    return True
