"""Small turns of phrase that findings and reports share."""

import re
import signal
from collections.abc import Sequence


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], limit: int) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def clip(text: str, limit: int) -> str:
    """Cut text that is still to be redacted. It ends after a whole word, since redaction may not know half a secret."""
    if len(text) <= limit:
        return text
    words = re.match(r"""(?s).*[\s"']""", text[:limit])
    return (words[0] if words else "") + "…"


def shorten(text: str, limit: int) -> str:
    """Cut text that has been redacted."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def ending(status: int | None) -> str:
    """How a process ended, from its `returncode`."""
    if status is None:
        return "did not finish"
    return f"exited with status {status}" if status >= 0 else f"died of signal {-status} ({signal.strsignal(-status)})"
