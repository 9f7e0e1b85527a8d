"""The few fields that usage totals need, decoded without building the rest of each record."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

import msgspec

from ..format.lines import Record
from ..providers.usage import normalise_usage
from ..providers.values import MAX_COUNT, at, count_at, text_at

_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)] | None
_MAX_LEARNT_TYPES = 64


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


class Event(msgspec.Struct, gc=False, kw_only=True, tag_field="type"):
    version: Literal[1] = 1


class TurnStart(Event, tag="turn_start"):
    turn_id: str
    ts: str = ""
    job_id: str | None = None
    role: str | None = None
    model: str | None = None


class TurnEnd(Event, tag="turn_end"):
    turn_id: str
    ts: str = ""
    job_id: str | None = None
    role: str | None = None
    usage: Counts | None = None
    usage_coverage: str | None = None
    route: Route | None = None
    request_coverage: str | None = None


class Gap(Event, tag="gap"):
    ts: str = ""
    stream_id: str | None = None
    lost_records: _Count = None


class Projector:
    """`decode` is fast and refuses whatever is unusual. Parse such a line exactly, and give it to `project`."""

    def __init__(self) -> None:
        self._types: dict[str, type] = {"turn_start": TurnStart, "turn_end": TurnEnd, "gap": Gap}
        self.decode = msgspec.json.Decoder(TurnStart | TurnEnd | Gap).decode

    def project(self, record: Record) -> Event | None:
        """Return None for a record that no total needs, or a turn's record that has no id."""
        kind, turn_id, ts = record["type"], record.get("turn_id"), text_at(record, "ts") or ""
        if kind == "gap":
            return Gap(ts, text_at(record, "stream_id"), count_at(record, "lost_records"))
        if kind not in ("turn_start", "turn_end") or not isinstance(turn_id, str):
            self._learn(kind)
            return None
        shared = (turn_id, ts, text_at(record, "job_id"), text_at(record, "role"))
        if kind == "turn_start":
            return TurnStart(*shared, model=text_at(record, "model"))
        return TurnEnd(
            *shared,
            usage=read_counts(record.get("usage")),
            usage_coverage=text_at(record, "usage_coverage"),
            route=Route(text_at(record, "route", "model")),
            request_coverage=text_at(record, "request_coverage"),
        )

    def _learn(self, kind: str) -> None:
        """The set of types is open, so `decode` learns to pass over each as it is met."""
        if kind not in self._types and kind.isascii() and kind.isidentifier() and len(self._types) < _MAX_LEARNT_TYPES:
            self._types[kind] = msgspec.defstruct("Other", [], bases=(Event,), tag=kind)
            self.decode = msgspec.json.Decoder(reduce(or_, self._types.values())).decode


def read_counts(usage: object) -> Counts:
    """Read any usage value. A reported total may keep its provider's names, and R may write a count as 1e+05."""
    cost = at(usage, "cost")
    known = type(cost) in (int, float) and 0 <= cost <= MAX_COUNT
    return Counts(**normalise_usage(usage), cost=cost if known else None)
