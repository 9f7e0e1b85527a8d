"""Omissions within a stream, and the limits that a turn itself declares in its optional `turn_metadata`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter

from corteza_ref.format.tree import Node

from ...evidence import records
from ...evidence.streams import AnyLine
from ..gap.recorded import fail_unless_lost
from ..judgement import Judgement
from ..rows import Refusal, StreamTotals, TreeScan
from ..rule import Rule, on_record, on_turn_closed
from ..scan import OpenTurn, StreamScan
from ..turn import turn_of_capture

QUOTA_OMISSION_RECORDED = Rule(
    "quota.omission-recorded",
    statement="An omitted reference follows a `payload_omitted` record for it in the same turn.",
    hint="Write `payload_omitted` when a capture is refused, before the record that holds the reference.",
    requirements="QUOTA-5",
    source="behaviour",
)
QUOTA_OMISSION_AGREES = Rule(
    "quota.omission-agrees",
    statement="A `payload_omitted` record and the omitted reference agree on the reason and the size.",
    hint="Build one reference, with the true hash and size, `status: omitted` and the reason, and use it in both "
    "records.",
    requirements="QUOTA-4 QUOTA-5",
    source="behaviour",
    exercised_by=("payload_omitted",),
)
QUOTA_WITHIN_LIMITS = Rule(
    "quota.within-limits",
    statement="What was stored stays within the limits that `turn_metadata` declares for a result, a turn and the "
    "store.",
    hint="Before storing, test `result_bytes` (full tool results only), `turn_bytes` and `quota_bytes`, in that "
    "order. Bytes already on disk still count toward a later turn.",
    requirements="QUOTA-1 QUOTA-6",
    optional=True,
)
QUOTA_REASON_JUSTIFIED = Rule(
    "quota.reason-justified",
    statement="An omission's reason names the first declared limit that the payload would have passed.",
    hint="A size equal to a limit passes. Apply `per_result` only to full tool results and test it first, and charge "
    "identical bytes once.",
    requirements="QUOTA-1 QUOTA-2 QUOTA-6",
    source="behaviour",
    optional=True,
)
QUOTA_OMITTED = Rule(
    "quota.omitted",
    statement="A payload was omitted, so only its hash and size are known.",
    hint="Raise the limit in `audit.limits` to keep such payloads. `capture_failure` points to a storage fault.",
    level="note",
    exercised_by=("request_start",),
    explained_by=("fault", "script"),
)


QUOTA_LABELS = Rule(
    "quota.labels",
    statement="A reference has the `format` of its field, and its `payload_omitted` has that field's `kind`.",
    hint="A body is `text` of the kind `request`, and its parts are `json` of the kind `context`. A tool's arguments "
    "are `json` and `tool_args`, its full output `text` and `tool_full`, and its preview `text` and `tool_preview`.",
    requirements="QUOTA-7",
    source="behaviour",
    needs="script",
    leads_to="quota.reason-justified",
)

_LABELS = {
    "request": ("text", "request"),
    **dict.fromkeys(("system", "tools", "messages", "settings"), ("json", "context")),
    "arguments": ("json", "tool_args"),
    "full": ("text", "tool_full"),
    "admitted": ("text", "tool_preview"),
    "result": (None, "tool_preview"),  # the text itself, or a JSON string
}
_OTHER_KINDS = {kind for _, kind in _LABELS.values()} - {"tool_full"}
_size = attrgetter("bytes")


def judge_omitted_ref(stream: StreamScan, turn: OpenTurn, ref: records.PayloadRef, line: int) -> None:
    name = f"Payload {ref.hash[:12]}"
    stream.judgement.exercise(QUOTA_OMISSION_RECORDED, QUOTA_OMISSION_AGREES)
    if ref.status == "stored":
        stream.fail(QUOTA_OMISSION_AGREES, line, f"{name} is stored, yet has a reason for omission.", found=ref.reason)
    elif recorded := turn.omitted.get((ref.hash, ref.reason)):
        if recorded[1] != ref.bytes:
            message = f"{name} has another size than in its payload_omitted on line {recorded[0]}."
            stream.fail(QUOTA_OMISSION_AGREES, line, message, expected=recorded[1], found=ref.bytes)
    else:
        turn.omitted[ref.hash, ref.reason] = (line, ref.bytes)
        others = [reason for reason in ("per_result", "per_turn", "quota", "capture_failure") if reason != ref.reason]
        other = next((reason for reason in others if (ref.hash, reason) in turn.omitted), None)
        if other and stream.holes.last_line <= turn.start:
            message = f"{name} is omitted for another reason than its payload_omitted gives."
            stream.fail(QUOTA_OMISSION_AGREES, line, message, expected=other, found=ref.reason)
        elif turn.id not in stream.ended:
            clause = f"{name} is omitted, with no payload_omitted record before it"
            fail_unless_lost(stream, QUOTA_OMISSION_RECORDED, line, clause, kind="payload_omitted", after=turn.start)


@on_record[records.PayloadOmitted]
def _on_omitted(stream: StreamScan, record: records.PayloadOmitted, line: int) -> None:
    turn = stream.turns.get(record.turn_id) or turn_of_capture(stream, record, line)
    ref, reason = record.payload, record.reason
    stream.fail(QUOTA_OMITTED, line, f"{ref.bytes} bytes of {record.kind or 'a payload'} were omitted as {reason}.")
    turn.omitted[ref.hash, reason] = (line, ref.bytes)
    if ref.status != "omitted" or ref.reason != reason:
        turn.omitted[ref.hash, ref.reason] = (line, ref.bytes)
        expected, found = {"status": "omitted", "reason": reason}, {"status": ref.status, "reason": ref.reason}
        message = "This payload_omitted disagrees with its own reference."
        stream.fail(QUOTA_OMISSION_AGREES, line, message, expected=expected, found=found)
    elif objection := _objection(turn, record):
        stream.fail(QUOTA_REASON_JUSTIFIED, line, f"{ref.bytes} bytes are omitted as {reason}, but {objection}.")
    elif reason == "quota" and turn.limits and turn.limits.quota_bytes is not None:
        stream.totals.note_refusal(Refusal(line, ref.bytes, turn.limits.quota_bytes - ref.bytes))
    if turn.limits and reason != "capture_failure":
        stream.judgement.exercise(QUOTA_REASON_JUSTIFIED)


def _objection(turn: OpenTurn, record: records.PayloadOmitted) -> str | None:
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


def judge_result_size(stream: StreamScan, turn: OpenTurn, full: records.PayloadRef, line: int) -> None:
    limit = turn.limits.result_bytes if turn.limits else None
    if limit is not None and full.bytes > limit and full.status == "stored":
        message = "A full tool result is stored, although it is larger than `result_bytes`."
        stream.fail(QUOTA_WITHIN_LIMITS, line, message, expected=f"at most {limit:.0f} bytes", found=full.bytes)


@on_turn_closed
def _judge_turn_size(stream: StreamScan, turn: OpenTurn, end: records.TurnEnd | None, line: int) -> None:
    if end and turn.omitted:
        _judge_turn_refusals(stream, turn)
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
        stream.fail(QUOTA_WITHIN_LIMITS, line or turn.start, message, expected=expected, found=size)


def _judge_turn_refusals(stream: StreamScan, turn: OpenTurn) -> None:
    """Accuse a `per_turn` omission only if it would fit beside all that the turn can have been charged for."""
    limit = turn.limits.turn_bytes if turn.limits else None
    if limit is None or stream.holes.last_line > turn.start:
        return
    failed = sum(size for (_, reason), (_, size) in turn.omitted.items() if reason in ("quota", "capture_failure"))
    charged = sum(map(_size, turn.stored.values())) + turn.evaluator_bytes + failed
    for (_, reason), (line, size) in turn.omitted.items():
        if reason == "per_turn" and charged + size <= limit:
            message = f"{size} bytes are omitted as per_turn, but the turn took {charged:.0f} of {limit:.0f} in all."
            stream.fail(QUOTA_REASON_JUSTIFIED, line, message)


def note_declared_quota(stream: StreamScan) -> None:
    if declared := [quota for quota in stream.quotas if quota is not None]:
        stream.judgement.exercise(QUOTA_WITHIN_LIMITS)
        stream.totals.quota = max(declared) if len(declared) == len(stream.quotas) else None


def judge_store_size(tree: TreeScan, totals: StreamTotals, store: Node, cited: int, held: float) -> None:
    """`cited` is the bytes in the store that records refer to, and `held` the most that it can ever have held."""
    if totals.quota is not None and cited > totals.quota:
        message, expected = "The store holds more than `quota_bytes`.", f"at most {totals.quota:.0f} bytes"
        tree.judgement.fail(QUOTA_WITHIN_LIMITS, message, path=store.path, expected=expected, found=cited)
    if (refusal := totals.refusal) and held <= refusal.room:
        quota = refusal.room + refusal.size
        message = f"{refusal.size} bytes are omitted as quota, but the store holds only {held} of {quota:.0f}."
        tree.fail(QUOTA_REASON_JUSTIFIED, totals.source, refusal.line, message)


def judge_ref_labels(arrived: Sequence[AnyLine], holder: AnyLine, judgement: Judgement) -> None:
    """Each reference in a record has the format of its field, and if it is omitted, a record of that field's kind."""
    kinds: defaultdict[str, list[str | None]] = defaultdict(list)
    for line in arrived:
        if line.type == "payload_omitted" and line.number < holder.number:
            kinds[line.record.payload.hash].append(line.get("kind"))
    due: Counter[tuple[str, str]] = Counter()
    for name, ref in holder.named_refs:
        form, kind = _LABELS[name]
        message = f"The reference in `{name}` has the wrong `format`."
        judgement.require(
            QUOTA_LABELS, form in (None, ref.format), message, expected=form, found=ref.format, **holder.place
        )
        due[ref.hash, kind] += ref.status == "omitted"
    for (digest, kind), number in (+due).items():
        found = [kind if each is None else each for each in kinds[digest]]
        if found and kind not in found:
            message = f"The payload_omitted for payload {digest[:12]} has the wrong `kind`."
            judgement.fail(QUOTA_LABELS, message, expected=kind, found=found[0], **holder.place)
        elif found and holder.type == "request_start" and found.count(kind) < number:
            message = f"Payload {digest[:12]} is omitted {number} times here, and has too few payload_omitted records."
            judgement.fail(QUOTA_OMISSION_RECORDED, message, expected=number, found=found.count(kind), **holder.place)
