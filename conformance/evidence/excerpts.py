"""The lines around a finding."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable

from corteza_ref.format.lines import TOO_LONG, Batch, read_batches

from ..model.results import Excerpt, Finding
from .fragments import object_or_none
from .snapshot import Snapshot

LINES_BEFORE, LINES_AFTER = 2, 1
MAX_LINE_BYTES = 16_000
MAX_EXCERPTS_PER_RULE = 50

_KEPT_WHOLE_BYTES = 2000
_LONGEST_TEXT_BYTES = 200  # in a line that is longer than that
# Lines are cut only at quotes, since redaction may not know half of a secret. After a tear, any may open a string.
_UP_TO_A_QUOTE = re.compile(rb'((?:[^"\\]++|\\.?)*+)("?)', re.DOTALL)


def attach_excerpts(findings: Iterable[Finding], snapshot: Snapshot) -> None:
    """Give an excerpt to the findings whose line is in the snapshot."""
    present = (finding for finding in findings if finding.path in snapshot)
    read_excerpts(present, lambda path: read_batches(io.BytesIO(snapshot[path].content or b"")))


def read_excerpts(findings: Iterable[Finding], read_file: Callable[[str], Iterable[Batch]]) -> None:
    """Give an excerpt to each rule's first findings, reading each file once."""
    by_path: dict[str, list[tuple[int, Finding]]] = {}
    taken: Counter[str] = Counter()
    for finding in findings:
        if finding.path and finding.line and not finding.excerpt and taken[finding.rule] < MAX_EXCERPTS_PER_RULE:
            taken[finding.rule] += 1
            by_path.setdefault(finding.path, []).append((finding.line, finding))
    for path, placed in by_path.items():
        try:
            lines = _read_lines(read_file(path), {number for line, _ in placed for number in _around(line)})
        except OSError:
            continue  # gone since it was judged; the finding stands without its excerpt
        for line, finding in placed:
            if line in lines:
                numbers = [number for number in _around(line) if number in lines]
                damaged = tuple(number for number in numbers if lines[number][1])
                finding.excerpt = Excerpt(numbers[0], tuple(lines[number][0] for number in numbers), damaged)


def _around(line: int) -> range:
    return range(max(1, line - LINES_BEFORE), line + LINES_AFTER + 1)


def _read_lines(batches: Iterable[Batch], numbers: set[int]) -> dict[int, tuple[str, bool]]:
    wanted = sorted(numbers, reverse=True)
    lines = {}
    for batch in batches:
        while wanted and wanted[-1] < batch.first_line + len(batch.lines):
            number = wanted.pop()
            raw = batch.lines[number - batch.first_line]
            lines[number] = (_clipped(raw), object_or_none(raw) is None)
        if not wanted:
            break
    return lines


def _clipped(raw: bytes) -> str:
    if raw is TOO_LONG:
        return "…"
    raw = raw.rstrip(b"\r\n")
    return (raw if len(raw) <= _KEPT_WHOLE_BYTES else _without_long_texts(raw)).decode(errors="backslashreplace")


def _without_long_texts(raw: bytes) -> bytes:
    """Every field keeps its name, and the line its end, where a tear would be."""
    kept = bytearray()
    for match in _UP_TO_A_QUOTE.finditer(raw):
        if len(kept) > MAX_LINE_BYTES:
            return bytes(kept) + "… (the line goes on)".encode()
        size = match.end(1) - match.start(1)
        kept += (match[1] if size <= _LONGEST_TEXT_BYTES else f"… ({size:,} bytes)".encode()) + match[2]
    return bytes(kept)
