"""The reservation: made first and exclusively, kept until a write succeeds, then removed."""

from __future__ import annotations

import os
import re
from collections import defaultdict

from corteza_ref.format.inventory import Inventory
from corteza_ref.format.layout import PIN_SUFFIX

from ..evidence.activity import OWN_CALL, Activity, counterpart, is_maintenance
from ..evidence.script import TURN_EDGES, Script
from ..evidence.written import WrittenStream, failed, landed
from ..faults.model import FileCall
from ..faults.occupation import OCCUPANT_PAYLOAD, occupant
from ..faults.places import place_of
from .consequences import AFTER_DAMAGE, AFTER_MISSING_RECORDS
from .judgement import Judgement
from .rule import Rule, on_process, on_script

RESERVATION_BEFORE_STREAM = Rule(
    "reservation.before-stream",
    statement="A writer holds the reservation directory `.<stream id>.writer` when it creates the stream file.",
    hint="Create the reservation first. If that fails, do not open the stream: count the record as lost and try the "
    "reservation again for the next one.",
    requirements="LAYOUT-1 RESERVE-1",
    source="reading",
    needs="process",
)
RESERVATION_EXCLUSIVE = Rule(
    "reservation.exclusive",
    statement="A writer that finds its reservation taken leaves it alone and does not use that stream id.",
    hint="Reserve with a plain mkdir, which fails on an existing name, and choose another id when it does. `mkdir "
    "-p`, `recursive: true`, `exist_ok` and a test before the mkdir all let two writers share a stream.",
    requirements="RESERVE-2 RESERVE-5",
    source="reading",
    needs="process",
    leads_to=f"{AFTER_DAMAGE} gap.recovery reservation.* stream.one-id quota.capture-failure",
)
RESERVATION_KEPT_UNTIL_WRITTEN = Rule(
    "reservation.kept-until-written",
    statement="The reservation stays until a write to the stream has succeeded.",
    hint="Remove the reservation after the first write that succeeds, not after the open or a failed write.",
    requirements="RESERVE-3",
    needs="process",
)
RESERVATION_REMOVED = Rule(
    "reservation.removed",
    statement="The reservation is removed after the first successful write, unless the removal itself fails.",
    hint="Remove the directory as soon as a record has been written, even if earlier writes failed. Do not wait for "
    "the writer to be closed.",
    requirements="RESERVE-4",
    needs="process",
    leads_to="reservation.leftover",
)
RESERVATION_LEFTOVERS_UNTOUCHED = Rule(
    "reservation.leftovers-untouched",
    statement="A writer neither changes nor removes the streams, reservations and stores that it finds.",
    hint="Start a stream of your own, and choose another id if a stream or store has this one. What looks abandoned "
    "may belong to a live process, and is evidence if not.",
    requirements="LAYOUT-2 RESERVE-5",
    source="reading",
    needs="process",
    leads_to=f"{AFTER_DAMAGE} stream.* tail.*",
)
RESERVATION_OWN_STREAM = Rule(
    "reservation.own-stream",
    statement="Each writer has one stream, which no other writer shares, however many start at once.",
    hint="Make ids that differ between processes and between the writers of one process, such as time, pid and a "
    "counter, and keep the stream for the writer's whole life.",
    requirements="LAYOUT-2 AUX-4",
    needs="script",
    leads_to=f"{AFTER_MISSING_RECORDS} reservation.* stream.* turn.*-once turn.own-id gap.exact-count",
)
RESERVATION_LEFTOVER = Rule(
    "reservation.leftover",
    statement="No reservation remains. One does when its writer died before its first write, or has yet to make it.",
    hint="Remove `.<stream_id>.writer` after the first successful write. A leftover may be deleted once its writer is "
    "gone.",
    requirements="RESERVE-4",
    level="warning",
    explained_by=("fault", "death", "planted", "idle-writer"),
)


# A removal may be asynchronous. It is late only once the host has been through this many further steps.
_STEPS_OF_GRACE = 3
_RANDOM_ID = re.compile(r"[0-9a-fA-F]{32}")  # a UUID, or as many random bits


def judge_remaining(judgement: Judgement, inventory: Inventory) -> None:
    if any(not node.named for node in inventory.documents):
        judgement.exercise(RESERVATION_LEFTOVER)
    sizes = {node.path: node.size for node in inventory.documents} if inventory.reservations else {}
    for node in inventory.reservations:
        size = sizes.get(os.path.join(node.folder, counterpart(node.name, "stream")))
        beside = "with no stream" if size is None else f"beside {'a written' if size else 'an empty'} stream"
        judgement.fail(RESERVATION_LEFTOVER, f"A reservation remains, {beside}.", path=node.path)


