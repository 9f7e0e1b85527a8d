"""Payload references within a stream: omissions, and the limits that a turn declares."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter

from ...evidence import records
from .rows import CitationRow, Refusal, base_name
from .state import Stream, Turn

_OTHER_KINDS = ("request", "context", "tool_preview", "tool_args")
_size = attrgetter("bytes")


def hold(stream: Stream, turn: Turn, refs: Iterable[records.PayloadRef], line: int) -> None:
    """Take note of the references that a record holds."""
    stored, store, rows, cited = turn.stored, stream.store, stream.payload_rows, stream.cited
    for ref in refs:
        if ref.store != store:
            store = stream.store = ref.store
            _change_store(stream, ref, line)
        if ref.reason is not None:
            _judge_omitted_ref(stream, turn, ref, line)
            continue
        stored[ref.hash] = ref
        if rows is not None and cited.get(ref.hash) != ref.bytes:
            cited[ref.hash] = ref.bytes
            rows.append(CitationRow(f"{stream.store_id}/{ref.hash}", stream.source, line, ref.bytes))


def _change_store(stream: Stream, ref: records.PayloadRef, line: int) -> None:
    store_id = base_name(ref.store)
    if store_id != stream.store_id:
        stream.store_id = store_id
        stream.cited.clear()
    if store_id != stream.totals.stream_id:
        expected = f"…/payloads/{stream.totals.stream_id}"
        message = "A payload reference names a store that is not this stream's."
        stream.fail("payload.foreign-store", line, message, expected=expected, found=ref.store)


def _judge_omitted_ref(stream: Stream, turn: Turn, ref: records.PayloadRef, line: int) -> None:
    name = f"Payload {ref.hash[:12]}"
    stream.judgement.exercise("quota.omission-recorded", "quota.omission-agrees")
    if ref.status == "stored":
        stream.fail(
            "quota.omission-agrees", line, f"{name} is stored, yet has a reason for omission.", found=ref.reason
        )
    elif recorded := turn.omitted.get((ref.hash, ref.reason)):
        if recorded[1] != ref.bytes:
            message = f"{name} has another size than in its payload_omitted on line {recorded[0]}."
            stream.fail("quota.omission-agrees", line, message, expected=recorded[1], found=ref.bytes)
    else:
        turn.omitted[ref.hash, ref.reason] = (line, ref.bytes)
        others = [reason for reason in ("per_result", "per_turn", "quota", "capture_failure") if reason != ref.reason]
        other = next((reason for reason in others if (ref.hash, reason) in turn.omitted), None)
        if other and stream.holes.last_line <= turn.start:
            message = f"{name} is omitted for another reason than its payload_omitted gives."
            stream.fail("quota.omission-agrees", line, message, expected=other, found=ref.reason)
        elif turn.id not in stream.ended:
            clause = f"{name} is omitted, with no payload_omitted record before it"
            stream.missing("quota.omission-recorded", line, clause, kind="payload_omitted", after=turn.start)


def judge_omission(stream: Stream, turn: Turn, record: records.PayloadOmitted, line: int) -> None:
    ref, reason = record.payload, record.reason
    stream.fail("quota.omitted", line, f"{ref.bytes} bytes of {record.kind or 'a payload'} were omitted as {reason}.")
    turn.omitted[ref.hash, reason] = (line, ref.bytes)
    if ref.status != "omitted" or ref.reason != reason:
        turn.omitted[ref.hash, ref.reason] = (line, ref.bytes)
        expected, found = {"status": "omitted", "reason": reason}, {"status": ref.status, "reason": ref.reason}
        message = "This payload_omitted disagrees with its own reference."
        stream.fail("quota.omission-agrees", line, message, expected=expected, found=found)
    elif objection := _objection(turn, record):
        stream.fail("quota.reason-justified", line, f"{ref.bytes} bytes are omitted as {reason}, but {objection}.")
    elif reason == "quota" and turn.limits and turn.limits.quota_bytes is not None:
        room = turn.limits.quota_bytes - ref.bytes
        if stream.totals.refusal is None or room > stream.totals.refusal.room:
            stream.totals.refusal = Refusal(line, ref.bytes, room)
    if turn.limits and reason != "capture_failure":
        stream.judgement.exercise("quota.reason-justified")


def _objection(turn: Turn, record: records.PayloadOmitted) -> str | None:
    """Say why a reason is wrong, where that does not depend on what else the turn and the store hold."""
    size, reason, limits = record.payload.bytes, record.reason, turn.limits
    if reason == "per_result" and record.kind in _OTHER_KINDS:
        return f"that limit is for full tool results, and this is of kind {record.kind}"
    if reason in ("per_turn", "quota") and record.payload.hash in turn.stored:
        return "this turn has already stored the same bytes"
    if limits is None:
        return None
    too_large = limits.result_bytes is not None and size > limits.result_bytes
    if reason == "per_result":
        return None if too_large or limits.result_bytes is None else f"`result_bytes` is {limits.result_bytes:.0f}"
    if record.kind == "tool_full" and too_large:
        return f"they pass `result_bytes`, {limits.result_bytes:.0f}, which is tested first"
    if reason == "quota" and limits.turn_bytes is not None and size > limits.turn_bytes:
        return f"they pass `turn_bytes`, {limits.turn_bytes:.0f}, which is tested first"
    return None


def judge_result_size(stream: Stream, turn: Turn, full: records.PayloadRef, line: int) -> None:
    limit = turn.limits.result_bytes if turn.limits else None
    if limit is not None and full.bytes > limit and full.status == "stored":
        message = "A full tool result is stored, although it is larger than `result_bytes`."
        stream.fail("quota.within-limits", line, message, expected=f"at most {limit:.0f} bytes", found=full.bytes)


def judge_turn_size(stream: Stream, turn: Turn, line: int | None) -> None:
    limits = turn.limits
    if limits is None:
        if turn.stored:
            stream.quotas.add(None)
        return
    stream.quotas.add(limits.quota_bytes)
    size = sum(map(_size, turn.stored.values()))
    if limits.turn_bytes is not None and size > limits.turn_bytes:
        message = f"Turn {turn.id} stored more than `turn_bytes`."
        expected = f"at most {limits.turn_bytes:.0f} bytes"
        stream.judgement.fail(
            "quota.within-limits", message, path=stream.path, line=line, expected=expected, found=size
        )


def judge_turn_refusals(stream: Stream, turn: Turn) -> None:
    """Accuse a `per_turn` omission only if it would fit beside all that the turn can have been charged for."""
    limit = turn.limits.turn_bytes if turn.limits else None
    if limit is None or stream.holes.last_line > turn.start:
        return
    failed = sum(size for (_, reason), (_, size) in turn.omitted.items() if reason in ("quota", "capture_failure"))
    charged = sum(map(_size, turn.stored.values())) + turn.evaluator_bytes + failed
    for (_, reason), (line, size) in turn.omitted.items():
        if reason == "per_turn" and charged + size <= limit:
            message = f"{size} bytes are omitted as per_turn, but the turn took {charged:.0f} of {limit:.0f} in all."
            stream.fail("quota.reason-justified", line, message)
