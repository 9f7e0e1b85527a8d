"""The one place where credentials leave a report. It walks every field, so that a new one cannot be forgotten."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from msgspec import Struct, structs

from corteza_ref.format.credentials.names import secrets_in
from corteza_ref.format.redaction import Redactor

T = TypeVar("T")

# Words of our own, which renderers look up and so must stay exact.
_OURS = frozenset({"rule", "rules", "level", "outcome", "kind", "verdict", "command", "code", "conditions"})
# For the whole process, so that no path to the screen can be without them.
_supplied: set[str] = set()
_MAX_CUTS = 32
_SHORTEST_SECRET_LINE = 4


def hide_also(secrets: Iterable[str]) -> None:
    """From now on hide these, beside the values of secret-named environment variables."""
    _supplied.update(secrets)


def redact(text: str) -> str:
    return _cleaner()(text)


def redacted(value: T) -> T:
    """A copy of a Struct, or of a list or tuple of them, with every text redacted."""
    copy: T = _walk(value, cache(_cleaner()))
    return copy


def masked_evidence(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Logs lose all that a report hides. Audit files lose only known secrets, so that others still match their hash."""
    if not files:
        return {}
    redactor = Redactor(_supplied)
    return {
        redactor.text(name): redactor.mask(content, known_only=not name.endswith(".txt"))
        for name, content in files.items()
    }


def line_masker() -> Callable[[bytes], bytes]:
    """For a log that is shown as it comes, and so cannot wait for the rest of a secret of several lines."""
    secrets = {*_supplied, *secrets_in(os.environ)}
    lines = (line for secret in secrets for line in secret.splitlines() if len(line) >= _SHORTEST_SECRET_LINE)
    return Redactor([*secrets, *lines]).mask


def _cleaner() -> Callable[[str], str]:
    secrets = {*_supplied, *secrets_in(os.environ)}
    redactor = Redactor([*secrets, *chain.from_iterable(map(_clipped_forms, secrets))])
    # A lone surrogate is valid in a record or a file name, and in no output.
    return lambda text: redactor.text(text).encode(errors="backslashreplace").decode()


def _clipped_forms(secret: str) -> list[str]:
    """What `wording.clip` may leave of a secret of several words."""
    return [secret[: gap.end()] + "…" for gap in islice(re.finditer(r"""[\s"']""", secret), _MAX_CUTS)]


def _walk(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list | tuple):
        return type(value)(_walk(item, clean) for item in value)
    if isinstance(value, Struct):
        fields = structs.asdict(value).items()
        return structs.replace(value, **{key: _walk(item, clean) for key, item in fields if item and key not in _OURS})
    return value
