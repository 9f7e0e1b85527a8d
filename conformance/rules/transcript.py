"""Transcripts follow their schema, mark their usage as derived, and are private."""

from __future__ import annotations

import stat
from pathlib import PurePosixPath
from typing import Any

from corteza_ref.format.lines import Batch, LimitError, MalformedError, parse_json

from ..evidence.conversation import Exchange
from ..evidence.decoding import plain
from ..evidence.schemas import violation
from ..evidence.script import Script
from .judgement import Judgement
from .privacy import OTHERS
from .record import RECORD_LIMIT, RECORD_VERSION
from .rows import LinkRow, TurnTable, base_name
from .rule import Rule, on_script
from .tail import TAIL_BLANK_LINE, TAIL_TORN
from .usage.arithmetic import salvage_tokens
from .usage.derived import require_derived

TRANSCRIPT_SCHEMA = Rule(
    "transcript.schema",
    statement="Every line of a transcript is valid against the transcript schema.",
    hint="Write the session header first, and mark an assistant's usage with `usage_source: derived`, `usage_turns` "
    "and `usage_format: llm.api`.",
    requirements="JOURNAL-3 JOURNAL-5",
)
TRANSCRIPT_USAGE = Rule(
    "transcript.usage",
    statement="A transcript follows its schema, and a reply in it has its turn's usage, derived and in `llm.api` form.",
    hint="Write `input_tokens` and `output_tokens` whatever the provider calls them, with `usage_source`, "
    "`usage_turns` and `usage_format`.",
    requirements="JOURNAL-3 JOURNAL-5",
    needs="script",
)
TRANSCRIPT_PRIVATE = Rule(
    "transcript.private",
    statement="Transcripts, traces and the directories made for them are closed to other users from the start.",
    hint="Pass mode 0600 to the call that creates the file, and 0700 to `mkdir`. A later `chmod` is too late.",
    requirements="JOURNAL-4",
    needs="script",
)


TRANSCRIPT_OLDER = Rule(
    "transcript.older",
    statement="A transcript that marks no usage as derived predates the audit format, and its usage is not judged.",
    hint="Nothing needs fixing if an earlier Corteza wrote it. Do not add its usage to the totals of audit streams.",
    source="reading",
    level="note",
)

TRANSCRIPT_VERSION = 2
_MARKS = {"usage_source", "usage_turns", "usage_format"}


class DerivedFile:
    """A transcript or a job's outcome: a file that repeats the usage of turns."""

    def __init__(self, path: str, source: int, judgement: Judgement, turn_rows: list[TurnTable]) -> None:
        self._path = path
        self._source = source
        self._judgement = judgement
        self._turn_rows = turn_rows
        self.other_version: int | None = None
        self._marks_usage = False
        self._unmarked = Judgement(judgement.provoked, cap=judgement.cap)  # breaches that an older transcript may have

    def _fail(self, rule: Rule, line: int, message: str, **details: Any) -> None:
        self._judgement.fail(rule, message, path=self._path, line=line or None, **details)

    def take_transcript(self, batch: Batch) -> None:
        for line, raw in enumerate(batch.lines, batch.first_line):
            if self.other_version is not None:
                return
            if raw.isspace():
                self._fail(TAIL_BLANK_LINE, line, "This line is blank.")
            else:
                self.judge_entry(TRANSCRIPT_SCHEMA, "transcript.json", raw, line, terminated=batch.terminated)

    def finish_transcript(self) -> None:
        self._judgement.exercise(TRANSCRIPT_OLDER)
        if self._marks_usage:
            self._judgement.absorb(self._unmarked)
        elif self._unmarked.findings:
            message = "This transcript gives usage, and marks none of it as derived."
            self._fail(TRANSCRIPT_OLDER, self._unmarked.findings[0].line or 0, message)

    def judge_entry(self, rule: Rule, schema: str, raw: bytes, line: int, *, terminated: bool = True) -> None:
        subject = "line" if line else "outcome"
        try:
            entry = plain(parse_json(raw))
        except MalformedError as error:
            rule = RECORD_LIMIT if isinstance(error, LimitError) else rule if terminated else TAIL_TORN
            self._fail(rule, line, f"This {subject} could not be read: {error}.")
            return
        if line == 1 and not self._accepts_header(entry):
            return
        self._judgement.exercise(rule)
        keys = entry.keys() if line and isinstance(entry, dict) else set()
        self._marks_usage |= bool(keys & _MARKS)
        if found := violation(schema, entry):
            judgement = self._unmarked if "usage" in keys and not keys & _MARKS else self._judgement
            details: dict[str, Any] = {"expected": found.expected, "found": found.found}
            judgement.fail(rule, found.sentence(subject), path=self._path, line=line or None, **details)
        elif entry.get("type") != "session":
            derived = salvage_tokens(entry["usage"]) if entry.get("usage") else None
            for target in entry.get("usage_turns", ()):
                row = LinkRow(target["turn_id"], self._source, line, base_name(target["stream"]), derived=derived)
                self._turn_rows.append(row)

    def _accepts_header(self, entry: dict[str, Any]) -> bool:
        version = entry.get("version")
        if entry.get("type") != "session":
            self._fail(TRANSCRIPT_SCHEMA, 1, "The transcript does not begin with a session header.")
        elif type(version) is int and version != TRANSCRIPT_VERSION:
            self.other_version = version
            message = "This transcript is of another version, and was not judged."
            self._fail(RECORD_VERSION, 1, message, expected=TRANSCRIPT_VERSION, found=version)
        return self.other_version is None


@on_script
def _judge_transcripts(script: Script, judgement: Judgement) -> None:
    for exchange, _ in script.answers("transcribe"):
        _judge_transcript(script, exchange, judgement)
    for exchange, _ in script.answers("transcribe", "trace"):
        _judge_privacy(script, exchange, judgement)


def _judge_transcript(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    rule, path = TRANSCRIPT_USAGE, script.relative(exchange.command["path"])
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
        judgement.fail(TRANSCRIPT_USAGE, "The transcript is missing, or is not JSON lines.", path=path)
        return None
    for line, entry in enumerate(entries, 1):
        if flaw := violation("transcript.json", entry):
            details: dict[str, Any] = {"expected": flaw.expected, "found": flaw.found}
            judgement.fail(TRANSCRIPT_USAGE, flaw.sentence("line"), path=path, line=line, **details)
            return None
    judgement.exercise(TRANSCRIPT_SCHEMA, TRANSCRIPT_OLDER)
    return entries


def _judge_privacy(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    file = PurePosixPath(script.relative(exchange.command["path"]))
    for path in map(str, (file, *file.parents)):
        if path in exchange.before or path not in exchange.after:
            continue
        asked = [
            call.mode for call in script.conversation.host_calls if call.path == path and call.mode and not call.existed
        ]
        loose = [stat.S_IMODE(mode) for mode in (*asked, exchange.after[path].mode) if mode & OTHERS]
        message = f"This was created with mode {max(loose, default=0):04o}, which lets other users in."
        judgement.require(TRANSCRIPT_PRIVATE, not loose, message, path=path)
