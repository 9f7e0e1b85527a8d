"""What the commands that drive an adapter share: its command line, its deadlines and the aids to debugging."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any

import click

from corteza_ref.terminal import printable

from ..adapter.watchers import Channel, Watcher, watched_by
from ..drivers.adapter_process import START_TIMEOUT, STEP_TIMEOUT, AdapterConfig
from ..gate.redaction import line_masker, redact
from .options import LONGEST_TIMEOUT, Seconds
from .output import Refusal

_SIGNS: dict[Channel, str] = {"stdin": ">", "stdout": "<", "stderr": "!"}
_SHOWN_BYTES = 2000
_CONTEXT_BYTES = 8 << 10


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
        with watched_by(_Debugging(verbose=verbose, pause=pause)):
            function(config=config, **arguments)

    return with_config


def _deadline(flag: str, default: float, about: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, type=Seconds(), default=default, show_default=True, metavar="SECONDS", help=about)


class _Debugging(Watcher):
    """--verbose and --pause: the conversation on stderr as it happens, and time to attach a debugger."""

    uses_stderr = True

    def __init__(self, *, verbose: bool, pause: bool) -> None:
        self._verbose, self._pause = verbose, pause
        self._judged = False
        self._stderr = sys.stderr  # the scheduler redirects it later
        self._earlier_stderr: dict[int, bytes] = {}
        self._lock = threading.RLock()

    def begins(self, scenario: str, *, judged: bool) -> None:
        self._judged, self._earlier_stderr = judged, {}
        if self._verbose:
            self._say(redact(f"== {scenario}{'' if judged else ' (a clean run, to compare with)'}"))

    def greeted(self, pid: int) -> None:
        if self._pause and self._judged:
            self._say(f"Process {pid} is waiting. Attach your debugger, then press Enter.")
            sys.stdin.readline()

    def note(self, pid: int, text: str) -> None:
        if self._verbose:
            self._say(f"{pid} * {redact(text)}")

    def passed(self, pid: int, channel: Channel, lines: bytes) -> None:
        if not self._verbose:
            return
        with self._lock:
            # Only the lines before it show that a line of stderr is part of a private key.
            earlier = self._earlier_stderr.get(pid, b"") if channel == "stderr" else b""
            if channel == "stderr":
                self._earlier_stderr[pid] = (earlier + lines + b"\n")[-_CONTEXT_BYTES:]
            originals = lines.split(b"\n")
            heads = b"\n".join(line[: _SHOWN_BYTES + _CONTEXT_BYTES] for line in originals)
            masked, start = self._mask(earlier + heads), len(earlier)
            for line in originals:
                shown = masked[start : start + min(len(line), _SHOWN_BYTES)].decode(errors="replace")
                start += min(len(line), _SHOWN_BYTES + _CONTEXT_BYTES) + 1
                rest = f"… ({len(line):,} bytes)" if len(line) > _SHOWN_BYTES else ""
                self._say(f"{pid} {_SIGNS[channel]} {shown.expandtabs(4)}{rest}")

    @cached_property
    def _mask(self) -> Callable[[bytes], bytes]:
        """Made at its first use, once the settings have named every secret."""
        return line_masker()

    def _say(self, line: str) -> None:
        with self._lock, suppress(OSError):  # a reader that has left, as `head` does, changes no verdict
            print(printable(line), file=self._stderr, flush=True)
