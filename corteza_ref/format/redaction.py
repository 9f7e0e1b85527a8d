"""Hiding credentials in a view. Stored bytes are never changed."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus

from .credentials import find_arguments, find_credentials, has_sign, raw_signs
from .credentials.escapes import Span, Unescaped
from .credentials.labelled import NAME_FIELD, VALUE_FIELD
from .credentials.names import is_count, key_hides, name_hides, secrets_in
from .credentials.values import Hide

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
_ASTERISKS = bytes(byte if byte in b"\r\n" else ord("*") for byte in range(256))
_ONE_WORD = bytes.maketrans(b" \t\r\n\"'|;&", b"_" * 9)
_MAX_ESCAPE_LAYERS = 3
_SHORT_TEXT = 256
_MAX_REMEMBERED = 4096
_SCALARS = frozenset({type(None), bool, int, float})
_NAME = re.compile(r"[\w./: -]{1,200}", re.ASCII)
_PROGRAM_KEYS = ("command", "cmd", "program", "executable", "entrypoint")

Place = tuple[int, int, bool]  # Its start, its end, and whether it is a private key.


class _Under(NamedTuple):
    """The name that a value stands under."""

    name: str
    hide: Hide


class Redactor:
    """Hides credentials in text and in JSON values.

    They are those that it recognises, the given `secrets`, and the values of secret-named environment variables.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        given = [secrets] if isinstance(secrets, str) else secrets
        self.secrets = frozenset([*given, *secrets_in(os.environ)]) - {""}
        self._spellings = {spelling for secret in self.secrets for spelling in _spellings(secret)}
        self._long_spellings = {spelling for spelling in self._spellings if len(spelling) >= _DISTINCTIVE_LENGTH}
        self._clean: set[str] = set()  # Most short strings recur, and hold nothing.

    def text(self, text: str) -> str:
        return self._string(text, structural=False, under=None)

    def value(self, value: Any) -> Any:
        """Return a redacted copy of a decoded JSON value. Keys and structure are kept."""
        return self._walk(value, structural=False, under=None)

    def mask(self, data: bytes, *, known_only: bool = False) -> bytes:
        """Overwrite credentials with asterisks, so that every line and offset stays where it was."""
        masked = bytearray(data)
        for start, end, _ in _places(data, self._spellings, patterns=not known_only):
            masked[start:end] = data[start:end].translate(_ASTERISKS)
        return bytes(masked)

    def suspect_lines(self, block: bytes) -> set[int]:
        """Return the indexes of the raw JSON lines that `value` might change. The rest need no redaction."""
        suspects = set()
        index = position = 0
        while position < len(block) and (match := self._raw_signs.match(block, position)):
            passed = block[position : match.end()]
            index += len(passed) - len(passed.replace(b"\n", b""))  # Several times faster than count().
            suspects.add(index)
            index += 1
            position = block.find(b"\n", match.end()) + 1 or len(block)
        return suspects

    @cached_property
    def _raw_signs(self) -> Any:
        runs = (max(_NEVER_ESCAPED.findall(spelling), key=len, default=b"") for spelling in self._spellings)
        return raw_signs(frozenset(run[:32] for run in runs))

    def _walk(self, value: Any, structural: bool, under: _Under | None, program: str = "") -> Any:
        # Loops, because a comprehension would double the depth of the stack.
        if isinstance(value, str):
            return self._string(value, structural, under)
        inherited = under if under and under.hide is Hide.ANY else None
        if isinstance(value, dict):
            fields, named, program = dict(value), _named_in(value), _program_in(value)
            for key, field in value.items():
                own = inherited or (named if named and _is_value_key(key) else _under_key(key))
                if own or not (type(field) in _SCALARS or (type(field) is str and field in self._clean)):
                    fields[key] = self._walk(field, key in _STRUCTURAL_KEYS, own, program)
            return fields
        if isinstance(value, list | tuple):
            if not (under or program) and all(type(item) is str and item in self._clean for item in value):
                return list(value)
            items, arguments = [], _secret_arguments(program, value)
            for index, item in enumerate(value):
                if index in arguments and not inherited:
                    items.append(_hide(item, self._spellings, arguments[index]))
                else:
                    items.append(self._walk(item, structural, inherited or _named_before(value, index) or under))
            return items
        if inherited is None or type(value) not in (int, float) or is_count(inherited.name, value):
            return value
        return MARKER

    def _string(self, value: str, structural: bool, under: _Under | None) -> str:
        if under and (under.hide is Hide.ANY or under.hide.covers(_encode(value))):
            return MARKER
        if len(value) < _SHORT_TEXT:
            data = _encode(value)
            if not (has_sign(data) or any(map(data.__contains__, self._spellings))):
                if len(self._clean) < _MAX_REMEMBERED:
                    self._clean.add(value)
                return value
        if structural and value not in self.secrets and _STRUCTURAL_VALUE.fullmatch(value):
            return _hide(value, self._long_spellings)
        return _hide(value, self._spellings)


@lru_cache(maxsize=4096)
def _under_key(key: object) -> _Under | None:
    hide = key_hides(str(key))
    return None if hide is None else _Under(str(key), hide)


def _under_name(name: object) -> _Under | None:
    hide = name_hides(name[-64:]) if isinstance(name, str) and _NAME.fullmatch(name) else None
    return None if hide is None else _Under(str(name), hide)


@lru_cache(maxsize=4096)
def _is_value_key(key: object) -> bool:
    return bool(re.search(rf"(?i){VALUE_FIELD}\Z", str(key)[-64:]))


