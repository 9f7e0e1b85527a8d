"""Every record is written or declared lost. Stream ids are opaque, so streams are paired with the owed by fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from msgspec import Struct, field

from ..judgement import Judgement
from .ledger import Ledger
from .life import Life, is_maintenance
from .owed import Owed, OwedStream, accountable
from .stream import Stream

_RULES = ("gap.recovery", "gap.comes-first", "gap.exact-count")


class Losses(Struct):
    """What the accounting found, for the rules that follow from a loss."""

    certain: bool = False  # at least one record that fell due is not in any stream
    matches: dict[str, list[OwedStream]] = field(default_factory=dict)  # what each stream may have owed, by path


def judge_gaps(life: Life, owed: Owed | None, judgement: Judgement) -> Losses:
    streams = accountable(life)
    observational = [stream for stream in life.streams if not is_maintenance(stream.path)]
    losses = Losses(any(stream.lost_in(failure) for stream in observational for failure in stream.failures))
    if owed is None or (len(streams) > len(owed.streams) != 1):
        for stream in observational:
            if stream.traced:
                _judge_by_trace(life, stream, judgement)
        return losses

    if len(streams) > len(owed.streams):
        ledgers = [Ledger(life, streams, owed.streams[0], batches=owed.batches)]
    else:
        ledgers = _pair(life, streams, owed, losses)
    for ledger in ledgers:
        _post(life, ledger, judgement)
    losses.certain |= not life.seen.killed and sum(ledger.missing for ledger in ledgers) > 0
    return losses


def _post(life: Life, ledger: Ledger, judgement: Judgement) -> None:
    if (ledger.obstructed or life.seen.unbuildable) and ledger.went_on:
        judgement.exercise(*_RULES)
        if ledger.obstructed and not (ledger.missing or ledger.declared):
            judgement.exercise("gap.covers-missing")  # it saved every record, so it will never have a gap to show
    if breach := ledger.breach():
        holders = (part for part in ledger.parts if any(line is breach.line for line in part.records))
        judgement.fail(
            breach.rule,
            breach.message,
            path=next(holders, ledger.parts[-1]).path or None,
            line=breach.line.number if breach.line else None,
            expected=breach.expected,
            found=breach.found,
        )
    elif ledger.traced and len(ledger.parts) == 1:
        _judge_order(ledger.parts[0], judgement)


def _pair(life: Life, streams: list[Stream], owed: Owed, losses: Losses) -> list[Ledger]:
    """As many streams as possible get an owed stream that they honour. The rest are paired in order."""
    streams = streams + [life.absent_stream] * (len(owed.streams) - len(streams))

    @cache
    def ledger(stream: Stream, due: OwedStream) -> Ledger:
        return Ledger(life, [stream], due, batches=owed.batches)

    @cache
    def honours(stream: Stream, due: OwedStream) -> bool:
        return ledger(stream, due).breach() is None

    holder = _match(len(streams), lambda index, slot: honours(streams[index], owed.streams[slot]))
    spare = (index for index in range(len(streams)) if index not in holder.values())
    pairs = [(streams[holder[slot] if slot in holder else next(spare)], due) for slot, due in enumerate(owed.streams)]
    for stream, due in pairs:
        losses.matches[stream.path] = [other for other in set(owed.streams) if other == due or honours(stream, other)]
    return [ledger(*pair) for pair in pairs]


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


def _judge_order(stream: Stream, judgement: Judgement) -> None:
    """A failed write shows which record was lost, where types alone would let a later one stand in for it."""
    for failure in stream.failures:
        later = stream.fresh_after(failure.at)
        if not later:
            continue
        judgement.exercise("gap.comes-first")
        since = (line for line in stream.records if line.arrived is not None and line.arrived > failure.at)
        if (lost := stream.lost_in(failure)) and not any(
            line.type == "gap" and line.number <= later[0].number for line in since
        ):
            message = f"A {lost[0]['type']} was lost, and this {later[0].type} follows with no gap before it."
            judgement.fail("gap.comes-first", message, path=stream.path, line=later[0].number)
            return


def _judge_by_trace(life: Life, stream: Stream, judgement: Judgement) -> None:
    """All that can be said with nothing owed to compare against."""
    _judge_order(stream, judgement)
    if not stream.failures:
        return
    last = stream.failures[-1].at
    if any(line.arrived is not None and line.arrived > last for other in life.streams for line in other.records):
        judgement.exercise("gap.recovery")
    elif life.seen.recovered and not life.seen.killed:
        message = "The writer did not record again, although the fault had lifted and more records fell due."
        judgement.fail("gap.recovery", message, path=stream.path)
