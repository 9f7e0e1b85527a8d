"""The log of the provider that the suite plays: each model call that it received, and what it answered."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from functools import reduce
from hashlib import sha256
from operator import and_, or_
from typing import Any, Literal, NamedTuple

from msgspec import Struct

WireName = Literal["messages", "chat_completions", "responses"]


class Counts(NamedTuple):
    """With the provider's own meaning: Anthropic's input leaves the cache out, and OpenAI's takes it in."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int  # part of the output


class ServedCall(Struct, frozen=True, kw_only=True):
    number: int  # from 1, in the order of arrival
    wire: WireName
    requested_model: str | None
    body_hash: str  # SHA-256, after any decompression
    members: dict[str, str]  # as `member_digests` gives them
    stream_sizes: dict[str, int]  # by path, at the moment that the call arrived
    http_status: int
    whole: bool  # a successful reply was sent to its end
    faulted: bool = False
    response_id: str | None = None
    model: str | None = None
    counts: tuple[Counts, ...] = ()  # each report of usage in the reply; the last is the bill if the reply is whole

    def describe(self) -> str:
        answer = f"HTTP {self.http_status}" if self.http_status >= 400 else "answered" if self.whole else "cut short"
        return f"call {self.number} ({self.wire}, {answer})"


class UsualCalls(NamedTuple):
    """How many calls a program makes with no fault, by model."""

    fewest: Counter[str]
    most: Counter[str]


def learn_calls(logs: Iterable[Iterable[ServedCall]]) -> UsualCalls | None:
    """None if clean runs differ by more than one call, such as a retry, since a few runs then show no limits."""
    made = list(map(calls_by_model, logs))
    usual = UsualCalls(reduce(and_, made), reduce(or_, made))
    return usual if (usual.most - usual.fewest).total() <= 1 else None


def calls_by_model(calls: Iterable[ServedCall]) -> Counter[str]:
    return Counter(call.requested_model or call.wire for call in calls)


def json_object(body: bytes | str) -> dict[str, Any] | None:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def member_digests(body: bytes) -> dict[str, str]:
    """A digest of the value of each member of a JSON object, so that bodies can be compared without being kept."""
    try:
        members = json.loads(body, parse_int=float).items()  # 1 and 1.0 are one value
        return {name: sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16] for name, value in members}
    except (ValueError, RecursionError, AttributeError):
        return {}
