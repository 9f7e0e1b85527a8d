"""Any value that a host hands over, as JSON or UTF-8. Odd values are described, never refused."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from ..interrupts import raise_if_interrupt

JsonObject = dict[str, Any]

MAX_DEPTH = 64
_MAX_INTEGER_BITS = 1023  # beyond this, readers that hold numbers as doubles see infinity


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def to_utf8(text: object) -> bytes:
    """Text as valid UTF-8. Lone surrogates and undecodable bytes become backslash escapes."""
    if isinstance(text, bytes | bytearray | memoryview):
        data = bytes(text)
        return data if data.isascii() else data.decode("utf-8", "backslashreplace").encode()
    return as_text(text).encode("utf-8", "backslashreplace")


def to_json(value: object) -> bytes:
    """Compact JSON, in the original key order."""
    try:
        return _encode(value)
    except Exception as error:
        raise_if_interrupt(error)
        # In a JSON string, the backslash escape of a lone surrogate is also its JSON escape.
        return to_utf8(json.dumps(plain(value), ensure_ascii=False, separators=(",", ":")))


def as_text(value: object) -> str:
    if type(value) is str:
        return value
    if isinstance(value, str):
        return str.__str__(value)  # the characters themselves, for a subclass or an enum too
    try:
        return str(value)
    except Exception as error:
        raise_if_interrupt(error)
        return f"<{type(value).__name__}>"


def optional_text(value: object) -> str | None:
    return None if value is None else as_text(value)


def plain_object(value: object) -> JsonObject | None:
    """A copy of `value` for a field that must be an object or null."""
    copy = plain(value)
    return copy if isinstance(copy, dict) else None


def plain(value: object, ancestors: tuple[int, ...] = ()) -> Any:
    """A copy made of JSON's own types, with cycles and excessive nesting cut off."""
    if value is None or type(value) in (str, bool):
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() <= _MAX_INTEGER_BITS else None
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if id(value) in ancestors:
        return "<cycle>"
    if len(ancestors) >= MAX_DEPTH:
        return "<nested too deeply>"
    try:
        return _plain_container(value, (*ancestors, id(value)))
    except Exception as error:
        raise_if_interrupt(error)
        return f"<{type(value).__name__}>"


def _plain_container(value: object, ancestors: tuple[int, ...]) -> Any:
    if isinstance(value, dict):
        return {as_text(key): plain(item, ancestors) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, ancestors) for item in value]
    return plain(msgspec.to_builtins(value, enc_hook=_substitute), ancestors)


def _substitute(value: object) -> object:
    """Stand in for a type that msgspec does not know."""
    if isinstance(value, str | int | float):
        return plain(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "model_dump"):  # the providers' SDKs return pydantic models
        return value.model_dump()
    return f"<{type(value).__name__}>"  # not its repr, which for a client object can hold credentials


_encode = msgspec.json.Encoder(enc_hook=_substitute).encode
