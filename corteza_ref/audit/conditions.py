"""Exceptions, as records describe them."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from .encoding import JsonObject, as_text

MAX_MESSAGE_CHARS = 16_384

_CREDENTIAL_WORDS = ("auth", "key", "token", "secret", "cookie")
_MIN_CREDENTIAL_CHARS = 8  # anything shorter is a placeholder, and would match ordinary words


class Condition(NamedTuple):
    """Why something ended early. Wherever one is accepted, so is an exception."""

    classes: tuple[str, ...]
    message: str | None = None
    interrupted: bool = False

    @classmethod
    def of(cls, error: "BaseException | Condition") -> "Condition":
        if isinstance(error, Condition):
            return error
        classes = tuple(base.__name__ for base in type(error).__mro__[:-1])
        # Ctrl-C, task cancellation and exit are the exceptions that `except Exception` lets through.
        return cls(classes, as_text(error) or None, interrupted=not isinstance(error, Exception))

    @property
    def status(self) -> Literal["error", "interrupted"]:
        return "interrupted" if self.interrupted else "error"


def condition_fields(condition: Condition | None, credentials: Iterable[str] = ()) -> JsonObject:
    if condition is None:
        return {"condition_classes": None, "condition_message": None}
    message = condition.message
    if message is not None:
        message = as_text(message)
        for credential in sorted(credentials, key=len, reverse=True):
            message = message.replace(credential, "[REDACTED]")
        message = message[:MAX_MESSAGE_CHARS]
    return {"condition_classes": [as_text(name) for name in condition.classes], "condition_message": message}


def credentials_in(headers: Mapping[str, str]) -> set[str]:
    """The secret parts of authentication headers, which HTTP libraries quote in some of their errors."""
    return {
        word
        for name, value in headers.items()
        if any(marker in as_text(name).lower() for marker in _CREDENTIAL_WORDS)
        for word in (value.decode("latin-1") if isinstance(value, bytes) else as_text(value)).split()
        if len(word) >= _MIN_CREDENTIAL_CHARS
    }
