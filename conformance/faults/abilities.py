"""Which faults each tier can inject, and by what means."""

from __future__ import annotations

import errno
from typing import Literal

from .errnos import TRANSIENT
from .model import Fault, Tier

Means = Literal["intercept", "limit-stream", "limit-store", "swap-store", "swap-streams"]


def can_inject(tier: Tier, fault: Fault, *, own_limit: bool = False) -> bool:
    """`own_limit` says that the subject can be asked to move its own file-size limit."""
    return means_of(tier, fault, own_limit=own_limit) is not None


def means_of(tier: Tier, fault: Fault, *, own_limit: bool) -> Means | None:
    if flaw_in(fault):
        return None
    if tier == "seccomp":
        return "intercept"
    # The other tiers do not see calls, so they cannot count them, read them or stop at one.
    if fault.action not in ("error", "tear") or fault.occurrence != 1 or fault.attempts is not None:
        return None
    if fault.record or fault.realistic:
        return None
    places = {*fault.places, *fault.later_places}
    if fault.action == "error" and places == {"store"}:
        return "swap-store" if fault.operation in (None, "mkdir", "open", "write") else None
    if tier == "limit" or own_limit:
        return _size_limit_means(fault)
    reaches_reopeners = fault.action == "error" and places == {"stream"} and fault.operation in (None, "open", "write")
    return "swap-streams" if reaches_reopeners else None


def _size_limit_means(fault: Fault) -> Means | None:
    places = {*fault.places, *fault.later_places}
    if fault.operation not in (None, "write") or (isinstance(fault.cut, str) and fault.cut != "half"):
        return None
    if places == {"stream"}:
        return "limit-stream"
    if places == {"store"}:
        return "limit-store"
    return "limit-stream" if fault.action == "error" and places == {"stream", "store"} else None


def flaw_in(fault: Fault) -> str | None:
    """Why a fault makes no sense on any tier, if it does not."""
    if not (fault.errno.startswith("E") and hasattr(errno, fault.errno)):
        return f"{fault.errno!r} is not the name of an errno"
    if not fault.places:
        return "it names no place"
    if fault.action == "answer" or fault.answer or fault.operation == "call" or "provider" in fault.places:
        return "only `sweep` plays a provider"
    if fault.occurrence < 1:
        return "occurrences count from 1"
    if (fault.attempts or 0) < 0 or (isinstance(fault.cut, int) and fault.cut < 0):
        return "attempts and cuts cannot be negative"
    if fault.cuts and fault.operation not in (None, "write"):
        return "only a write can be cut"
    if fault.action == "occupy" and fault.operation not in (None, "mkdir", "open"):
        return "only a mkdir or an open can find its name taken"
    if fault.record and (fault.places != ("stream",) or fault.operation not in (None, "write")):
        return "a record is only found in a write to the stream"
    if fault.record and fault.action == "occupy":
        return "a record has no name to take"
    if fault.at_first_sight and (fault.action != "occupy" or fault.places not in (("stream",), ("store",))):
        return "only the stream or the payload store can be taken at first sight"
    if "stderr" in fault.places and (fault.action != "error" or fault.operation not in (None, "write")):
        return "stderr can only fail its writes"
    if not fault.gives_way and fault.attempts is None and fault.errno in TRANSIENT:
        return f"{fault.errno} tells the caller to try again, so it cannot last for ever"
    return None
