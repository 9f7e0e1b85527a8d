"""`corteza-conformance explore`."""

from __future__ import annotations

import random
import time
from pathlib import Path

import click
from msgspec import structs

from ..drivers.adapter_process import AdapterConfig
from ..explore.examine import explore
from ..gate.settings import Settings
from .adapter_options import adapter_options
from .options import Seconds, gate_options_without
from .progress import progress
from .replay import NOT_FOR_SINGLE_SCENARIOS, for_what_ran
from .verdict import conclude


@click.command("explore")
@adapter_options
@click.option("--seed", type=int, help="Repeat an earlier search. The default is a new seed, which is reported.")
@click.option(
    "--budget",
    type=Seconds(longest=None),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How long to search. Shrinking a failure takes extra time.",
)
@click.option(
    "--save-to",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder for the replay file. The default is this one.",
)
@gate_options_without(*NOT_FOR_SINGLE_SCENARIOS)
def command(config: AdapterConfig, seed: int | None, budget: float, save_to: Path, settings: Settings) -> None:
    """Search random scenarios for a broken rule.

    They mix host actions, limits, odd text and faults. A failure is shrunk to a minimal scenario, and saved as a file
    for `replay`. Rules that the project's baseline excuses in `run` are passed over. With no ADAPTER, the reference
    writer is judged.

    \b
    Example:
      corteza-conformance explore --budget 300 -- node adapter.js
    """
    known = settings.known_to_fail("run")
    started = time.monotonic()
    with progress("Exploring") as bar:

        def advance(label: str) -> None:
            bar.show(round(min(budget, time.monotonic() - started)), round(budget), label)

        examination = explore(
            structs.replace(config, keep_evidence=settings.report_dir is not None),
            settings.rules("run").difference(known),
            seed=random.randrange(10**9) if seed is None else seed,
            seconds=budget,
            folder=save_to,
            on_scenario=advance,
        )
    if known:
        for case in examination.cases:
            case.exercised -= set(known)
        examination.notes.append(f"Passed over, as the baseline excuses them: {', '.join(sorted(known))}.")
    conclude(examination, for_what_ran(settings, examination))
