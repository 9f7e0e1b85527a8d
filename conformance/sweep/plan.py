"""Which faults to try, worked out from the trace of a clean run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from random import Random

from msgspec import Struct

from ..faults.model import Fault, FileCall
from ..faults.wording import describe
from .kinds import KINDS, Kind
from .points import Point, points_of


class Trial(Struct, frozen=True):
    """One run of the program. Its faults are armed before the program starts."""

    point: Point
    kind: Kind
    faults: tuple[Fault, ...]

    def describe(self) -> str:
        return "; later, ".join(map(describe, self.faults))


class Plan(Struct, frozen=True):
    trials: list[Trial]
    possible: int

    @property
    def sampled(self) -> bool:
        return len(self.trials) < self.possible


def plan_faults(
    trace: Sequence[FileCall],
    *,
    limit: int | None = None,
    seed: int = 0,
    kinds: Collection[str] | None = None,
    point: str | None = None,
) -> Plan:
    """Each kind of fault at each point, mildest kind first. Past `limit`, a seeded sample of them."""
    points = [each for each in points_of(trace) if point in (None, each.name)]
    trials = [
        Trial(each, kind, faults)
        for kind in KINDS
        if kinds is None or kind.name in kinds
        for each in points
        if (faults := kind.faults_at(each))
    ]
    if limit is None or len(trials) <= limit:
        return Plan(trials, len(trials))
    return Plan([trials[index] for index in sorted(_sample(trials, limit, Random(seed)))], len(trials))


def _sample(trials: list[Trial], limit: int, random: Random) -> list[int]:
    """Half the room goes to the basic kinds, so that they reach every point if they can; the rest is spread evenly."""
    order = _spread(trials, random)
    basic = [index for index in order if trials[index].kind.basic][: limit // 2]
    taken = set(basic)
    return basic + [index for index in order if index not in taken][: limit - len(basic)]


def _spread(trials: list[Trial], random: Random) -> list[int]:
    """An order in which each kind of fault meets each sort of call once before any meets one twice."""
    sorts: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, trial in enumerate(trials):
        call = trial.point.mutation
        is_first = str(call.place == "stream" and trial.point.occurrence == 1)
        sorts[trial.kind.name, call.place, call.operation, trial.point.subject, is_first].append(index)
    turn: dict[int, tuple[int, float]] = {}
    for members in sorts.values():
        random.shuffle(members)
        turn |= {index: (rank, random.random()) for rank, index in enumerate(members)}
    return sorted(turn, key=turn.__getitem__)
