"""A capture is stored or honestly omitted, and the store outlives a fault."""

from __future__ import annotations

from typing import Any

from corteza_ref.format.layout import PAYLOADS, PIN_SUFFIX

from ...evidence.activity import OWN_CALL, Activity, ExpectedRecords, is_maintenance
from ...evidence.streams import AnyLine
from ...faults.places import is_payload
from ..judgement import Judgement
from ..rows import base_name
from ..rule import Rule, on_process

QUOTA_CAPTURE_FAILURE = Rule(
    "quota.capture-failure",
    statement="A capture that meets a fault is stored all the same, or omitted with reason `capture_failure`.",
    hint="Say `stored` only once the file is in place, and remember a hash as stored only then. A failure of the disk "
    "is `capture_failure`, never a limit, and the record is still written.",
    requirements="LAYOUT-1 PAYLOAD-2 QUOTA-1 QUOTA-4",
    needs="process",
    leads_to="payload.missing notice.without-cause notice.quota quota.reason-justified stream.written-on-return",
)
QUOTA_STORE_RECOVERY = Rule(
    "quota.store-recovery",
    statement="Captures that fall due after a fault has lifted are stored.",
    hint="Try the store again for each capture, creating its directory if need be. Remember no hash as failed.",
    requirements="PAYLOAD-7",
    source="reading",
    needs="process",
)
QUOTA_STAGING_REMOVED = Rule(
    "quota.staging-removed",
    statement="A failed capture leaves no staging file, unless the removal itself fails.",
    hint="Remove the staging file on the error path. It takes up room on a disk that may be full already.",
    requirements="PAYLOAD-7",
    source="reading",
    needs="process",
    level="warning",
    leads_to="payload.leftover",
)


_LIMITS = frozenset({"per_result", "per_turn", "quota"})


@on_process
def _judge_captures(activity: Activity, judgement: Judgement) -> None:
    expected = activity.expected
    if "store" in activity.faulted and activity.refs:
        judgement.exercise(QUOTA_CAPTURE_FAILURE)
        if expected and not expected.omissions & _LIMITS:
            for _, line, ref in activity.omitted(*_LIMITS)[:1]:
                message = "A payload was omitted for a limit that the same work does not reach without the fault."
                details = {"expected": "capture_failure", "found": ref.reason, "symptom": "wrong reason", **line.place}
                judgement.fail(QUOTA_CAPTURE_FAILURE, message, **details)
        if activity.traced and (activity.seen.lifted or activity.seen.recovered) and not activity.seen.planted:
            _judge_recovery(activity, expected, judgement)
            _judge_second_chances(activity, expected, judgement)
    if "store" in activity.faulted and activity.traced:
        _judge_records_kept(activity, expected, judgement)
        _judge_staging(activity, judgement)
    _judge_stored(activity, judgement)
    if not (activity.faulted or activity.occupied or activity.seen.unbuildable or activity.seen.planted):
        for _, line, ref in activity.omitted("capture_failure")[:1]:
            message = "A capture failed although no fault was injected."
            judgement.fail(QUOTA_CAPTURE_FAILURE, message, expected="stored", found=ref.reason, **line.place)


def _judge_stored(activity: Activity, judgement: Judgement) -> None:
    """A payload is in the writer's own store by the time that a record calls it stored, and stays there."""
    may_vanish = activity.seen.killed or activity.seen.planted or any(map(is_maintenance, activity.seen.after))
    judged: set[str] = set()
    for stream, line, ref in activity.refs:
        store, digest = base_name(ref.store), ref.hash
        folder, _, name = stream.path.rpartition("/")
        path = f"{folder}/{PAYLOADS}/{store}/{digest}".lstrip("/")
        if (
            ref.status != "stored"
            or path in judged
            or path in activity.seen.planted
            or not name.startswith(f"{store}.")
        ):
            continue
        judged.add(path)
        if _came_late(activity, path, line) or not (may_vanish or path in activity.seen.after):
            message = f"This {line.type} says that payload {digest[:12]} is stored, but the store had no such file."
            judgement.fail(
                QUOTA_CAPTURE_FAILURE,
                message,
                path=stream.path,
                line=line.number,
                expected="the file, or an omission for capture_failure",
                found="status stored",
                symptom="called stored",
            )


