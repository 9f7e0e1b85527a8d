"""Positions in the bytes of a write: where a cut falls, and where its records are."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from .model import Cut

_MULTI_BYTE_START = re.compile(rb"[\xc2-\xf4](?=[\x80-\xbf])")
_LINE = re.compile(rb"[^\n]+\n?")
_TYPE = re.compile(rb'"type"\s*:\s*"(\w+)"')


class _Typed(msgspec.Struct):
    type: str


def cut_position(cut: Cut | None, data: bytes) -> int | None:
    """How many bytes get through, or None if this write has no such position. No cut means `half`."""
    if isinstance(cut, int):
        return cut if cut < len(data) else None
    if cut == "before-newline":
        return len(data) - 1 if data.endswith(b"\n") else None
    if cut == "before-last-brace":
        return len(data) - 2 if data.endswith(b"}\n") else None
    if cut == "after-leading-newline":
        return 1 if data.startswith(b"\n") and len(data) > 1 else None
    if cut == "inside-character":
        lead_byte = _MULTI_BYTE_START.search(data)
        return lead_byte.end() if lead_byte else None
    return len(data) // 2 or None


def records_in(data: bytes) -> Iterator[tuple[str, slice]]:
    """The type and position of each record in a write. Part of a line counts if it shows a type."""
    for line in _LINE.finditer(data):
        try:
            yield msgspec.json.decode(line[0], type=_Typed).type, slice(*line.span())
        except (ValueError, msgspec.DecodeError, RecursionError):
            if shown := _TYPE.search(line[0]):
                yield shown[1].decode(), slice(*line.span())
