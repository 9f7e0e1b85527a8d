from pathlib import Path

import click

from ..housekeeping.backup import backup
from ..terminal import printable
from . import common
from .output import plural, write_json


@click.command("backup", cls=common.Command)
@common.directory_argument
@click.argument("destination", type=click.Path(path_type=Path, readable=False))
@common.format_option("text", "json")
def command(directory: Path, destination: Path, output_format: str) -> None:
    """Make a private, verified copy of an audit directory, which may be in use.

    DESTINATION is a new or empty directory. Exit status: 0 complete, 3 partial, 1 failed.

    \b
    Example:
      corteza-ref backup audit/ backups/2027-01-31
    """
    report = backup(directory, destination)
    if output_format == "json":
        write_json(report.as_json())
    else:
        for label, problems in (("missing", report.missing), ("damaged at the source", report.damaged)):
            for problem in problems:
                print(printable(f"{label}: {problem.path}: {problem.reason}"))
        if report.status == "failed":
            common.warn(f"Backup failed: {report.error}")
        else:
            copied = f"{plural(report.files, 'file')}, {plural(report.bytes, 'byte')}"
            print(printable(f"Backup {report.status}: {copied} verified in {destination}"))
    raise SystemExit(common.EXIT_STATUS[report.status])
