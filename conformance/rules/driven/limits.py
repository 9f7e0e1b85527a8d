"""Capture limits, by the writer's own sizes.

The order of the captures within one command is the writer's choice. But totals only grow, so an omission is wrong
under every order if the payload fits even the total that the command ended with.
"""

from __future__ import annotations

from hashlib import sha256
from typing import Any

from corteza_ref.format.layout import is_hash

from ...evidence.conversation import Exchange
from ...evidence.snapshot import Snapshot
from ..judgement import Judgement
from ..live.records import payload_refs
from .script import Script, ScriptedTurn, Written

DEFAULT_LIMITS = {"result_bytes": 16 << 20, "turn_bytes": 256 << 20, "quota_bytes": 2 << 30}

Ref = dict[str, Any]
Sizes = dict[str, int]  # by hash


def judge_limits(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        if turn.writer not in script.openings:
            continue
        limits = DEFAULT_LIMITS | script.openings[turn.writer].command.get("limits", {})
        charged: Sizes = {}
        for exchange in turn.exchanges:
            if exchange.faulted or exchange.excused or turn.written("tool_capture_child", during=exchange):
                break  # from here on, the turn may have been charged for captures that cannot be seen
            charged = _Captures(script, turn, exchange, limits, charged, judgement).judge()


def stored_sizes(records: list[Written]) -> Sizes:
    refs = (ref for written in records for ref in payload_refs(written.record))
    return {ref["hash"]: ref["bytes"] for ref in refs if ref["status"] == "stored"}


def store_sizes(disk: Snapshot, store: str) -> Sizes:
    files = ((*path.rpartition("/")[::2], entry.content) for path, entry in disk.items())
    return {name: len(content or b"") for folder, name, content in files if folder == store and is_hash(name)}


class _Captures:
    """What one command captured."""

    def __init__(
        self,
        script: Script,
        turn: ScriptedTurn,
        exchange: Exchange,
        limits: dict[str, int],
        charged: Sizes,
        judgement: Judgement,
    ) -> None:
        self._script = script
        self._exchange = exchange
        self._limits = limits
        self._judgement = judgement
        self._records = [each for each in turn.written(during=exchange) if each.type != "payload_omitted"]
        self._turn_before = charged
        self._turn_after = charged | stored_sizes(self._records)

    def judge(self) -> Sizes:
        """Returns what the turn has been charged for so far."""
        for written in self._records:
            for ref in payload_refs(written.record):
                is_full_result = written.type == "tool_payload" and ref is written.record["full"]
                self._judge_ref(ref, is_full_result, written.place)
        return self._turn_after

    def _judge_ref(self, ref: Ref, is_full_result: bool, place: dict[str, Any]) -> None:
        reason = ref.get("reason") if ref["status"] == "omitted" else None
        if is_full_result and not self._judge_result_size(ref, reason, place):
            return
        store = self._script.relative(ref["store"])
        store_before, store_after = (store_sizes(disk, store) for disk in (self._exchange.before, self._exchange.after))
        if self._judge_damage(ref, place):
            return
        if reason is None:
            self._judge_stored(ref, store_before, store_after, place)
        elif reason == "per_turn":
            self._judge_omitted(ref, "quota.per-turn", "turn_bytes", self._turn_before, self._turn_after, place)
        elif reason == "quota":
            self._judge_omitted(ref, "quota.per-store", "quota_bytes", store_before, store_after, place)
        if reason is not None:
            self._judge_reason(ref, reason, store_before, place)

    def _judge_result_size(self, ref: Ref, reason: str | None, place: dict[str, Any]) -> bool:
        """Whether the result goes on to the other limits."""
        limit = self._limits["result_bytes"]
        too_large = ref["bytes"] > limit
        if too_large or reason == "per_result":
            message = f"This full result has {ref['bytes']} bytes, and `result_bytes` is {limit}."
            details = {
                "expected": "per_result" if too_large else "not per_result",
                "found": reason or "stored",
                **place,
            }
            self._judgement.require("quota.per-result", too_large and reason == "per_result", message, **details)
            return False
        return True

    def _judge_damage(self, ref: Ref, place: dict[str, Any]) -> bool:
        """Whether the runner had damaged the file. Within one turn, a writer need not look at it twice."""
        name = self._script.file_of(ref)
        if name not in self._script.seen.planted or name not in self._exchange.before:
            return False
        if not is_intact(self._exchange.before, name) and ref["hash"] not in self._turn_before:
            holds = ref["status"] == "omitted" or is_intact(self._exchange.after, name)
            message = "A later turn calls a payload stored, although its file is damaged."
            self._judgement.require("quota.damaged-reuse", holds, message, found=name, **place)
        return True

    def _judge_stored(self, ref: Ref, store_before: Sizes, store_after: Sizes, place: dict[str, Any]) -> None:
        for rule, limit_name, before, after in (
            ("quota.per-turn", "turn_bytes", self._turn_before, self._turn_after),
            ("quota.per-store", "quota_bytes", store_before, store_after),
        ):
            limit, total = self._limits[limit_name], sum(after.values())
            if ref["hash"] not in before and total > limit:
                message = f"Captures went past `{limit_name}`."
                self._judgement.fail(rule, message, expected=f"at most {limit} bytes", found=total, **place)
            elif ref["hash"] in before and total + ref["bytes"] > limit:
                self._judgement.exercise("quota.deduplicated")

    def _judge_omitted(
        self, ref: Ref, rule: str, limit_name: str, before: Sizes, after: Sizes, place: dict[str, Any]
    ) -> None:
        limit, total = self._limits[limit_name], sum(after.values())
        if ref["hash"] in before:
            message = f"A payload was omitted for `{limit_name}`, although it had been charged to that limit already."
            self._judgement.fail("quota.deduplicated", message, expected="stored", found=ref["reason"], **place)
            return
        message = f"A payload of {ref['bytes']} bytes was omitted with {total} in use, and `{limit_name}` is {limit}."
        details = {"expected": "stored", "found": ref["reason"], **place}
        self._judgement.require(rule, total + ref["bytes"] > limit, message, **details)

    def _judge_reason(self, ref: Ref, reason: str, store_before: Sizes, place: dict[str, Any]) -> None:
        def surely_past(limit_name: str, before: Sizes) -> bool:
            return ref["hash"] not in before and sum(before.values()) + ref["bytes"] > self._limits[limit_name]

        details = {"found": reason, **place}
        if reason == "per_result":
            self._judgement.fail("quota.reason-order", "Only a full tool result has a `result_bytes` limit.", **details)
        elif reason == "capture_failure":
            if not any(exchange.faulted for exchange in self._script.act.exchanges):
                self._judgement.fail("quota.reason-order", "A capture failed although nothing went wrong.", **details)
        elif surely_past("turn_bytes", self._turn_before) and surely_past("quota_bytes", store_before):
            message = "A payload was past both `turn_bytes` and `quota_bytes`."
            self._judgement.require("quota.reason-order", reason == "per_turn", message, expected="per_turn", **details)


def is_intact(disk: Snapshot, name: str) -> bool:
    return name in disk and name.endswith(sha256(disk[name].content or b"").hexdigest())
