"""The vocabulary of faults: what can be asked for, and what was seen to happen."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

# Strongest first. `limit` is the file-size limit with path tricks; `paths` is path tricks alone.
Tier = Literal["seccomp", "limit", "paths"]

Action = Literal["error", "tear", "kill", "occupy"]

Operation = Literal["mkdir", "open", "write", "truncate", "sync", "rename", "link", "unlink", "rmdir"]

# `store` is `payloads/` and all below it; `other` is the rest of the audit directory, the root included.
Place = Literal["stream", "store", "reservation", "other"]

# A byte count, or a position that is worked out from the bytes of the write itself.
Cut = int | Literal["half", "inside-character", "before-newline"]


class FaultError(Exception):
    """A fault or tier cannot be had here. The message is meant for users."""


class LaunchError(FaultError):
    """The command could not be started."""


class Fault(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Starts at the `occurrence`-th matching call after it is armed.

    `error` fails that call and `tear` cuts that write short. Later calls in `spreads_to` (by default, `places`) then
    fail with `errno` until `attempts` calls have failed or the fault is lifted. `kill` ends the process group before
    the call, or after `cut` bytes of it. `occupy` creates the very name first, and then lets the call go on.
    """

    action: Action
    places: tuple[Place, ...] = ("stream",)
    operation: Operation | None = None
    occurrence: int = 1
    cut: Cut | None = None
    errno: str = "ENOSPC"
    attempts: int | None = None
    spreads_to: tuple[Place, ...] | None = None

    @property
    def cuts(self) -> bool:
        """Whether it lets part of a write through, and so can only start at a write."""
        return self.action == "tear" or (self.action == "kill" and self.cut is not None)

    @property
    def later_places(self) -> tuple[Place, ...]:
        return self.places if self.spreads_to is None else self.spreads_to


class FileCall(Struct, kw_only=True):
    """One call that would change the audit directory. It is an attempt: the kernel's own answer is not seen."""

    pid: int  # the process, not the thread
    operation: Operation
    place: Place
    path: str  # relative to the audit directory; the new name for a rename or link
    source: str | None = None  # the old name for a rename or link
    flags: int = 0  # of an open
    mode: int | None = None  # the permissions that a mkdir or a creating open would give, after the umask
    data: bytes = b""  # what a write asked to write
    existed: bool = False  # whether `path` was there before the call
    injected: Action | None = None
    written: int | None = None  # the bytes that a cut write got through
