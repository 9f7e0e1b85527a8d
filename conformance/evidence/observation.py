"""All that was seen of one run of a writer. `run` and `sweep` both gather it, and the same rules judge it."""

from __future__ import annotations

import re

from msgspec import Struct, field

from ..faults.model import FileCall, Place
from .conversation import Conversation
from .served import ServedCall
from .snapshot import Snapshot


class Notices(Struct, frozen=True):
    """Regular expressions that each match one notice in a line of stderr. The defaults are Corteza's own."""

    write_failure: str = "Corteza audit recording is failing"
    quota: str = "Corteza audit payload quota reached"


def flaw_in_notice_pattern(pattern: str) -> str | None:
    try:
        return "matches every line" if re.search(pattern, "") else None
    except (re.error, OverflowError, RecursionError) as error:
        return f"is no regular expression: {error}"


class Clock(Struct, frozen=True):
    """When the writer ran, in the runner's `time.time()`."""

    began: float
    ended: float
    utc_offset: float  # in seconds, of the time zone that the writer was given


class ProgramResult(Struct, frozen=True, kw_only=True):
    """How a swept program ended, and what it printed."""

    status: int | None  # None if it had to be stopped
    stdout: bytes
    stderr: str
    seconds: float
    kept_retrying: bool = False  # it was stopped for that, and not at the timeout

    @property
    def last_stderr_lines(self) -> list[str]:
        return self.stderr.strip().splitlines()[-6:]


class Observation(Struct, kw_only=True):
    before: Snapshot = field(default_factory=dict)  # what the writer found; none of it is the writer's doing
    after: Snapshot
    states: list[Snapshot] = field(default_factory=list)  # the directory at instants in between, in order
    trace: list[FileCall] | None = None  # None where the tier cannot trace
    faulted: set[Place] = field(default_factory=set)  # where a fault really fired
    planted: set[str] = field(default_factory=set)  # paths that the runner made or changed meanwhile
    occupied: set[str] = field(default_factory=set)  # streams and stores that it made under an id that the writer chose
    unbuildable: int = 0  # records that the host handed over and that a writer may fail to build
    killed: bool = False  # the writer's work was cut short, whoever cut it
    lifted: bool = False  # every fault was spent before the end; a trace tells what fell due afterwards
    recovered: bool = False  # every fault had lifted before the last record of each stream fell due
    processes: int = 1  # how many wrote to `stderr`, where there is no trace to tell
    stderr: str = ""
    refused_stderr: str = ""  # what failed writes to stderr tried to print
    descriptors: int | None = None  # how many the writer still held near its end, where they were counted
    never_closed: int | None = None  # the most on one stream, or in the stores, where every close was watched
    longest_wait: float | None = None  # the most seconds that one call into the writer took under a fault
    notices: Notices = Notices()
    clock: Clock | None = None
    conversation: Conversation | None = None  # with an adapter
    program: ProgramResult | None = None  # of a swept program
    served: list[ServedCall] = field(default_factory=list)  # the log of the provider that the suite played
