"""`corteza-conformance check`."""

from __future__ import annotations

import click

from ..check import check_paths
from ..gate.settings import Settings
from .options import gate_options_without
from .progress import progress
from .verdict import conclude


@click.command("check")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False))
@click.option("--no-payloads", is_flag=True, help="Read only the streams, and leave payload files unopened.")
@gate_options_without("--scenario")
def command(paths: tuple[str, ...], no_payloads: bool, settings: Settings) -> None:
    """Judge audit records at rest.

    A PATH is an audit directory, a folder that holds several, one stream, a transcript or a job's outcome.json.
    Nothing is changed, and no link inside a directory is followed.

    \b
    Example:
      corteza-conformance check ./audit --fail-on warning
    """
    with progress("Checking") as bar:
        examination = check_paths(
            paths, payloads=not no_payloads, jobs=settings.jobs, fail_fast=settings.stoppers("check"), progress=bar.show
        )
    conclude(examination, settings)
