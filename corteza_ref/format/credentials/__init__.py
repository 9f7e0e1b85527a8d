"""Finding credentials in UTF-8 bytes: after a name (`labelled`), or by a pattern of their own (`patterns`).

Each way of finding one has a sign: a simple pattern that matches wherever it could succeed, in plain text and in a raw
line of JSON alike. One RE2 pass over the signs dismisses most input, and RE2 does all searching, so time is linear.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import re2

from . import escapes, names
from .engines import matcher, re2_options, searcher
from .escapes import Span
from .labelled import find_labelled
from .patterns import COMMANDS, PATTERNS, PRIVATE_KEYS, Pattern

_ALL = (*PATTERNS, *COMMANDS, *PRIVATE_KEYS)
_PASSAGE_BYTES = 16 * 1024
_OVERLAP_BYTES = 1024


class Found(NamedTuple):
    start: int
    end: int
    is_private_key: bool = False


def has_sign(text: bytes) -> bool:
    """False only if the text holds no credential and no escape."""
    return bool(_signs().Match(text))


def find_credentials(text: bytes, regions: Sequence[Span]) -> Iterator[Found]:
    """Yield the place of each credential that shows in these regions, and perhaps others. Places may overlap."""
    has_names, matching = False, set[int]()
    for start, end in (passage for region in regions for passage in _passages(text, *region)):
        passage = text[start:end]
        for index in _signs().Match(passage) or ():
            has_names |= index == len(_ALL)
            is_new = index < len(_ALL) and index not in matching
            if is_new and (len(passage) == len(text) or searcher(_ALL[index].regex).search(passage)):
                matching.add(index)
    if has_names:
        yield from (Found(*span) for span in find_labelled(text, regions))
    for index in matching:
        yield from _matches(_ALL[index], text)


def _passages(text: bytes, start: int, end: int) -> Iterator[Span]:
    """A long text has the signs of many patterns, and a passage those of few.

    Passages end at blank lines, and overlap by whole paragraphs. Only a few words of a pattern can stand around a
    blank line, unless it is a private key, which shows by its first or last line alone.
    """
    while (cut := text.find(b"\n\n", start + _PASSAGE_BYTES, end)) >= 0:
        if (overlap := text.find(b"\n\n", cut + _OVERLAP_BYTES, end)) < 0:
            break
        yield start, overlap + 1
        start = cut
    yield start, end


def find_arguments(command: bytes) -> Iterator[Found]:
    """Only the credentials that a tool is given in its own flags."""
    for index in _signs().Match(command) or ():
        if index < len(_ALL) and _ALL[index] in COMMANDS:
            yield from _matches(_ALL[index], command)


def raw_signs(literals: frozenset[bytes]) -> Any:
    """A pattern that matches up to the first place in raw lines of JSON that may hold a credential or a literal.

    It is anchored, which spares RE2 a second, backward pass to find where the sign began.
    """
    signs = dict.fromkeys([escapes.RAW_SIGN, names.RAW_SIGN, *(pattern.sign for pattern in _ALL)])
    options = re2_options()
    options.never_nl = options.never_capture = True
    alternatives = [*(f"(?:{sign})".encode() for sign in signs), *map(re2.escape, sorted(literals))]
    return re2.compile(rb"\C*?(?:" + b"|".join(alternatives) + b")", options)


def _matches(pattern: Pattern, text: bytes) -> Iterator[Found]:
    search, position = searcher(pattern.regex).search, 0
    while match := search(text, position):
        start, position = match.span(match.lastindex)
        value = text[start:position]
        if pattern.hide.covers(value) and not (pattern.unless and matcher(pattern.unless).match(value)):
            yield Found(start, position, pattern in PRIVATE_KEYS)


@cache
def _signs() -> Any:
    signs = re2.Set.SearchSet(re2_options())
    for sign in (*(pattern.sign for pattern in _ALL), names.NAME_END, escapes.SIGN):
        signs.Add(sign.encode())
    signs.Compile()
    return signs
