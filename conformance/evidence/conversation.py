"""What the runner saw while it played a scenario against an adapter."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field

from ..faults.model import FileCall, Place
from .snapshot import Snapshot

# Journals, jobs and the like lie here, where faults reach them. They are no audit files, so no Observation has them.
HOST_FOLDER = "host"


def belongs_to_host(path: str) -> bool:
    return path.partition("/")[0] == HOST_FOLDER


class Expectation(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A result that a scenario states outright, and the rule that any other result breaks."""

    rule: str
    about: str  # what was asked, as the start of a sentence
    fields: dict[str, Any] = field(default_factory=dict)  # at any depth, the result may have more keys
    shows: tuple[str, ...] = ()  # texts that must be somewhere in the result
    hides: tuple[str, ...] = ()


class Performed(Struct, frozen=True):
    """An effect that the adapter asked for, and the disk while it waited."""

    name: str
    outcome: dict[str, Any]
    disk: Snapshot
    answered_at: float = 0  # in the runner's `time.time()`


class Exchange(Struct, kw_only=True):
    """One command and all that came of it. It has a `result`, or an `error`, or the process died in it."""

    process: str
    command: dict[str, Any]
    scripted: tuple[str, ...]  # the effects that the command calls for
    before: Snapshot
    after: Snapshot = field(default_factory=dict)
    performed: list[Performed] = field(default_factory=list)
    result: dict[str, Any] | None = None
    error: str | None = None
    faulted: set[Place] = field(default_factory=set)  # where a fault that fired was in force
    outlasted: bool = False  # that fault gave way to a writer that kept trying
    sent_at: float = 0  # in the runner's `time.time()`
    answered_at: float = 0
    expected: tuple[Expectation, ...] = ()
    # The days since each payload was last captured. Only a scenario that ages payloads has them.
    ages_before: dict[str, float] = field(default_factory=dict)
    ages_after: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        name: str = self.command["cmd"]
        return name

    @property
    def excused(self) -> bool:
        """Whether its records may rightly be missing. A store fault costs payloads, never records."""
        unbuildable = any(effect.outcome.get("unserialisable") for effect in self.performed)
        return self.result is None or unbuildable or bool(self.faulted - {"store", "stderr"})


class Conversation(Struct, kw_only=True):
    """The commands between two restarts."""

    root: str  # the audit directory's absolute path
    exchanges: list[Exchange]
    deaths: list[str] = field(default_factory=list)  # of processes that a fault ended, other than by a kill
    hangs: list[str] = field(default_factory=list)  # how each process that was given up on had kept the host waiting
    host_files: Snapshot = field(default_factory=dict)  # as the last command left them
    host_calls: list[FileCall] = field(default_factory=list)  # the traced calls that the observation leaves out
