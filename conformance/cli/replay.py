"""`corteza-conformance replay`."""

from __future__ import annotations

from pathlib import Path

import click
from msgspec import structs

from ..drivers.adapter_process import AdapterConfig
from ..explore.examine import replay
from ..gate.settings import Settings
from ..model.results import Examination
from .adapter_options import adapter_options
from .options import gate_options_without
from .output import Refusal
from .verdict import conclude

NOT_FOR_SINGLE_SCENARIOS = ("--jobs", "--fail-fast", "--write-baseline", "--scenario", "--allow-partial")


@click.command("replay")
@click.argument("file", type=click.Path(path_type=Path))
@adapter_options
@gate_options_without("--baseline", *NOT_FOR_SINGLE_SCENARIOS)
def command(file: Path, config: AdapterConfig, settings: Settings) -> None:
    """Play a scenario that `explore` saved or that a report's evidence kept, or each one in a folder.

    \b
    Example:
      corteza-conformance replay replay-gap.exact-count.json -- node adapter.js
    """
    paths = sorted(file.glob("*.json")) if file.is_dir() else [file]
    if not paths:
        raise Refusal(f"{file} holds no replay files")
    examination = replay(structs.replace(config, keep_evidence=settings.report_dir is not None), paths)
    conclude(examination, for_what_ran(settings, examination))


def for_what_ran(settings: Settings, examination: Examination) -> Settings:
    """These scenarios are not the suite's, so no rule is owed to them, and no baseline names them."""
    names = tuple(case.name for case in examination.cases)
    return structs.replace(settings, baseline=None, selection=structs.replace(settings.selection, scenarios=names))
