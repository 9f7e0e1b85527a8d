"""What a rule is, and how its logic says which evidence it takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec import Struct, structs

from ..model.results import Command, Level

HEADLINE_AREAS = ("reservation", "tail", "gap", "usage", "quota", "notice")

PROFILES = {
    "core": "streams, turns, requests, usage and payloads",
    "tools": "tool calls, policy decisions and captured results",
    "overlap": "requests in flight together, threads, and a change of working directory",
    "deliveries": "messages sent to rooms",
    "auxiliary": "nested turns, child processes and archival",
    "evaluators": "supervised evaluators and their captures",
    "jobs": "warm workers, job outcomes, approvals and monitor verdicts",
    "journal": "required history writes and transcripts",
    "settings": "where records go, and switching them off",
    "reader": "reading streams and payloads",
    "maintenance": "pins and expiry",
    "telemetry": "generations, counters and the drift log",
}
# The other areas are of the `core` profile.
_PROFILE_OF_AREA = {
    **{area: area for area in ("auxiliary", "journal", "reader", "settings", "telemetry")},
    "delivery": "deliveries",
    "evaluator": "evaluators",
    "expiry": "maintenance",
    "job": "jobs",
    "outcome": "jobs",
    "pin": "maintenance",
    "tool": "tools",
    "transcript": "journal",
}

# What a rule rests on: Corteza's prose, Corteza's observed behaviour, or this project's reading of a silence.
Source = Literal["prose", "behaviour", "reading"]


Evidence = Literal["records", "process", "script", "program", "provider"]
COMMANDS: dict[Evidence, tuple[Command, ...]] = {
    "records": ("check", "run", "sweep"),  # the files in an audit directory
    "process": ("run", "sweep"),  # also the writer's calls, faults and stderr, and its clean runs
    "script": ("run",),  # also all that the host asked of the writer
    "program": ("sweep",),  # also the exit status and stdout of an unmodified host
    "provider": ("sweep",),  # also the log of the provider that the suite played
}

# What the runner itself did to a writer. `script` is any scenario, since those set limits and ask for expiry.
# `open-work` is one that leaves a turn, a call or a dispatch without its ending,
# and `idle-writer` one that gives a writer no turn.
Provocation = Literal["fault", "death", "planted", "script", "open-work", "idle-writer"]

ANY_RECORD = ("*",)


class Rule(Struct, frozen=True):
    """A statement that can be shown false. Every command that has the evidence applies it."""

    id: str
    statement: str
    hint: str
    requirements: str = ""  # the ids in docs/specification that it judges, with spaces between
    source: Source = "prose"
    needs: Evidence = "records"
    level: Level = "error"
    level_at_rest: Level | None = None  # where files alone cannot show that the writer is to blame
    profile: str = ""  # only where it is not that of its area
    exercised_by: tuple[str, ...] = ()  # event types that put it to the test, besides its own logic saying so
    explained_by: tuple[Provocation, ...] = ()  # it reports trouble, which is no finding if the runner caused it
    optional: bool = False  # a conforming writer may never give it a chance, so `run` does not require it
    leads_to: str = ""  # patterns, with spaces between, for the rules that a run may break only because it broke this
    case_of: str = ""  # more general rules. It leads to them, but where one also fails without it, that is the cause
    formerly: str | None = None  # a released id for the same condition, which baselines and selections may still use

    def __post_init__(self) -> None:
        structs.force_setattr(self, "profile", self.profile or _PROFILE_OF_AREA.get(self.area, "core"))

    @property
    def area(self) -> str:
        return self.id.partition(".")[0]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.id, self.formerly) if self.formerly else (self.id,)

    @property
    def commands(self) -> tuple[Command, ...]:
        """Those with its evidence, but for one that always explains its trouble."""
        return tuple(each for each in COMMANDS[self.needs] if not (each == "run" and "script" in self.explained_by))

    def level_in(self, command: Command | None) -> Level:
        return (command == "check" and self.level_at_rest) or self.level


F = TypeVar("F", bound=Callable[..., object])


class Hook(list[Callable[..., object]]):
    """The functions that take one kind of evidence. Use it as a decorator to add one."""

    def __call__(self, function: F) -> F:
        self.append(function)
        return function


on_record: defaultdict[type, Hook] = defaultdict(Hook)  # by record class: (StreamScan, record, line number)
on_turn_closed = Hook()  # (StreamScan, OpenTurn, its TurnEnd or None, the line of its end or 0)
on_process = Hook()  # (Activity, Judgement)
on_script = Hook()  # (Script, Judgement)
