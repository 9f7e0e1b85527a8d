"""Typed access to decoded JSON of any shape. A value of the wrong type reads as a missing one."""

from collections.abc import Mapping
from typing import Any

# Every JSON reader holds integers up to here exactly, and no real count comes near it.
MAX_COUNT = 2**53


def at(value: object, *path: str) -> Any:
    for key in path:
        if type(value) is not dict and (value is None or not isinstance(value, Mapping)):  # the last test is slow
            return None
        value = value.get(key)
    return value


def object_at(value: object, *path: str) -> Mapping[str, Any]:
    found = at(value, *path)
    return found if isinstance(found, Mapping) else {}


def objects_at(value: object, *path: str) -> list[Mapping[str, Any]]:
    found = at(value, *path)
    return [item for item in found if isinstance(item, Mapping)] if isinstance(found, list | tuple) else []


def text_at(value: object, *path: str) -> str | None:
    """The string there, unless it is empty."""
    found = at(value, *path)
    return found if isinstance(found, str) and found else None


def count_at(value: object, *path: str) -> int | None:
    """The whole, non-negative number there. Cohere types its counts as floats."""
    found = at(value, *path)
    if found is None or (type(found) is int and 0 <= found <= MAX_COUNT):
        return found
    if isinstance(found, bool) or not isinstance(found, int | float) or not 0 <= found <= MAX_COUNT:
        return None
    return int(found) if found == int(found) else None


def amount_at(value: object, *path: str) -> float | None:
    """The finite, non-negative number there."""
    found = at(value, *path)
    is_number = isinstance(found, int | float) and not isinstance(found, bool)
    return float(found) if is_number and 0 <= found <= MAX_COUNT else None


def first_alternative(value: object, key: str) -> Mapping[str, Any]:
    """The choice or candidate with index 0. A chunk of a stream may hold only others."""
    return next((item for item in objects_at(value, key) if not item.get("index")), {})
