"""What the commands that drive an adapter share: its command line and its deadlines."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..drivers.adapter_process import START_TIMEOUT, STEP_TIMEOUT, AdapterConfig
from .options import Seconds


def adapter_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the adapter and its deadlines, as one `config` argument."""

    @click.argument("adapter", nargs=-1, type=click.UNPROCESSED, metavar="[-- ADAPTER...]")
    @_deadline("--start-timeout", START_TIMEOUT, "How long the adapter may take to answer the hello.")
    @_deadline("--step-timeout", STEP_TIMEOUT, "How long it may take over each later message.")
    @wraps(function)
    def with_config(adapter: tuple[str, ...], start_timeout: float, step_timeout: float, **arguments: Any) -> None:
        function(
            config=AdapterConfig(command=adapter or None, start_timeout=start_timeout, step_timeout=step_timeout),
            **arguments,
        )

    return with_config


def _deadline(flag: str, default: float, about: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, type=Seconds(), default=default, show_default=True, metavar="SECONDS", help=about)
