"""What the bytes of a malformed line reveal."""

from __future__ import annotations

import re
from collections import deque
from itertools import islice
from typing import Any

from corteza_ref.format.lines import MalformedError, parse_json, record_or_none, rewrites

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_RECORD_START = re.compile(rb'\{\s*"(?:version|type|ts|stream_id)"')
_NULS = re.compile(rb"\A\0+|\0{8,}")  # fewer, inside a line, are more likely text that was not escaped
_TOKEN = re.compile(rb'"type"\s*:\s*"([a-z_]*)"?|[{}]|' + _STRING.pattern, re.DOTALL)
_MAX_STARTS_TRIED = 4
MAX_COMPARED_BYTES = 256 * 1024


def overlap(first: bytes, second: bytes) -> bool:
    """Whether two fragments could be the beginnings of one record."""
    return rewrites(first, second[:MAX_COMPARED_BYTES]) or rewrites(second[:MAX_COMPARED_BYTES], first)


def may_be_gap(fragment: bytes) -> bool:
    return "gap".startswith(visible_type(fragment))


def visible_type(fragment: bytes) -> str:
    """Give as much of the record's type as the fragment shows."""
    depth = 0
    for token in _TOKEN.finditer(fragment, 0, MAX_COMPARED_BYTES):
        if token[1] is not None and depth == 1:
            return token[1].decode()
        depth += (token[0] == b"{") - (token[0] == b"}")
    return ""


def nul_run(line: bytes) -> int:
    """The length of the first run of NUL bytes in a line."""
    match = _NULS.search(line)
    return len(match[0]) if match else 0


def glued_at(line: bytes) -> int | None:
    """Find the offset of a record that shares a malformed line with other bytes."""
    starts = (match.start() for match in _RECORD_START.finditer(line, 1))
    for start in [*islice(starts, 1), *deque(starts, _MAX_STARTS_TRIED)]:
        if any("stream_id" in (record_or_none(part) or ()) for part in (line[start:], line[:start])):
            return start
    return None


def object_or_none(line: bytes) -> dict[str, Any] | None:
    try:
        value = parse_json(line)
    except MalformedError:
        return None
    return value if isinstance(value, dict) else None


def is_whole(line: bytes) -> bool:
    """Whether a malformed line was written out in full, so that no tear explains it."""
    if line.startswith(b"{") and visible_type(line) and line.rstrip().endswith(b"}"):
        outside_strings = _STRING.sub(b"", line)
        if outside_strings.count(b"{") == outside_strings.count(b"}"):
            return True
    try:
        return isinstance(parse_json(line), dict | list)
    except MalformedError:
        return False
