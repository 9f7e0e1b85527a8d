import os
from collections.abc import Iterator
from pathlib import Path

import click

from ..format import layout
from ..housekeeping.expiry import DEFAULT_DAYS, expire_each
from ..housekeeping.job import Action, HousekeepingError
from ..housekeeping.manifest import IN_BACKUP, is_in_backup
from ..reading.tree import describe, find_stores
from . import common
from .actions import report_actions


@click.command("expire", cls=common.Command, errors=(HousekeepingError,))
@common.directory_argument
@common.days_option(DEFAULT_DAYS, "Expire payloads last captured more than this long ago.")
@common.apply_option
@common.format_option("text", "json")
def command(directory: Path, days: float, apply: bool, output_format: str) -> None:
    """Remove old, unpinned payloads, and log each removal. Previews by default.

    DIRECTORY is an audit directory or one store. Streams are never touched.

    \b
    Example:
      corteza-ref expire audit/ --days 90 --apply
    """
    os.scandir(directory).close()
    report_actions(_expire_stores(directory.resolve(), days, apply), "remove", apply, output_format)


def _expire_stores(root: Path, days: float, apply: bool) -> Iterator[Action]:
    errors: list[OSError] = []
    for store in find_stores(root, errors.append):
        if is_in_backup(store):
            yield Action(os.path.relpath(store, root), "kept", IN_BACKUP)
            continue
        try:
            for payload in expire_each(store, days, dry_run=not apply):
                path = os.path.relpath(layout.payload_path(store, payload.hash), root)
                yield Action(path, payload.status, f"last captured {payload.last_capture:%Y-%m-%d}", payload.bytes)
        except HousekeepingError as error:
            yield Action(os.path.relpath(store, root), "failed", str(error))
        except OSError as error:
            yield Action(os.path.relpath(store, root), "failed", describe(error))
    yield from (Action(os.path.relpath(error.filename, root), "failed", describe(error)) for error in errors)
