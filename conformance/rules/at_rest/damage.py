"""Lines that are not valid records, and gaps: all that leaves a hole in a stream."""

from __future__ import annotations

import math
from typing import Any

from ...evidence import records
from ...evidence.decoding import VERSION, Invalid, Item, Malformed, OtherVersion
from ...model.results import Mark
from ...wording import clip, count
from . import arithmetic, fragments, turns
from .holes import Cause, Hole
from .rows import Tokens
from .state import Ending, Stream, Turn

MAX_FRAGMENTS = 64
_TYPE_CHARS = 80


class Tear:
    """The malformed lines since the last record. They are judged by what comes next."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.pending: list[tuple[int, bytes, str]] = []  # line, bytes, reason; no bytes for a blank line
        self._overflowed = False

    def add(self, item: Malformed, line: int, *, terminated: bool) -> None:
        stream = self.stream
        stream.totals.malformed_lines += 1
        raw = stream.raw(line)
        if item.past_limit:
            stream.fail("record.limit", line, f"This line was not judged: {item.reason}.")
            self._close(Hole(line, "opaque", math.inf))
        elif raw.isspace():
            stream.fail("tail.blank-line", line, "This line is blank.")
            self._hold(line, b"", item.reason)
        elif (offset := fragments.glued_at(raw)) is not None:
            stream.fail("tail.glued", line, f"A record begins at byte {offset + 1} of this line, with no LF before it.")
            self._close(Hole(line, "damage", math.inf))
        elif fragments.is_whole(raw):
            stream.fail("record.json", line, f"This line is no record: {item.reason}.")
            self._close(Hole(line, "opaque", 1, fragments.visible_type(raw)))
        else:
            self._hold(line, raw, item.reason if terminated else "the stream ends in the middle of it")
        if stream.totals.not_a_stream is None and not fragments.could_begin_record(raw):
            stream.totals.not_a_stream = item.reason
        stream.draw(Mark("tear", item.reason, line, None))

    def _hold(self, line: int, raw: bytes, reason: str) -> None:
        if len(self.pending) >= MAX_FRAGMENTS:
            self._overflowed = True
            if not raw:
                return
            self.pending.pop()
        self.pending.append((line, raw[: fragments.MAX_COMPARED_BYTES], reason))

    def _close(self, hole: Hole) -> None:
        """The line after these fragments cannot be read either, so it may have been their gap."""
        self._release("damage", "tail.fragment")
        self.stream.holes.add(hole)

    def resolve(self, item: Item, line: int) -> None:
        """Judge the pending lines by the record that follows them."""
        stream = self.stream
        torn = [(number, raw, reason) for number, raw, reason in self.pending if raw]
        kind = turns.type_of(item)
        if torn:
            stream.judgement.exercise("gap.after-torn-line", "tail.glued")
        if kind == "gap":
            self._release("counted", "tail.fragment")
        elif not torn or type(item) is OtherVersion:
            self._release("damage", "tail.fragment")
        elif all(fragments.rewrites(raw, stream.raw(line)) for _, raw, _ in torn):
            self._release("retried", "tail.fragment")
        else:
            number, _, reason = torn[-1]
            message = f"Line {number} is torn ({reason}), and no gap follows it."
            stream.fail("gap.after-torn-line", line, message, expected="gap", found=kind)
            self._release("damage", None)

    def finish(self) -> None:
        self._release("damage", "tail.torn")

    def _release(self, cause: Cause, rule: str | None) -> None:
        for line, raw, reason in self.pending:
            if raw and rule:
                self.stream.fail(rule, line, f"This line is torn: {reason}.")
            if cause == "damage" or self._overflowed:
                hole = Hole(line, "damage", math.inf if raw or self._overflowed else 1)
            else:
                hole = Hole(line, cause, 1 if raw and cause == "counted" else 0, fragments.visible_type(raw))
            self.stream.holes.add(hole)
        self.pending.clear()
        self._overflowed = False


def on_gap(stream: Stream, record: records.Gap, line: int) -> None:
    lost = record.lost_records
    label = f"{count(lost, 'record was', 'records were')} lost"
    stream.totals.lost_records += lost
    stream.fail("gap.recorded", line, f"{label}.")
    stream.holes.add(Hole(line, "counted", lost))
    stream.draw(Mark("gap", label, line, record.first_failure or record.ts, record.last_failure or None))
    # The record before a gap may have landed although its write was reported as failed.
    before = (stream.record_before(line) or (None,))[0]
    if isinstance(before, records.RequestStart | Ending) and (turn := stream.turns.get(before.turn_id)):
        turn.doubtful.add((before.attempt_id, "start" if type(before) is records.RequestStart else "ending"))


def on_unknown_type(stream: Stream, record: records.Envelope, line: int) -> None:
    stream.fail("record.unknown-type", line, f"The type {clip(record.type, _TYPE_CHARS)!r} is unknown.")


def on_other_version(stream: Stream, item: OtherVersion, line: int) -> None:
    stream.totals.other_versions += 1
    stream.totals.last_other_version = item.fields["version"]
    message = "This record is of another version, and was not judged."
    stream.fail("record.version", line, message, expected=VERSION, found=item.fields["version"])
    stream.holes.add(Hole(line, "opaque", math.inf))


def on_invalid(stream: Stream, item: Invalid, line: int) -> None:
    """Report a record that breaks its schema, and keep what can be read of it, so that one fault is one finding."""
    fields, violation = item.fields, item.violation
    kind, turn_id = fields["type"], fields.get("turn_id")
    if violation is None:
        stream.fail("record.limit", line, "This record was not judged: it holds a number of 2^63 or more.")
    else:
        details = {"expected": violation.expected, "found": violation.found} if violation.expected else {}
        stream.fail("record.schema", line, violation.sentence(clip(kind, _TYPE_CHARS)), **details)
    if kind == "gap" and type(fields.get("lost_records")) is int and 0 < fields["lost_records"] <= records.MAX_INTEGER:
        stream.totals.lost_records += fields["lost_records"]
    stream.holes.add(Hole(line, "opaque", math.inf, "" if kind == "gap" else kind or "unnamed"))
    if type(turn_id) is not str:
        return
    if kind == "turn_start":
        stream.turns.setdefault(turn_id, Turn(turn_id, line))
    elif kind == "turn_end":
        turn = stream.turns.setdefault(turn_id, Turn(turn_id))
        turns.retire(stream, turn, line, salvage_tokens(fields.get("usage")))


def salvage_tokens(usage: Any) -> Tokens:
    counts = usage if isinstance(usage, dict) else None
    tokens_in, tokens_out = (arithmetic.count(counts, key) for key in ("input_tokens", "output_tokens"))
    return tokens_in if type(tokens_in) is int else None, tokens_out if type(tokens_out) is int else None
