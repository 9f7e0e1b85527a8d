"""A click group that imports only the subcommand that is called."""

import gc
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click


class LazyGroup(click.Group):
    """Each name in `subcommands` is a module of `package` that defines `command`."""

    def __init__(self, *args: Any, package: str, subcommands: Sequence[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._package = package
        self._subcommands = subcommands

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._subcommands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._subcommands:
            return None
        command: click.Command = import_module(f"{self._package}.{cmd_name}").command
        gc.freeze()  # What was imported stays, and sweeping it at exit would be a tenth of a short command.
        return command
