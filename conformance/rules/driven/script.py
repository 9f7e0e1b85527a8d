"""An act's commands, lined up with the records that they gave rise to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import PurePath
from typing import Any

from msgspec import Struct, field

from corteza_ref.format.lines import MalformedError, parse_json

from ...evidence.conversation import Conversation, Exchange
from ...evidence.decoding import Decoder, Invalid, OtherVersion
from ...evidence.observation import Observation
from ...evidence.records import TYPES
from ...evidence.snapshot import Snapshot
from ...evidence.streams import parsed_streams


class Written(Struct, frozen=True):
    """A record, and where it lies."""

    path: str
    line: int
    record: dict[str, Any]
    end: int  # the offset at which its JSON is whole

    @property
    def type(self) -> str:
        kind: str = self.record["type"]
        return kind

    @property
    def place(self) -> dict[str, Any]:
        return {"path": self.path, "line": self.line}

    def is_on(self, disk: Snapshot) -> bool:
        return self.path in disk and len(disk[self.path].content or b"") >= self.end

    def arrived_during(self, exchange: Exchange) -> bool:
        return self.is_on(exchange.after) and not self.is_on(exchange.before)


class ScriptedTurn(Struct):
    id: str
    writer: tuple[str, str]  # the process, and the writer's handle in it
    exchanges: list[Exchange] = field(default_factory=list)  # the first began it
    records: list[Written] = field(default_factory=list)

    @property
    def stream(self) -> str | None:
        return next((each.path for each in self.written("turn_start", "turn_end")), None)

    def commands(self, name: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.name == name]

    def written(self, *types: str, during: Exchange | None = None) -> list[Written]:
        return [
            each
            for each in self.records
            if (not types or each.type in types) and (during is None or each.arrived_during(during))
        ]


class Script:
    """Records that break their schema are another rule's business, and the turns that have one are left out here."""

    def __init__(self, seen: Observation) -> None:
        assert seen.conversation
        self.seen = seen
        self.act = act = seen.conversation
        self.records, invalid = _own_records(seen)
        self.openings = {(each.process, each.command["writer"]): each for each in act.exchanges if each.name == "open"}
        silent = {(each.process, each.command["writer"]) for each in act.exchanges if switches_audit_off(each)}
        self.all_turns = [turn for turn in _turns(act) if turn.writer not in silent]
        uses = Counter(turn.id for turn in self.all_turns)
        self.turns = [turn for turn in self.all_turns if uses[turn.id] == 1 and turn.id not in invalid]
        for turn in self.turns:
            turn.records = [each for each in self.records if each.record.get("turn_id") == turn.id]

    def commands(self, *names: str) -> list[Exchange]:
        return [exchange for exchange in self.act.exchanges if exchange.name in names]

    def answers(self, *names: str) -> list[tuple[Exchange, dict[str, Any]]]:
        """The commands that were answered with a result, and those results."""
        return [(exchange, exchange.result) for exchange in self.commands(*names) if exchange.result is not None]

    def written(self, *types: str, during: Exchange) -> list[Written]:
        return [each for each in self.records if each.type in types and each.arrived_during(during)]

    def turn(self, exchange: Exchange, handle: str | None) -> ScriptedTurn | None:
        """The turn that a command means by this handle."""
        named = (turn for turn in self.turns if turn.exchanges[0].command["turn"] == handle)
        return next((turn for turn in named if turn.writer[0] == exchange.process), None)

    def source_of(self, exchange: Exchange, key: str) -> Exchange | None:
        """The command whose result held the opaque value that this one carries under `key`."""
        value = exchange.command.get(key)
        earlier = takewhile(lambda each: each is not exchange, self.act.exchanges)
        sources = [each for each in earlier if value is not None and (each.result or {}).get(key) == value]
        return sources[-1] if sources else None

    def leads_to(self, ref: object, turn: ScriptedTurn) -> bool:
        """Whether a turn ref names this turn, and its stream if any of its records got there."""
        if not isinstance(ref, dict) or ref.get("turn_id") != turn.id:
            return False
        return turn.stream in (None, self.relative(str(ref.get("stream"))))

    def ref_of(self, turn: ScriptedTurn) -> dict[str, str]:
        return {"stream": str(PurePath(self.act.root, turn.stream or "…")), "turn_id": turn.id}

    def relative(self, recorded: str) -> str:
        """A recorded path as a key of a snapshot, where it lies inside the audit directory."""
        path = PurePath(recorded)
        return path.relative_to(self.act.root).as_posix() if path.is_relative_to(self.act.root) else recorded

    def file_of(self, ref: dict[str, Any]) -> str:
        return f"{self.relative(ref['store'])}/{ref['hash']}"

    def holds(self, ref: dict[str, Any], disk: Snapshot, *allowed: object) -> bool:
        """Whether a JSON payload has one of these values. One that cannot be seen is given the benefit of the doubt."""
        name = self.file_of(ref)
        content = disk[name].content if name in disk else None
        if ref["status"] != "stored" or content is None or name in self.seen.planted:
            return True
        try:
            return parse_json(content) in allowed
        except MalformedError:
            return False


def switches_audit_off(exchange: Exchange) -> bool:
    return exchange.name == "configure" and exchange.command["config"].get("audit", {}).get("enabled") is False


def _own_records(found: Observation) -> tuple[list[Written], set[str]]:
    decoder = Decoder()
    records: list[Written] = []
    invalid: set[str] = set()
    for path, lines in parsed_streams(found.after).items():
        if path in found.before:
            continue
        raw_lines = (found.after[path].content or b"").split(b"\n")
        starts = [0, *accumulate(len(raw) + 1 for raw in raw_lines)]
        for line in lines:
            if line.record is None or line.record["type"] not in TYPES:
                continue
            decoded = decoder.decode_exactly(line.raw)
            if isinstance(decoded, Invalid):
                invalid.add(str(line.record.get("turn_id")))
            elif not isinstance(decoded, OtherVersion):
                end = starts[line.number - 1] + len(raw_lines[line.number - 1].rstrip())
                records.append(Written(path, line.number, line.record, end))
    return records, invalid


def _turns(act: Conversation) -> Iterator[ScriptedTurn]:
    by_handle: dict[tuple[str, str], ScriptedTurn] = {}
    for exchange in act.exchanges:
        handle = (exchange.process, str(exchange.command.get("turn")))
        if exchange.name == "begin_turn" and exchange.result:
            by_handle[handle] = ScriptedTurn(exchange.result["turn_id"], (exchange.process, exchange.command["writer"]))
            yield by_handle[handle]
        if handle in by_handle:
            by_handle[handle].exchanges.append(exchange)
