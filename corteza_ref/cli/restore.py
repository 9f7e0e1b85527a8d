from pathlib import Path

import click

from ..housekeeping.job import HousekeepingError
from ..housekeeping.restore import restore
from ..terminal import printable
from . import common
from .output import plural, write_json

JSON_VERSION = 1


@click.command("restore", cls=common.Command, errors=(HousekeepingError,))
@click.argument("source", type=click.Path(path_type=Path, readable=False))
@common.directory_argument
@common.format_option("text", "json")
def command(source: Path, directory: Path, output_format: str) -> None:
    """Bring back a backup or an archive pack, byte for byte.

    DIRECTORY may exist: nothing in it is overwritten. Exit status: 0 complete, 3 partial, 1 failed.

    \b
    Examples:
      corteza-ref restore backups/2027-01-31 audit/
      corteza-ref restore audit/archive/20270102T060016-245b-1.pack.zip audit/
    """
    report = restore(source, directory)
    status = "complete" if not report.missing else "partial" if report.restored or report.already_present else "failed"
    if output_format == "json":
        missing = [problem._asdict() for problem in report.missing]
        write_json({"version": JSON_VERSION, "status": status, **vars(report), "missing": missing})
    else:
        for problem in report.missing:
            print(printable(f"not restored: {problem.path}: {problem.reason}"))
        print(f"Restore {status}: {plural(report.restored, 'file')} restored, {report.already_present:,} already there")
    raise SystemExit(common.EXIT_STATUS[status])
