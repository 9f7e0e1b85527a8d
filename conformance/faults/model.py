"""The vocabulary of faults: what can be asked for, and what was seen to happen."""

from __future__ import annotations

from typing import Literal, NamedTuple, get_args

from msgspec import Struct

# Strongest first. `limit` is the file-size limit with path tricks; `paths` is path tricks alone.
Tier = Literal["seccomp", "limit", "paths"]

Action = Literal["error", "tear", "kill", "occupy", "answer"]

# What the provider that the suite plays gives in place of its usual reply.
Answer = Literal["429", "500", "cut", "no-usage", "other-model"]

# Calls that can change what the directory holds are always traced. The rest are traced only on request.
Change = Literal["mkdir", "open", "write", "truncate", "map", "sync", "rename", "link", "unlink", "rmdir"]
Watchable = Literal["read-open", "read", "stat", "list", "close", "chmod", "utimes"]
Operation = Literal[Change, Watchable, "call"]  # a `call` is to the provider
WATCHABLE: frozenset[Operation] = frozenset(get_args(Watchable))

# `store` is `payloads/` and all below it; `other` is the rest of the audit directory, the root included.
Place = Literal["stream", "store", "reservation", "other", "stderr", "provider"]

# A byte count, or a position that is worked out from the bytes of the write itself.
Cut = int | Literal["half", "inside-character", "before-last-brace", "before-newline", "after-leading-newline"]


class FaultError(Exception):
    """A fault or tier cannot be had here. The message is meant for users."""


class LaunchError(FaultError):
    """The command could not be started."""


class Fault(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Starts at the `occurrence`-th matching call after it is armed.

    `error` fails that call and `tear` cuts that write short. Later calls in `spreads_to` (by default, `places`) then
    fail with `errno` until `attempts` calls have failed or the fault is lifted. `kill` ends the process group before
    the call, or after `cut` bytes of it. `occupy` creates the very name first, and then lets the call go on.
    `answer` is for the provider, not for a tier: it changes the replies to `attempts` model calls in a row.
    """

    action: Action
    places: tuple[Place, ...] = ("stream",)
    operation: Operation | None = None
    occurrence: int = 1
    cut: Cut | None = None
    errno: str = "ENOSPC"
    attempts: int | None = None
    spreads_to: tuple[Place, ...] | None = None
    record: str | None = None  # count records of this type in place of calls, and cut within that record
    realistic: bool = False  # fail only the calls that could really give `errno`, the watched ones included
    gives_way: bool = True  # whether, with no `attempts`, it lifts by itself after GIVE_WAY_CALLS failed calls
    at_first_sight: bool = False  # `occupy` the stream or store of an id as soon as any path shows that id
    answer: Answer | None = None

    @property
    def watches(self) -> frozenset[Operation]:
        """The operations that a subject must watch for this fault."""
        if self.at_first_sight:
            return frozenset(("stat", "read-open", "list"))
        return frozenset([self.operation] if self.operation in WATCHABLE else [])

    @property
    def cuts(self) -> bool:
        """Whether it lets part of a write through, and so can only start at a write."""
        return self.action == "tear" or (self.action == "kill" and self.cut is not None)

    @property
    def later_places(self) -> tuple[Place, ...]:
        return self.places if self.spreads_to is None else self.spreads_to


class FileCall(Struct, kw_only=True):
    """One call on the audit directory, stderr or the provider. It is an attempt: its own answer is not seen."""

    pid: int  # the process, not the thread
    operation: Operation
    place: Place
    path: str  # relative to the audit directory; the new name for a rename or link
    source: str | None = None  # the old name for a rename or link; absolute if it is outside the directory
    flags: int = 0  # of an open, rename or fallocate; for a close or map, those of the descriptor
    mode: int | None = None  # the permissions that a mkdir or a creating open would give, after the umask
    data: bytes = b""  # what a write asked to write; of a copy within the kernel, what landed
    existed: bool = False  # whether `path` was there before the call
    injected: Action | None = None
    written: int | None = None  # the bytes that a cut write got through
    syscall: str = ""
    descriptor: int | None = None  # None if the call names a path
    time: float = 0.0  # when it came, in seconds since the epoch


class Descriptors(NamedTuple):
    """How many descriptors a subject's processes hold."""

    audit: int  # on the audit directory and the files in it, removed ones included
    total: int
