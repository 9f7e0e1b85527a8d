"""What a writer owes, learnt from its own clean runs."""

from __future__ import annotations

from collections import Counter

from msgspec import Struct

from ...evidence.observation import Observation
from .life import Life, is_maintenance
from .records import REQUEST_TYPES, declared_lost, turn_of
from .stream import Stream

_MAX_DECLARED = 100_000  # a clean run that claims to have lost more teaches nothing


class OwedStream(Struct, frozen=True):
    types: tuple[str | None, ...]  # None is a record that even the clean run declared lost
    requests: tuple[int, ...]  # the request records of each turn, in the order that the turns end
    overlapping: bool  # two turns were open at once, so another run may end them in another order


class Owed(Struct, frozen=True):
    streams: tuple[OwedStream, ...]
    omissions: frozenset[str]  # the reasons for which the clean runs omitted payloads
    batches: bool  # one write carried several records, so one failed open may cost several


def learn_owed(first: Observation, second: Observation) -> Owed | None:
    """None unless the two runs agree on the event types of each stream, in whatever order the streams began."""
    lives = Life(first), Life(second)
    streams = [stream for life in lives for stream in life.streams]
    if sum(declared_lost(line.record) for stream in streams for line in stream.records) > _MAX_DECLARED:
        return None
    one, other = ([_learn(stream) for stream in accountable(life)] for life in lives)
    if Counter(stream.types for stream in one) != Counter(stream.types for stream in other):
        return None
    return Owed(
        streams=tuple(one),
        omissions=frozenset(str(ref.get("reason")) for life in lives for *_, ref in life.refs if "reason" in ref),
        batches=any(map(_has_batches, streams)),
    )


def accountable(life: Life) -> list[Stream]:
    return [stream for stream in life.streams if stream.records and not is_maintenance(stream.path)]


def _learn(stream: Stream) -> OwedStream:
    types: list[str | None] = []
    requests: list[int] = []
    open_turns: Counter[str] = Counter()
    overlapping = False
    for line in stream.records:
        types += [None] * declared_lost(line.record) if line.type == "gap" else [line.type]
        turn = turn_of(line.record)
        if line.type == "turn_start":
            overlapping |= bool(open_turns)
            open_turns[turn] = 0
        elif line.type in REQUEST_TYPES:
            open_turns[turn] += 1
        elif line.type == "turn_end":
            requests.append(open_turns.pop(turn, 0))
    return OwedStream(tuple(types), tuple(requests), overlapping)


def _has_batches(stream: Stream) -> bool:
    return any(call.data.strip().count(b"\n") for _, call in stream.calls)
