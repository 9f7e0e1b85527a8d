"""Transcripts and job outcomes: the files outside the audit directory that repeat a turn's usage."""

from __future__ import annotations

from typing import Any

from corteza_ref.format.lines import Batch, LimitError, MalformedError, parse_json

from ...evidence.decoding import plain
from ...evidence.schemas import violation
from ..judgement import Judgement
from .damage import salvage_tokens
from .rows import LinkRow, TurnTable, base_name

TRANSCRIPT_VERSION = 2


class DerivedFile:
    def __init__(self, path: str, source: int, judgement: Judgement, turn_rows: list[TurnTable]) -> None:
        self._path = path
        self._source = source
        self._judgement = judgement
        self._turn_rows = turn_rows
        self.other_version: int | None = None

    def _fail(self, rule: str, line: int, message: str, **details: Any) -> None:
        self._judgement.fail(rule, message, path=self._path, line=line or None, **details)

    def judge_outcome(self, content: bytes) -> None:
        self._judge("outcome.schema", "job-outcome.json", content, 0)

    def take_transcript(self, batch: Batch) -> None:
        for line, raw in enumerate(batch.lines, batch.first_line):
            if self.other_version is not None:
                return
            if raw.isspace():
                self._fail("tail.blank-line", line, "This line is blank.")
            else:
                self._judge("transcript.schema", "transcript.json", raw, line, terminated=batch.terminated)

    def _judge(self, rule: str, schema: str, raw: bytes, line: int, *, terminated: bool = True) -> None:
        subject = "line" if line else "outcome"
        try:
            entry = plain(parse_json(raw))
        except MalformedError as error:
            rule = "record.limit" if isinstance(error, LimitError) else rule if terminated else "tail.torn"
            self._fail(rule, line, f"This {subject} could not be read: {error}.")
            return
        if line == 1 and not self._accepts_header(entry):
            return
        self._judgement.exercise(rule)
        if found := violation(schema, entry):
            self._fail(rule, line, found.sentence(subject), expected=found.expected, found=found.found)
        elif entry.get("type") != "session":
            derived = salvage_tokens(entry["usage"]) if entry.get("usage") else None
            for target in entry.get("usage_turns", ()):
                row = LinkRow(target["turn_id"], self._source, line, base_name(target["stream"]), derived=derived)
                self._turn_rows.append(row)

    def _accepts_header(self, entry: dict[str, Any]) -> bool:
        version = entry.get("version")
        if entry.get("type") != "session":
            self._fail("transcript.schema", 1, "The transcript does not begin with a session header.")
        elif type(version) is int and version != TRANSCRIPT_VERSION:
            self.other_version = version
            message = "This transcript is of another version, and was not judged."
            self._fail("record.version", 1, message, expected=TRANSCRIPT_VERSION, found=version)
        return self.other_version is None
