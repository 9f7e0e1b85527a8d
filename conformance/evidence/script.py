"""The commands that the runner played, lined up with the records that they gave rise to."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import pairwise, takewhile
from operator import attrgetter
from pathlib import PurePath
from typing import Any, TypeVar

from msgspec import Struct, field

from corteza_ref.format.lines import MalformedError, parse_json

from . import records
from .conversation import Exchange
from .decoding import Invalid
from .observation import Observation
from .snapshot import Snapshot
from .streams import AnyLine, Line

R = TypeVar("R")
Ending = records.RequestEnd | records.RequestError
ENDINGS: tuple[type[Ending], ...] = (records.RequestEnd, records.RequestError)
TURN_EDGES: tuple[type[records.TurnStart | records.TurnEnd], ...] = (records.TurnStart, records.TurnEnd)

_CLOSED_BY = {
    "begin_turn": "end_turn",
    "begin_request": "end_request",
    "begin_call": "end_call",
    "dispatch": "end_dispatch",
}


class ScriptedTurn(Struct):
    id: str
    writer: tuple[str, str]  # the process, and the writer's handle in it
    exchanges: list[Exchange] = field(default_factory=list)  # the first began it
    lines: list[AnyLine] = field(default_factory=list)

    @property
    def stream(self) -> str | None:
        return next((line.path for line in self.lines if isinstance(line.record, TURN_EDGES)), None)

    def commands(self, name: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.name == name]

    def overlapping_requests(self) -> list[tuple[Exchange, Exchange | None]]:
        """Each `begin_request`, with its `end_request` if one was sent."""
        endings = {each.command["request"]: each for each in self.commands("end_request")}
        return [(each, endings.get(each.command["request"])) for each in self.commands("begin_request")]

    def during(self, exchange: Exchange) -> list[AnyLine]:
        return [line for line in self.lines if arrived_during(line, exchange)]

    def written(self, kind: type[R] | tuple[type[R], ...], during: Exchange | None = None) -> list[Line[R]]:
        lines = [line for line in self.lines if isinstance(line.record, kind)]
        return [line for line in lines if arrived_during(line, during)] if during else lines


class Script:
    """Records that break their schema are another rule's business, and the turns that have one are left out here."""

    def __init__(self, seen: Observation, streams: Mapping[str, list[AnyLine]]) -> None:
        assert seen.conversation
        self.seen = seen
        self.conversation = seen.conversation
        self.root, self.exchanges = seen.conversation.root, seen.conversation.exchanges
        self.faulted = any(exchange.faulted for exchange in self.exchanges)
        own = [line for path, lines in streams.items() if path not in seen.before for line in lines]
        self.lines = [line for line in own if isinstance(line.record, records.Record)]
        self.openings = {(each.process, each.command["writer"]): each for each in self.commands("open")}
        silent = {(each.process, each.command["writer"]) for each in self.exchanges if switches_audit_off(each)}
        self.all_turns = [turn for turn in _turns(self.exchanges) if turn.writer not in silent]
        uses = Counter(turn.id for turn in self.all_turns)
        invalid = {line.turn_id for line in own if isinstance(line.record, Invalid) and line.type in records.TYPES}
        self.turns = [turn for turn in self.all_turns if uses[turn.id] == 1 and turn.id not in invalid]
        by_id = {turn.id: turn for turn in self.turns}
        self._by_path: defaultdict[str, list[AnyLine]] = defaultdict(list)
        for line in self.lines:
            self._by_path[line.path].append(line)
            if line.turn_id in by_id:
                by_id[line.turn_id].lines.append(line)

    @cached_property
    def is_sequential(self) -> bool:
        """Whether no two commands overlapped, so that whatever arrived during one is its own doing."""
        return all(one.answered_at <= other.sent_at for one, other in pairwise(self.exchanges))

    @property
    def leaves_work_open(self) -> bool:
        sent = Counter(exchange.name for exchange in self.exchanges)
        return any(sent[opening] > sent[closing] for opening, closing in _CLOSED_BY.items())

    @property
    def has_idle_writer(self) -> bool:
        named = {(each.process, each.command["writer"]) for each in self.exchanges if "writer" in each.command}
        return bool(named - {turn.writer for turn in self.all_turns})

    def commands(self, *names: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.name in names]

    def answers(self, *names: str) -> list[tuple[Exchange, dict[str, Any]]]:
        """The commands that were answered with a result, and those results."""
        return [(exchange, exchange.result) for exchange in self.commands(*names) if exchange.result is not None]

    def during(self, exchange: Exchange) -> list[AnyLine]:
        arrived: list[AnyLine] = []
        for path, lines in self._by_path.items():
            sizes = (
                len(disk[path].content or b"") if path in disk else 0 for disk in (exchange.before, exchange.after)
            )
            first, last = (bisect_right(lines, size, key=attrgetter("end")) for size in sizes)
            arrived += lines[first:last]
        return arrived

    def written(self, kind: type[R], *, during: Exchange) -> list[Line[R]]:
        return [line for line in self.during(during) if isinstance(line.record, kind)]

    def turn(self, exchange: Exchange, handle: str | None) -> ScriptedTurn | None:
        """The turn that a command means by this handle."""
        named = (turn for turn in self.turns if turn.exchanges[0].command["turn"] == handle)
        return next((turn for turn in named if turn.writer[0] == exchange.process), None)

    def root_given(self, opening: Exchange) -> str:
        """Where an `open` pointed at the time. A relative `dir` with no `change_directory` climbs to `/` first."""
        earlier = self._before(opening)
        moves = (each for each in earlier if each.name == "change_directory" and each.process == opening.process)
        return os.path.normpath(os.path.join("/", *(each.command["path"] for each in moves), opening.command["dir"]))

    def limits_given(self, turn: ScriptedTurn) -> dict[str, Any]:
        return self.openings[turn.writer].command.get("limits", {}) if turn.writer in self.openings else {}

    def source_of(self, exchange: Exchange, key: str) -> Exchange | None:
        """The command whose result held the opaque value that this one carries under `key`."""
        value = exchange.command.get(key)
        earlier = self._before(exchange)
        sources = [each for each in earlier if value is not None and (each.result or {}).get(key) == value]
        return sources[-1] if sources else None

    def _before(self, exchange: Exchange) -> Iterator[Exchange]:
        return takewhile(lambda each: each is not exchange, self.exchanges)

    def leads_to(self, ref: object, turn: ScriptedTurn) -> bool:
        """Whether a turn ref names this turn, and its stream if any of its records got there."""
        if not isinstance(ref, dict) or ref.get("turn_id") != turn.id:
            return False
        return turn.stream in (None, self.relative(str(ref.get("stream"))))

    def ref_of(self, turn: ScriptedTurn) -> dict[str, str]:
        return {"stream": str(PurePath(self.root, turn.stream or "…")), "turn_id": turn.id}

    def relative(self, recorded: str) -> str:
        """A recorded path as a key of a snapshot, where it lies inside the audit directory."""
        return _relative(self.root, recorded)

    def file_of(self, ref: records.PayloadRef) -> str:
        return f"{self.relative(ref.store)}/{ref.hash}"

    def holds(self, ref: records.PayloadRef, disk: Snapshot, *allowed: object) -> bool:
        """Whether a JSON payload has one of these values. One that cannot be seen is given the benefit of the doubt."""
        name = self.file_of(ref)
        content = disk[name].content if name in disk else None
        if ref.status != "stored" or content is None or name in self.seen.planted:
            return True
        try:
            value = parse_json(content)
            return any(same_json(value, each) for each in allowed)
        except MalformedError:
            return False


