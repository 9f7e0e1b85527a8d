"""What to try, worked out from the calls of a clean run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from random import Random

from msgspec import Struct, field

from ..evidence.snapshot import Snapshot
from ..faults.model import Fault
from ..faults.wording import describe
from .clean import CleanRuns
from .crashes import CrashState, crash_states
from .kinds import BY_NAME, CRASH, KINDS
from .points import Point


class Trial(Struct, frozen=True):
    """One run. With no `faults`, the work has only those that it names itself."""

    kind: str
    point: Point | None = None
    faults: tuple[Fault, ...] = ()  # armed before the writer starts
    leftovers: Snapshot | None = None  # what those faults left. If set, the run is a restart there, with none armed

    def describe(self) -> str:
        return "; then ".join([*map(describe, self.faults), *["a restart"] * (self.leftovers is not None)])


class Plan(Struct, kw_only=True):
    trials: list[Trial]
    left_out: int = 0  # by sampling
    crash_states: list[CrashState] = field(default_factory=list)
    restarts: list[Trial] = field(default_factory=list)
    judges_clean: bool = False  # the clean run is a case of its own


def make_plan(
    clean: CleanRuns, kinds: Collection[str], *, limit: int | None = None, seed: int = 0, point: str | None = None
) -> Plan:
    """Each kind of fault at each point, or at the named one. Past `limit`, a seeded sample of them."""
    points = [each for each in clean.points if point is None or point in each.names]
    possible = trials_at(points, kinds)
    trials = possible if limit is None else sample(possible, limit, seed)
    plan = Plan(trials=trials, left_out=len(possible) - len(trials))
    if CRASH.name in kinds:
        plan.crash_states = list(crash_states(points, clean.recording.snapshots, clean.recording.final))
        # Pins and expiry may rightly remove what a crash left, or refuse to work beside it.
        if not any(expected.maintains for expected in clean.expected):
            plan.restarts = _restarts(plan.crash_states)
    return plan


def trials_at(points: Sequence[Point], kinds: Collection[str]) -> list[Trial]:
    """Mildest kind first."""
    chosen = (kind for kind in KINDS if kind.name in kinds)
    return [Trial(kind.name, point, faults) for kind in chosen for point in points if (faults := kind.faults_at(point))]


def _restarts(states: Iterable[CrashState]) -> list[Trial]:
    """One on the first state of each sort."""
    firsts: dict[object, CrashState] = {}
    for state in states:
        call = state.point.call
        firsts.setdefault((call.place, call.operation, state.point.occurrence == 1, state.cut is None), state)
    return [Trial(CRASH.name, state.point, (state.fault,), state.snapshot) for state in firsts.values()]


def sample(trials: list[Trial], limit: int, seed: int) -> list[Trial]:
    """Half the room goes to the basic kinds, so that they reach every point if they can; the rest is spread evenly."""
    order = _spread(trials, Random(seed))
    basic = [index for index in order if BY_NAME[trials[index].kind].basic][: limit // 2]
    taken = set(basic)
    others = [index for index in order if index not in taken][: limit - len(basic)]
    return [trials[index] for index in sorted(basic + others)]


def _spread(trials: list[Trial], random: Random) -> list[int]:
    """An order in which each kind of fault meets each sort of call once before any meets one twice."""
    sorts: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, trial in enumerate(trials):
        assert trial.point
        call = trial.point.call
        is_first = str(call.place == "stream" and trial.point.occurrence == 1)
        sorts[trial.kind, call.place, call.operation, trial.point.record_type, is_first].append(index)
    turn: dict[int, tuple[int, float]] = {}
    for members in sorts.values():
        random.shuffle(members)
        turn |= {index: (rank, random.random()) for rank, index in enumerate(members)}
    return sorted(turn, key=turn.__getitem__)
