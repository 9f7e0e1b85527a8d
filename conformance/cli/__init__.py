"""The `corteza-conformance` command. Each subcommand is a module, imported only when it is called."""

import click

from corteza_ref import __version__
from corteza_ref.command_signals import stoppable
from corteza_ref.lazy_group import LazyGroup

SUBCOMMANDS = ("run", "sweep", "check", "generate", "explore", "replay", "smoke", "init", "rules", "mutants", "doctor")


class _Commands(LazyGroup):
    failure_status = 2

    def invoke(self, ctx: click.Context) -> object:
        try:
            with stoppable():
                return super().invoke(ctx)
        except KeyboardInterrupt:  # click would exit with 1, which here means violations
            click.echo("Interrupted, so there is no verdict.", err=True)
            ctx.exit(2)


@click.group(
    cls=_Commands, package=__name__, subcommands=SUBCOMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__)
def main() -> None:
    """Judge writers of Corteza's audit records, with real faults.

    Exits with 0 if the writer conforms, 1 on a violation, and 2 if there is no verdict.

    \b
    Example:
      corteza-conformance run -- node adapter.js
    """
