"""The kinds of fault that are tried at each point, mildest first. Baselines refer to these names.

A row of `KINDS` is all that a new kind needs: `sweep` and the pytest helpers offer it, and the plan finds it a place.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct, structs

from ..faults.cuts import cut_position
from ..faults.errnos import ERRNOS, frees_space, possible_errnos
from ..faults.model import WATCHABLE, Answer, Cut, Fault, FileCall, Place
from .points import Point, is_change, is_stream_write

CLEAN = "clean"

_STREAM_AND_STORE: tuple[Place, ...] = ("stream", "store")

# Room for a gap, the record after it and one more write, so that the first outage is over when the second begins.
_WRITES_BETWEEN_OUTAGES = 3
_ERRNOS_IN_A_MIX = 4


def _any_call(call: FileCall) -> bool:
    return True


def _any_change(call: FileCall) -> bool:
    """Not the host's own files, and not a call that changes nothing, whose answer a full disk leaves the same."""
    if call.operation == "mkdir":
        return not call.existed
    return is_change(call) and call.place != "other" and (call.existed or call.operation not in ("unlink", "rmdir"))


def _change_to_records(call: FileCall) -> bool:
    """Not the making of a plain folder either: a fault that lasted there would reach the host's own files."""
    return call.place != "other" and _any_change(call)


def _any_write(call: FileCall) -> bool:
    return call.place != "other" and call.operation == "write"


def _new_reservation(call: FileCall) -> bool:
    return call.place == "reservation" and call.operation == "mkdir" and not call.existed


def _stat_of_stream(call: FileCall) -> bool:
    return call.place == "stream" and call.operation == "stat"


def _can_give(errno: str, call: FileCall) -> bool:
    """ENOSPC from a change is left to `error-once`."""
    if call.operation in WATCHABLE:
        return call.place != "other" and errno in possible_errnos(call)
    return _change_to_records(call) and errno != "ENOSPC" and errno in possible_errnos(call)


class Kind(Struct, frozen=True):
    name: str
    about: str
    fault: Fault  # a point fills in its place, operation and occurrence
    suits: Callable[[FileCall], bool] = _change_to_records
    spreads: tuple[Place, ...] = ()  # to these places, besides its own
    returns: bool = False  # a second outage follows
    beside: Fault | None = None  # is in force from the start
    basic: bool = False  # these are tried first
    in_run: bool = False  # `run` has a scenario `sweep.NAME`
    like: str | None = None  # a baseline's entry for that kind excuses this one too

    @property
    def is_providers(self) -> bool:
        return self.fault.answer is not None

    def fits(self, call: FileCall) -> bool:
        if (call.place == "provider") != self.is_providers or not self.suits(call):
            return False
        return not self.fault.cuts or bool(call.operation == "write" and cut_position(self.fault.cut, call.data))

    def faults_at(self, point: Point) -> tuple[Fault, ...]:
        """Nothing where this kind makes no sense."""
        if not self.fits(call := point.call):
            return ()
        if self.fault.at_first_sight:
            return (structs.replace(self.fault, occurrence=point.occurrence),)
        fault = point.aim(self.fault)
        if fault.errno == "ENOSPC" and frees_space(call):  # a full disk allows a removal
            fault = structs.replace(fault, errno="EIO")
        if self.spreads:
            own = () if self.spreads == ("stderr",) else (call.place,)
            fault = structs.replace(fault, spreads_to=tuple(dict.fromkeys((*own, *self.spreads))))
        if self.returns:
            return fault, structs.replace(fault, occurrence=point.occurrence + _WRITES_BETWEEN_OUTAGES)
        return (fault, self.beside) if self.beside else (fault,)

    def parts_at(self, call: FileCall) -> list[Kind]:
        """The kinds that it puts in one run, if it is a mix."""
        return []


