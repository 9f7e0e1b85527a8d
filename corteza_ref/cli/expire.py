from pathlib import Path

import click

from ..housekeeping.expiry import DEFAULT_DAYS, expire
from ..housekeeping.job import HousekeepingError
from . import common
from .actions import report_actions


@click.command("expire", cls=common.Command, errors=(HousekeepingError,))
@common.directory_argument
@common.days_option(DEFAULT_DAYS, "Expire payloads last captured more than this long ago.")
@common.apply_option
@common.format_option("text", "json")
def command(directory: Path, days: float, apply: bool, output_format: str) -> None:
    """Remove old, unpinned payloads and staging files. Previews by default.

    DIRECTORY is an audit directory or one store. Streams are never touched. Whatever is old enough
    and stays is listed, with the reason.

    \b
    Example:
      corteza-ref expire audit/ --days 90 --apply
    """
    report_actions(expire(directory, days, dry_run=not apply), "remove", apply, output_format)
