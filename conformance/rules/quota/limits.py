"""The limits that the script set, by the writer's own sizes.

The order of the captures within one command is the writer's choice. But totals only grow, so an omission is wrong
under every order if the payload fits even the total that the command ended with.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from corteza_ref.format.layout import is_hash

from ...evidence import records
from ...evidence.activity import OWN_CALL
from ...evidence.conversation import Exchange
from ...evidence.script import Script, ScriptedTurn, is_intact
from ...evidence.snapshot import Snapshot
from ...evidence.streams import AnyLine
from ..consequences import AFTER_A_WRONG_LIMIT
from ..judgement import Judgement
from ..rule import Rule, on_script
from .faults import QUOTA_STORE_RECOVERY

QUOTA_PER_RESULT = Rule(
    "quota.per-result",
    statement="A full tool result is omitted as `per_result` exactly when it has more bytes than `result_bytes`.",
    hint="Count UTF-8 bytes, not characters, and let a size equal to the limit pass. The default is 16 MiB.",
    requirements="QUOTA-1 QUOTA-2 QUOTA-3",
    needs="script",
    profile="tools",
    leads_to=AFTER_A_WRONG_LIMIT,
)
QUOTA_PER_TURN = Rule(
    "quota.per-turn",
    statement="A capture is omitted as `per_turn` exactly when it would take its turn past `turn_bytes`.",
    hint="Charge each distinct hash once a turn, even if an earlier turn stored it, and charge nothing that was "
    "omitted. A total equal to the limit passes, and each turn starts from zero.",
    requirements="QUOTA-1 QUOTA-2 QUOTA-3",
    needs="script",
    leads_to=f"{AFTER_A_WRONG_LIMIT} quota.per-turn",
)
QUOTA_PER_STORE = Rule(
    "quota.per-store",
    statement="A capture is omitted as `quota` exactly when a new file would take the store past `quota_bytes`.",
    hint="Count each hash-named file of this writer's store once. A total equal to the quota passes, and a smaller "
    "payload may still fit after a larger one did not.",
    requirements="PAYLOAD-4 QUOTA-1 QUOTA-2 QUOTA-3",
    needs="script",
    leads_to=f"{AFTER_A_WRONG_LIMIT} quota.per-store quota.capture-failure",
)
QUOTA_REASON_ORDER = Rule(
    "quota.reason-order",
    statement="An omission has the first reason that applies: `per_result`, `per_turn`, `quota`, `capture_failure`.",
    hint="Test the limits in that order. `per_result` is for full tool results alone, and `capture_failure` for "
    "errors.",
    requirements="QUOTA-1 QUOTA-2",
    source="behaviour",
    needs="script",
    leads_to=AFTER_A_WRONG_LIMIT,
)
QUOTA_DEDUPLICATED = Rule(
    "quota.deduplicated",
    statement="Bytes that a writer already holds are stored and charged once, so a full store still takes them.",
    hint="Look for the hash before you test the quota, and before you charge the turn for it again.",
    requirements="PAYLOAD-4",
    needs="script",
    leads_to=f"{AFTER_A_WRONG_LIMIT} quota.per-*",
)
QUOTA_DAMAGED_REUSE = Rule(
    "quota.damaged-reuse",
    statement="A stored file is verified when a later turn reuses it: a damaged one is replaced or not relied on, "
    "and one that has gone is stored again.",
    hint="Hash the whole file at its first use in each turn. If it is wrong or cannot be read, write it anew or omit "
    "the capture as `capture_failure`. If it is not there, store it.",
    requirements="PAYLOAD-5 PAYLOAD-6 PAYLOAD-8",
    needs="script",
    leads_to="quota.capture-failure payload.*",
)


DEFAULT_LIMITS = {"result_bytes": 16 << 20, "turn_bytes": 256 << 20, "quota_bytes": 2 << 30}
Sizes = dict[str, int]  # by hash


@on_script
def _judge_limits(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        if turn.writer in script.openings:
            _Captures(script, turn, judgement).judge()


def limits_in_force(given: dict[str, Any]) -> dict[str, int]:
    return DEFAULT_LIMITS | {name: size for name, size in given.items() if isinstance(size, int) and size >= 0}


def stored_sizes(lines: list[AnyLine]) -> Sizes:
    refs = (ref for written in lines for ref in written.refs)
    return {ref.hash: ref.bytes for ref in refs if ref.status == "stored"}


def store_sizes(disk: Snapshot, store: str | None) -> Sizes:
    """Of one store, or with None of every store."""
    files = ((*path.rpartition("/")[::2], entry.content) for path, entry in disk.items())
    return {name: len(content or b"") for folder, name, content in files if store in (folder, None) and is_hash(name)}


class _Captures:
    """What one turn captured, a command at a time."""

    def __init__(self, script: Script, turn: ScriptedTurn, judgement: Judgement) -> None:
        self._script, self._turn, self._judgement = script, turn, judgement
        self._limits = limits_in_force(script.limits_given(turn))
        self._turn_before: Sizes = {}  # what the turn had been charged for when the command began
        self._unseen: Sizes = {}  # what it may also have been charged for, in records that were lost

    def judge(self) -> None:
        for exchange in self._turn.exchanges:
            if self._turn.written(records.ToolCaptureChild, during=exchange):
                break  # the rules on evaluators take over
            if exchange.excused:
                self._unseen |= store_sizes(exchange.after, None)
            elif exchange.name != "checkpoint":
                self._judge_command(exchange)

    def _judge_command(self, exchange: Exchange) -> None:
        lines = [each for each in self._turn.during(exchange) if each.type != "payload_omitted"]
        self._exchange, self._turn_after = exchange, self._turn_before | stored_sizes(lines)
        self._store_sizes = cache(
            lambda store: [store_sizes(disk, store) for disk in (exchange.before, exchange.after)]
        )
        # Records that an earlier fault held back may arrive now, and tell of an earlier state of the store.
        is_catching_up = self._unseen and sum(each.type in OWN_CALL for each in lines) > max(len(exchange.performed), 1)
        for written in () if is_catching_up else lines:
            for ref in written.refs:
                is_full_result = type(written.record) is records.ToolPayload and ref is written.record.full
                self._judge_ref(ref, is_full_result, written.place)
        self._turn_before = self._turn_after

    def _judge_ref(self, ref: records.PayloadRef, is_full_result: bool, place: dict[str, Any]) -> None:
        reason = ref.reason if ref.status == "omitted" else None
        if is_full_result and not self._judge_result_size(ref, reason, place):
            return
        store_before, store_after = self._store_sizes(self._script.relative(ref.store))
        if self._judge_damage(ref, place):
            return
        if reason is None:
            self._judge_stored(ref, store_before, store_after, place)
        elif reason == "per_turn":
            most = self._turn_after | self._unseen
            self._judge_omitted(ref, QUOTA_PER_TURN, "turn_bytes", self._turn_before, most, place)
        elif reason == "quota":
            self._judge_omitted(ref, QUOTA_PER_STORE, "quota_bytes", store_before, store_after, place)
        elif reason == "capture_failure" and self._is_after_trouble():
            self._judgement.fail(QUOTA_STORE_RECOVERY, "This capture failed although no fault was in force.", **place)
        if reason is not None:
            self._judge_reason(ref, reason, store_before, place)

    def _is_after_trouble(self) -> bool:
        """Whether the runner made trouble, but surely not in this command. With none at all, another rule applies."""
        seen = self._script.seen
        return seen.trace is not None and not self._exchange.faulted and bool(self._script.faulted or seen.planted)

    def _judge_result_size(self, ref: records.PayloadRef, reason: str | None, place: dict[str, Any]) -> bool:
        """Whether the result goes on to the other limits."""
        limit = self._limits["result_bytes"]
        too_large = ref.bytes > limit
        if too_large or reason == "per_result":
            message = f"This full result has {ref.bytes} bytes, and `result_bytes` is {limit}."
            details = {
                "expected": "per_result" if too_large else "not per_result",
                "found": reason or "stored",
                "symptom": "not omitted" if too_large else "omitted",
                **place,
            }
            self._judgement.require(QUOTA_PER_RESULT, too_large and reason == "per_result", message, **details)
            return False
        return True

    def _judge_damage(self, ref: records.PayloadRef, place: dict[str, Any]) -> bool:
        """Whether the file stood damaged by the runner. Within one turn, a writer need not look at it twice."""
        name = self._script.file_of(ref)
        if name not in self._script.seen.planted or is_intact(self._exchange.before, name):
            return False
        if ref.hash not in self._turn_before | self._unseen:
            holds = ref.status == "omitted" or is_intact(self._exchange.after, name)
            message = "A later turn calls a payload stored, although its file is damaged or gone."
            self._judgement.require(QUOTA_DAMAGED_REUSE, holds, message, found=name, **place)
        return name in self._exchange.before

    def _judge_stored(
        self, ref: records.PayloadRef, store_before: Sizes, store_after: Sizes, place: dict[str, Any]
    ) -> None:
        for rule, limit_name, before, after in (
            (QUOTA_PER_TURN, "turn_bytes", self._turn_before, self._turn_after),
            (QUOTA_PER_STORE, "quota_bytes", store_before, store_after),
        ):
            limit, total = self._limits[limit_name], sum(after.values())
            if ref.hash not in before and total > limit:
                message = f"Captures went past `{limit_name}`."
                self._judgement.fail(
                    rule, message, expected=f"at most {limit} bytes", found=total, symptom="not omitted", **place
                )
            elif ref.hash in before and total + ref.bytes > limit:
                self._judgement.exercise(QUOTA_DEDUPLICATED)

    def _judge_omitted(
        self, ref: records.PayloadRef, rule: Rule, limit_name: str, before: Sizes, after: Sizes, place: dict[str, Any]
    ) -> None:
        limit, total = self._limits[limit_name], sum(after.values())
        if ref.hash in before:
            message = f"A payload was omitted for `{limit_name}`, although it had been charged to that limit already."
            self._judgement.fail(QUOTA_DEDUPLICATED, message, expected="stored", found=ref.reason, **place)
            return
        message = f"A payload of {ref.bytes} bytes was omitted with {total} in use, and `{limit_name}` is {limit}."
        details = {"expected": "stored", "found": ref.reason, "symptom": "omitted", **place}
        self._judgement.require(rule, total + ref.bytes > limit, message, **details)

    def _judge_reason(self, ref: records.PayloadRef, reason: str, store_before: Sizes, place: dict[str, Any]) -> None:
        def surely_past(limit_name: str, before: Sizes) -> bool:
            return ref.hash not in before | self._unseen and sum(before.values()) + ref.bytes > self._limits[limit_name]

        details = {"found": reason, **place}
        if reason == "per_result":
            self._judgement.fail(QUOTA_REASON_ORDER, "Only a full tool result has a `result_bytes` limit.", **details)
        elif reason == "capture_failure":
            # A store that fails may not say how full it is, but the writer can still see what would never fit.
            if surely_past("turn_bytes", self._turn_before) or ref.bytes > self._limits["quota_bytes"]:
                message = "A payload was past a limit, which is tested before the store is touched."
                self._judgement.fail(QUOTA_REASON_ORDER, message, expected="per_turn or quota", **details)
        elif surely_past("turn_bytes", self._turn_before) and surely_past("quota_bytes", store_before):
            message = "A payload was past both `turn_bytes` and `quota_bytes`."
            self._judgement.require(QUOTA_REASON_ORDER, reason == "per_turn", message, expected="per_turn", **details)
