from pathlib import Path

import click

from ..housekeeping.archive import DEFAULT_DAYS, DEFAULT_FOLDER, archive
from ..housekeeping.job import HousekeepingError
from . import common
from .actions import report_actions


@click.command("archive", cls=common.Command, errors=(HousekeepingError,))
@common.directory_argument
@common.days_option(DEFAULT_DAYS, "Archive writers that have been idle for more than this long.")
@click.option("--to", type=click.Path(path_type=Path), help=f"Where packs go.  [default: DIRECTORY/{DEFAULT_FOLDER}]")
@common.apply_option
@common.format_option("text", "json")
def command(directory: Path, days: float, to: Path | None, apply: bool, output_format: str) -> None:
    """Move long-idle writers into verified packs. Previews by default.

    A pack holds one writer's stream and payloads, and `restore` brings it back. A pack that goes
    outside the audit directory leaves STREAM_ID.archived.json there, so that totals can name it.

    \b
    Example:
      corteza-ref archive audit/ --days 180 --apply
    """
    report_actions(archive(directory, days, dry_run=not apply, to=to), "archive", apply, output_format)
