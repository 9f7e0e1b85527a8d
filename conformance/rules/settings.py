"""A writer that is made from a host's configuration follows it."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.script import Script, ScriptedTurn, switches_audit_off
from ..evidence.streams import AnyLine
from ..faults.places import place_of
from .consequences import AFTER_MISSING_RECORDS
from .judgement import Judgement
from .quota.limits import limits_in_force
from .rule import Rule, on_script

SETTINGS_ROOT = Rule(
    "settings.root",
    statement="Streams go in the journal's `audit/`, or with no journal in an `audit/` of the user's data directory.",
    hint="Choose the root when the writer is made. Find the data directory through `XDG_DATA_HOME` or `HOME`.",
    requirements="SETTING-1",
    needs="script",
    leads_to=f"{AFTER_MISSING_RECORDS} stream.named",
)
SETTINGS_SWITCHES = Rule(
    "settings.switches",
    statement="`journal_enabled: false` leaves recording on, and `audit.enabled: false` writes nothing.",
    hint="Let only `audit.enabled` switch recording off, and test it before making any directory or payload.",
    requirements="SETTING-2 SETTING-3",
    needs="script",
    leads_to=AFTER_MISSING_RECORDS,
)
SETTINGS_LIMITS = Rule(
    "settings.limits",
    statement="Each of `audit.limits` applies on its own, and a negative or non-numeric one means the default.",
    hint="Merge the configured limits over the defaults key by key, and skip a value that is no size.",
    requirements="QUOTA-3 SETTING-4",
    needs="script",
    leads_to="quota.*",
)


HOME = "home"  # where the scenarios put the user's home, in the scratch directory
_REASONS = {"result_bytes": "per_result", "turn_bytes": "per_turn", "quota_bytes": "quota"}


@on_script
def _judge_settings(script: Script, judgement: Judgement) -> None:
    for exchange, _ in script.answers("configure"):
        if switches_audit_off(exchange):
            _judge_silence(script, judgement)
        for turn in script.turns:
            if turn.writer == (exchange.process, exchange.command["writer"]):
                _judge_root(script, exchange, turn, judgement)
                _judge_limits(exchange.command["config"].get("audit", {}).get("limits"), turn, judgement)


def _judge_silence(script: Script, judgement: Judgement) -> None:
    disk = script.seen.after
    made = next((path for path in disk if "audit" in path.split("/") or place_of(path) == "store"), None)
    judgement.require(SETTINGS_SWITCHES, not made, "This was created although `audit.enabled` is false.", path=made)


def _judge_root(script: Script, exchange: Exchange, turn: ScriptedTurn, judgement: Judgement) -> None:
    """The host names its own data directory, so any `audit/` under the home will do."""
    command = exchange.command
    if command["config"].get("journal_enabled") is False:
        message = "A turn went unrecorded with `journal_enabled: false`."
        judgement.require(SETTINGS_SWITCHES, turn.stream is not None, message)
        return
    root = PurePosixPath(turn.stream or "").parent
    if "journal_dir" in command:
        expected = f"{script.relative(command['journal_dir'])}/audit"
        holds = str(root) == expected
    else:
        expected = f"{HOME}/…/audit"
        holds = root.is_relative_to(HOME) and root.name == "audit"
    found = str(root) if turn.stream else "no stream in the scratch directory"
    judgement.require(SETTINGS_ROOT, holds, "The stream is in the wrong directory.", expected=expected, found=found)


def _judge_limits(configured: dict[str, Any] | None, turn: ScriptedTurn, judgement: Judgement) -> None:
    """Each scripted capture is either larger than a limit or far below it. Boundaries have rules of their own."""
    if configured is None:
        return
    limits = limits_in_force(configured)
    for written in turn.written(records.RequestStart):
        ref = written.record.manifest.request
        _require_reason(ref, {name: limits[name] for name in ("turn_bytes", "quota_bytes")}, written, judgement)
    for payload in turn.written(records.ToolPayload):
        _require_reason(payload.record.full, limits, payload, judgement)


def _require_reason(ref: records.PayloadRef, limits: dict[str, int], written: AnyLine, judgement: Judgement) -> None:
    expected = next((_REASONS[name] for name, limit in limits.items() if ref.bytes > limit), "stored")
    found = ref.reason or ref.status
    message = f"A capture of {ref.bytes} bytes did not follow the limits in force: {limits}."
    judgement.require_equal(SETTINGS_LIMITS, expected, found, message, **written.place)
