"""Streams only grow, and a torn line never swallows the record after it."""

from __future__ import annotations

from ...faults.places import place_of
from ..at_rest.fragments import glued_at
from ..judgement import Judgement
from .life import Life
from .stream import Stream, landed


def judge_tails(life: Life, judgement: Judgement) -> None:
    shrunk = _judge_growth(life, judgement)
    for stream in life.streams:
        if stream.path not in shrunk and not life.was_tampered_with(stream.path):
            _judge_sent_bytes(stream, judgement)
            _judge_tears(life, stream, judgement)


def _judge_growth(life: Life, judgement: Judgement) -> set[str]:
    latest: dict[str, bytes] = {}
    shrunk: set[str] = set()
    for state in life.history:
        for path, earlier in latest.items():
            now = state[path].content if path in state else b""
            # A directory in the stream's place is a fault of the weakest tier, and the bytes wait elsewhere.
            if now is not None and path not in shrunk and not _require_growth(path, earlier, now, judgement):
                shrunk.add(path)
        for path, entry in state.items():
            if entry.content and place_of(path) == "stream" and life.is_own(path) and not life.was_tampered_with(path):
                latest[path] = entry.content
    return shrunk


def _judge_sent_bytes(stream: Stream, judgement: Judgement) -> None:
    """What had landed by a tear was measured, so it must still be there although no state shows it."""
    if stream.traced and stream.sent == stream.content:
        if stream.content:
            judgement.exercise("tail.append-only")
        return
    size = 0
    for _, call in stream.calls:
        size += len(landed(call))
        if call.injected == "tear":
            _require_growth(stream.path, stream.sent[:size], stream.content, judgement)
            return


def _require_growth(path: str, earlier: bytes, later: bytes, judgement: Judgement) -> bool:
    judgement.exercise("tail.append-only")
    if later.startswith(earlier):
        return True
    kept = next((index for index, byte in enumerate(later[: len(earlier)]) if byte != earlier[index]), len(later))
    line_start = earlier.rfind(b"\n", 0, kept) + 1  # whole lines, since redaction may not know half a secret
    was, now = (content[line_start:].partition(b"\n")[0].decode(errors="replace") for content in (earlier, later))
    judgement.fail(
        "tail.append-only",
        f"The stream held {len(earlier)} bytes, and later only the first {kept} of them were as before.",
        path=path,
        line=earlier.count(b"\n", 0, kept) + 1,
        expected=was,
        found=now or "the end of the file",
    )
    return False


def _judge_tears(life: Life, stream: Stream, judgement: Judgement) -> None:
    if not (stream.failures if life.traced else life.obstructed):
        return
    if _grew_after_a_tear(life, stream):
        # A writer that always finishes its line leaves no fragment for the other two to judge at rest.
        judgement.exercise("tail.line-ended", "tail.glued", "gap.after-torn-line")
    for line in stream.lines:
        if not line.record and glued_at(line.text) is not None:
            message = "After a write was cut short, the writer went on in the same line, so no reader sees that record."
            judgement.fail("tail.line-ended", message, path=stream.path, line=line.number)


def _grew_after_a_tear(life: Life, stream: Stream) -> bool:
    if life.traced:
        tear = next((call.at for call in stream.calls if call.mutation.injected == "tear"), len(life.calls))
        return any(at > tear and landed(call) for at, call in stream.calls)
    seen = (state[stream.path].content for state in life.seen.states if stream.path in state)
    return any(not line.record for line in stream.lines[:-1]) or any(
        content and not content.endswith(b"\n") and len(content) < len(stream.content) for content in seen
    )
