"""A turn that lost a request record must not claim to have seen every request."""

from __future__ import annotations

from ..judgement import Judgement
from .gaps import Losses
from .life import Life
from .owed import OwedStream
from .records import REQUEST_TYPES
from .stream import Line, Stream


def judge_coverage(life: Life, losses: Losses, judgement: Judgement) -> None:
    if not (life.obstructed or life.seen.unbuildable):
        return
    for stream in life.streams:
        ends = [line for line in stream.records if line.type == "turn_end"]
        faulted = [record for failure in stream.failures for record in failure.carried]
        lost = [record for failure in stream.failures for record in stream.lost_in(failure)]
        for ordinal, end in enumerate(ends):
            own = [line for line in stream.records if line.record.get("turn_id") == end.record.get("turn_id")]
            written = sum(line.type in REQUEST_TYPES for line in own)
            due = min(
                (_fewest_owed(owed, ordinal, len(ends)) for owed in losses.matches.get(stream.path, ())), default=0
            )
            if _has_request_of(end, lost) or (written < due and _has_gap_within(stream, own, end)):
                coverage = end.record.get("request_coverage")
                judgement.require(
                    "usage.lost-request",
                    coverage == "partial",
                    "A request record of this turn did not reach the stream, but its coverage does not say so.",
                    path=stream.path,
                    line=end.number,
                    expected="partial",
                    found=coverage,
                )
            elif _has_request_of(end, faulted):
                judgement.exercise("usage.lost-request")  # the writer saved the record


def _has_request_of(end: Line, records: list[dict[str, object]]) -> bool:
    turn = end.record.get("turn_id")
    return any(record["type"] in REQUEST_TYPES and record.get("turn_id") == turn for record in records)


def _fewest_owed(owed: OwedStream, ordinal: int, ended: int) -> int:
    """Lost endings leave it open which turn of the clean run this is, so take the least that any of them owes."""
    unended = len(owed.requests) - ended
    if unended < 0:
        return 0
    return min(owed.requests if owed.overlapping else owed.requests[ordinal : ordinal + unended + 1])


def _has_gap_within(stream: Stream, own: list[Line], end: Line) -> bool:
    start = own[0].number if own[0].type == "turn_start" else 0
    return any(line.type == "gap" and start < line.number < end.number for line in stream.records)
