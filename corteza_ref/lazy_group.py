"""A click group that imports only the subcommand that is called."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from .secret_options import given_secrets
from .terminal import printable


class LazyGroup(click.Group):
    """Each name in `subcommands` is a module of `package` that defines `command`."""

    failure_status = 1

    def __init__(self, *args: Any, package: str, subcommands: Sequence[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._package = package
        self._subcommands = subcommands
        self._secrets: list[str] = []

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """The machine can fail any command anywhere, even as it prints its help."""
        try:
            return super().main(*args, **kwargs)
        except (MemoryError, OSError) as error:
            with suppress(OSError):
                flush_stdout()
            cause = self._redact(str(error)) if isinstance(error, OSError) else "out of memory"
            click.echo(f"Error: {printable(cause)}", err=True)
            sys.exit(self.failure_status)

    def invoke(self, ctx: click.Context) -> Any:
        """An error may quote an argument or a path."""
        self._secrets = given_secrets(ctx)
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            error.message = self._redact(error.message)  # type: ignore[misc]
            raise

    def _redact(self, message: str) -> str:
        from .format.redaction import Redactor

        return Redactor(self._secrets).text(message)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._subcommands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._subcommands:
            return None
        # What is imported stays, and sweeping it now and at exit would be a tenth of a short command.
        gc.disable()
        try:
            command: click.Command = import_module(f"{self._package}.{cmd_name}").command
        finally:
            gc.freeze()
            gc.enable()
        return command


def flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Otherwise the interpreter tries again as it exits, and prints a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
