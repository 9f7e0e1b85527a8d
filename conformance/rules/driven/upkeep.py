"""Pins and expiry, against the ages that the runner gave the payloads."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from ...evidence.conversation import Exchange
from ..judgement import Judgement
from ..live.life import is_maintenance
from .demands import changed_files
from .limits import is_intact, store_sizes
from .script import Script, ScriptedTurn, Written

_DEFAULT_DAYS = 30
_FRESH_DAYS = 1


def judge_upkeep(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers("pin"):
        pin = f"{script.file_of(exchange.command['ref'])}.pin"
        holds = pin in exchange.after and not changed_files(exchange)
        message = "Pinning must add this file, and change no other."
        judgement.require("pin.counted", holds, message, path=pin, found=result or sorted(changed_files(exchange)))
    if not script.commands("expire"):
        _judge_retention(script, judgement)
    expired: set[str] = set()
    for exchange, result in script.answers("expire"):
        if exchange.command.get("dry_run", True):
            _judge_preview(script, exchange, result, judgement)
        else:
            expired |= _judge_expiry(script, exchange, judgement)
    for turn in script.turns:
        for exchange in turn.commands("request"):
            for start in turn.written("request_start", during=exchange):
                _judge_capture(script, turn, exchange, start, expired, judgement)


def _judge_retention(script: Script, judgement: Judgement) -> None:
    ages = (pair for exchange in script.act.exchanges for pair in exchange.ages_before.items())
    if old := {path for path, age in ages if age > _DEFAULT_DAYS}:
        gone = min(old - script.seen.after.keys(), default=None)
        judgement.require("expiry.on-request", not gone, "This old payload went with no expiry asked for.", path=gone)


def _eligible(script: Script, exchange: Exchange) -> set[str]:
    store, days = script.relative(exchange.command["store"]), exchange.command.get("days", _DEFAULT_DAYS)
    return {
        path
        for path, age in exchange.ages_before.items()
        if path.rpartition("/")[0] == store
        and age > days
        and not {f"{path}.pin", f"{path}.lock"} & exchange.before.keys()
    }


def _judge_preview(script: Script, exchange: Exchange, result: dict[str, Any], judgement: Judgement) -> None:
    touched = min(changed_files(exchange) | (exchange.after.keys() - exchange.before.keys()), default=None)
    judgement.require("expiry.preview", not touched, "A preview made, changed or removed this.", path=touched)
    expected = sorted(PurePosixPath(path).name for path in _eligible(script, exchange))
    store = script.relative(exchange.command["store"])
    # A lock may be gone by the time of a real run, so a preview may list a locked payload or not.
    listed = sorted(name for name in result.get("hashes", ()) if f"{store}/{name}.lock" not in exchange.before)
    found = result.get("failed", listed)
    message = "The preview does not list the payloads that are due."
    judgement.require("expiry.preview", found == expected, message, expected=expected, found=found)


def _judge_expiry(script: Script, exchange: Exchange, judgement: Judgement) -> set[str]:
    """Returns the payloads that went."""
    eligible, changed = _eligible(script, exchange), changed_files(exchange)
    for path in sorted(changed - eligible):
        judgement.fail("expiry.eligible", "Expiry removed or changed a file that was not due.", path=path)
    if not exchange.faulted:
        left = min(eligible & exchange.after.keys(), default=None)
        judgement.require("expiry.eligible", not left, "Expiry left a payload that was due.", path=left)
    log = [each for each in script.written("payload_expiry", during=exchange) if is_maintenance(each.path)]
    for path in sorted(eligible):
        statuses = [each.record["status"] for each in log if path.endswith(each.record["hash"])]
        _judge_log(script, exchange, path, statuses, judgement)
    return eligible - exchange.after.keys()


def _judge_log(script: Script, exchange: Exchange, path: str, statuses: list[str], judgement: Judgement) -> None:
    rule, removed = "expiry.logged", path not in exchange.after
    if removed:
        holds = statuses[:1] == ["intent"] and not _removed_ahead_of_log(script, path)
        judgement.require(rule, holds, "This payload was removed before an intent was on record.", path=path)
    if statuses and not exchange.excused:
        expected = "removed" if removed else "failed"
        message = "The last record of this payload's expiry is not what happened."
        judgement.require(rule, statuses[-1] == expected, message, expected=expected, found=statuses[-1], path=path)


def _removed_ahead_of_log(script: Script, path: str) -> bool:
    """Only the process that keeps the log counts: a writer may unlink a payload's name in order to store it."""
    trace = script.seen.trace or ()
    expiring = {call.pid for call in trace if is_maintenance(call.path)}
    logged = b""
    for call in trace:
        if call.operation == "unlink" and call.path == path and call.pid in expiring:
            return PurePosixPath(path).name.encode() not in logged
        if is_maintenance(call.path):
            logged += call.data
    return False


def _judge_capture(
    script: Script, turn: ScriptedTurn, exchange: Exchange, start: Written, expired: set[str], judgement: Judgement
) -> None:
    ref = start.record["manifest"]["request"]
    name, store = script.file_of(ref), script.relative(ref["store"])
    if any(path.startswith(store) and path.endswith(".pin") for path in exchange.before):
        _judge_quota(script, turn, exchange, store, start, judgement)
    if ref["status"] != "stored":
        return
    if name in expired and name not in exchange.before:
        message = "This request calls a payload stored, although it had expired and was not written again."
        judgement.require("expiry.live-writer", is_intact(exchange.after, name), message, found=name, **start.place)
    # Within one turn, a writer need not touch the file again.
    is_first_use = start is next(
        each for each in turn.written("request_start") if each.record["manifest"]["request"] == ref
    )
    if is_first_use and exchange.ages_before.get(name, 0) > _FRESH_DAYS and name in exchange.ages_after:
        age = exchange.ages_after[name]
        message = f"A new turn captured this payload again, and its file is still {age:.0f} days old."
        judgement.require("expiry.last-capture", age < _FRESH_DAYS, message, found=name, **start.place)


def _judge_quota(
    script: Script, turn: ScriptedTurn, exchange: Exchange, store: str, start: Written, judgement: Judgement
) -> None:
    opening = script.openings.get(turn.writer)
    if opening and (quota := opening.command.get("limits", {}).get("quota_bytes")) is not None:
        total = sum(store_sizes(exchange.after, store).values())
        details = {"expected": f"at most {quota} bytes", "found": total, **start.place}
        judgement.require(
            "pin.counted", total <= quota, "With its pinned payloads, the store is past its quota.", **details
        )
