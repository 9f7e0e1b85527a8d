"""Chooses a few trials that stand for all, the most telling first.

A writer handles a fault by what it is and by the step that it hits, and seldom by all of the particulars together. So
the choice covers *features*: single traits of a fault, sorts of point, and pairs of the two. Each has a rank. Going
through the ranks, a feature that no trial has yet gets the trial that brings the most others along.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import IntEnum
from random import Random
from typing import NamedTuple

from ..faults.errnos import TRANSIENT
from ..faults.model import WATCHABLE
from .kinds import Kind
from .points import Point, is_change, is_stream_write

_ROOM_TO_RECOVER = 10  # later writes; in a short program, two thirds of the most that there are


class Rank(IntEnum):
    HEADLINE = 0  # the plainest faults, on a write to a stream
    STEP = 1  # those on each other operation
    TRAIT = 2  # each way in which faults differ
    SORT = 3  # one failure at each sort of point, and each errno
    PAIR = 4  # each kind, and traits paired with places, operations and records
    SETTING = 5  # one failure in each setting. A long program has many, so these give way to the limit


class Choice(NamedTuple):
    rank: Rank
    kind: Kind
    point: Point


class _Candidate(NamedTuple):
    kind: Kind
    point: Point
    features: dict[Hashable, Rank]
    luck: float


def cover(kinds: Sequence[Kind], points: Sequence[Point], seed: int) -> list[Choice]:
    random = Random(seed)
    chosen_points = _representatives(points, random)
    enough_room: dict[tuple[str, str], int] = {}
    for point in chosen_points:
        step = point.call.place, point.call.operation
        enough_room[step] = max(enough_room.get(step, 0), min(point.later_writes * 2 // 3, _ROOM_TO_RECOVER))

    holders: defaultdict[tuple[Rank, Hashable], list[_Candidate]] = defaultdict(list)
    for kind in kinds:
        for point in (point for point in chosen_points if kind.fits(point.call)):
            has_room = point.later_writes >= enough_room[point.call.place, point.call.operation]
            features = {feature: rank for rank, feature in _features(kind, point, has_room)}
            candidate = _Candidate(kind, point, features, random.random())
            for feature, rank in features.items():
                holders[rank, feature].append(candidate)

    choices: list[Choice] = []
    covered: set[Hashable] = set()

    def merit(candidate: _Candidate) -> tuple[float, ...]:
        kind, point = candidate.kind, candidate.point
        meets_later_calls = kind.parts_at(point.call) or _lasts_on_looks(kind, point)
        return len(candidate.features.keys() - covered), point.later_writes if meets_later_calls else 0, candidate.luck

    for rank, feature in sorted(holders, key=lambda key: key[0]):
        if feature not in covered:
            candidates = holders[rank, feature]
            if rank <= Rank.TRAIT:  # what these find is shown first, so they get the mildest kind
                candidates = [each for each in candidates if each.kind is candidates[0].kind]
            best = max(candidates, key=merit)
            covered |= best.features.keys()
            choices.append(Choice(rank, best.kind, best.point))
    return choices


def _representatives(points: Sequence[Point], random: Random) -> list[Point]:
    """Of the points that are alike, the first and one more. A write with a multi-byte character is unlike the rest."""
    alike: defaultdict[Hashable, list[Point]] = defaultdict(list)
    for point in points:
        alike[point.sort, point.setting, point.hands_over, point.call.data.isascii()].append(point)
    return [point for first, *rest in alike.values() for point in (first, *random.sample(rest, min(len(rest), 1)))]


def _lasts_on_looks(kind: Kind, point: Point) -> bool:
    return kind.fault.attempts is None and point.call.operation in WATCHABLE


def _features(kind: Kind, point: Point, has_room: bool) -> Iterator[tuple[Rank, Hashable]]:
    """A trait counts as tried only where the writer has room to show how it recovers."""
    call, fault = point.call, kind.fault
    if kind.is_providers:
        yield Rank.SORT, kind.name
        yield Rank.SETTING, (kind.name, point.occurrence == 1)
        return
    if _lasts_on_looks(kind, point):
        yield Rank.PAIR, kind.name
        return
    if parts := kind.parts_at(call):
        if has_room:
            yield from (pair for part in parts for pair in _errno_features(part, point))
        return

    if fault.action == "occupy":
        yield Rank.TRAIT, kind.name
        yield Rank.SETTING, (fault.at_first_sight, point.setting)
    elif has_room and fault.realistic and fault.attempts is not None:
        yield from _errno_features(kind, point)
    elif has_room:
        yield from _trait_features(kind, point)

    costs_one_call = fault.attempts == 1 and fault.errno not in TRANSIENT and fault.cut != "before-newline"
    if costs_one_call and not (kind.returns or kind.beside):
        yield Rank.SETTING, ("one failure", point.setting)
        if not fault.cuts:
            yield Rank.SORT, ("one error", point.sort)
            yield Rank.SORT, ("one error", point.hands_over)
    if is_stream_write(call) and fault.attempts != 1 and fault.errno not in TRANSIENT and "stderr" not in kind.spreads:
        yield Rank.PAIR, ("short" if fault.attempts == 0 else "outage", point.sort == "first write")
        if fault.attempts != 0:
            yield Rank.PAIR, ("outage", point.sort)
            if fault.cuts and fault.cut != "before-newline":
                yield Rank.PAIR, ("tear", point.sort)
    if not (fault.realistic and (fault.cuts or fault.errno in TRANSIENT)):
        yield Rank.SETTING, ("anywhere", kind.name)  # alone: in a mix, another fault's notice would stand for its own


def _trait_features(kind: Kind, point: Point) -> Iterator[tuple[Rank, Hashable]]:
    call, fault = point.call, kind.fault
    on_stderr = bool(kind.beside) or "stderr" in kind.spreads
    if kind.basic:
        yield Rank.HEADLINE if is_stream_write(call) else Rank.STEP, (kind.name, call.place, call.operation)
    if is_stream_write(call):
        yield Rank.PAIR, kind.name
        if on_stderr or kind.returns:
            yield Rank.PAIR if fault.attempts == 1 and on_stderr else Rank.TRAIT, ("special", kind.name)
        else:
            yield Rank.TRAIT, ("attempts", fault.attempts)
            yield Rank.TRAIT, ("errno", fault.errno, fault.realistic)
            yield Rank.TRAIT, ("cut", fault.cut, fault.cut == "inside-character" and fault.attempts == 0)
            yield Rank.TRAIT, ("outage after", fault.cut == "half" and (fault.attempts or 0) > 1)
    elif on_stderr:
        yield Rank.PAIR, ("stderr", call.place)
    elif call.place == "store" or fault.attempts in (2, None):
        # A write is where a store holds a file open, and a failure has the most to clean up.
        if call.place != "store" or call.operation == "write":
            yield Rank.PAIR, (call.place, "attempts", fault.attempts and min(fault.attempts, 2))
            yield Rank.PAIR, (call.place, "errno", fault.errno)
        if call.place == "store":
            yield Rank.PAIR, ("store", bool(kind.spreads), fault.attempts is None)
        if is_change(call) and fault.attempts != 1:
            yield Rank.PAIR, ("outage", call.place, call.operation)


def _errno_features(kind: Kind, point: Point) -> Iterator[tuple[Rank, Hashable]]:
    errno, call = kind.fault.errno, point.call
    if kind.fault.cuts:
        if call.place == "stream":
            yield Rank.PAIR, (errno, "after a cut")
        return
    yield Rank.TRAIT if is_stream_write(call) and errno == "EDQUOT" else Rank.PAIR, (errno, call.operation)
    yield Rank.SORT if call.place == "stream" and is_change(call) else Rank.PAIR, (errno, call.place, is_change(call))