def same_json(one: Any, other: Any) -> bool:
    """Python's `==` would take `true` for 1 and `false` for 0."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_json(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_json, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def arrived_during(line: AnyLine, exchange: Exchange) -> bool:
    return line.is_on(exchange.after) and not line.is_on(exchange.before)


def switches_audit_off(exchange: Exchange) -> bool:
    return exchange.name == "configure" and exchange.command["config"].get("audit", {}).get("enabled") is False


def is_intact(disk: Snapshot, name: str) -> bool:
    return name in disk and name.endswith(sha256(disk[name].content or b"").hexdigest())


@lru_cache(maxsize=64)
def _relative(root: str, recorded: str) -> str:
    path = PurePath(os.path.normpath(recorded))
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else recorded


def _turns(exchanges: list[Exchange]) -> Iterator[ScriptedTurn]:
    by_handle: dict[tuple[str, str], ScriptedTurn] = {}
    for exchange in exchanges:
        handle = (exchange.process, str(exchange.command.get("turn")))
        if exchange.name == "begin_turn" and exchange.result:
            by_handle[handle] = ScriptedTurn(exchange.result["turn_id"], (exchange.process, exchange.command["writer"]))
            yield by_handle[handle]
        if handle in by_handle:
            by_handle[handle].exchanges.append(exchange)
