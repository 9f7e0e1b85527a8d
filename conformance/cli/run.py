"""`corteza-conformance run`."""

from __future__ import annotations

import click

from ..drivers.adapter_process import AdapterConfig
from ..gate.settings import Settings
from ..run.suite import run_suite
from ..scenarios.library import LIBRARY
from .adapter_options import adapter_options
from .last_failed import LastFailed, last_failed_option
from .options import gate_options
from .output import emit
from .progress import progress
from .verdict import conclude


@click.command("run")
@adapter_options
@click.option("--list-scenarios", is_flag=True, help="Name and describe the scenarios, and run none.")
@click.option("--tx", "gateways", multiple=True, metavar="SPEC", help="An xdist gateway to run on, such as ssh=HOST.")
@last_failed_option
@gate_options
def command(
    config: AdapterConfig, list_scenarios: bool, gateways: tuple[str, ...], last_failed: bool, settings: Settings
) -> None:
    """Drive a writer through its adapter, under real faults.

    With no ADAPTER, the reference writer is judged.

    \b
    Examples:
      corteza-conformance run -- node adapter.js
      corteza-conformance run --last-failed --verbose -- node adapter.js
      corteza-conformance run --scenario 'gap.*' --report-dir report -- ./adapter
    """
    failures = LastFailed("run", config.command or ())
    if last_failed:
        settings = failures.narrow(settings, LIBRARY)
    if list_scenarios:
        names = settings.selection.pick_scenarios(LIBRARY)
        width = max(map(len, names))
        emit("".join(f"{name:{width}}  {LIBRARY[name].about}\n" for name in names))
        return
    with progress("Running") as bar:
        examination = run_suite(config, settings, gateways=gateways, progress=bar.step)
    conclude(examination, settings, known_keys=LIBRARY, on_report=failures.remember)
