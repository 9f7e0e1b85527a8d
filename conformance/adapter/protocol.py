"""The shapes of the protocol's messages, read from their schemas."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from msgspec import Struct

from ..evidence.observation import Notices, flaw_in_notice_pattern
from ..evidence.schemas import load_schema, violation
from ..rules.rule import PROFILES

VERSION = 1
REFERENCE_ADAPTER = (sys.executable, "-P", "-m", f"{__package__}.reference")

_MAX_REMEMBERED_CHARS = 1000

Message = dict[str, Any]


class Hello(Struct, frozen=True):
    name: str
    profiles: tuple[str, ...]
    notices: Notices
    version: str = ""
    can_limit_file_size: bool = False


def flaw_in_message(message: Message) -> str | None:
    if len(message.keys() & {"result", "error", "effect"}) != 1:
        return "it needs exactly one of `result`, `error` and `effect`"
    # The schema asks only for the types of these two. Without their values, nearly every message has been seen before.
    blanks = {key: kind() for key, kind in (("id", int), ("result", dict)) if type(message.get(key)) is kind}
    return _flaw("adapter/message.json", message | blanks)


def flaw_in_result(command: Message, result: Message, profiles: Sequence[str]) -> str | None:
    shape = f"{command['cmd']}.result"
    for schema in (f"adapter/{profile}.json" for profile in profiles):
        if shape in load_schema(schema)["$defs"]:
            return _flaw(f"{schema}#/$defs/{shape}", result) or _flaw_in_lanes(command, result, profiles)
    return None


def _flaw_in_lanes(command: Message, result: Message, profiles: Sequence[str]) -> str | None:
    if command["cmd"] != "together":
        return None
    if list(map(len, command["lanes"])) != list(map(len, result["results"])):
        return "`results` must have one result for each command of each lane"
    pairs = zip(chain(*command["lanes"]), chain(*result["results"]), strict=True)
    return next(filter(None, (flaw_in_result(*pair, profiles) for pair in pairs)), None)


def flaw_in_hello(hello: Hello) -> str | None:
    """What the schema cannot say."""
    if unknown := [profile for profile in hello.profiles if profile not in PROFILES]:
        return f"there is no profile {unknown[0]!r}; there are {', '.join(PROFILES)}"
    for pattern in (hello.notices.write_failure, hello.notices.quota):
        if flaw := flaw_in_notice_pattern(pattern):
            return f"the notice pattern {pattern!r} {flaw}"
    return None


def _flaw(schema: str, value: Message) -> str | None:
    """Small values recur, and validating them again would be a quarter of the runner's own work."""
    text = json.dumps(value)
    return _remembered_flaw(schema, text) if len(text) <= _MAX_REMEMBERED_CHARS else _first_flaw(schema, value)


@lru_cache(maxsize=1000)
def _remembered_flaw(schema: str, text: str) -> str | None:
    return _first_flaw(schema, json.loads(text))


def _first_flaw(schema: str, value: Message) -> str | None:
    found = violation(schema, value)
    return found.message if found else None
