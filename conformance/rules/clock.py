"""Times are in UTC, and are when things happened. The runner reads the same clock as the writer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from operator import attrgetter

from ..evidence.activity import Activity
from ..evidence.conversation import Exchange
from ..evidence.observation import Clock
from ..evidence.script import Script
from ..evidence.streams import AnyLine
from .judgement import Judgement
from .rule import Rule, on_process, on_script

CLOCK_UTC = Rule(
    "clock.utc",
    statement="`ts`, `first_failure` and `last_failure` are in UTC, whatever the host's time zone.",
    hint="Convert the time to UTC before formatting it. Putting a `Z` after the local time does not.",
    requirements="RECORD-5",
    source="behaviour",
    needs="process",
)
CLOCK_ON_TIME = Rule(
    "clock.on-time",
    statement="`ts` is when the record fell due, and a gap's two times are those of its first and its last loss.",
    hint="Read the clock for each record. Set `first_failure` at the first loss after a gap, and `last_failure` at "
    "every loss.",
    requirements="RECORD-5 GAP-6",
    source="reading",
    needs="script",
)
CLOCK_FAR_OFF = Rule(
    "clock.far-off",
    statement="A record's time lies within the run of the program that wrote it.",
    hint="Nothing needs fixing if the program freezes its clock for tests. Otherwise check the units and the date "
    "format.",
    requirements="RECORD-5",
    source="reading",
    needs="program",
    level="warning",
)

_FIELDS = ("ts", "first_failure", "last_failure")
_SLACK = 0.25  # seconds, for a writer that reads a coarse or cached clock
_FAR_OFF = 60


@on_process
def _judge_zone(activity: Activity, judgement: Judgement) -> None:
    clock = activity.seen.clock
    if clock is None:
        return
    for line in (line for stream in activity.streams for line in stream.records):
        for key, text, time in _times(line):
            if clock.began - _FAR_OFF <= time <= clock.ended + _FAR_OFF:
                continue
            details = {"expected": f"about {_shown(clock.began)}", "found": text, **line.place}
            if _is_local(time, clock):
                judgement.fail(CLOCK_UTC, f"The `{key}` of this {line.type} is local time with a `Z`.", **details)
                return
            if not activity.seen.conversation:
                judgement.fail(CLOCK_FAR_OFF, f"The `{key}` of this {line.type} is far from the true time.", **details)
                return
    if activity.accountable:
        judgement.exercise(CLOCK_UTC, CLOCK_FAR_OFF)


@on_script
def _judge_times(script: Script, judgement: Judgement) -> None:
    clock = script.seen.clock
    if clock is None:
        return
    held_since = math.inf  # after a fault, a record may have been kept back and written later
    for exchange in sorted(script.exchanges, key=attrgetter("sent_at")):
        if exchange.faulted or exchange.excused:
            held_since = min(held_since, exchange.sent_at)
        for line in script.during(exchange) if script.is_sequential else ():
            earlier = (effect.answered_at for effect in exchange.performed if not line.is_on(effect.disk))
            due = min(held_since, max(earlier, default=exchange.sent_at))
            if not _require_within(judgement, line, "ts", due, exchange.answered_at, clock):
                return
    _judge_gap_times(script, clock, judgement)


def _judge_gap_times(script: Script, clock: Clock, judgement: Judgement) -> None:
    """Only where there is one writer, so that every command that left no record is this stream's loss."""
    if len(script.openings) != 1 or not script.is_sequential:
        return
    troubled: list[Exchange] = []
    lost: list[Exchange] = []
    for exchange in script.exchanges:
        lines = script.during(exchange)
        troubled += [exchange] * bool(exchange.faulted or exchange.excused)
        gaps = [line for line in lines if line.type == "gap"]
        if len(gaps) == 1 and troubled and not exchange.excused:
            counts_all = lost and gaps[0].declared_lost >= len(lost)
            first_by = (lost[0] if counts_all else exchange).answered_at
            last_from = (lost[-1] if counts_all else troubled[0]).sent_at
            _require_within(judgement, gaps[0], "first_failure", troubled[0].sent_at, first_by, clock)
            _require_within(judgement, gaps[0], "last_failure", last_from, troubled[-1].answered_at, clock)
        if lines:
            troubled, lost = troubled if exchange.excused else [], []
        elif exchange.excused and exchange.name in ("begin_turn", "request", "end_turn"):
            lost.append(exchange)


def _require_within(judgement: Judgement, line: AnyLine, key: str, start: float, end: float, clock: Clock) -> bool:
    for _, text, time in (found for found in _times(line) if found[0] == key and not _is_local(found[2], clock)):
        slack = _SLACK + 10 ** -len(text.partition(".")[2].removesuffix("Z"))  # the last digit may be cut or rounded
        message = f"The `{key}` of this {line.type} is not when it happened."
        details = {"expected": f"from {_shown(start)} to {_shown(end)}", "found": text, **line.place}
        return judgement.require(CLOCK_ON_TIME, start - slack <= time <= end + slack, message, **details)
    return True


def _is_local(time: float, clock: Clock) -> bool:
    """The offset may be added, as by labelling local time, or taken away, as by converting UTC once more."""
    middle, radius = (clock.began + clock.ended) / 2, (clock.ended - clock.began) / 2 + _FAR_OFF
    return abs(abs(time - middle) - abs(clock.utc_offset)) <= radius


def _times(line: AnyLine) -> Iterator[tuple[str, str, float]]:
    for key in _FIELDS if line.type == "gap" else _FIELDS[:1]:
        with suppress(TypeError, ValueError):  # absent, or else a matter for the schema
            yield key, line.get(key), datetime.fromisoformat(line.get(key)).timestamp()


def _shown(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
