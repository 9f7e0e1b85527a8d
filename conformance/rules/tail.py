"""Streams only grow, and a torn line never swallows the record after it."""

from __future__ import annotations

import math

from corteza_ref.format.lines import could_begin_record, rewrites

from ..evidence.activity import Activity
from ..evidence.decoding import Item, Malformed, OtherVersion, type_of
from ..evidence.fragments import (
    MAX_COMPARED_BYTES,
    glued_at,
    is_whole,
    may_be_gap,
    nul_run,
    overlap,
    visible_type,
)
from ..evidence.written import WrittenStream, landed
from ..faults.places import place_of
from ..model.results import Mark
from ..wording import count
from .consequences import AFTER_DAMAGE
from .gap.recorded import GAP_AFTER_TORN_LINE
from .judgement import Judgement
from .record import RECORD_JSON, RECORD_LIMIT
from .rule import ANY_RECORD, Rule, on_process
from .scan import Cause, Hole, StreamScan

TAIL_APPEND_ONLY = Rule(
    "tail.append-only",
    statement="A stream only grows: bytes that reached it are never changed or removed.",
    hint="Open the stream for appending. Leave a torn line where it is, end it with an LF and go on after it.",
    requirements="TAIL-1",
    source="reading",
    needs="process",
    leads_to=f"{AFTER_DAMAGE} tail.glued tail.nul-run record.json",
)
TAIL_GLUED = Rule(
    "tail.glued",
    statement="No record shares its line with earlier bytes: after a write is cut short, the writer finishes the line "
    "or ends it.",
    hint="Check the count that each write returns. Write the rest, or remember that the file ends in mid-line and "
    "write an LF first next time. A write that fails may be the second of two for one record.",
    requirements="TAIL-2 RECORD-1",
    source="behaviour",
    formerly="tail.line-ended",
    leads_to=AFTER_DAMAGE,
)
TAIL_TORN = Rule(
    "tail.torn",
    statement="A stream's last line is whole. A torn one means that the writer died, met a fault or is still writing.",
    hint="Whatever followed the tear is unknown. Look for a crash or a full disk at that time.",
    requirements="TAIL-4",
    level_at_rest="warning",
    exercised_by=ANY_RECORD,
    explained_by=("fault", "death"),
    leads_to="*.unresolved",
)
TAIL_FRAGMENT = Rule(
    "tail.fragment",
    statement="A stream holds no fragment of a record, although its writer recovered from the tear correctly.",
    hint="A write was cut short here. Look for a full disk or a size limit at that time.",
    requirements="TAIL-4",
    level_at_rest="warning",
    exercised_by=ANY_RECORD,
    explained_by=("fault",),
)
TAIL_BLANK_LINE = Rule(
    "tail.blank-line",
    statement="A stream has no blank lines. Readers count them as malformed.",
    hint="Write a repairing LF only when the file's last byte is not already LF.",
    requirements="TAIL-4",
    level_at_rest="warning",
    exercised_by=ANY_RECORD,
)


TAIL_NUL_RUN = Rule(
    "tail.nul-run",
    statement="A stream holds no run of NUL bytes, which is what a power cut or a truncating rotation leaves.",
    hint="Whatever stood there is lost, and so is a record on the same line. Rotate by renaming, never by truncating. "
    "A writer causes this itself only by writing past the end of the file: open the stream for appending.",
    requirements="TAIL-4",
    source="reading",
    level_at_rest="warning",
    exercised_by=ANY_RECORD,
    leads_to=AFTER_DAMAGE,
)

MAX_FRAGMENTS = 64


