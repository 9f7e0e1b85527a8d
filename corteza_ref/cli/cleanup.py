from pathlib import Path

import click

from ..housekeeping.cleanup import DEFAULT_DAYS, cleanup
from ..housekeeping.job import HousekeepingError
from . import common
from .actions import report_actions


@click.command("cleanup", cls=common.Command, errors=(HousekeepingError,))
@common.directory_argument
@common.days_option(DEFAULT_DAYS, "Remove only what is older than this.")
@common.apply_option
@common.format_option("text", "json")
def command(directory: Path, days: float, apply: bool, output_format: str) -> None:
    """Remove old staging files, locks and spent reservations. Previews by default.

    Streams, payloads, pins and unknown files are never removed.

    \b
    Example:
      corteza-ref cleanup audit/ --apply
    """
    report_actions(cleanup(directory, days, dry_run=not apply), "remove", apply, output_format)