@on_script
def _judge_ownership(script: Script, judgement: Judgement) -> None:
    streams: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for turn in script.turns:
        streams[turn.writer] |= {each.path for each in turn.written(TURN_EDGES)}
    owned: set[str] = set()
    for paths in streams.values():
        if len(streams) > 1:
            shared = min(paths & owned, default=None)
            judgement.require(RESERVATION_OWN_STREAM, not shared, "Two writers used this stream.", path=shared)
        # After a failure, a writer may give its stream up and start another.
        if len(paths) > 1 and not script.faulted:
            judgement.fail(
                RESERVATION_OWN_STREAM, "One writer used several streams.", found=sorted(paths), symptom="several"
            )
        owned |= paths


@on_process
def _judge_reservations(activity: Activity, judgement: Judgement) -> None:
    for stream in activity.streams:
        if activity.was_tampered_with(stream.path):
            continue
        if stream.calls:
            _judge_order(activity, stream, judgement)
        else:
            _judge_order_by_states(activity, stream, judgement)
        _judge_removal(activity, stream, judgement)
    for path in sorted(activity.occupied):
        if place_of(path) == "reservation":
            _judge_taken_name(activity, path, judgement)
    for path in sorted(activity.seen.occupied):
        _judge_taken_id(activity, path, judgement)
    _judge_leftovers(activity, judgement)


def _judge_order(activity: Activity, stream: WrittenStream, judgement: Judgement) -> None:
    reservation = counterpart(stream.path, "reservation")
    if not activity.is_own(reservation):
        return  # a takeover has rules of its own
    held = created = released = False
    for call in (call for _, call in activity.calls if {call.path, call.source} & {stream.path, reservation}):
        if call.path != stream.path:
            if call.injected is None and call.operation in ("mkdir", "rmdir", "rename"):
                released = held and created and _removes(call, reservation)
                held = call.operation == "mkdir" or (held and not _removes(call, reservation))
        elif not created and call.injected is None:
            created = True
            message = "The stream file was created while its reservation did not exist."
            if not judgement.require(RESERVATION_BEFORE_STREAM, held, message, path=stream.path):
                return
        elif created and call.operation == "write":
            message = "The reservation was removed before any write to the stream had succeeded."
            kept = judgement.require(RESERVATION_KEPT_UNTIL_WRITTEN, not released, message, path=reservation)
            if landed(call) or not kept:
                return


def _judge_order_by_states(activity: Activity, stream: WrittenStream, judgement: Judgement) -> None:
    reservation = counterpart(stream.path, "reservation")
    waiting = [state for state in activity.seen.states if stream.path in state and state[stream.path].content == b""]
    if waiting and stream.content:
        kept = all(reservation in state for state in waiting)
        message = "The stream stood empty with no reservation beside it."
        judgement.require(RESERVATION_KEPT_UNTIL_WRITTEN, kept, message, path=reservation)


def _judge_removal(activity: Activity, stream: WrittenStream, judgement: Judgement) -> None:
    reservation = counterpart(stream.path, "reservation")
    written = [line for line in stream.records if not line.doubtful and line.type != "gap"]
    removals = [traced for traced in activity.calls if _removes(traced.call, reservation)]
    # Libraries often look at a directory, or list it, before they remove it.
    tries = (call for _, call in activity.calls_by_path[reservation] if call.operation != "mkdir")
    hindered = any(failed(call) for call in (*tries, *(call for _, call in removals)))
    hindered |= not activity.traced and "reservation" in activity.faulted
    if not written or hindered or not activity.is_own(reservation):
        return
    if not activity.seen.killed and not judgement.require(
        RESERVATION_REMOVED,
        reservation not in activity.seen.after,
        "The stream holds records, but its reservation was left behind.",
        path=reservation,
    ):
        return
    made = any(traced.call.operation == "mkdir" for traced in activity.calls_by_path[reservation])
    first_removal = removals[0].at if removals else len(activity.calls)
    steps = {line.arrived for line in written[1:] if line.type in OWN_CALL and line.arrived is not None}
    if made and sum(at < first_removal for at in steps) >= _STEPS_OF_GRACE:
        message = "The reservation was kept long after the first successful write, so a crash would leave it behind."
        judgement.fail(RESERVATION_REMOVED, message, path=reservation)


