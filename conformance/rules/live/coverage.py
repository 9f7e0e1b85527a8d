"""A turn that lost a request record must not claim to have seen every request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from corteza_ref.format.lines import Record

from ..judgement import Judgement
from .gaps import Losses
from .life import Life
from .owed import OwedStream
from .records import REQUEST_TYPES, turn_of
from .stream import Line, Stream


def judge_coverage(life: Life, losses: Losses, judgement: Judgement) -> None:
    if life.obstructed or life.seen.unbuildable:
        for stream in life.streams:
            _judge_stream(stream, losses.matches.get(stream.path, []), judgement)


def _judge_stream(stream: Stream, matches: list[OwedStream], judgement: Judgement) -> None:
    written = _requests_by_turn(line.record for line in stream.records)
    faulted = _requests_by_turn(record for failure in stream.failures for record in failure.carried)
    lost = _requests_by_turn(record for failure in stream.failures for record in stream.lost_in(failure))
    endings = list(_endings(stream))
    for ordinal, (end, spans_a_gap) in enumerate(endings):
        turn = turn_of(end.record)
        due = min((_fewest_owed(owed, ordinal, len(endings)) for owed in matches if spans_a_gap), default=0)
        if lost[turn] or written[turn] < due:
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
        elif faulted[turn]:
            judgement.exercise("usage.lost-request", "usage.written-only")  # the writer saved the record


def _requests_by_turn(records: Iterable[Record]) -> Counter[str]:
    return Counter(turn_of(record) for record in records if record["type"] in REQUEST_TYPES)


def _endings(stream: Stream) -> Iterator[tuple[Line, bool]]:
    """Each turn_end, and whether a gap stands between it and its start."""
    starts: dict[str, int] = {}
    last_gap = 0
    for line in stream.records:
        if line.type == "gap":
            last_gap = line.number
        elif line.type == "turn_start":
            starts[turn_of(line.record)] = line.number
        elif line.type == "turn_end":
            yield line, last_gap > starts.get(turn_of(line.record), 0)


def _fewest_owed(owed: OwedStream, ordinal: int, ended: int) -> int:
    """Lost endings leave it open which turn of the clean run this is, so take the least that any of them owes."""
    unended = len(owed.requests) - ended
    if unended < 0:
        return 0
    return min(owed.requests if owed.overlapping else owed.requests[ordinal : ordinal + unended + 1])
