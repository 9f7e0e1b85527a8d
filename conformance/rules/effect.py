"""Work that has one record before it and one after, such as a delivery, a dispatch or an expiry."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..evidence.conversation import Performed
from ..evidence.streams import AnyLine
from .gap.recorded import fail_unless_lost
from .judgement import Judgement
from .record import repeats
from .rule import Rule
from .scan import Span, StreamScan

EFFECT_ANNOUNCED = Rule(
    "effect.announced",
    statement="The record that starts an effect is in the stream before the effect happens.",
    hint="Write and flush the start record first, so that a crash during the effect leaves evidence of it.",
    requirements="HOST-4 TOOL-1",
    source="reading",
    needs="script",
)
EFFECT_UNRESOLVED = Rule(
    "effect.unresolved",
    statement="Every attempt, tool call, delivery, dispatch and capture has an ending. Without one its effect is "
    "unknown.",
    hint="If the process did not die and is not still running, write the ending on every path, errors and interrupts "
    "included.",
    requirements="REQUEST-1",
    level="warning",
    exercised_by=("request_end", "delivery_end"),
    explained_by=("fault", "death", "open-work"),
)


class Pairing(NamedTuple):
    work: str
    opener: str  # the type of the record that begins it
    rule: Rule | None = None  # what a start or an ending without the other breaks
    reusable: bool = False  # whether the same key may begin again
    unresolved: Rule = EFFECT_UNRESOLVED


def begin_effect(stream: StreamScan, pairing: Pairing, name: str, record: object, line: int) -> None:
    key = pairing.work, name
    if key in stream.spans and repeats(stream, line):
        return
    if pairing.reusable:
        if key in stream.spans:
            abandon_effect(stream, key)
    elif pairing.rule and (key in stream.spans or key in stream.closed_spans):
        stream.fail(pairing.rule, line, f"{_title(key)} is started a second time.")
    stream.spans[key] = Span(line, record, pairing.unresolved)


def end_effect(stream: StreamScan, pairing: Pairing, name: str, line: int) -> Any:
    """Give the record that began it, if that is there."""
    key = pairing.work, name
    span, closed = stream.spans.pop(key, None), stream.closed_spans.get(key, 0)
    stream.closed_spans[key] = line
    if span or (closed and repeats(stream, line)) or not pairing.rule:
        return span and span.record
    if closed and not pairing.reusable:
        stream.fail(pairing.rule, line, f"{_title(key)} already ended on line {closed}.")
    else:
        clause = f"{_title(key)} ends, with no {'intent' if pairing.work == 'expiry' else pairing.opener} before it"
        fail_unless_lost(stream, pairing.rule, line, clause, kind=pairing.opener, after=closed)
    return None


def abandon_effect(stream: StreamScan, key: tuple[str, str]) -> None:
    span = stream.spans.pop(key)
    if not any(hole.cause == "opaque" for hole in stream.holes.since(span.line)):
        stream.fail(span.unresolved, span.line, f"{_title(key)} has no ending.")


def require_announced(judgement: Judgement, start: AnyLine, effect: Performed, happened: str) -> None:
    message = f"{happened} before this {start.type} was in the stream."
    judgement.require(EFFECT_ANNOUNCED, start.is_on(effect.disk), message, **start.place)


def _title(key: tuple[str, str]) -> str:
    return f"{key[0].capitalize()} {key[1]}"