def _judge_taken_name(activity: Activity, reservation: str, judgement: Judgement) -> None:
    stream = counterpart(reservation, "stream")
    if any(stream in state for state in activity.history):
        message = "Another writer held this reservation, and the writer created its stream all the same."
        judgement.fail(RESERVATION_EXCLUSIVE, message, path=stream, symptom="taken over")
    elif not (activity.failures or activity.seen.killed) and _gave_up(activity, reservation):
        message = "The writer found its reservation taken, and kept that id instead of choosing another."
        judgement.fail(
            RESERVATION_EXCLUSIVE,
            message,
            path=reservation,
            expected="a new stream id",
            found="no stream",
            symptom="id kept",
        )
    else:
        kept = reservation in activity.seen.after and not any(_removes(call, reservation) for _, call in activity.calls)
        judgement.require(
            RESERVATION_EXCLUSIVE,
            kept,
            "The writer removed another's reservation.",
            path=reservation,
            symptom="removed",
        )


def _judge_taken_id(activity: Activity, taken: str, judgement: Judgement) -> None:
    """The runner made this stream or store just before the writer first used its id."""
    after, stream = activity.seen.after, counterpart(taken, "stream")
    is_stream = taken == stream
    if is_stream:
        left_alone = stream in after and after[stream].content == occupant(stream)
    else:
        inside = [entry.content for path, entry in after.items() if path.startswith(f"{taken}/")]
        left_alone = inside == [OCCUPANT_PAYLOAD] and not (stream in after and after[stream].content)
    message = f"A {'stream' if is_stream else 'store'} had the id that the writer chose, and the writer took it over."
    details = {"path": taken, "expected": "another stream id", "symptom": "id taken over"}
    # `run` holds a writer to the letter. A host's gate should not close on a collision that its ids rule out.
    is_harmless = activity.seen.program and _RANDOM_ID.search(taken.replace("-", ""))
    judgement.require(
        RESERVATION_LEFTOVERS_UNTOUCHED, left_alone, message, level="warning" if is_harmless else None, **details
    )
    if left_alone and not (activity.failures or activity.seen.killed) and _lacks_a_stream(activity):
        message = f"A {'stream' if is_stream else 'store'} had the id that the writer chose, and it chose no other."
        judgement.fail(RESERVATION_EXCLUSIVE, message, path=taken, expected="a new stream id", symptom="id kept")


def _lacks_a_stream(activity: Activity) -> bool:
    return activity.expected is not None and len(activity.accountable) < len(activity.expected.streams)


def _gave_up(activity: Activity, reservation: str) -> bool:
    """Whether a stream is missing. With nothing to compare against, whether no other name was tried."""
    if activity.expected and activity.expected.streams:
        return _lacks_a_stream(activity)
    taken = next(at for at, call in activity.calls_by_path[reservation] if call.injected == "occupy")
    pid = activity.calls[taken].call.pid
    later = (call for _, call in activity.calls[taken:] if call.pid == pid and call.operation == "mkdir")
    return not any(call.place == "reservation" and call.path != reservation for call in later)


def _judge_leftovers(activity: Activity, judgement: Judgement) -> None:
    expires = any(map(is_maintenance, activity.seen.after))
    for path, entry in activity.seen.before.items():
        place = place_of(path)
        is_payload = place == "store" and entry.content is not None and not (expires or path.endswith(PIN_SUFFIX))
        if not (is_payload or place in ("stream", "reservation")) or activity.was_tampered_with(path):
            continue
        change = None
        if any(path not in state for state in activity.history) or any(
            _removes(call, path) for _, call in activity.calls
        ):
            change = "removed"
        elif any(state[path].content != entry.content for state in activity.history):
            change = "changed"
        elif (
            place == "reservation"
            and (stream := counterpart(path, "stream")) in activity.seen.after
            and activity.is_own(stream)
        ):
            change = "took over"
        message = (
            f"The writer {change} a {'file of a store' if is_payload else place} that was there before it started."
        )
        judgement.require(RESERVATION_LEFTOVERS_UNTOUCHED, change is None, message, path=path, symptom=place)


def _removes(call: FileCall, path: str) -> bool:
    if call.operation == "rename":
        return call.source == path
    return call.operation in ("rmdir", "unlink") and call.path == path