def _came_late(activity: Activity, path: str, line: AnyLine) -> bool:
    """Whether the record was on the disk before the file. A later capture of the same bytes would hide that."""
    made = next((at for at, call in activity.calls_by_path[path] if call.injected is None), None)
    if made is not None and line.arrived is not None:
        return line.arrived < made
    for state in (activity.seen.before, *activity.history):
        if path in state:
            return False
        if line.is_on(state):
            return True
    return False


def _judge_records_kept(activity: Activity, expected: ExpectedRecords | None, judgement: Judgement) -> None:
    if (
        activity.obstructed
        or activity.seen.unbuildable
        or not expected
        or any(None in stream.types for stream in expected.streams)
    ):
        return
    for stream in activity.streams:
        if gap := next((line for line in stream.records if line.type == "gap"), None):
            message = "Only the store failed, and a record was lost with it."
            details: dict[str, Any] = {
                "expected": "the record, with its payload omitted for capture_failure",
                "found": "a gap",
                "symptom": "record lost",
            }
            judgement.fail(QUOTA_CAPTURE_FAILURE, message, path=stream.path, line=gap.number, **details)


def _judge_staging(activity: Activity, judgement: Judgement) -> None:
    if activity.seen.killed or _removal_failed(activity):
        return
    for path in {call.path for _, call in activity.calls if call.place == "store" and call.operation == "write"}:
        if not (is_payload(path) or path.endswith(PIN_SUFFIX)):
            message = "A capture failed, and its staging file was left behind."
            judgement.require(QUOTA_STAGING_REMOVED, path not in activity.seen.after, message, path=path)


def _removal_failed(activity: Activity) -> bool:
    """Libraries often look at a file before they remove it."""
    return any(call.place == "store" and call.operation in ("unlink", "stat") for _, call in activity.failures)


def _judge_recovery(activity: Activity, expected: ExpectedRecords | None, judgement: Judgement) -> None:
    """Only new bytes count, two steps after the last fault: a writer may give up on one hash, or on one request."""
    if expected and "capture_failure" in expected.omissions:
        return
    faults = [traced for traced in activity.failures if traced.call.place == "store"]
    failed = {ref.hash for *_, ref in activity.omitted("capture_failure")}
    for stream in activity.streams:
        steps = [line for line in stream.fresh_after(activity.failures[-1].at) if line.type in OWN_CALL]
        if not steps:
            continue
        known = {ref.hash for line in stream.records if line.number <= steps[0].number for ref in line.refs}
        later = ((line, ref) for line in stream.records if line.number > steps[0].number for ref in line.refs)
        for line, ref in later:
            if ref.hash in known or any(ref.hash in call.path for _, call in faults):
                continue
            judgement.exercise(QUOTA_STORE_RECOVERY)
            if ref.reason == "capture_failure" and len(failed) > len(faults):
                message = "This capture failed although the fault had lifted."
                judgement.fail(QUOTA_STORE_RECOVERY, message, **line.place)
                return


def _judge_second_chances(activity: Activity, expected: ExpectedRecords | None, judgement: Judgement) -> None:
    """Bytes that failed once are tried again in a turn that begins after the fault, unless its debris is in the way."""
    if (
        not expected
        or expected.batches
        or "capture_failure" in expected.omissions
        or activity.obstructed
        or _removal_failed(activity)
    ):
        return
    fresh = (line for stream in activity.streams for line in stream.fresh_after(activity.failures[-1].at))
    later_turns = {line.turn_id for line in fresh if line.type == "turn_start"}
    for _, line, _ in activity.omitted("capture_failure"):
        if line.turn_id in later_turns:
            message = "This capture failed although the fault had lifted before its turn began."
            judgement.fail(QUOTA_STORE_RECOVERY, message, **line.place)
            return
