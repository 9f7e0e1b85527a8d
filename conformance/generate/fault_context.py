"""What a fault is, and what it works with: a process to play in, and the means to say what `check` will find."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from corteza_ref.audit.settings import Limits

from .disk import Outage
from .generator import Generator, Session
from .host_turn import HostTurn
from .line_buffer import Line, LineBuffer
from .workload import begin

Place = Line | Path | LineBuffer
P = TypeVar("P", bound=Place)


class FaultContext:
    """One occurrence of one fault. It has an episode to itself, so no other fault touches its lines."""

    def __init__(self, generator: Generator) -> None:
        generator.is_healthy = False
        self.generator = generator
        self.rng = generator.rng
        self._session: Session | None = None

    @property
    def session(self) -> Session:
        self._session = self._session or self.generator.warm("host")
        return self._session

    @property
    def buffer(self) -> LineBuffer:
        return self.session.buffer

    def own_process(self, limits: Limits | None = None) -> Session:
        """Play in a new process, whose stream holds nothing else."""
        self._session = self.generator.spawn(limits=limits)
        return self._session

    def begin(self, **labels: Any) -> HostTurn:
        return begin(self.session, **labels)

    def plain_turn(self, **labels: Any) -> HostTurn:
        """Play a turn of one request."""
        turn = self.begin(**labels)
        turn.ask()
        turn.end()
        return turn

    def tool_turn(self, output: str | None = None) -> HostTurn:
        """Play a turn of a request, an allowed call and another request."""
        turn = self.begin()
        turn.ask(final=False)
        turn.use_tool(output)
        turn.ask()
        turn.end()
        return turn

    def unique_output(self, size: int = 200) -> str:
        """Make a tool output that no other call has."""
        return self.session.voice.document(self.generator.clock.new_id(), size)

    def payload_of(self, output: str) -> Path:
        return self.session.writer.store.directory / hashlib.sha256(output.encode()).hexdigest()

    def unique_payload(self) -> Path:
        """Play a turn whose `tool_payload` is the only record to cite this file."""
        output = self.unique_output()
        self.tool_turn(output)
        return self.payload_of(output)

    def find(self, event_type: str, index: int = 0) -> Line:
        return self.buffer.find(event_type, index)

    def tear(self, data: bytes) -> bytes:
        """Cut a line so that it lacks more than its LF."""
        return data[: self.rng.between(1, len(data) - 2)]

    def lose(self, event_type: str, count: int = 1, *, torn: bool = False) -> None:
        """Fill the disk for `count` records, from the next of this type on."""
        self.session.disk.outage = Outage(event_type, count, self.tear if torn else None)
        self.generator.answers.summary.lost_records += count

    def expect_gap(self) -> Line:
        return self.expect_hole("gap.recorded", self.find("gap"))

    def expect_unresolved(self, turn: HostTurn) -> Line:
        turn.status = turn.usage = None
        return self.expect("turn.unresolved", self.find("turn_start"))

    def expect_hole(self, rule: str, line: Line) -> Line:
        """Expect a finding on a line that may stand for any record that is missed later in the stream."""
        self.buffer.has_holes = True
        return self.expect(rule, line)

    def expect_unless_excused(self, rule: str, line: Line) -> Line:
        """Expect a finding about a missing record that could have stood anywhere earlier in the stream."""
        if not self.buffer.has_holes:
            return self.expect(rule, line)
        for possible in (rule, "gap.covers-missing", "gap.after-torn-line"):
            self.expect(possible, line, required=False)
        return line

    def expect(self, rule: str, place: P, number: int | None = None, *, required: bool = True) -> P:
        """`number` is for a line of a file that is no stream."""
        answers = self.generator.answers
        self._on_settling(place, lambda path, line: answers.finding(rule, path, line or number, required=required))
        return place

    def list_under(self, section: str, place: Place, **fields: str) -> None:
        answers = self.generator.answers
        self._on_settling(place, lambda path, line: answers.add(section, {**fields, "path": path, "line": line}))

    def _on_settling(self, place: Place, answer: Callable[[str, int | None], None]) -> None:
        """Give an answer once the place has its line number."""
        if isinstance(place, Line):
            path = next(session.buffer.path for session in self.generator.sessions if place in session.buffer.lines)
        else:
            path = place.path if isinstance(place, LineBuffer) else self.generator.relative(place)
        self.generator.on_settling.append(lambda: answer(path, place.number if isinstance(place, Line) else None))


# honest: the reference writer met trouble. damage: the files were altered later. violation: a wrong writer's output.
Kind = Literal["honest", "damage", "violation"]
Injection = Callable[[FaultContext], Place | None]


@dataclass(frozen=True, eq=False)
class Fault:
    name: str
    kind: Kind
    about: str
    inject: Injection
    turns: int = 1
    portable: bool = True  # whether git and a wheel can carry it
    hazard: bool = False  # whether it can block or stop a program that merely copies the directory


FAULTS: dict[str, Fault] = {}


def fault(
    kind: Kind, about: str, *, turns: int = 1, portable: bool = True, hazard: bool = False
) -> Callable[[Injection], Injection]:
    """Register a function, which gives the fault's place, under its own name."""

    def register(inject: Injection) -> Injection:
        name = inject.__name__.replace("_", "-")
        FAULTS[name] = Fault(name, kind, about, inject, turns, portable and not hazard, hazard)
        return inject

    return register
