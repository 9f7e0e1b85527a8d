"""Undoing what disguises a credential in text: colour codes, backslash escapes, percent-encoding and entities."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from heapq import merge
from itertools import islice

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
_REACH = 1024  # Further than a name can stand from its value.

Span = tuple[int, int]


class Unescaped:
    """`text` is the original with one layer of escapes undone. They are looked for only in `regions`."""

    def __init__(self, original: bytes, regions: Iterable[Span]) -> None:
        # For each escape: where it ends in `text`, how much shorter `text` is by then, and whether it left nothing.
        after, shifts, removed = array("q", [0]), array("q", [0]), bytearray(1)
        self._after, self._shifts, self._removed = after, shifts, removed
        text, position = bytearray(), 0
        for region in regions:
            for match in matcher(_ESCAPE).finditer(original, *region):
                meaning = _meaning(match[0])
                text += original[position : match.start()] + meaning
                position = match.end()
                after.append(len(text))
                shifts.append(position - len(text))
                removed.append(not meaning)
        self.has_changed = position > 0
        self.text = b"".join([text, memoryview(original)[position:]]) if position else original

    def original_span(self, start: int, end: int) -> Span:
        """Colour codes on either side are left out."""
        after, shifts = self._after, self._shifts
        last = bisect_right(after, end) - 1
        while self._removed[last] and after[last] == end:
            last -= 1
        return start + shifts[bisect_right(after, start) - 1], end + shifts[last]

    def changed_regions(self, found: Iterable[Span]) -> list[Span]:
        """Where a search of `text` can find more than what was `found` in the original.

        That is the lines near an escape, and near the start of anything found that may now run further.
        """
        text, after, shifts, regions = self.text, self._after, self._shifts, list[Span]()
        starts = []
        for start, end in found:
            first = bisect_right(range(len(after)), start, key=lambda index: after[index] + shifts[index])
            if first < len(after) and after[first] + shifts[first] <= end + _REACH:
                starts.append(start - shifts[first - 1])
        last = 0
        for point in merge(islice(after, 1, None), sorted(starts)):
            if point + _REACH >= last:
                line_end = text.rfind(b"\n", last, max(0, point - _REACH))
                first = regions.pop()[0] if regions and line_end < 0 else line_end + 1
                last = text.find(b"\n", point + _REACH) + 1 or len(text)
                regions.append((first, last))
                if last == len(text):
                    break
        return regions


@lru_cache(maxsize=1024)
def _meaning(escape: bytes) -> bytes:
    if escape in _CHARACTERS:
        return _CHARACTERS[escape]
    if re.fullmatch(rb"(?:\\u00|\\x|%)..", escape):
        return bytes([int(escape[-2:], 16)])
    return escape[1:] if len(escape) == 2 else b""
