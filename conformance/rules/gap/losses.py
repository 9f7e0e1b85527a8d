"""Gives each stream its verdict. Stream ids are opaque, so streams are paired with the expected ones by fit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from msgspec import Struct, field

from ...evidence.activity import ATTEMPT_TYPES, Activity, ExpectedRecords, ExpectedStream, is_maintenance
from ...evidence.streams import AnyLine
from ...evidence.written import WrittenStream
from ..judgement import Judgement
from ..rule import on_process
from .recorded import GAP_COVERS_MISSING
from .verdict import GAP_COMES_FIRST, GAP_EXACT_COUNT, GAP_RECOVERY, NO_RECOVERY, LossCheck


class Losses(Struct):
    """What the comparison with the clean runs found. It has no `checks` where there could be none."""

    certain: bool  # at least one record that fell due is not in any stream
    checks: list[LossCheck] = field(default_factory=list)
    matches: dict[str, list[ExpectedStream]] = field(default_factory=dict)  # what each stream may have owed, by path


@lru_cache(maxsize=1)  # the rules on notices and on coverage ask too
def losses_of(activity: Activity) -> Losses:
    observational = [stream for stream in activity.streams if not is_maintenance(stream.path)]
    losses = Losses(any(stream.lost_in(failure) for stream in observational for failure in stream.failures))
    streams, expected = activity.accountable, activity.expected
    if expected is None:
        return losses
    if not expected.streams or (activity.seen.program and _has_other_failures(streams, expected)):
        traced = (stream for stream in streams if stream.traced)
        losses.checks = [LossCheck(activity, [stream], _implied_stream(stream, expected)) for stream in traced]
    elif len(streams) <= len(expected.streams):
        losses.checks = _pair(activity, streams, expected.streams, losses)
    elif len(expected.streams) == 1:
        losses.checks = [LossCheck(activity, streams, expected.streams[0])]
    losses.certain |= not activity.seen.killed and sum(check.missing for check in losses.checks) > 0
    return losses


@on_process
def _judge_gaps(activity: Activity, judgement: Judgement) -> None:
    checks = losses_of(activity).checks
    for stream in () if checks else activity.streams:
        if stream.traced and not is_maintenance(stream.path):
            _judge_by_trace(activity, stream, judgement)
    for check in checks:
        if (check.obstructed or activity.seen.unbuildable) and check.went_on:
            judgement.exercise(GAP_RECOVERY, GAP_COMES_FIRST, GAP_EXACT_COUNT)
            if check.obstructed and not (check.missing or check.declared):
                judgement.exercise(GAP_COVERS_MISSING)  # it saved every record, so it will never have a gap to show
        check.report(judgement)
        if check.verdict == "correct" and check.traced and len(check.parts) == 1:
            _judge_order(check.parts[0], judgement)


def _pair(
    activity: Activity, streams: list[WrittenStream], expected: Sequence[ExpectedStream], losses: Losses
) -> list[LossCheck]:
    """As many streams as possible get an expected stream that they honour. The rest are paired in order."""
    streams = streams + [activity.absent_stream] * (len(expected) - len(streams))

    @cache
    def check(stream: WrittenStream, due: ExpectedStream) -> LossCheck:
        return LossCheck(activity, [stream], due)

    def honours(stream: WrittenStream, due: ExpectedStream) -> bool:
        return check(stream, due).verdict == "correct"

    holder = _match(len(streams), lambda index, slot: honours(streams[index], expected[slot]))
    spare = (index for index in range(len(streams)) if index not in holder.values())
    pairs = [(streams[holder[slot] if slot in holder else next(spare)], due) for slot, due in enumerate(expected)]
    for stream, due in pairs:
        losses.matches[stream.path] = [other for other in set(expected) if other == due or honours(stream, other)]
    return [check(*pair) for pair in pairs]


def _match(size: int, fits: Callable[[int, int], bool]) -> dict[int, int]:
    """A largest one-to-one matching, by augmenting paths, as the holder of each slot."""
    holder: dict[int, int] = {}

    def seat(index: int, tried: set[int]) -> bool:
        for slot in sorted(range(size), key=lambda slot: (slot in holder, slot != index)):
            if slot not in tried and fits(index, slot):
                tried.add(slot)
                if slot not in holder or seat(holder[slot], tried):
                    holder[slot] = index
                    return True
        return False

    for index in range(size):
        seat(index, set())
    return holder


def _judge_order(stream: WrittenStream, judgement: Judgement) -> None:
    """A failed write shows which record was lost, where types alone would let a later one stand in for it."""
    for failure in stream.failures:
        later = stream.fresh_after(failure.at)
        if not later:
            continue
        judgement.exercise(GAP_COMES_FIRST)
        since = (line for line in stream.records if line.arrived is not None and line.arrived > failure.at)
        if (lost := stream.lost_in(failure)) and not any(
            line.type == "gap" and line.number <= later[0].number for line in since
        ):
            message = f"A {lost[0].type} was lost, and this {later[0].type} follows with no gap before it."
            symptom = "" if any(line.type == "gap" for line in later) else "undercounted (no gap)"
            judgement.fail(GAP_COMES_FIRST, message, path=stream.path, line=later[0].number, symptom=symptom)
            return


def _judge_by_trace(activity: Activity, stream: WrittenStream, judgement: Judgement) -> None:
    """All that can be said with nothing owed to compare against."""
    _judge_order(stream, judgement)
    if not stream.failures:
        return
    last = stream.failures[-1].at
    if any(line.arrived is not None and line.arrived > last for other in activity.streams for line in other.records):
        judgement.exercise(GAP_RECOVERY)
    elif activity.seen.recovered and not activity.seen.killed:
        judgement.fail(GAP_RECOVERY, NO_RECOVERY, path=stream.path)


def _implied_stream(stream: WrittenStream, expected: ExpectedRecords) -> ExpectedStream:
    """What a stream must have held, for a host that does more or less work from one run to the next.

    Its clean runs cannot say how many records are due, but the faulted run itself can, turn by turn. A failed write
    shows the record that it carried, a turn has the records that every turn has, and an attempt a start and an ending.
    """
    lines = _known_records(stream)
    types = [line.type for line in lines]
    by_turn: defaultdict[str, set[str]] = defaultdict(set)
    by_attempt: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
    for line in lines:
        if line.type in expected.in_every_turn or line.type in ATTEMPT_TYPES:
            by_turn[line.turn_id].add(line.type)
        if line.type in ATTEMPT_TYPES:
            by_attempt[line.turn_id, line.get("attempt_id")].add(line.type == "request_start")
    types += [kind for seen in by_turn.values() for kind in sorted(expected.in_every_turn - seen)]
    types += ["request_end" if True in seen else "request_start" for seen in by_attempt.values() if len(seen) == 1]
    return ExpectedStream(tuple(types), requests=(), overlapping=True, is_ordered=False, is_exact=False)


def _has_other_failures(streams: list[WrittenStream], expected: ExpectedRecords) -> bool:
    """Whether more attempts failed than in a clean run. That is the provider's doing, and never the disk's."""
    found = Counter(line.type for stream in streams for line in _known_records(stream))
    return found["request_error"] > sum(each.types.count("request_error") for each in expected.streams)


def _known_records(stream: WrittenStream) -> list[AnyLine]:
    lost = {line.identity: line for failure in stream.failures for line in stream.lost_in(failure)}
    return [line for line in (*stream.records, *lost.values()) if line.type != "gap"]
