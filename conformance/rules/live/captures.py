"""A capture is stored or honestly omitted, and the store outlives a fault."""

from __future__ import annotations

from corteza_ref.format.layout import PAYLOADS, PIN_SUFFIX

from ...faults.places import is_payload
from ..at_rest.rows import base_name
from ..judgement import Judgement
from .life import Life, is_maintenance
from .owed import Owed
from .records import STEP_TYPES, payload_refs, turn_of
from .stream import Line, Stream

_LIMITS = frozenset({"per_result", "per_turn", "quota"})


def judge_captures(life: Life, owed: Owed | None, judgement: Judgement) -> None:
    if "store" in life.faulted and life.refs:
        judgement.exercise("quota.capture-failure")
        if owed and not owed.omissions & _LIMITS:
            _judge_reasons(life, judgement)
        if life.traced and (life.seen.lifted or life.seen.recovered) and not life.seen.planted:
            _judge_recovery(life, owed, judgement)
            _judge_second_chances(life, owed, judgement)
    if "store" in life.faulted and life.traced:
        _judge_records_kept(life, owed, judgement)
        _judge_staging(life, judgement)
    _judge_stored(life, judgement)


def _judge_stored(life: Life, judgement: Judgement) -> None:
    """A payload is in the writer's own store by the time that a record calls it stored, and stays there."""
    may_vanish = life.seen.killed or life.seen.planted or any(map(is_maintenance, life.seen.after))
    judged: set[str] = set()
    for stream, line, ref in life.refs:
        store, digest = base_name(str(ref.get("store"))), ref["hash"]
        folder, _, name = stream.path.rpartition("/")
        path = f"{folder}/{PAYLOADS}/{store}/{digest}".lstrip("/")
        if ref["status"] != "stored" or path in judged or path in life.seen.planted or not name.startswith(f"{store}."):
            continue
        judged.add(path)
        if _came_late(life, path, stream, line) or not (may_vanish or path in life.seen.after):
            message = f"This {line.type} says that payload {digest[:12]} is stored, but the store had no such file."
            judgement.fail(
                "quota.capture-failure",
                message,
                path=stream.path,
                line=line.number,
                expected="the file, or an omission for capture_failure",
                found="status stored",
            )


def _came_late(life: Life, path: str, stream: Stream, line: Line) -> bool:
    """Whether the record was on the disk before the file. A later capture of the same bytes would hide that."""
    made = next((at for at, call in life.calls_by_path[path] if call.injected is None), None)
    if made is not None and line.arrived is not None:
        return line.arrived < made
    for state in (life.seen.before, *life.history):
        if path in state:
            return False
        if stream.path in state and len(state[stream.path].content or b"") >= line.end:
            return True
    return False


def _judge_records_kept(life: Life, owed: Owed | None, judgement: Judgement) -> None:
    if life.obstructed or life.seen.unbuildable or not owed or any(None in stream.types for stream in owed.streams):
        return
    for stream in life.streams:
        if gap := next((line for line in stream.records if line.type == "gap"), None):
            message = "Only the store failed, and a record was lost with it."
            details = {"expected": "the record, with its payload omitted for capture_failure", "found": "a gap"}
            judgement.fail("quota.capture-failure", message, path=stream.path, line=gap.number, **details)


def _judge_staging(life: Life, judgement: Judgement) -> None:
    if life.seen.killed or _removal_failed(life):
        return
    for path in {call.path for _, call in life.calls if call.place == "store" and call.operation == "write"}:
        if not (is_payload(path) or path.endswith(PIN_SUFFIX)):
            message = "A capture failed, and its staging file was left behind."
            judgement.require("quota.staging-removed", path not in life.seen.after, message, path=path)


def _removal_failed(life: Life) -> bool:
    return any(call.place == "store" and call.operation == "unlink" for _, call in life.failures)


def _judge_reasons(life: Life, judgement: Judgement) -> None:
    for stream, line, ref in life.refs:
        if str(ref.get("reason")) in _LIMITS:
            message = "A payload was omitted for a limit that the same work does not reach without the fault."
            details = {"path": stream.path, "line": line.number, "expected": "capture_failure", "found": ref["reason"]}
            judgement.fail("quota.capture-failure", message, **details)
            return


def _judge_recovery(life: Life, owed: Owed | None, judgement: Judgement) -> None:
    """Only new bytes count, two steps after the last fault: a writer may give up on one hash, or on one request."""
    if owed and "capture_failure" in owed.omissions:
        return
    faults = [call for call in life.failures if call.mutation.place == "store"]
    failed = {ref["hash"] for *_, ref in life.refs if ref.get("reason") == "capture_failure"}
    for stream in life.streams:
        steps = [line for line in stream.fresh_after(life.failures[-1].at) if line.type in STEP_TYPES]
        if not steps:
            continue
        known = {
            ref["hash"]
            for line in stream.records
            if line.number <= steps[0].number
            for ref in payload_refs(line.record)
        }
        for _, line, ref in (found for found in life.refs if found[0] is stream and found[1].number > steps[0].number):
            if ref["hash"] in known or any(ref["hash"] in call.path for _, call in faults):
                continue
            judgement.exercise("quota.store-recovery")
            if ref.get("reason") == "capture_failure" and len(failed) > len(faults):
                message = "This capture failed although the fault had lifted."
                judgement.fail("quota.store-recovery", message, path=stream.path, line=line.number)
                return


def _judge_second_chances(life: Life, owed: Owed | None, judgement: Judgement) -> None:
    """Bytes that failed once are tried again in a turn that begins after the fault, unless its debris is in the way."""
    if not owed or owed.batches or "capture_failure" in owed.omissions or life.obstructed or _removal_failed(life):
        return
    fresh = (line for stream in life.streams for line in stream.fresh_after(life.failures[-1].at))
    later_turns = {turn_of(line.record) for line in fresh if line.type == "turn_start"}
    for stream, line, ref in life.refs:
        if turn_of(line.record) in later_turns and ref.get("reason") == "capture_failure":
            message = "This capture failed although the fault had lifted before its turn began."
            judgement.fail("quota.store-recovery", message, path=stream.path, line=line.number)
            return
