"""The few fields that totals need, decoded without building the rest of each record, and the damage among them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

import msgspec

from ..format.events import EVENTS
from ..format.lines import Batch, MalformedError, Record, is_current, parse_record, rewrites
from ..providers.usage import TOTAL, find_count, normalise_usage
from ..providers.values import MAX_COUNT, at, count_at
from .sources import Streams

_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)] | None
_MAX_LEARNT_TYPES = 64
_MAX_FRAGMENTS = 64


class Counts(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A usage object under the format's own names. None means unknown."""

    input_tokens: _Count = None
    output_tokens: _Count = None
    total_tokens: _Count = None
    cache_read_input_tokens: _Count = None
    cache_creation_input_tokens: _Count = None
    cache_creation: Any = None
    cost: Annotated[float, msgspec.Meta(ge=0, le=MAX_COUNT)] | None = None


class Route(msgspec.Struct, gc=False):
    model: str | None = None
    provider: str | None = None


class Event(msgspec.Struct, gc=False, tag_field="type"):
    version: Literal[1] = 1


class InTurn(Event):
    turn_id: str | None = None
    ts: str | None = None


class TurnStart(InTurn, tag="turn_start"):
    job_id: str | None = None
    role: str | None = None
    model: str | None = None
    provider: str | None = None
    session_id: str | None = None
    session_key: str | None = None
    owner: str | None = None


class TurnEnd(InTurn, tag="turn_end"):
    job_id: str | None = None
    role: str | None = None
    usage: Counts | None = None
    usage_coverage: str | None = None
    route: Route | None = None
    request_coverage: str | None = None


class RequestStart(InTurn, tag="request_start"):
    attempt_id: str | None = None
    provider: str | None = None


class RequestEnd(InTurn, tag="request_end"):
    attempt_id: str | None = None
    provider: str | None = None
    wire: str | None = None
    requested_model: str | None = None
    reported_model: str | None = None
    stop_reason: str | None = None
    usage: Counts | None = None
    raw_usage: Any = None


class RequestError(RequestEnd, tag="request_error"):
    pass


class Gap(Event, tag="gap"):
    ts: str | None = None
    stream_id: str | None = None
    first_failure: str | None = None
    lost_records: _Count = None


class Damage(msgspec.Struct):
    lost_records: int = 0
    streams_with_unknown_loss: int = 0
    malformed_lines: int = 0
    other_version_records: int = 0


class Scanner:
    """Gives the events of the `wanted` types, and counts the rest's damage. Only gaps that pass `counts` are summed."""

    def __init__(
        self, streams: Streams, wanted: Sequence[type[Event]], counts: Callable[[Gap], bool] = lambda gap: True
    ) -> None:
        self.damage = Damage()
        self.first_damage: str | None = None
        self._streams, self._counts = streams, counts
        kinds: list[type[Event]] = [*wanted, Gap]
        self._wanted = {str(kind.__struct_config__.tag): kind for kind in kinds}
        self._kinds = frozenset(kinds)
        self._types: dict[str, type] = dict(self._wanted)
        self._learn(*EVENTS)
        self._lost: dict[str, int] = {}  # By stream id, so that a copy adds nothing.
        self._fragments: list[bytes] = []  # The lines before, if they were cut short and nothing has explained them.
        self._loss_unknown = False

    def scan(self, path: str, batches: Iterable[Batch]) -> Iterator[list[Any]]:
        """Yield one stream's events, a batch at a time."""
        self._fragments, self._loss_unknown, empty, lost, stream_id = [], False, True, 0, None
        for batch in batches:
            empty, events = False, self._events(batch)
            for gap in [event for event in events if type(event) is Gap]:
                stream_id = stream_id or gap.stream_id
                if self._counts(gap):
                    lost += gap.lost_records or 0
                    self._loss_unknown |= gap.lost_records is None
            yield events
        if lost > (known := self._lost.get(stream_id or path, 0)):
            self._lost[stream_id or path] = lost
            self.damage.lost_records += lost - known
        self.damage.streams_with_unknown_loss += empty or self._loss_unknown or bool(self._fragments)

    def _events(self, batch: Batch) -> list[Any]:
        events: list[Event | None] = []
        lines, is_ordinary = iter(batch.lines), batch.is_ordinary
        while (done := len(events)) < len(batch.lines):
            if self._fragments or not is_ordinary:
                events.append(self._exact_event(batch.first_line + done, next(lines)))
                continue
            try:
                # The typed decoder refuses whatever is unusual. What it decoded before that stays in the list.
                events.extend(map(self._decode, lines))
            except (ValueError, RecursionError):
                events.append(self._exact_event(batch.first_line + len(events), batch.lines[len(events)]))
        kinds = self._kinds
        return [event for event in events if type(event) in kinds]

    def _exact_event(self, number: int, line: bytes) -> Event | None:
        try:
            record = parse_record(line)
        except MalformedError as error:
            self.damage.malformed_lines += 1
            self.first_damage = self.first_damage or "{}:{}: {}".format(*self._streams.place(number), error)
            if not line.isspace():
                self._fragments[_MAX_FRAGMENTS - 1 :] = [line]
            return None
        if self._fragments:
            self._loss_unknown |= record["type"] != "gap" and not all(rewrites(torn, line) for torn in self._fragments)
            self._fragments = []
        if not is_current(record):
            self.damage.other_version_records += 1
            return None
        if kind := self._wanted.get(record["type"]):
            return _project(kind, record)
        self._learn(record["type"])
        return None

    def _learn(self, *names: str) -> None:
        """The set of types is open, so the decoder learns to pass over each as it is met."""
        new = [name for name in names if name not in self._types and name.isascii() and name.isidentifier()]
        if new and len(self._types) < _MAX_LEARNT_TYPES:
            self._types |= {name: msgspec.defstruct("Other", [], bases=(Event,), tag=name) for name in new}
            union: Any = reduce(or_, self._types.values())
            self._decode: Callable[[bytes], Event] = msgspec.json.Decoder(union).decode


def read_counts(usage: object) -> Counts:
    """Read any usage value. A reported total may keep its provider's names, and R may write a count as 1e+05."""
    cost = at(usage, "cost")
    counts = Counts(
        **normalise_usage(usage), cost=cost if type(cost) in (int, float) and 0 <= cost <= MAX_COUNT else None
    )
    counts.total_tokens = find_count(usage, TOTAL)
    return counts


def _text(value: object) -> str | None:
    """Lone surrogates are spelt out, since no encoder takes them."""
    return value.encode(errors="backslashreplace").decode() if type(value) is str else None


_READERS: dict[str, Callable[[Any], Any]] = {
    "version": lambda _: 1,
    "usage": lambda usage: read_counts(usage) if usage else None,
    "raw_usage": lambda raw_usage: raw_usage,
    "route": lambda route: Route(_text(at(route, "model")), _text(at(route, "provider"))),
    "lost_records": count_at,
}


def _project(kind: type[Event], record: Record) -> Event:
    """A field of the wrong type reads as a missing one."""
    return kind(*(_READERS.get(name, _text)(record.get(name)) for name in kind.__struct_fields__))
