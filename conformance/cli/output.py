"""What a command says: a document on stdout, or a refusal on stderr."""

from __future__ import annotations

import os
import sys

import click

from corteza_ref.terminal import printable

from ..gate.redaction import redact


class Refusal(click.ClickException):
    """Exit status 2 with one line, where click's usage errors would bury it under the synopsis."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(redact(message)))


def emit(document: str) -> None:
    """Print UTF-8 whatever the locale. A reader that leaves early, as `head` does, changes no exit status."""
    try:
        click.echo(document.encode(errors="backslashreplace"), nl=False)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        if not isinstance(error, BrokenPipeError):
            raise Refusal(f"cannot write to standard output: {error.strerror}") from None


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
