"""Lays streams out on one axis. Turns take seconds and streams lie days apart, so the axis squeezes idle time."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from math import log1p
from statistics import median
from typing import NamedTuple

from ...model.results import Lane, Mark

MAX_LANES = 60
MAX_DEPTH = 4
_TICKS = 5
_MARGIN = 1.5  # percent, like every position here


class Shape(NamedTuple):
    kind: str
    x: float
    width: float
    depth: int
    label: str
    place: str


class Track(NamedTuple):
    name: str
    folder: str
    path: str
    shapes: list[Shape]
    depth: int
    unlisted: int


class Chart(NamedTuple):
    tracks: list[Track]
    ticks: list[tuple[float, datetime]]
    hidden_lanes: int


class _Span(NamedTuple):
    mark: Mark
    start: datetime | None
    end: datetime | None


def lay_out_timeline(lanes: Sequence[Lane]) -> Chart | None:
    drawable = [lane for lane in lanes if lane.marks]
    damaged_first = sorted(drawable, key=lambda lane: all(_kind(mark) in ("turn", "ended") for mark in lane.marks))
    spans = {lane.path: _spans(lane) for lane in damaged_first[:MAX_LANES]}
    if not spans:
        return None
    axis = _axis({time for each in spans.values() for span in each for time in (span.start, span.end) if time})
    tracks = [_track(lane, spans[lane.path], axis) for lane in damaged_first[:MAX_LANES]]
    tracks.sort(key=lambda track: min(shape.x for shape in track.shapes))
    return Chart(tracks, _ticks(axis), len(drawable) - len(tracks))


def _spans(lane: Lane) -> list[_Span]:
    """A torn line has no time of its own, so it takes that of the mark before it, or else the one after."""
    marks = sorted(lane.marks, key=lambda mark: mark.line)
    latest = next(filter(None, (_instant(mark.start) for mark in marks)), None)
    spans = []
    for mark in marks:
        end = _instant(mark.end)
        start = _instant(mark.start) or end or latest
        latest = end or start
        spans.append(_Span(mark, start, end))
    return spans


def _instant(text: str | None) -> datetime | None:
    try:
        time = datetime.fromisoformat(text or "")
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _axis(times: set[datetime]) -> dict[datetime | None, float]:
    """Keeps the order of events, while a step grows only with the logarithm of the time that it took."""
    ordered = sorted(times)
    if len(ordered) < 2:
        return dict.fromkeys(ordered, 50.0)
    pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(ordered)]
    usual = median(pauses)
    offsets = [0.0, *accumulate(min(3.0, 0.3 + log1p(pause / usual)) for pause in pauses)]
    scale = (100 - 2 * _MARGIN) / offsets[-1]
    return {time: round(_MARGIN + offset * scale, 2) for time, offset in zip(ordered, offsets, strict=True)}


def _ticks(axis: dict[datetime | None, float]) -> list[tuple[float, datetime]]:
    known = [(x, time) for time, x in axis.items() if time]
    ticks: list[tuple[float, datetime]] = []
    for step in range(_TICKS if known else 0):
        target = 100 * step / (_TICKS - 1)
        tick = known[min(bisect_left(known, target, key=lambda each: each[0]), len(known) - 1)]
        if not ticks or tick[0] - ticks[-1][0] > 16:
            ticks.append(tick)
    return ticks


def _track(lane: Lane, spans: list[_Span], axis: dict[datetime | None, float]) -> Track:
    busy_until = [0.0] * MAX_DEPTH  # turns that overlap are stacked
    shapes = []
    for mark, start, end in spans:
        x = axis.get(start, _MARGIN)
        width = max(0.0, axis.get(end, x) - x)
        depth = 0
        if mark.kind == "turn":
            depth = next((row for row, until in enumerate(busy_until) if until <= x), MAX_DEPTH - 1)
            busy_until[depth] = max(busy_until[depth], x + width)
        shapes.append(Shape(_kind(mark), x, round(width, 2), depth, _label(mark), f"{lane.path}:{mark.line}"))
    shapes.sort(key=lambda shape: shape.kind in ("gap", "tear"))  # damage is drawn on top
    folder, _, name = lane.path.rpartition("/")
    return Track(name, folder, lane.path, shapes, 1 + max(shape.depth for shape in shapes), lane.unlisted)


def _kind(mark: Mark) -> str:
    if mark.kind != "turn":
        return mark.kind
    if mark.end is None:
        return "unresolved"
    return "turn" if mark.status in (None, "done") else "ended"


def _label(mark: Mark) -> str:
    status = "unresolved" if _kind(mark) == "unresolved" else mark.status
    when = " to ".join(filter(None, (mark.start, mark.end)))
    return " · ".join(filter(None, (f"{mark.kind}: {mark.label}", status, f"line {mark.line}", when)))
