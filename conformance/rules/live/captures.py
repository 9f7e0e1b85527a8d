"""A capture is stored or honestly omitted, and the store outlives a fault."""

from __future__ import annotations

from pathlib import PureWindowsPath
from typing import Any

from corteza_ref.audit.layout import PAYLOADS

from ..judgement import Judgement
from .life import Life, is_maintenance
from .owed import Owed
from .records import STEP_TYPES, payload_refs

_LIMITS = frozenset({"per_result", "per_turn", "quota"})


def judge_captures(life: Life, owed: Owed | None, judgement: Judgement) -> None:
    if "store" in life.faulted and life.refs:
        judgement.exercise("quota.capture-failure")
        if owed and not owed.omissions & _LIMITS:
            _judge_reasons(life, judgement)
        if life.traced and (life.seen.lifted or life.seen.recovered) and not life.seen.planted:
            _judge_recovery(life, owed, judgement)
    if not life.seen.killed and not any(map(is_maintenance, life.seen.after)):
        _judge_stored(life, judgement)


def _judge_stored(life: Life, judgement: Judgement) -> None:
    """The writer's own store must hold what its refs call stored. A tampered one need only have held it once."""
    states = [life.seen.before, *life.history] if life.seen.planted else [life.seen.after]
    present = {tuple(path.split("/")[-2:]) for state in states for path in state}
    reported: set[str] = set()
    for stream, line, ref in life.refs:
        store, digest = _store_name(ref), ref["hash"]
        folder, _, name = stream.path.rpartition("/")
        path = f"{folder}/{PAYLOADS}/{store}/{digest}".lstrip("/")
        excused = path in life.seen.planted or path in reported or not name.startswith(f"{store}.")
        if ref["status"] == "stored" and (store, digest) not in present and not excused:
            reported.add(path)
            message = f"This {line.type} says that payload {digest[:12]} is stored, but the store has no such file."
            judgement.fail(
                "quota.capture-failure",
                message,
                path=stream.path,
                line=line.number,
                expected="the file, or an omission for capture_failure",
                found="status stored",
            )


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


def _store_name(ref: dict[str, Any]) -> str:
    return PureWindowsPath(str(ref.get("store"))).name  # which splits at either kind of slash
