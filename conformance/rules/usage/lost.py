"""A turn that lost a request record neither counts it, nor claims to have seen every request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ...evidence.activity import ATTEMPT_TYPES, Activity, ExpectedStream
from ...evidence.streams import AnyLine
from ...evidence.written import WrittenStream
from ..consequences import AFTER_A_WRONG_TOTAL
from ..gap.losses import losses_of
from ..judgement import Judgement
from ..rule import Rule, on_process
from ..scan import Cause, StreamScan

USAGE_COUNTS_LOST_RECORD = Rule(
    "usage.counts-lost-record",
    statement="A turn's request ids and request sum leave out the records that the writer lost.",
    hint="Add a request record's ids and usage to its turn only after the write has succeeded.",
    requirements="REQUEST-7 USAGE-3",
    source="reading",
    level_at_rest="warning",
    formerly="usage.written-only",
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.request-sum usage.cost-sum request.listed",
)
USAGE_LOST_REQUEST = Rule(
    "usage.lost-request",
    statement="A turn that lost a request record has `request_coverage` partial.",
    hint="Have the append report whether the record was written, and mark the turn partial when it was not. Only "
    "written records may stand behind `complete`.",
    requirements="USAGE-4",
    needs="process",
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.coverage* usage.counts-lost-record",
)


def fail_or_excuse(
    stream: StreamScan, rule: Rule, line: int, message: str, causes: set[Cause], details: dict[str, Any]
) -> None:
    """Judge a claim that rests on a record that is not there. The writer knew of a gap, but not of later damage."""
    if not causes:
        stream.fail(rule, line, message, **details)
    elif "damage" not in causes:
        stream.fail(USAGE_COUNTS_LOST_RECORD, line, message, **details)


@on_process
def _judge_coverage(activity: Activity, judgement: Judgement) -> None:
    if activity.obstructed or activity.seen.unbuildable:
        for stream in activity.streams:
            _judge_stream(stream, losses_of(activity).matches.get(stream.path, []), judgement)


def _judge_stream(stream: WrittenStream, matches: list[ExpectedStream], judgement: Judgement) -> None:
    written = _requests_by_turn(stream.records)
    faulted = _requests_by_turn(record for failure in stream.failures for record in failure.carried)
    lost = _requests_by_turn(record for failure in stream.failures for record in stream.lost_in(failure))
    endings = list(_endings(stream))
    for ordinal, (end, spans_a_gap) in enumerate(endings):
        turn = end.turn_id
        due = min((_fewest_owed(owed, ordinal, len(endings)) for owed in matches if spans_a_gap), default=0)
        if lost[turn] or written[turn] < due:
            coverage = end.get("request_coverage")
            judgement.require(
                USAGE_LOST_REQUEST,
                coverage == "partial",
                "A request record of this turn did not reach the stream, but its coverage does not say so.",
                path=stream.path,
                line=end.number,
                expected="partial",
                found=coverage,
            )
        elif faulted[turn]:
            judgement.exercise(USAGE_LOST_REQUEST, USAGE_COUNTS_LOST_RECORD)  # the writer saved the record


def _requests_by_turn(lines: Iterable[AnyLine]) -> Counter[str]:
    return Counter(line.turn_id for line in lines if line.type in ATTEMPT_TYPES)


def _endings(stream: WrittenStream) -> Iterator[tuple[AnyLine, bool]]:
    """Each turn_end, and whether a gap stands between it and its start."""
    starts: dict[str, int] = {}
    last_gap = 0
    for line in stream.records:
        if line.type == "gap":
            last_gap = line.number
        elif line.type == "turn_start":
            starts[line.turn_id] = line.number
        elif line.type == "turn_end":
            yield line, last_gap > starts.get(line.turn_id, 0)


def _fewest_owed(owed: ExpectedStream, ordinal: int, ended: int) -> int:
    """Lost endings leave it open which turn of the clean run this is, so take the least that any of them owes."""
    unended = len(owed.requests) - ended
    if unended < 0:
        return 0
    return min(owed.requests if owed.overlapping else owed.requests[ordinal : ordinal + unended + 1])
