"""Hiding credentials in a view. Stored bytes are never changed."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from .credentials import credential_name, find_credentials, raw_signs

MARKER = "[REDACTED]"
PRIVATE_KEY_MARKER = "[REDACTED PRIVATE KEY]"

# The writer makes these values itself, so a short secret inside one is a coincidence.
_STRUCTURAL_KEYS = frozenset(
    {"type", "ts", "hash", "system_hash", "tools_hash", "text_hash", "generated_hash", "rich_hash"}
    | {"stream_id", "turn_id", "call_id", "delivery_id", "dispatch_id"}
    | {"request_id", "request_ids", "attempt_id", "attempt_ids"}
)
_STRUCTURAL_VALUE = re.compile(r"[\w:.+-]+")
_DISTINCTIVE_LENGTH = 12
_DISTINCTIVE = re.compile(rb"(?=[^0-9]*[0-9])(?=[^A-Za-z]*[A-Za-z])[\w./+=~-]{12,4096}")
_LONG_WORD = re.compile(rb"[\w./+=~-]{12,}")
_NEVER_ESCAPED = re.compile(rb"[ !#-.0-\[\]-~]+")
_MAX_SEPARATE_SEARCHES = 32
_MAX_COUNT = 10**9
_HIDDEN, _PRIVATE_KEY = b"\x01", b"\x02"
_MARKED = re.compile(rb"[^\x00]+")


class Redactor:
    """Hides credentials that it recognises, and the given `secrets`, in text and in JSON values."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = frozenset([secrets] if isinstance(secrets, str) else secrets) - {""}
        self._spellings = {spelling for secret in self._secrets for spelling in _spellings(secret)}
        self._long_spellings = {spelling for spelling in self._spellings if len(spelling) >= _DISTINCTIVE_LENGTH}

    def text(self, text: str) -> str:
        return _hide(text, self._spellings)

    def value(self, value: Any) -> Any:
        """Return a redacted copy of a decoded JSON value. Keys and structure are kept."""
        return self._walk(value, structural=False, under=None)

    def suspect_lines(self, block: bytes) -> set[int]:
        """Return the indexes of the raw JSON lines that `value` might change. The rest need no redaction."""
        suspects = set()
        index = position = 0
        while position < len(block) and (match := self._raw_signs.search(block, position)):
            index += block.count(b"\n", position, match.start())
            suspects.add(index)
            index += 1
            position = block.find(b"\n", match.start()) + 1 or len(block)
        return suspects

    @cached_property
    def _raw_signs(self) -> Any:
        runs = (max(_NEVER_ESCAPED.findall(spelling), key=len, default=b"") for spelling in self._spellings)
        return raw_signs(frozenset(run[:32] for run in runs))

    def _walk(self, value: Any, structural: bool, under: str | None) -> Any:
        # Loops, because a comprehension would double the depth of the stack.
        if isinstance(value, str):
            if under:
                return MARKER
            if structural and value not in self._secrets and _STRUCTURAL_VALUE.fullmatch(value):
                return _hide(value, self._long_spellings)
            return _hide(value, self._spellings)
        if isinstance(value, dict):
            fields = {}
            for key, field in value.items():
                fields[key] = self._walk(field, key in _STRUCTURAL_KEYS, under or credential_name(str(key)))
            return fields
        if isinstance(value, list | tuple):
            items = []
            for item in value:
                items.append(self._walk(item, structural, under))
            return items
        if under is None or type(value) not in (int, float):
            return value
        # A small number under `token` is a count; under `password` it is a password.
        return value if under == "token" and value < _MAX_COUNT else MARKER


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _spellings(secret: str) -> set[bytes]:
    """A secret as it is, inside a URL, and inside JSON text, once or twice over."""
    spellings = {secret}
    for _ in range(2):
        escaped = {
            json.dumps(each, ensure_ascii=ascii_only)[1:-1] for each in spellings for ascii_only in (True, False)
        }
        spellings |= escaped | {each.replace(slash, slash[:-1] + "\\/") for each in escaped for slash in ("/", "</")}
    raw = _encode(secret)
    return set(map(_encode, spellings | {quote(raw), quote(raw, safe=""), quote_plus(raw)}))


def _hide(text: str, literals: set[bytes]) -> str:
    # Everything is found in the original and marked before anything is replaced,
    # so overlaps are hidden whole and no secret can match inside a marker.
    data = _encode(text)
    marks = None
    for start, end, mark in _places(data, literals):
        marks = marks or bytearray(len(data))
        marks[start:end] = mark * (end - start)
    if marks is None:
        return text
    view, position = bytearray(), 0
    for run in _MARKED.finditer(marks):
        view += data[position : run.start()]
        view += (PRIVATE_KEY_MARKER if _PRIVATE_KEY in run[0] else MARKER).encode()
        position = run.end()
    return (view + data[position:]).decode("utf-8", "surrogatepass")


def _places(data: bytes, literals: set[bytes]) -> Iterator[tuple[int, int, bytes]]:
    if literals:
        yield from _occurrences(data, literals)
    learnt = set()
    for start, end, is_private_key in find_credentials(data):
        yield start, end, _PRIVATE_KEY if is_private_key else _HIDDEN
        if _DISTINCTIVE.fullmatch(data, start, end):
            learnt.add(data[start:end])
    # A credential that was labelled once may be repeated bare in the same text.
    if len(learnt) > _MAX_SEPARATE_SEARCHES:
        yield from _occurrences_of_pieces(data, learnt)
    elif learnt:
        yield from _occurrences(data, learnt)


def _occurrences(data: bytes, literals: set[bytes]) -> Iterator[tuple[int, int, bytes]]:
    for literal in literals:
        end = 0
        while (start := data.find(literal, end)) >= 0:
            end = start + len(literal)
            yield start, end, _HIDDEN


def _occurrences_of_pieces(data: bytes, literals: set[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Find any number of literals in one pass, by pieces of one size that cover them."""
    size = _DISTINCTIVE_LENGTH
    pieces = {literal[-size:] for literal in literals}
    pieces.update(literal[at : at + size] for literal in literals for at in range(0, len(literal) - size, size))
    for word in _LONG_WORD.finditer(data):
        for start in range(word.start(), word.end() - size + 1):
            if data[start : start + size] in pieces:
                yield start, start + size, _HIDDEN
