"""The options of `sweep` that say what the program is given: its input, and the provider's answers."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..drivers.program import PROVIDER_PLACEHOLDER, Program
from ..provider.environment import base_urls_set
from ..provider.script import Script, ScriptError, named_tool, read_steps
from ..small_files import read_small_file


def host_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns these options and the command's `words` into a `program`."""

    @click.option("--stdin", metavar="FILE", help="Give each run this file on stdin.")
    @click.option(
        "--tool",
        "tools",
        metavar="NAME[=JSON]",
        multiple=True,
        help="Have the provider call this tool, with these arguments or ones made from its schema. Repeatable.",
    )
    @click.option("--provider-script", metavar="FILE", help="The provider's first replies, as a JSON array of steps.")
    @click.option("--no-provider", is_flag=True, help="Play no provider, and leave base URLs and keys as they are.")
    @wraps(command)
    def with_program(
        words: tuple[str, ...],
        stdin: str | None,
        tools: tuple[str, ...],
        provider_script: str | None,
        no_provider: bool,
        **others: Any,
    ) -> None:
        if no_provider and (tools or provider_script or any(PROVIDER_PLACEHOLDER in word for word in words)):
            raise click.UsageError("--no-provider does not go with --tool, --provider-script or {provider}.")
        given = [("--stdin", stdin), ("--provider-script", provider_script), *(("--tool", tool) for tool in tools)]
        program = Program(
            command=words,
            stdin=_read_input(stdin) if stdin else b"",
            script=None if no_provider else _script(provider_script, tools),
            flags=(
                *(word for flag, value in given if value for word in (flag, value)),
                *["--no-provider"] * no_provider,
            ),
        )
        for name in () if no_provider else base_urls_set(os.environ):
            click.echo(f"{name} is set, so that provider is not played: it is called with your key.", err=True)
        command(program=program, **others)

    return with_program


def _read_input(path: str) -> bytes:
    try:
        return read_small_file(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise click.BadParameter(f"cannot read {path}: {reason}", param_hint="--stdin") from None


def _script(path: str | None, tools: tuple[str, ...]) -> Script:
    try:
        return Script(steps=read_steps(path) if path else (), tools=tuple(map(named_tool, tools)))
    except ScriptError as error:
        raise click.UsageError(str(error)) from None
