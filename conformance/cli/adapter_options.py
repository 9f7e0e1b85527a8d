"""What the commands that drive an adapter share: its command line, its deadlines and the aids to debugging."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..adapter.watchers import watched_by
from ..drivers.adapter_process import START_TIMEOUT, STEP_TIMEOUT, AdapterConfig
from .debugging import Debugging
from .options import LONGEST_TIMEOUT, Seconds
from .output import Refusal
from .progress import no_progress


def adapter_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the adapter and its deadlines, as one `config` argument."""

    @click.argument("adapter", nargs=-1, type=click.UNPROCESSED, metavar="[-- ADAPTER...]")
    @_deadline("--start-timeout", START_TIMEOUT, "How long the adapter may take to answer the hello.")
    @_deadline("--step-timeout", STEP_TIMEOUT, "How long it may take over each later message.")
    @click.option(
        "--verbose", "-v", is_flag=True, help="Show the conversation and the adapter's stderr as they happen."
    )
    @click.option("--pause", is_flag=True, help="Wait for Enter before each judged process, to attach a debugger.")
    @wraps(function)
    def with_config(
        adapter: tuple[str, ...],
        start_timeout: float,
        step_timeout: float,
        verbose: bool,
        pause: bool,
        **arguments: Any,
    ) -> None:
        if pause:
            start_timeout = step_timeout = LONGEST_TIMEOUT
        config = AdapterConfig(command=adapter or None, start_timeout=start_timeout, step_timeout=step_timeout)
        if not (verbose or pause):
            function(config=config, **arguments)
            return
        # Only this process can be watched.
        if arguments.get("gateways") or (arguments.get("jobs") or 1) > 1:
            raise Refusal("--verbose and --pause follow one scenario at a time, so leave out --jobs and --tx")
        if "jobs" in arguments:
            arguments["jobs"] = 1
        with watched_by(Debugging(verbose=verbose, pause=pause)), no_progress():
            function(config=config, **arguments)

    return with_config


def _deadline(flag: str, default: float, about: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, type=Seconds(), default=default, show_default=True, metavar="SECONDS", help=about)
