"""Lays streams out on one axis. Turns take seconds and streams lie days apart, so the axis squeezes idle time."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from math import log1p
from statistics import median
from typing import NamedTuple

from ...model.report import GradedFinding, Report
from ...model.results import Lane, Mark
from ...rules.catalogue import CATALOGUE
from ...wording import count

MAX_LANES = 60
MAX_DEPTH = 4
MAX_FINDING_MARKS = 200  # in one lane
_TICKS = 5
_TIMESTAMP = re.compile(r'"ts": ?"([^"]+)"')
_TROUBLE = ("error", "warning", "tear", "gap", "unresolved")  # worst first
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
    standing: str
    remark: str


class Chart(NamedTuple):
    tracks: list[Track]
    ticks: list[tuple[float, datetime]]


class _Span(NamedTuple):
    item: Mark
    start: datetime | None
    end: datetime | None


def lay_out_timeline(report: Report) -> Chart | None:
    """A stream with a finding gets a lane even if its turns were not kept."""
    lanes = {lane.path: lane for lane in report.timeline}
    findings: dict[str, list[GradedFinding]] = {}
    for finding in report.findings if lanes else ():
        if finding.path and finding.level != "note" and (finding.path in lanes or _is_in_a_stream(finding)):
            findings.setdefault(finding.path, []).append(finding)
    items = {path: [*map(_of_mark, lane.marks)] for path, lane in lanes.items()}
    for path, found in findings.items():
        items.setdefault(path, []).extend(map(_of_finding, found[:MAX_FINDING_MARKS]))
    spans = {path: _spans(items[path]) for path in sorted(items, key=lambda path: _trouble(items[path]))[:MAX_LANES]}
    if not any(spans.values()):
        return None
    axis = _axis({time for each in spans.values() for span in each for time in (span.start, span.end) if time})
    tracks = [_track(path, spans[path], axis, lanes.get(path), findings.get(path, ())) for path in spans]
    tracks.sort(key=lambda track: (track.standing != "fail", min((shape.x for shape in track.shapes), default=100)))
    return Chart(tracks, _ticks(axis))


def _is_in_a_stream(finding: GradedFinding) -> bool:
    return bool(finding.line) and CATALOGUE[finding.rule].area not in ("transcript", "job")


def _trouble(items: Sequence[Mark]) -> int:
    kinds = {item.kind for item in items}
    return next((rank for rank, kind in enumerate(_TROUBLE) if kind in kinds), len(_TROUBLE) + (not items))


def _of_mark(mark: Mark) -> Mark:
    kind = mark.kind
    if kind == "turn":
        kind = "unresolved" if mark.end is None else "turn" if mark.status in (None, "done") else "ended"
    status = "unresolved" if kind == "unresolved" else mark.status
    when = " to ".join(filter(None, (mark.start, mark.end)))
    label = " · ".join(filter(None, (f"{mark.kind}: {mark.label}", status, f"line {mark.line}", when)))
    return Mark(kind, label, mark.line, mark.start, mark.end)


def _of_finding(finding: GradedFinding) -> Mark:
    excerpt, line = finding.excerpt, finding.line or 0
    up_to_it = excerpt.lines[: max(0, line - excerpt.first_line + 1)] if excerpt else ()
    times = _TIMESTAMP.findall("".join(up_to_it))
    label = " · ".join(
        filter(None, (f"{finding.level}: {finding.rule}", f"line {line}" if line else "", finding.message))
    )
    return Mark(finding.level, label, line, times[-1] if times else None)


def _spans(items: Sequence[Mark]) -> list[_Span]:
    """A torn line has no time of its own, so it takes that of the mark before it, or else the one after."""
    items = sorted(items, key=lambda item: item.line)
    latest = next(filter(None, (_instant(item.start) for item in items)), None)
    spans = []
    for item in items:
        end = _instant(item.end)
        start = _instant(item.start) or end or latest
        latest = end or start
        spans.append(_Span(item, start, end))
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


def _track(
    path: str,
    spans: list[_Span],
    axis: dict[datetime | None, float],
    lane: Lane | None,
    findings: Sequence[GradedFinding],
) -> Track:
    busy_until = [0.0] * MAX_DEPTH  # turns that overlap are stacked
    shapes = []
    for item, start, end in spans:
        x = axis.get(start, _MARGIN)
        width = max(0.0, axis.get(end, x) - x)
        depth = 0
        if item.kind in ("turn", "ended", "unresolved"):
            depth = next((row for row, until in enumerate(busy_until) if until <= x), MAX_DEPTH - 1)
            busy_until[depth] = max(busy_until[depth], x + width)
        place = f"{path}:{item.line}" if item.line else path
        shapes.append(Shape(item.kind, x, round(width, 2), depth, item.label, place))
    shapes.sort(key=lambda shape: (shape.kind == "error", shape.kind in _TROUBLE))  # damage is drawn on top
    undrawn = max(0, len(findings) - MAX_FINDING_MARKS) + (lane.unlisted if lane else 0)
    remarks = (
        findings and count(sum(each.occurrences for each in findings), "finding"),
        undrawn and f"{count(undrawn, 'more mark')} not drawn",
        "turns not drawn" if lane is None else not spans and "no turns",
    )
    standing = "fail" if any(each.blocking for each in findings) else "warn" if findings else ""
    folder, _, name = path.rpartition("/")
    depth = 1 + max((shape.depth for shape in shapes), default=0)
    return Track(name, folder, path, shapes, depth, standing, ", ".join(str(each) for each in remarks if each))