class Mix(Kind, frozen=True, kw_only=True):
    """Several kinds in one run: the first at the point, and each other at such a call once the last is over."""

    among: tuple[Kind, ...]
    skips: int  # so many of those that fit, which another mix has

    def parts_at(self, call: FileCall) -> list[Kind]:
        return [kind for kind in self.among if kind.fits(call)][self.skips :][:_ERRNOS_IN_A_MIX]

    def fits(self, call: FileCall) -> bool:
        return len(self.parts_at(call)) > 1

    def faults_at(self, point: Point) -> tuple[Fault, ...]:
        faults = [point.aim(kind.fault) for kind in self.parts_at(point.call)] if self.fits(point.call) else []
        step = 1 + is_stream_write(point.call) + 2 * self.fault.cuts  # a gap, and the errors that follow a cut
        return tuple(structs.replace(each, occurrence=point.occurrence + step * at) for at, each in enumerate(faults))


def _error(attempts: int | None, errno: str = "ENOSPC") -> Fault:
    return Fault(action="error", attempts=attempts, errno=errno, gives_way=False)


def _tear(attempts: int | None, cut: Cut = "half") -> Fault:
    return Fault(action="tear", attempts=attempts, cut=cut, gives_way=False)


def _provider(name: str, about: str, answer: Answer, attempts: int = 1) -> Kind:
    return Kind(
        f"provider-{name}", about, Fault(action="answer", answer=answer, attempts=attempts), _any_call, basic=True
    )


_DURATIONS = {
    "once": (1, "for one call"),
    "twice": (2, "for two calls"),
    "thrice": (3, "for three calls"),
    "lasting": (None, "without end"),
}


def _for(durations: str, name: str, opening: str, fault: Fault, **options: Any) -> list[Kind]:
    """A kind for each of these durations."""
    chosen = {word: _DURATIONS[word] for word in durations.split()}
    return [
        Kind(f"{name}-{word}", f"{opening} {how_long}.", structs.replace(fault, attempts=attempts), **options)
        for word, (attempts, how_long) in chosen.items()
    ]


def _each_errno(suffix: str, wording: str, fault: Fault, errnos: tuple[str, ...], like: str) -> list[Kind]:
    """A kind for each errno, and two mixes that try them all in fewer runs."""
    kinds = [
        Kind(
            f"errno-{errno.lower()}{suffix}",
            f"{wording.format(errno)}.",
            structs.replace(fault, errno=errno, realistic=True),
            partial(_can_give, errno),
            like=like,
        )
        for errno in errnos
    ]
    about = f"Up to {_ERRNOS_IN_A_MIX} of the kinds `errno-NAME{suffix}`, one after another in the same run."
    return kinds + [
        Mix(f"errno-mix-{at + 1}{suffix}", about, fault, like=like, among=tuple(kinds), skips=at * _ERRNOS_IN_A_MIX)
        for at in range(2)
    ]


def _stderr(name: str, errno: str) -> Kind:
    beside = structs.replace(_error(None, errno), places=("stderr",))
    about = f"ENOSPC for one write, while stderr is {name}."
    return Kind(f"stderr-{name}", about, _error(1), _any_write, beside=beside, like="error-once")


def _taken(place: Place) -> Kind:
    fault = Fault(action="occupy", places=(place,), at_first_sight=True)
    return Kind(f"{place}-taken", f"A {place} already has the id that the writer chooses.", fault, _new_reservation)


_BOTH = "on the stream and the store"
_CUT = "A write is cut in half"
_TORN = f"{_CUT}, then ENOSPC"
_TORN_AT_LF = "A write is cut just before its LF, then ENOSPC"
_IN_CHARACTER = "A write is cut inside a multi-byte character"
_EVERY_ERRNO = tuple(dict.fromkeys(errno for errnos in (ERRNOS["write"], *ERRNOS.values()) for errno in errnos))

# Its states come from snapshots of a clean run, so a plan holds no run for it.
CRASH = Kind(
    "crash",
    "The process dies before a call, or in the middle of a write.",
    Fault(action="kill"),
    is_change,
    in_run=True,
)

