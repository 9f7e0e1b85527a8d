"""--last-failed: which scenarios still fail, for one command line in one directory. It is kept in the user's cache."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256

import click
import msgspec
from msgspec import structs
from platformdirs import user_cache_path

from corteza_ref.private_files import ensure_directory, replace_file

from ..gate.settings import Settings
from ..model.report import Report
from ..small_files import read_small_file
from ..wording import count

_NO_VERDICT = ""  # in place of a rule, for a scenario that could not be judged

last_failed_option = click.option(
    "--last-failed", is_flag=True, help="Try only what failed before. If nothing did, try all."
)


class LastFailed:
    """The file holds scenario ids and rule ids, and nothing of the writer's. A lost or damaged one costs a full run."""

    def __init__(self, command: str, words: Sequence[str]) -> None:
        key = sha256(b"\0".join(map(os.fsencode, (os.getcwd(), command, *words)))).hexdigest()[:32]
        self._path = user_cache_path("corteza-conformance", appauthor=False) / "last-failed-1" / f"{key}.json"

    def narrow(self, settings: Settings, known: Collection[str]) -> Settings:
        failed = self._read()
        names = tuple(name for name in settings.selection.pick_scenarios(known) if name in failed)
        if not names:
            click.echo("No failure of this command is on record here, so --last-failed leaves nothing out.", err=True)
            return settings
        click.echo(f"Trying only the {count(len(names), 'scenario')} that failed before.", err=True)
        return structs.replace(settings, selection=structs.replace(settings.selection, scenarios=names))

    def remember(self, report: Report) -> None:
        """A failure stays on record until its scenario is played again, and its rule judged there."""
        earlier = self._read()
        failed = dict(earlier)
        judged = {_NO_VERDICT, *(rule.id for rule in report.rules)}
        for case in report.cases:
            if case.outcome == "inconclusive":
                failed[case.name] = failed.get(case.name, set()) | {_NO_VERDICT}
            elif case.outcome != "skipped":
                failed[case.name] = failed.get(case.name, set()) - judged
        for finding in report.findings:
            for name in (finding.case, *finding.also_in) if finding.blocking else ():
                failed[name] = failed.get(name, set()) | {finding.rule}
        failed = {name: rules for name, rules in failed.items() if rules}
        if failed != earlier:
            with suppress(OSError):
                ensure_directory(self._path.parent)
                replace_file(self._path, msgspec.json.encode(failed))

    def _read(self) -> dict[str, set[str]]:
        try:
            return msgspec.json.decode(read_small_file(self._path), type=dict[str, set[str]])
        except (OSError, ValueError):
            return {}
