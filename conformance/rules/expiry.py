"""Pins and expiry: what the records show, and what must follow from the ages that the runner gave the payloads."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

import msgspec

from ..evidence import records
from ..evidence.activity import is_maintenance
from ..evidence.conversation import Exchange
from ..evidence.script import Script, ScriptedTurn, is_intact
from ..evidence.streams import Line
from .compare import changed_files
from .consequences import AFTER_A_WRONG_LIMIT
from .effect import Pairing, begin_effect, end_effect
from .judgement import Judgement
from .quota.limits import store_sizes
from .rows import ExpiryRow, TreeScan, base_name
from .rule import Rule, on_record, on_script
from .scan import StreamScan

EXPIRY_PAIRED = Rule(
    "expiry.paired",
    statement="Each result of an expiry follows the `intent` for that payload.",
    hint="Write the intent, delete only if that write succeeded, then write `removed` or `failed`.",
    requirements="UPKEEP-4",
    exercised_by=("payload_expiry",),
)
EXPIRY_UNRESOLVED = Rule(
    "expiry.unresolved",
    statement="Each intent to expire a payload has a result.",
    hint="The expiry run was interrupted. Run it again.",
    requirements="UPKEEP-5",
    level="warning",
    exercised_by=("payload_expiry",),
    explained_by=("fault", "death"),
)
EXPIRY_PINNED = Rule(
    "expiry.pinned",
    statement="No pinned payload has been expired.",
    hint="Look for `<hash>.pin` while holding the payload's lock, just before deleting it.",
    requirements="UPKEEP-3",
    level="warning",
    explained_by=("planted",),
)
PIN_COUNTED = Rule(
    "pin.counted",
    statement="A pin is a `.pin` file beside its payload, which still counts toward the quota.",
    hint="Create `HASH.pin` and change nothing else. Count every hash-named file toward the quota.",
    requirements="LAYOUT-1 UPKEEP-1",
    needs="script",
    leads_to=AFTER_A_WRONG_LIMIT,
    case_of="quota.per-store",
)
EXPIRY_ON_REQUEST = Rule(
    "expiry.on-request",
    statement="No payload is removed for its age unless expiry was asked for.",
    hint="Run no expiry at start-up, between turns or at exit. Removing evidence is the operator's decision.",
    requirements="UPKEEP-2",
    needs="script",
)
EXPIRY_PREVIEW = Rule(
    "expiry.preview",
    statement="By default, expiry only lists the unpinned payloads that are over 30 days old.",
    hint="Default to `days = 30` and a dry run, which removes nothing and writes no maintenance stream.",
    requirements="UPKEEP-2",
    needs="script",
)
EXPIRY_ELIGIBLE = Rule(
    "expiry.eligible",
    statement="Expiry removes exactly the old, unpinned, unlocked payloads of its store, and touches no stream.",
    hint="Take only hash-named regular files whose modification time is more than `days` ago, with no `.pin` or "
    "`.lock` beside them.",
    requirements="UPKEEP-3 UPKEEP-6 UPKEEP-7",
    needs="script",
    leads_to="expiry.preview expiry.pinned payload.missing",
)
EXPIRY_LAST_CAPTURE = Rule(
    "expiry.last-capture",
    statement="A payload that a later turn captures again counts as captured then.",
    hint="Set the file's modification time at its first use in each turn.",
    requirements="PAYLOAD-5",
    needs="script",
    profile="core",
    leads_to="expiry.eligible expiry.preview",
)
EXPIRY_LOGGED = Rule(
    "expiry.logged",
    statement="Expiry removes a payload only once its intent is on record, and then records the true result.",
    hint="Write `intent` to a new stream in `maintenance/`, and stop if that write fails or is short. After the "
    "removal, write `removed` or `failed`.",
    requirements="UPKEEP-4 UPKEEP-5",
    needs="script",
)
EXPIRY_LIVE_WRITER = Rule(
    "expiry.live-writer",
    statement="A running writer stores an expired payload again when a later turn captures it.",
    hint="Remember stored hashes for one turn only. In the next, look for the file.",
    requirements="PAYLOAD-8",
    source="reading",
    needs="script",
)


_DEFAULT_DAYS = 30
_FRESH_DAYS = 1

_EXPIRY = Pairing("expiry", "payload_expiry", EXPIRY_PAIRED, reusable=True, unresolved=EXPIRY_UNRESOLVED)


@on_record[records.PayloadExpiry]
def _on_expiry(stream: StreamScan, record: records.PayloadExpiry, line: int) -> None:
    key = f"{base_name(record.store)}/{record.hash}"
    if record.status == "intent":
        begin_effect(stream, _EXPIRY, key, record, line)
    else:
        end_effect(stream, _EXPIRY, key, line)
    if stream.payload_rows is not None and record.status in ("intent", "removed", "failed"):
        stream.payload_rows.append(ExpiryRow(key, stream.source, line, record.status))


def judge_removals(tree: TreeScan, rows: list[ExpiryRow], *, is_lost_pin: bool) -> None:
    for row in rows:
        if row.status == "removed":
            tree.judgement.exercise(EXPIRY_PINNED)
            if is_lost_pin:
                message = f"Payload {row.key[-64:-52]} was removed, but has a pin."
                tree.fail(EXPIRY_PINNED, row.source, row.line, message)


@on_script
def _judge_housekeeping(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers("pin"):
        pin = f"{script.file_of(msgspec.convert(exchange.command['ref'], records.PayloadRef))}.pin"
        holds = pin in exchange.after and not changed_files(exchange)
        message = "Pinning must add this file, and change no other."
        judgement.require(PIN_COUNTED, holds, message, path=pin, found=result or sorted(changed_files(exchange)))
    if not script.commands("expire"):
        _judge_retention(script, judgement)
    expired: set[str] = set()
    for exchange, result in script.answers("expire"):
        if exchange.command.get("dry_run", True):
            _judge_preview(script, exchange, result, judgement)
        else:
            expired |= _judge_expiry(script, exchange, judgement)
    is_at_stake = expired or script.commands("pin") or any(exchange.ages_before for exchange in script.exchanges)
    for turn in script.turns if is_at_stake else ():
        for exchange in turn.commands("request"):
            for start in turn.written(records.RequestStart, during=exchange):
                _judge_capture(script, turn, exchange, start, expired, judgement)


def _judge_retention(script: Script, judgement: Judgement) -> None:
    ages = (pair for exchange in script.exchanges for pair in exchange.ages_before.items())
    if old := {path for path, age in ages if age > _DEFAULT_DAYS}:
        gone = min(old - script.seen.after.keys(), default=None)
        judgement.require(EXPIRY_ON_REQUEST, not gone, "This old payload went with no expiry asked for.", path=gone)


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
    judgement.require(EXPIRY_PREVIEW, not touched, "A preview made, changed or removed this.", path=touched)
    expected = sorted(PurePosixPath(path).name for path in _eligible(script, exchange))
    store = script.relative(exchange.command["store"])
    # A lock may be gone by the time of a real run, so a preview may list a locked payload or not.
    listed = sorted(name for name in result.get("hashes", ()) if f"{store}/{name}.lock" not in exchange.before)
    found = result.get("failed", listed)
    message = "The preview does not list the payloads that are due."
    judgement.require_equal(EXPIRY_PREVIEW, expected, found, message)


def _judge_expiry(script: Script, exchange: Exchange, judgement: Judgement) -> set[str]:
    """Returns the payloads that went."""
    eligible, changed = _eligible(script, exchange), changed_files(exchange)
    for path in sorted(changed - eligible):
        judgement.fail(EXPIRY_ELIGIBLE, "Expiry removed or changed a file that was not due.", path=path)
    if not exchange.faulted:
        left = min(eligible & exchange.after.keys(), default=None)
        judgement.require(EXPIRY_ELIGIBLE, not left, "Expiry left a payload that was due.", path=left)
    log = [each for each in script.written(records.PayloadExpiry, during=exchange) if is_maintenance(each.path)]
    for path in sorted(eligible):
        statuses = [each.record.status for each in log if path.endswith(each.record.hash)]
        _judge_log(script, exchange, path, statuses, judgement)
    return eligible - exchange.after.keys()


def _judge_log(script: Script, exchange: Exchange, path: str, statuses: list[str], judgement: Judgement) -> None:
    rule, removed = EXPIRY_LOGGED, path not in exchange.after
    if removed:
        holds = statuses[:1] == ["intent"] and not _removed_ahead_of_log(script, path)
        judgement.require(rule, holds, "This payload was removed before an intent was on record.", path=path)
    if statuses and not exchange.excused:
        expected = "removed" if removed else "failed"
        message = "The last record of this payload's expiry is not what happened."
        judgement.require_equal(rule, expected, statuses[-1], message, path=path)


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
    script: Script,
    turn: ScriptedTurn,
    exchange: Exchange,
    start: Line[records.RequestStart],
    expired: set[str],
    judgement: Judgement,
) -> None:
    ref = start.record.manifest.request
    name, store = script.file_of(ref), script.relative(ref.store)
    quota = script.limits_given(turn).get("quota_bytes")
    if quota is not None and any(path.startswith(store) and path.endswith(".pin") for path in exchange.before):
        total = sum(store_sizes(exchange.after, store).values())
        details = {"expected": f"at most {quota} bytes", "found": total, **start.place}
        message = "With its pinned payloads, the store is past its quota."
        judgement.require(PIN_COUNTED, total <= quota, message, **details)
    if ref.status != "stored":
        return
    if name in expired and name not in exchange.before:
        message = "This request calls a payload stored, although it had expired and was not written again."
        judgement.require(EXPIRY_LIVE_WRITER, is_intact(exchange.after, name), message, found=name, **start.place)
    # Within one turn, a writer need not touch the file again.
    is_first_use = start is next(
        each for each in turn.written(records.RequestStart) if each.record.manifest.request == ref
    )
    if is_first_use and exchange.ages_before.get(name, 0) > _FRESH_DAYS and name in exchange.ages_after:
        age = exchange.ages_after[name]
        state = f"still {age:.0f} days old" if age > 0 else f"dated {-age:.0f} days ahead"
        message = f"A new turn captured this payload again, and its file is {state}."
        judgement.require(EXPIRY_LAST_CAPTURE, abs(age) < _FRESH_DAYS, message, found=name, **start.place)
