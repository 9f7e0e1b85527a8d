"""Where a cut falls in the bytes of a write."""

from __future__ import annotations

import re

from .model import Cut

_MULTI_BYTE_START = re.compile(rb"[\xc2-\xf4](?=[\x80-\xbf])")


def cut_position(cut: Cut | None, data: bytes) -> int | None:
    """How many bytes get through, or None if this write has no such position. No cut means `half`."""
    if isinstance(cut, int):
        return cut if cut < len(data) else None
    if cut == "before-newline":
        return len(data) - 1 if data.endswith(b"\n") else None
    if cut == "inside-character":
        lead_byte = _MULTI_BYTE_START.search(data)
        return lead_byte.end() if lead_byte else None
    return len(data) // 2 or None
