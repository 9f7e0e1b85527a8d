"""The reservation: made first and exclusively, kept until a write succeeds, then removed."""

from __future__ import annotations

from corteza_ref.format.layout import PIN_SUFFIX

from ...faults.model import FileCall
from ...faults.places import place_of
from ..judgement import Judgement
from .life import Life, is_maintenance, reservation_of, stream_reserved_by
from .records import STEP_TYPES
from .stream import Stream, failed, landed

# A removal may be asynchronous. It is late only once the host has been through this many further steps.
_STEPS_OF_GRACE = 3


def judge_reservations(life: Life, judgement: Judgement) -> None:
    for stream in life.streams:
        if life.was_tampered_with(stream.path):
            continue
        if stream.calls:
            _judge_order(life, stream, judgement)
        else:
            _judge_order_by_states(life, stream, judgement)
        _judge_removal(life, stream, judgement)
    for path in sorted(life.occupied):
        if place_of(path) == "reservation":
            _judge_taken_name(life, path, judgement)
    _judge_leftovers(life, judgement)


def _judge_order(life: Life, stream: Stream, judgement: Judgement) -> None:
    reservation = reservation_of(stream.path)
    if not life.is_own(reservation):
        return  # a takeover has rules of its own
    held = created = released = False
    for _, call in (call for call in life.calls if _touches(call.mutation, stream.path, reservation)):
        if call.path != stream.path:
            if call.injected is None and call.operation in ("mkdir", "rmdir", "rename"):
                released = held and created and _removes(call, reservation)
                held = call.operation == "mkdir" or (held and not _removes(call, reservation))
        elif not created and call.injected is None:
            created = True
            message = "The stream file was created while its reservation did not exist."
            if not judgement.require("reservation.before-stream", held, message, path=stream.path):
                return
        elif created and call.operation == "write":
            message = "The reservation was removed before any write to the stream had succeeded."
            kept = judgement.require("reservation.kept-until-written", not released, message, path=reservation)
            if landed(call) or not kept:
                return


def _judge_order_by_states(life: Life, stream: Stream, judgement: Judgement) -> None:
    reservation = reservation_of(stream.path)
    waiting = [state for state in life.seen.states if stream.path in state and state[stream.path].content == b""]
    if waiting and stream.content:
        judgement.require(
            "reservation.kept-until-written",
            all(reservation in state for state in waiting),
            "The stream stood empty with no reservation beside it.",
            path=reservation,
        )


def _judge_removal(life: Life, stream: Stream, judgement: Judgement) -> None:
    reservation = reservation_of(stream.path)
    written = [line for line in stream.records if not line.doubtful and line.type != "gap"]
    removals = [call for call in life.calls if _removes(call.mutation, reservation)]
    hindered = any(failed(call.mutation) for call in removals) if life.traced else "reservation" in life.faulted
    if not written or hindered or not life.is_own(reservation):
        return
    if not life.seen.killed and not judgement.require(
        "reservation.removed",
        reservation not in life.seen.after,
        "The stream holds records, but its reservation was left behind.",
        path=reservation,
    ):
        return
    made = any(call.mutation.operation == "mkdir" for call in life.calls_by_path[reservation])
    first_removal = removals[0].at if removals else len(life.calls)
    steps = {line.arrived for line in written[1:] if line.type in STEP_TYPES and line.arrived is not None}
    if made and sum(at < first_removal for at in steps) >= _STEPS_OF_GRACE:
        message = "The reservation was kept long after the first successful write, so a crash would leave it behind."
        judgement.fail("reservation.removed", message, path=reservation)


def _judge_taken_name(life: Life, reservation: str, judgement: Judgement) -> None:
    stream = stream_reserved_by(reservation)
    if any(stream in state for state in life.history):
        message = "Another writer held this reservation, and the writer created its stream all the same."
        judgement.fail("reservation.exclusive", message, path=stream)
    else:
        kept = reservation in life.seen.after and not any(_removes(call, reservation) for _, call in life.calls)
        judgement.require("reservation.exclusive", kept, "The writer removed another's reservation.", path=reservation)


def _judge_leftovers(life: Life, judgement: Judgement) -> None:
    expires = any(map(is_maintenance, life.seen.after))
    for path, entry in life.seen.before.items():
        place = place_of(path)
        is_payload = place == "store" and entry.content is not None and not (expires or path.endswith(PIN_SUFFIX))
        if not (is_payload or place in ("stream", "reservation")) or life.was_tampered_with(path):
            continue
        change = None
        if any(path not in state for state in life.history) or any(_removes(call, path) for _, call in life.calls):
            change = "removed"
        elif any(state[path].content != entry.content for state in life.history):
            change = "changed"
        elif place == "reservation" and (stream := stream_reserved_by(path)) in life.seen.after and life.is_own(stream):
            change = "took over"
        message = (
            f"The writer {change} a {'file of a store' if is_payload else place} that was there before it started."
        )
        judgement.require("reservation.leftovers-untouched", change is None, message, path=path)


def _touches(call: FileCall, *paths: str) -> bool:
    return call.path in paths or call.source in paths


def _removes(call: FileCall, path: str) -> bool:
    if call.operation == "rename":
        return call.source == path
    return call.operation in ("rmdir", "unlink") and call.path == path
