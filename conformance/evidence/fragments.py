"""What the bytes of a malformed line reveal."""

from __future__ import annotations

import re
from collections import deque
from itertools import islice

from corteza_ref.format.lines import MalformedError, parse_json, parse_record

_TYPE = re.compile(rb'\{[^{]*?"type"\s*:\s*"([a-z_]*)')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_RECORD_START = re.compile(rb'\{\s*"(?:version|type|ts|stream_id)"')
_MAX_STARTS_TRIED = 4
MAX_COMPARED_BYTES = 256 * 1024


def visible_type(fragment: bytes) -> str:
    """Give as much of the record's type as the fragment shows."""
    match = _TYPE.match(fragment)
    return match[1].decode() if match else ""


def glued_at(line: bytes) -> int | None:
    """Find the offset of a record that shares a malformed line with other bytes."""
    starts = (match.start() for match in _RECORD_START.finditer(line, 1))
    for start in [*islice(starts, 1), *deque(starts, _MAX_STARTS_TRIED)]:
        if _is_record(line[start:]) or _is_record(line[:start]):
            return start
    return None


def _is_record(data: bytes) -> bool:
    try:
        return "stream_id" in parse_record(data)
    except MalformedError:
        return False


def is_whole(line: bytes) -> bool:
    """Whether a malformed line was written out in full, so that no tear explains it."""
    if _TYPE.match(line) and line.rstrip().endswith(b"}"):
        outside_strings = _STRING.sub(b"", line)
        if outside_strings.count(b"{") == outside_strings.count(b"}"):
            return True
    try:
        return isinstance(parse_json(line), dict | list)
    except MalformedError:
        return False
