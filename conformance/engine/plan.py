"""What to try, worked out from the calls of a clean run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from random import Random

from msgspec import Struct, field

from ..evidence.snapshot import Snapshot
from ..faults.model import Fault
from ..faults.wording import describe
from .clean import CleanRuns
from .coverage import Rank, cover
from .crashes import CrashState, crash_states
from .kinds import BY_NAME, CRASH, KINDS, Kind
from .points import Point

MOST_RUNS = 144  # with three clean runs and three control runs, 150 starts
_USUAL_RUNS = 120  # leaves room to take mixes apart


class Trial(Struct, frozen=True):
    """One run. With no `faults`, the work has only those that it names itself."""

    kind: str
    point: Point | None = None
    faults: tuple[Fault, ...] = ()  # armed before the writer starts
    leftovers: Snapshot | None = None  # what those faults left. If set, the run is a restart there, with none armed

    def describe(self) -> str:
        return "; then ".join([*map(describe, self.faults), *["a restart"] * (self.leftovers is not None)])

    @property
    def parts(self) -> list[Trial]:
        """Each fault of a mix, alone."""
        kinds = BY_NAME[self.kind].parts_at(self.point.call) if self.point else []
        return [_trial(kind, self.point) for kind in kinds if self.point]


class Plan(Struct, kw_only=True):
    trials: list[Trial]  # restarts included, the most telling first
    possible: Counter[str] = field(default_factory=Counter)  # how many trials each kind could have had
    spare_runs: int = 0  # for the parts of mixes
    crash_points: Sequence[Point] = ()
    judges_clean: bool = False  # the clean run is a case of its own


def make_plan(
    clean: CleanRuns,
    kinds: Collection[str],
    *,
    limit: int | None = None,
    exhaustive: bool = False,
    seed: int = 0,
    point: str | None = None,
    in_full: Collection[str] = (),
) -> Plan:
    """Those trials that stand for the rest, or all where that takes few runs; with a `limit`, that many faults.

    Runs that are left over go to the kinds of `in_full`, to try them at every point.
    """
    points = [each for each in clean.points if point is None or point in each.names]
    chosen = [kind for kind in KINDS if kind.name in kinds and _can_matter(kind, clean.points)]
    possible = Counter(kind.name for kind in chosen for each in points if kind.fits(each.call))
    crash_points = points if CRASH.name in kinds else []
    restarts = _restarts(clean, crash_points, exhaustive)

    choices = cover(chosen, points, seed)
    room = _USUAL_RUNS - len(restarts)
    if exhaustive or (limit is None and possible.total() <= room):
        limit = possible.total()
    if limit is None:
        trials = [_trial(kind, at) for n, (rank, kind, at) in enumerate(choices) if rank < Rank.SETTING or n < room]
        wanted = sorted((kind for kind in chosen if kind.name in in_full), key=lambda kind: possible[kind.name])
        others = chain.from_iterable(_everywhere(kind, points) for kind in wanted)
        trials = list(islice(_distinct(chain(trials, others)), max(len(trials), MOST_RUNS - len(restarts))))
        spare = MOST_RUNS - len(trials) - len(restarts)
    else:
        shuffled = Random(seed).sample(points, len(points))
        rounds = zip_longest(*(_everywhere(kind, shuffled) for kind in chosen))
        rest = (trial for each in rounds for trial in each if trial)
        trials = list(islice(_distinct(chain((_trial(kind, at) for _, kind, at in choices), rest)), limit))
        spare = 0

    early = sum(choice.rank <= Rank.TRAIT for choice in choices)
    trials[early:early] = restarts
    return Plan(trials=trials, possible=possible, spare_runs=spare, crash_points=crash_points)


def _trial(kind: Kind, point: Point) -> Trial:
    return Trial(kind.name, point, kind.faults_at(point))


def _everywhere(kind: Kind, points: Sequence[Point]) -> Iterator[Trial]:
    return (_trial(kind, point) for point in points if kind.fits(point.call))


def _distinct(trials: Iterator[Trial]) -> Iterator[Trial]:
    seen: set[Hashable] = set()
    for trial in trials:
        if (key := (trial.kind, trial.faults)) not in seen:
            seen.add(key)
            yield trial


def _can_matter(kind: Kind, points: Sequence[Point]) -> bool:
    """A writer that stores nothing has no store to take over."""
    return kind.fault.places != ("store",) or any(point.call.place == "store" for point in points)


def _restarts(clean: CleanRuns, points: Sequence[Point], exhaustive: bool) -> list[Trial]:
    """One for each sort of debris. Pins and expiry may rightly remove that, or refuse to work beside it."""
    if not points or any(expected.maintains for expected in clean.expected):
        return []
    firsts: dict[Hashable, CrashState] = {}
    met: set[str] = set()
    for state in crash_states(points, clean.recording.snapshots, clean.recording.final):
        debris, call = state.debris, state.point.call
        if exhaustive:
            firsts.setdefault((debris, call.place, call.operation, state.cut is None), state)
        elif debris - met:
            firsts[debris] = state
            met |= debris
    return [Trial(CRASH.name, state.point, (state.fault,), state.snapshot) for state in firsts.values()]
