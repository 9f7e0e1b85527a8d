"""The journal fails visibly and leaves manifests alone, and transcripts are marked and private."""

from __future__ import annotations

import stat
from pathlib import PurePosixPath
from typing import Any

from corteza_ref.format.lines import MalformedError, parse_json

from ...evidence.conversation import Exchange
from ...evidence.schemas import violation
from ...evidence.streams import parsed_streams
from ..judgement import Judgement
from ..live.records import payload_refs
from .demands import judge_required_write, require_derived
from .limits import is_intact
from .script import Script


def judge_journal(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers("write_journal"):
        judge_required_write(judgement, "journal.required-writes", exchange, result)
    for exchange, _ in script.answers("open_journal", "write_journal"):
        _judge_manifests(script, exchange, judgement)
    for exchange, _ in script.answers("transcribe"):
        _judge_transcript(script, exchange, judgement)
    for exchange, _ in script.answers("transcribe", "trace"):
        _judge_privacy(script, exchange, judgement)


def _judge_manifests(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    """Those from before the command, earlier processes' too, must hold after it and when the act ends."""
    for path, lines in parsed_streams(exchange.before).items():
        for line in lines:
            if not line.record or line.record["type"] != "request_start":
                continue
            files = {script.file_of(ref) for ref in payload_refs(line.record) if isinstance(ref.get("store"), str)}
            for name in sorted(name for name in files if is_intact(exchange.before, name)):
                holds = is_intact(exchange.after, name) and is_intact(script.seen.after, name)
                message = f"A payload of this manifest was gone or changed after `{exchange.name}`."
                judgement.require("journal.manifests-valid", holds, message, found=name, path=path, line=line.number)


def _judge_transcript(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    rule, path = "transcript.usage", script.relative(exchange.command["path"])
    entries = _read_transcript(exchange, path, judgement)
    if entries is None:
        return
    reply, place = entries[-1], {"path": path, "line": len(entries)}
    shaped = entries[0].get("type") == "session" and reply.get("role") == "assistant"
    if not judgement.require(rule, shaped, "A transcript opens with its header, and ends with the reply.", **place):
        return
    require_derived(script, judgement, rule, reply, [script.turn(exchange, exchange.command["turn"])], **place)
    if usage := reply.get("usage"):
        named = "input_tokens" in usage and "output_tokens" in usage
        judgement.require(rule, named, "The reply's usage lacks the normalised names.", found=usage, **place)


def _read_transcript(exchange: Exchange, path: str, judgement: Judgement) -> list[dict[str, Any]] | None:
    try:
        entries = [parse_json(line) for line in (exchange.after[path].content or b"").rstrip().split(b"\n")]
    except (KeyError, MalformedError):
        judgement.fail("transcript.usage", "The transcript is missing, or is not JSON lines.", path=path)
        return None
    for line, entry in enumerate(entries, 1):
        if flaw := violation("transcript.json", entry):
            details = {"expected": flaw.expected, "found": flaw.found}
            judgement.fail("transcript.usage", flaw.sentence("line"), path=path, line=line, **details)
            return None
    return entries


def _judge_privacy(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    file = PurePosixPath(script.relative(exchange.command["path"]))
    for path in map(str, (file, *file.parents)):
        if path in exchange.before or path not in exchange.after:
            continue
        asked = [call.mode for call in script.act.host_calls if call.path == path and call.mode and not call.existed]
        loose = [stat.S_IMODE(mode) for mode in (*asked, exchange.after[path].mode) if mode & 0o077]
        message = f"This was created with mode {max(loose, default=0):04o}, which lets other users in."
        judgement.require("transcript.private", not loose, message, path=path)
