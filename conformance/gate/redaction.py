"""The one place where credentials leave a report. It walks every field, so that a new one cannot be forgotten."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct, structs

from corteza_ref.format.redaction import Redactor

T = TypeVar("T")

# Words of our own, which renderers look up and so must stay exact.
_OURS = frozenset({"rule", "rules", "level", "outcome", "kind", "verdict", "command", "code"})


def redact(text: str) -> str:
    # A lone surrogate is valid in a record or a file name, and in no output.
    return Redactor().text(text.encode(errors="backslashreplace").decode())


def redacted(value: T) -> T:
    """A copy of a Struct, or of a list or tuple of them, with every text redacted."""
    copy: T = _walk(value, cache(redact))
    return copy


def _walk(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list | tuple):
        return type(value)(_walk(item, clean) for item in value)
    if isinstance(value, Struct):
        fields = structs.asdict(value).items()
        return structs.replace(value, **{key: _walk(item, clean) for key, item in fields if item and key not in _OURS})
    return value
