"""The `corteza-conformance` command. Each subcommand is a module, imported only when it is called."""

from importlib import import_module

import click

SUBCOMMANDS = ("run", "sweep", "check", "generate", "explore", "replay", "smoke", "init", "rules", "doctor")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="corteza-conformance")
def main() -> None:
    """Judge writers of Corteza's audit records, with real faults.

    Exit status: 0 conforms, 1 violations, 2 could not judge.

    \b
    Example:
      corteza-conformance run -- node adapter.js
    """
