"""What a rule is."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from ..model.results import Command, Level

HEADLINE_AREAS = ("reservation", "tail", "gap", "usage", "quota", "notice")

PROFILES = {
    "core": "streams, turns, requests, usage and payloads",
    "tools": "tool calls, policy decisions and captured results",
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

# What a rule rests on: Corteza's prose, Corteza's observed behaviour, or this project's reading of a silence.
Source = Literal["prose", "behaviour", "reading"]

EVERYWHERE: tuple[Command, ...] = ("check", "run", "sweep")
AT_REST: tuple[Command, ...] = ("check",)
LIVE: tuple[Command, ...] = ("run", "sweep")
DRIVEN: tuple[Command, ...] = ("run",)


class Rule(Struct, frozen=True, kw_only=True):
    """A statement that can be shown false. A command reports only the rules that name it in `commands`."""

    id: str
    statement: str
    hint: str
    source: Source
    commands: tuple[Command, ...]
    level: Level = "error"
    profile: str = "core"

    @property
    def area(self) -> str:
        return self.id.partition(".")[0]
