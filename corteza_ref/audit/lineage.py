"""The values that link turns across streams and processes. Each travels as one JSON value."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import msgspec

from .encoding import JsonObject
from .host_objects import without_nulls
from .settings import Limits
from .usage import RequestCoverage

CONTEXT_VARIABLE = "CORTEZA_AUDIT_CONTEXT"
VERSION = 1


@dataclass(frozen=True)
class TurnRef:
    stream: str
    turn_id: str

    def fields(self) -> JsonObject:
        return {"stream": self.stream, "turn_id": self.turn_id}


def ref_fields(ref: TurnRef | None) -> JsonObject | None:
    return None if ref is None else ref.fields()


@dataclass(frozen=True)
class Portable:
    """A value that one process hands to another."""

    def to_json(self) -> str:
        """One line of ASCII, which survives any pipe, argument or environment."""
        return json.dumps({"version": VERSION, **asdict(self)}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            value: Any = json.loads(text)
            if isinstance(value, dict) and value.get("version") != VERSION:
                raise ValueError(f"its version is {value.get('version')!r}, and this library reads {VERSION}")
            return msgspec.convert(value, cls)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"not a usable {cls.__name__}: {error}") from None


@dataclass(frozen=True)
class TurnResult(Portable):
    """What a turn gives its caller. `audit` is None when recording is disabled.

    `usage` is the reported total unless coverage is complete. `canonical_usage` is the total in `turn_end`.
    """

    audit: TurnRef | None
    status: str
    usage: JsonObject | None
    usage_coverage: RequestCoverage | None
    canonical_usage: JsonObject | None


@dataclass(frozen=True)
class CaptureReceipt(Portable):
    """What an evaluator gives back: where it recorded, and how much of the turn's allowance that took."""

    stream: str
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Context(Portable):
    """All that a child process needs to record in the same tree and point back at its parent."""

    root: str
    enabled: bool = True
    limits: Limits = field(default_factory=Limits)
    turn: TurnRef | None = None
    job_id: str | None = None
    session_id: str | None = None
    role: str | None = None
    dispatch_id: str | None = None
    call_id: str | None = None
    tool: str | None = None
    remaining_bytes: int | None = None

    def environment(self) -> dict[str, str]:
        """This process's environment with the context added, for `subprocess`'s `env`."""
        return {**os.environ, CONTEXT_VARIABLE: self.to_json()}

    @classmethod
    def from_environment(cls) -> Self:
        if CONTEXT_VARIABLE not in os.environ:
            raise ValueError(f"{CONTEXT_VARIABLE} is not set: start this process with env=context.environment()")
        return cls.from_json(os.environ[CONTEXT_VARIABLE])

    def origin(self, role: str | None) -> JsonObject:
        """The origin of work that descends from here."""
        origin = {"kind": role or "child", "role": role, "parent_turn": ref_fields(self.turn)}
        links = {"parent_call_id": self.call_id, "dispatch_id": self.dispatch_id, "job_id": self.job_id}
        return origin | without_nulls(links)
