"""The `corteza-ref` command. Each subcommand is a module, imported only when it is called."""

import signal

import click

from ..command_signals import stoppable
from ..lazy_group import LazyGroup

SUBCOMMANDS = ("read", "usage", "payload", "expire", "models", "backup", "restore", "archive", "cleanup")


class _Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> object:
        received: list[int] = []
        try:
            with stoppable(received.append):
                return super().invoke(ctx)
        finally:
            if received and received[0] != signal.SIGINT:
                signal.raise_signal(received[0])  # now that all is cleaned up, it may have its usual effect


@click.group(
    cls=_Commands, package=__name__, subcommands=SUBCOMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="corteza-conformance")
def main() -> None:
    """Read and look after Corteza audit directories.

    Exit status: 0 done, 1 failed, 2 bad usage, 3 done in part.

    \b
    Example:
      corteza-ref usage audit/ --by model
    """
