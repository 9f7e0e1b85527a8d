"""Undoing what disguises a credential in text: colour codes, backslash escapes, percent-encoding and entities."""

import re
from array import array
from bisect import bisect_right
from functools import cached_property, lru_cache

from .engines import matcher

_COLOUR = r"(?:\[[0-?]{0,64}+[@-~]|\(B|\]8;[^\x07\x1b\\]{0,2048}+(?:\x07|\x1b\\))"
_ASCII = "[0-7][0-9A-Fa-f]"
# Each alternative starts with a plain character, which lets `re` skip the text between them.
_ESCAPE = (
    rf"""\x1b{_COLOUR}|\^\[{_COLOUR}|\\(?:(?:u001[bB]|x1[bB]|033|e){_COLOUR}|[\\"'/nrt]|(?:u00|x){_ASCII})"""
    rf"|%{_ASCII}|&(?:quot|apos|lt|gt|amp|#34|#39|#x27);"
)
_CHARACTERS = {b"\\n": b"\n", b"\\r": b"\r", b"\\t": b"\t", b"&lt;": b"<", b"&gt;": b">", b"&amp;": b"&"}
_CHARACTERS |= {b"&quot;": b'"', b"&#34;": b'"', b"&apos;": b"'", b"&#39;": b"'", b"&#x27;": b"'"}
SIGN = r"[\x1b^\\%&]"
# Matches a raw line of JSON whose strings may hold any of those, or that spells an ASCII character as an escape.
RAW_SIGN = r"\\\\|\\u00[0-7]|%[0-7][0-9A-Fa-f]|\^\[|&(?:quot|apos|lt|gt|amp|#)"


class Unescaped:
    """`text` is the original with one layer of escapes undone."""

    def __init__(self, original: bytes) -> None:
        self._original = original
        self.text = matcher(_ESCAPE).sub(lambda match: _meaning(match[0]), original)

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Colour codes on either side are left out."""
        after, shifts, removed = self._shifts
        last = bisect_right(after, end) - 1
        while removed[last] and after[last] == end:
            last -= 1
        return start + shifts[bisect_right(after, start) - 1], end + shifts[last]

    @cached_property
    def _shifts(self) -> tuple["array[int]", "array[int]", bytearray]:
        """For each escape: where it ends in `text`, how much shorter `text` is by then, and whether it left nothing."""
        after, shifts, removed = array("q", [0]), array("q", [0]), bytearray(1)
        for match in matcher(_ESCAPE).finditer(self._original):
            meaning = _meaning(match[0])
            shifts.append(shifts[-1] + len(match[0]) - len(meaning))
            after.append(match.end() - shifts[-1])
            removed.append(not meaning)
        return after, shifts, removed


@lru_cache(maxsize=1024)
def _meaning(escape: bytes) -> bytes:
    if escape in _CHARACTERS:
        return _CHARACTERS[escape]
    if re.fullmatch(rb"(?:\\u00|\\x|%)..", escape):
        return bytes([int(escape[-2:], 16)])
    return escape[1:] if len(escape) == 2 else b""