_IN_RUN_TOO = (
    Kind("error-once", "ENOSPC for one call.", _error(1), _any_change, basic=True),
    *_for("twice thrice lasting", "error", "ENOSPC", _error(None)),
    *_for("twice thrice lasting", "error-both", f"ENOSPC {_BOTH}", _error(None), spreads=_STREAM_AND_STORE),
    Kind("io-error-twice", "EIO for two calls, cleanup included.", _error(2, "EIO")),
    *_for(
        "lasting", "io-error-both", f"EIO, cleanup included, {_BOTH}", _error(None, "EIO"), spreads=_STREAM_AND_STORE
    ),
    Kind("two-outages", "ENOSPC for one write, and again after recovery.", _error(1), is_stream_write, returns=True),
    Kind("short-write", f"{_CUT}, with no error.", _tear(0), basic=True),
    Kind("tear-once", f"{_TORN} for one call.", _tear(1), basic=True),
    *_for("twice thrice lasting", "tear", _TORN, _tear(None)),
    *_for("once twice thrice lasting", "tear-both", f"{_TORN} {_BOTH}", _tear(None), spreads=_STREAM_AND_STORE),
    *_for("once twice", "tear-newline", _TORN_AT_LF, _tear(None, "before-newline"), suits=is_stream_write),
    Kind(
        "tear-character", f"{_IN_CHARACTER}, then ENOSPC for two calls.", _tear(2, "inside-character"), is_stream_write
    ),
    Kind("name-taken", "Another writer makes the same reservation first.", Fault(action="occupy"), _new_reservation),
)

KINDS = (
    *(structs.replace(kind, in_run=True) for kind in _IN_RUN_TOO),
    Kind("short-write-character", f"{_IN_CHARACTER}, with no error.", _tear(0, "inside-character"), like="short-write"),
    *_for("once", "tear-character", f"{_IN_CHARACTER}, then ENOSPC", _tear(1, "inside-character"), like="tear-once"),
    Kind(
        "disk-full",
        "ENOSPC without end, from those calls alone that need room.",
        structs.replace(_error(None), realistic=True),
        _any_write,
        spreads=_STREAM_AND_STORE,
        like="error-both-lasting",
    ),
    *_each_errno("", "{} for one call", _error(1), _EVERY_ERRNO, like="error-once"),
    # A writer may look at its stream before any record, and one run cannot be spared for each look.
    Kind("stat-lasting", "EIO from every stat of a stream, without end.", _error(None, "EIO"), _stat_of_stream),
    # Two errors, since a runtime such as Node turns the first into the short count of the write that it was finishing.
    *_each_errno("-torn", f"{_CUT}, then {{}} for two calls", _tear(2), ERRNOS["write"][1:], like="tear-twice"),
    Kind(
        "stderr-once",
        "ENOSPC for one write, and for the next to stderr.",
        _error(2),
        _any_write,
        spreads=("stderr",),
        like="error-once",
    ),
    _stderr("full", "ENOSPC"),
    _stderr("closed", "EBADF"),
    _taken("stream"),
    _taken("store"),
    _provider("429", "The provider refuses one call with HTTP 429.", "429"),
    _provider("500", "The provider fails three calls with HTTP 500, which outlasts an SDK's retries.", "500", 3),
    _provider("cut", "The connection drops in the middle of a reply, streamed or not.", "cut"),
    _provider("no-usage", "A reply has no usage.", "no-usage"),
    _provider("other-model", "A reply names a dated version of the model that was asked for.", "other-model"),
)

BY_NAME = {kind.name: kind for kind in (CRASH, *KINDS)}
PROVIDER_KINDS = frozenset(kind.name for kind in KINDS if kind.is_providers)
ABOUT = {CLEAN: "No fault.", **{name: kind.about for name, kind in BY_NAME.items()}}
