"""The kinds of fault that are tried at each point, mildest first. Baselines refer to these names.

A row of `KINDS` is all that a new kind needs: `sweep` and the pytest helpers offer it, and `run` gains a scenario.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec import Struct, structs

from ..faults.cuts import cut_position
from ..faults.model import Answer, Cut, Fault, FileCall, Place
from .points import Point

CLEAN = "clean"

_STREAM_AND_STORE: tuple[Place, ...] = ("stream", "store")
_REMOVALS = ("unlink", "rmdir", "truncate")

# Room for a gap, the record after it and one more write, so that the first outage is over when the second begins.
_WRITES_BETWEEN_OUTAGES = 3


def _any_call(call: FileCall) -> bool:
    return True


def _any_change(call: FileCall) -> bool:
    """Not the host's own files, and not a call that changes nothing, whose answer a full disk leaves the same."""
    if call.operation == "mkdir":
        return not call.existed
    return call.place != "other" and (call.existed or call.operation not in ("unlink", "rmdir"))


def _change_to_records(call: FileCall) -> bool:
    """Not the making of a plain folder either: a fault that lasted there would reach the host's own files."""
    return call.place != "other" and _any_change(call)


def _stream_write(call: FileCall) -> bool:
    return call.place == "stream" and call.operation == "write"


def _new_reservation(call: FileCall) -> bool:
    return call.place == "reservation" and call.operation == "mkdir" and not call.existed


class Kind(Struct, frozen=True):
    name: str
    about: str
    fault: Fault  # a point fills in its place, operation and occurrence
    suits: Callable[[FileCall], bool] = _change_to_records
    spreads: bool = False  # to the stream and the store alike
    returns: bool = False  # a second outage follows
    basic: bool = False  # a sample keeps these at every point for as long as it can

    @property
    def is_providers(self) -> bool:
        return self.fault.answer is not None

    def faults_at(self, point: Point) -> tuple[Fault, ...]:
        """Nothing where this kind makes no sense."""
        call, fault = point.call, point.aim(self.fault)
        if (call.place == "provider") != self.is_providers or not self.suits(call):
            return ()
        if fault.cuts and not (call.operation == "write" and cut_position(fault.cut, call.data)):
            return ()
        if call.operation in _REMOVALS and fault.errno in ("ENOSPC", "EDQUOT"):  # a full disk allows a removal
            fault = structs.replace(fault, errno="EIO")
        if self.spreads:
            fault = structs.replace(fault, spreads_to=tuple(dict.fromkeys((call.place, *_STREAM_AND_STORE))))
        if self.returns:
            return fault, structs.replace(fault, occurrence=point.occurrence + _WRITES_BETWEEN_OUTAGES)
        return (fault,)


def _error(attempts: int | None, errno: str = "ENOSPC") -> Fault:
    return Fault(action="error", attempts=attempts, errno=errno)


def _tear(attempts: int | None, cut: Cut = "half") -> Fault:
    return Fault(action="tear", attempts=attempts, cut=cut)


def _provider(name: str, about: str, answer: Answer, attempts: int = 1) -> Kind:
    return Kind(
        f"provider-{name}", about, Fault(action="answer", answer=answer, attempts=attempts), _any_call, basic=True
    )


_DURATIONS = {
    "once": (1, "for one call"),
    "twice": (2, "for two calls"),
    "thrice": (3, "for three calls"),
    "lasting": (None, "from then on"),
}


def _for(durations: str, name: str, opening: str, fault: Fault, **options: Any) -> list[Kind]:
    """A kind for each of these durations."""
    chosen = {word: _DURATIONS[word] for word in durations.split()}
    return [
        Kind(f"{name}-{word}", f"{opening} {how_long}.", structs.replace(fault, attempts=attempts), **options)
        for word, (attempts, how_long) in chosen.items()
    ]


_BOTH = "on the stream and the store"
_TORN = "A write is cut in half, then ENOSPC"
_TORN_AT_LF = "A write is cut just before its LF, then ENOSPC"
_TORN_IN_CHARACTER = "A write is cut inside a multi-byte character, then ENOSPC for two calls."

# Its states come from snapshots of a clean run, so a plan holds no run for it.
CRASH = Kind("crash", "The process dies before a call, or in the middle of a write.", Fault(action="kill"), _any_call)

KINDS = (
    Kind("error-once", "ENOSPC for one call.", _error(1), _any_change, basic=True),
    *_for("twice thrice lasting", "error", "ENOSPC", _error(None)),
    *_for("twice thrice lasting", "error-both", f"ENOSPC {_BOTH}", _error(None), spreads=True),
    Kind("io-error-twice", "EIO for two calls, cleanup included.", _error(2, "EIO")),
    Kind("io-error-both-lasting", f"EIO {_BOTH} from then on, cleanup included.", _error(None, "EIO"), spreads=True),
    Kind("two-outages", "ENOSPC for one write, and again after recovery.", _error(1), _stream_write, returns=True),
    Kind("short-write", "A write is cut in half, with no error.", _tear(0), basic=True),
    Kind("tear-once", f"{_TORN} for one call.", _tear(1), basic=True),
    *_for("twice thrice lasting", "tear", _TORN, _tear(None)),
    *_for("once twice thrice lasting", "tear-both", f"{_TORN} {_BOTH}", _tear(None), spreads=True),
    *_for("once twice", "tear-newline", _TORN_AT_LF, _tear(None, "before-newline"), suits=_stream_write),
    Kind("tear-character", _TORN_IN_CHARACTER, _tear(2, "inside-character"), _stream_write),
    Kind("name-taken", "Another writer makes the same reservation first.", Fault(action="occupy"), _new_reservation),
    _provider("429", "The provider refuses one call with HTTP 429.", "429"),
    _provider("500", "The provider fails three calls with HTTP 500, which outlasts an SDK's retries.", "500", 3),
    _provider("cut", "The connection drops in the middle of a reply, streamed or not.", "cut"),
    _provider("no-usage", "A reply has no usage.", "no-usage"),
    _provider("other-model", "A reply names a dated version of the model that was asked for.", "other-model"),
)

BY_NAME = {kind.name: kind for kind in (CRASH, *KINDS)}
PROVIDER_KINDS = frozenset(kind.name for kind in KINDS if kind.is_providers)
ABOUT = {CLEAN: "No fault.", **{name: kind.about for name, kind in BY_NAME.items()}}
