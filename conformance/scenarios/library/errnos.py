"""Each error that the manual gives each call. One process meets many of them in turn, and recovers from each."""

import json
from collections.abc import Iterator

from ...faults.errnos import ERRNOS, TRANSIENT
from ...faults.model import Operation, Place
from ..model import Arm, Damage, Step
from ..steps import (
    begin,
    end,
    error,
    open_writer,
    optional,
    refusal,
    request,
    scenario,
    scratch,
    tear,
    under,
    whole_turn,
)


def _refusals(place: Place, *operations: Operation) -> list[Arm]:
    return [refusal(place, operation, errno) for operation in operations for errno in ERRNOS[operation]]


def _text(number: int) -> str:
    """A body with no parts, so that it adds one file to the store."""
    return json.dumps(f"Body number {number}")


def _stream_writes() -> Iterator[Step]:
    for errno in ERRNOS["write"]:
        yield from under(refusal("stream", "write", errno), begin(errno))
        yield request(errno, sent="{}")
        yield from under(tear(errno=errno, attempts=2 if errno in TRANSIENT else None), request(errno, sent="{}"))
        yield end(errno)


def _first_records(faults: list[Arm]) -> Iterator[Step]:
    """A writer makes these calls once, so each fault gets a new writer, with a root that is not there yet."""
    names = [f"w{number}" for number in range(len(faults))]
    for name, fault in zip(names, faults, strict=True):
        yield from under(fault, open_writer(name, scratch(name)), begin(name, name))
    yield from map(end, names)


def _captures(faults: list[tuple[Arm, ...]]) -> Iterator[Step]:
    """Each faulted body is sent again once the fault has lifted."""
    for number, together in enumerate(faults):
        yield from under(*together, request("t", sent=_text(number)))
        yield request("t", sent=_text(number))


def _reuses(faults: list[Arm], *, damaged: bool) -> Iterator[Step]:
    yield begin("first")
    yield from (request("first", sent=_text(number)) for number in range(len(faults)))
    yield from (end("first"), begin("again"), request("again", sent="[]"))
    for number, fault in enumerate(faults):
        yield from [Damage(_text(number))] if damaged else []
        yield from under(fault, request("again", sent=_text(number)))
    yield end("again")


_OPENING = open_writer(), begin("t"), request("t", sent="[]")
_LOOKS = _refusals("store", "read-open", "read", "stat", "utimes")
_CLEANUPS = [(error("store", operation="write", attempts=1), each) for each in _refusals("store", "unlink")]
_FILLER = json.dumps("x" * 600)

SCENARIOS = [
    scenario(
        "errno.stream-writes",
        "Each error of `write` costs a record, and then follows a short write.",
        open_writer(),
        _stream_writes(),
    ),
    scenario(
        "errno.first-record",
        "Each error meets the making of the root, the reservation or the stream, or the reservation's removal.",
        _first_records(
            [*_refusals("stream", "open"), *_refusals("other", "mkdir"), *_refusals("reservation", "mkdir", "rmdir")]
        ),
    ),
    scenario(
        "errno.stream-closes",
        "The stream cannot be synced, closed, looked at or opened again, and its close fails as the host exits.",
        _OPENING,
        *(under(fault, request("t", sent="[]")) for fault in _refusals("stream", "sync", "close", "stat")),
        *(under(refusal("stream", "open", errno), request("t", sent="[]")) for errno in ("EMFILE", "EACCES")),
        end("t"),
        whole_turn("later"),
        refusal("stream", "close", "EIO"),
    ),
    scenario(
        "errno.store-making",
        "Each error of `mkdir` meets a writer's first capture, which is then made again.",
        open_writer(),
        begin("t"),
        *(under(fault, request("t", sent="[]")) for fault in _refusals("store", "mkdir")),
        request("t", sent="[]"),
        end("t"),
    ),
    scenario(
        "errno.store-writes",
        "Each error meets each call that stores a payload, and each call that cleans up after one.",
        _OPENING,
        _captures([*((fault,) for fault in _refusals("store", "open", "write", "sync", "rename", "link")), *_CLEANUPS]),
        end("t"),
    ),
    scenario(
        "errno.store-reads",
        "A payload's close fails. Then intact payloads cannot be read, looked at or touched when a turn reuses them.",
        _OPENING,
        _captures([(refusal("store", "close", errno),) for errno in ERRNOS["close"]]),
        _captures([(refusal("store", "chmod", "EPERM"),)]),
        end("t"),
        _reuses(_LOOKS, damaged=False),
        begin("last"),
        (request("last", sent=_text(number)) for number in range(len(_LOOKS))),
        end("last"),
    ),
    scenario(
        "errno.damaged-payloads",
        "Damaged payloads are reused while they cannot be read, or cannot be replaced.",
        open_writer(),
        _reuses(
            [
                *_LOOKS,
                optional(error("store")),
                optional(tear(place="store")),
                refusal("store", "rename", "EXDEV"),
                refusal("store", "unlink", "EPERM"),
            ],
            damaged=True,
        ),
    ),
    scenario(
        "errno.store-listing",
        "A store that is nearly full cannot be listed, and must not take more than its quota.",
        open_writer(quota_bytes=1000),
        whole_turn("t", sent=_FILLER),
        begin("full"),
        *(under(fault, request("full", sent=_FILLER.upper())) for fault in _refusals("store", "list")),
        request("full", sent=_text(0)),
        end("full"),
    ),
]
