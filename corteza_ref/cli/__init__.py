"""The `corteza-ref` command. Each subcommand is a module, imported only when it is called."""

import click

from ..lazy_group import LazyGroup

SUBCOMMANDS = ("read", "usage", "payload", "expire", "models", "backup", "restore", "archive", "cleanup")


@click.group(
    cls=LazyGroup, package=__name__, subcommands=SUBCOMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="corteza-conformance")
def main() -> None:
    """Read and look after Corteza audit directories.

    Exit status: 0 done, 1 failed, 2 bad usage, 3 done in part.

    \b
    Example:
      corteza-ref usage audit/ --by model
    """