class Tear:
    """The malformed lines since the last record. They are judged by what comes next."""

    def __init__(self, stream: StreamScan) -> None:
        self.stream = stream
        self.pending: list[tuple[int, bytes, str]] = []  # line, bytes, reason; no bytes for a blank line
        self._overflowed = False

    def add(self, item: Malformed, line: int, *, terminated: bool) -> None:
        stream = self.stream
        stream.totals.malformed_lines += 1
        raw = stream.raw(line)
        if item.past_limit:
            stream.fail(RECORD_LIMIT, line, f"This line was not judged: {item.reason}.")
            self._close(Hole(line, "opaque", math.inf))
        elif raw.isspace():
            stream.fail(TAIL_BLANK_LINE, line, "This line is blank.")
            self._hold(line, b"", item.reason)
        elif size := nul_run(raw):
            stream.fail(TAIL_NUL_RUN, line, f"This line holds a run of {count(size, 'NUL byte')}.")
            self._close(Hole(line, "damage", math.inf))
        elif (offset := glued_at(raw)) is not None:
            message = f"A record begins at byte {offset + 1} of this line, with no LF before it."
            again = rewrites(raw[:offset][:MAX_COMPARED_BYTES], raw[offset:])
            stream.fail(TAIL_GLUED, line, message, symptom="(to its own fragment)" if again else "")
            self._close(Hole(line, "damage", math.inf))
        elif is_whole(raw):
            stream.fail(RECORD_JSON, line, f"This line is no record: {item.reason}.")
            self._close(Hole(line, "opaque", 1, visible_type(raw)))
        else:
            self._judge_succession(line, raw)
            self._hold(line, raw, item.reason if terminated else "the stream ends in the middle of it")
        if stream.totals.not_a_stream is None and not could_begin_record(raw):
            stream.totals.not_a_stream = item.reason
        stream.draw(Mark("tear", item.reason, line, None))

    def _judge_succession(self, line: int, raw: bytes) -> None:
        """A second tear can only be of what was written to make up for the first."""
        torn = [(number, earlier) for number, earlier, _ in self.pending if earlier]
        if torn and not may_be_gap(raw) and not any(overlap(earlier, raw) for _, earlier in torn):
            message = f"Line {torn[-1][0]} is torn, and this torn line is neither a gap nor that record again."
            self.stream.fail(
                GAP_AFTER_TORN_LINE, line, message, expected="gap", found=visible_type(raw) or "another record"
            )
            self._release("damage", None)

    def _hold(self, line: int, raw: bytes, reason: str) -> None:
        if len(self.pending) >= MAX_FRAGMENTS:
            self._overflowed = True
            if not raw:
                return
            self.pending.pop()
        self.pending.append((line, raw[:MAX_COMPARED_BYTES], reason))

    def _close(self, hole: Hole) -> None:
        """The line after these fragments cannot be read either, so it may have been their gap."""
        self._release("damage", TAIL_FRAGMENT)
        self.stream.holes.add(hole)

    def resolve(self, item: Item, line: int) -> None:
        """Judge the pending lines by the record that follows them."""
        stream = self.stream
        torn = [(number, raw, reason) for number, raw, reason in self.pending if raw]
        kind = type_of(item)
        if torn:
            stream.judgement.exercise(GAP_AFTER_TORN_LINE, TAIL_GLUED)
        if kind == "gap":
            self._release("counted", TAIL_FRAGMENT)
        elif not torn or type(item) is OtherVersion:
            self._release("damage", TAIL_FRAGMENT)
        elif all(rewrites(raw, stream.raw(line)) for _, raw, _ in torn):
            self._release("retried", TAIL_FRAGMENT)
        else:
            number, _, reason = torn[-1]
            message = f"Line {number} is torn ({reason}), and no gap follows it."
            stream.fail(GAP_AFTER_TORN_LINE, line, message, expected="gap", found=kind)
            self._release("damage", None)

    def finish(self) -> None:
        self._release("damage", TAIL_TORN)
        totals, judgement = self.stream.totals, self.stream.judgement
        if judgement.provoked is None and totals.records > totals.other_versions:
            judgement.exercise(TAIL_GLUED)  # of a live writer, only a real tear puts it to the test

    def _release(self, cause: Cause, rule: Rule | None) -> None:
        for line, raw, reason in self.pending:
            if raw and rule:
                self.stream.fail(rule, line, f"This line is torn: {reason}.")
            if cause == "damage" or self._overflowed:
                hole = Hole(line, "damage", math.inf if raw or self._overflowed else 1)
            else:
                hole = Hole(line, cause, 1 if raw and cause == "counted" else 0, visible_type(raw))
            self.stream.holes.add(hole)
        self.pending.clear()
        self._overflowed = False


@on_process
def _judge_tails(activity: Activity, judgement: Judgement) -> None:
    shrunk = _judge_growth(activity, judgement)
    for stream in activity.streams:
        if stream.path in shrunk or activity.was_tampered_with(stream.path):
            continue
        _judge_sent_bytes(stream, judgement)
        if (stream.failures if activity.traced else activity.obstructed) and _grew_after_a_tear(activity, stream):
            # A writer that always finishes its line leaves no fragment for these to judge at rest.
            judgement.exercise(TAIL_GLUED, GAP_AFTER_TORN_LINE)


def _judge_growth(activity: Activity, judgement: Judgement) -> set[str]:
    latest: dict[str, bytes] = {}
    shrunk: set[str] = set()
    for state in activity.history:
        for path, earlier in latest.items():
            now = state[path].content if path in state else b""
            # A directory in the stream's place is a fault of the weakest tier, and the bytes wait elsewhere.
            if now is not None and path not in shrunk and not _require_growth(path, earlier, now, judgement):
                shrunk.add(path)
        for path, entry in state.items():
            if (
                entry.content
                and place_of(path) == "stream"
                and activity.is_own(path)
                and not activity.was_tampered_with(path)
            ):
                latest[path] = entry.content
    return shrunk


def _judge_sent_bytes(stream: WrittenStream, judgement: Judgement) -> None:
    """What had landed by a tear was measured, so it must still be there although no state shows it."""
    if stream.traced and stream.sent == stream.content:
        if stream.content:
            judgement.exercise(TAIL_APPEND_ONLY)
        return
    size = 0
    for _, call in stream.calls:
        size += len(landed(call))
        if call.injected == "tear":
            _require_growth(stream.path, stream.sent[:size], stream.content, judgement)
            return


def _require_growth(path: str, earlier: bytes, later: bytes, judgement: Judgement) -> bool:
    judgement.exercise(TAIL_APPEND_ONLY)
    if later.startswith(earlier.rstrip(b"\0")):  # NULs at the end are room that was allocated ahead
        return True
    kept = next((index for index, byte in enumerate(later[: len(earlier)]) if byte != earlier[index]), len(later))
    line_start = earlier.rfind(b"\n", 0, kept) + 1  # whole lines, since redaction may not know half a secret
    was, now = (content[line_start:].partition(b"\n")[0].decode(errors="replace") for content in (earlier, later))
    judgement.fail(
        TAIL_APPEND_ONLY,
        f"The stream held {len(earlier)} bytes, and later only the first {kept} of them were as before.",
        path=path,
        line=earlier.count(b"\n", 0, kept) + 1,
        expected=was,
        found=now or "the end of the file",
    )
    return False


def _grew_after_a_tear(activity: Activity, stream: WrittenStream) -> bool:
    if activity.traced:
        tear = next((at for at, call in stream.calls if call.injected == "tear"), len(activity.calls))
        return any(at > tear and landed(call) for at, call in stream.calls)
    seen = (state[stream.path].content for state in activity.seen.states if stream.path in state)
    return any(not line.is_record for line in stream.lines[:-1]) or any(
        content and not content.endswith(b"\n") and len(content) < len(stream.content) for content in seen
    )