def _named_in(fields: dict[Any, Any]) -> _Under | None:
    """The credential's name in an object such as {"name": "DB_PASSWORD", "value": …}."""
    if not any(map(_is_value_key, fields)):
        return None
    names = (_under_name(name) for key, name in fields.items() if re.search(rf"(?i){NAME_FIELD}\Z", str(key)[-64:]))
    return min(filter(None, names), key=lambda under: under.hide, default=None)


def _named_before(items: Sequence[Any], index: int) -> _Under | None:
    """The credential's name in a pair, a flat list of headers, or a flag before its value."""
    under = _under_name(items[index - 1]) if index else None
    if under is None or str(items[index])[:1] == "-" or " " in under.name:
        return None
    if under.name.startswith("-") or (len(items) == 2 and not under.name.islower() and not _under_name(items[1])):
        return under
    return under._replace(hide=max(under.hide, Hide.UNLESS_WORDS))  # It may be only a list of names.


def _program_in(fields: dict[Any, Any]) -> str:
    """The program that an array of arguments beside it is for."""
    if fields.keys().isdisjoint(_PROGRAM_KEYS):
        return ""
    program = next(fields[key] for key in _PROGRAM_KEYS if key in fields)
    program = program[0] if isinstance(program, list) and program else program
    return program[:200] if isinstance(program, str) else ""


def _secret_arguments(program: str, items: Sequence[Any]) -> dict[int, list[Place]]:
    """Read an array as a command line, and give the places of its credentials by the index of their word."""
    if len(items) + bool(program) < 2 or not any(isinstance(item, str) for item in items):
        return {}
    # Spaces and quotes inside a word must not split it.
    words = [_encode(item).translate(_ONE_WORD) if isinstance(item, str) else b"0" for item in items]
    starts = list(accumulate((len(word) + 1 for word in words), initial=len(_encode(program)) + 1))
    places: dict[int, list[Place]] = {}
    for start, end, _ in find_arguments(b" ".join([_encode(program), *words])):
        index = bisect_right(starts, start) - 1
        if index >= 0 and isinstance(items[index], str):
            offset = starts[index]
            places.setdefault(index, []).append((start - offset, min(end - offset, len(words[index])), False))
    return places


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _spellings(secret: str) -> set[bytes]:
    """A secret as it is, inside a URL, quoted for a shell, and inside JSON text, once or twice over."""
    spellings = {secret, secret.replace("'", "'\"'\"'")}
    for _ in range(2):
        escaped = {
            json.dumps(each, ensure_ascii=ascii_only)[1:-1] for each in spellings for ascii_only in (True, False)
        }
        spellings |= escaped | {each.replace(slash, slash[:-1] + "\\/") for each in escaped for slash in ("/", "</")}
    raw = _encode(secret)
    return set(map(_encode, spellings | {quote(raw), quote(raw, safe=""), quote_plus(raw)}))


def _hide(text: str, literals: set[bytes], known: Iterable[Place] = ()) -> str:
    # Everything is found in the original and marked before anything is replaced,
    # so overlaps are hidden whole and no secret can match inside a marker.
    data = _encode(text)
    marks = keys = bytearray()
    for start, end, is_private_key in chain(known, _places(data, literals)):
        if not marks:
            marks, keys = bytearray(len(data) + 1), bytearray(len(data))
        marks[start:end] = b"\1" * (end - start)
        if is_private_key:
            keys[start:end] = marks[start:end]
    if not marks:
        return text
    view, position = bytearray(), 0
    while (start := marks.find(1, position)) >= 0:
        view += data[position:start]
        position = marks.find(0, start)
        view += (MARKER if keys.find(1, start, position) < 0 else PRIVATE_KEY_MARKER).encode()
    return (view + data[position:]).decode("utf-8", "surrogatepass")


def _places(data: bytes, literals: set[bytes], *, patterns: bool = True) -> Iterator[Place]:
    """Search the text as it is, and again under each layer of escapes, wherever that has changed it."""
    layers: list[Unescaped] = []
    regions, learnt = [(0, len(data))], set[bytes]()
    while True:
        found = list(_recognised(data, regions, learnt)) if patterns else []
        for start, end, is_private_key in chain(found, _occurrences(data, literals), _repetitions(data, learnt)):
            for layer in reversed(layers):
                start, end = layer.original_span(start, end)
            yield start, end, is_private_key
        if len(layers) == _MAX_ESCAPE_LAYERS or not (plain := Unescaped(data, regions)).has_changed:
            return
        layers.append(plain)
        data, regions = plain.text, plain.changed_regions(place[:2] for place in found)


def _recognised(data: bytes, regions: list[Span], learnt: set[bytes]) -> Iterator[Place]:
    for start, end, is_private_key in find_credentials(data, regions):
        yield start, end, is_private_key
        if _DISTINCTIVE.fullmatch(data, start, end):
            learnt.add(data[start:end])


def _repetitions(data: bytes, learnt: set[bytes]) -> Iterator[Place]:
    """A credential that was labelled once may be repeated bare in the same text."""
    return (_occurrences_of_pieces if len(learnt) > _MAX_SEPARATE_SEARCHES else _occurrences)(data, learnt)


def _occurrences(data: bytes, literals: set[bytes]) -> Iterator[Place]:
    for literal in literals:
        end = 0
        while (start := data.find(literal, end)) >= 0:
            end = start + len(literal)
            yield start, end, False


def _occurrences_of_pieces(data: bytes, literals: set[bytes]) -> Iterator[Place]:
    """Find any number of literals in one pass, by pieces of one size that cover them."""
    size = _DISTINCTIVE_LENGTH
    pieces = {literal[-size:] for literal in literals}
    pieces.update(literal[at : at + size] for literal in literals for at in range(0, len(literal) - size, size))
    for word in _LONG_WORD.finditer(data):
        for start in range(word.start(), word.end() - size + 1):
            if data[start : start + size] in pieces:
                yield start, start + size, False
