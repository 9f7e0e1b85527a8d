"""The kinds of fault that a sweep tries at each point. Baselines refer to these names."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from ..faults.cuts import cut_position
from ..faults.model import Cut, Fault, Place
from .points import Point

CLEAN = "clean"
CRASH = "crash"

_BOTH: tuple[Place, ...] = ("stream", "store")
_DURATIONS = {"once": 1, "twice": 2, "thrice": 3, "lasting": None}
_DURATION_WORDS = {1: "for one call", 2: "for two calls", 3: "for three calls", None: "from then on"}

# Room for a gap, the record after it and one more write, so that the first outage is over when the second begins.
_WRITES_BETWEEN_OUTAGES = 3


class Kind(Struct, frozen=True, kw_only=True):
    name: str
    about: str
    action: Literal["error", "tear", "occupy"]
    attempts: int | None = 1
    cut: Cut | None = None
    errno: str = "ENOSPC"
    both: bool = False  # it spreads to the stream and the store alike
    returns: bool = False  # a second outage follows
    basic: bool = False  # a sample keeps these at every point for as long as it can

    def faults_at(self, point: Point) -> tuple[Fault, ...]:
        """Nothing where this kind makes no sense."""
        if not (point.can_fail and self._fits(point)):
            return ()
        call = point.mutation
        removes = call.operation in ("unlink", "rmdir", "truncate")
        fault = Fault(
            action=self.action,
            places=(call.place,),
            operation=call.operation,
            occurrence=point.occurrence,
            cut=self.cut,
            errno="EIO" if removes else self.errno,  # a full disk allows a removal
            attempts=self.attempts,
            spreads_to=tuple(dict.fromkeys((call.place, *_BOTH))) if self.both else None,
        )
        if not self.returns:
            return (fault,)
        later = point.occurrence + _WRITES_BETWEEN_OUTAGES
        return fault, Fault(action="error", operation="write", occurrence=later, attempts=1)

    def _fits(self, point: Point) -> bool:
        call = point.mutation
        if self.action == "occupy":
            return call.place == "reservation" and call.operation == "mkdir"
        if call.place == "other":
            return self.action == "error" and self.basic  # anything longer would reach the host's own files
        writes_a_stream = call.place == "stream" and call.operation == "write"
        if self.returns or self.cut not in (None, "half"):
            return writes_a_stream and (self.returns or bool(cut_position(self.cut, call.data)))
        return self.action == "error" or (call.operation == "write" and bool(cut_position(self.cut, call.data)))


def _graded(action: Literal["error", "tear"], opening: str) -> list[Kind]:
    return [
        Kind(
            name=f"{action}-both-{word}" if both else f"{action}-{word}",
            about=f"{opening} {'on the stream and the store ' if both else ''}{_DURATION_WORDS[attempts]}.",
            action=action,
            attempts=attempts,
            cut="half" if action == "tear" else None,
            both=both,
            basic=attempts == 1 and not both,
        )
        for both in (False, True)
        for word, attempts in _DURATIONS.items()
        if not (both and action == "error" and attempts == 1)  # one failed call has no room to spread
    ]


KINDS = (
    *_graded("error", "ENOSPC"),
    Kind(name="io-error-twice", about="EIO for two calls, cleanup included.", action="error", errno="EIO", attempts=2),
    Kind(
        name="io-error-both-lasting",
        about="EIO on the stream and the store from then on, cleanup included.",
        action="error",
        errno="EIO",
        attempts=None,
        both=True,
    ),
    Kind(name="two-outages", about="ENOSPC for one write, and again after recovery.", action="error", returns=True),
    Kind(
        name="short-write",
        about="A write is cut in half, with no error.",
        action="tear",
        cut="half",
        attempts=0,
        basic=True,
    ),
    *_graded("tear", "A write is cut in half, then ENOSPC"),
    *(
        Kind(
            name=f"tear-newline-{word}",
            about=f"A write is cut just before its LF, then ENOSPC {_DURATION_WORDS[attempts]}.",
            action="tear",
            cut="before-newline",
            attempts=attempts,
        )
        for word, attempts in (("once", 1), ("twice", 2))
    ),
    Kind(
        name="tear-character",
        about="A write is cut inside a multi-byte character, then ENOSPC for two calls.",
        action="tear",
        cut="inside-character",
        attempts=2,
    ),
    Kind(name="name-taken", about="Another writer makes the same reservation first.", action="occupy"),
)

ABOUT = {
    CLEAN: "No fault.",
    CRASH: "The process dies before a call, or in the middle of a write.",
    **{kind.name: kind.about for kind in KINDS},
}
