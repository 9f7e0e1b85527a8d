"""Progress on stderr: a bar on a terminal, and elsewhere, as in CI, a line now and then."""

from __future__ import annotations

import sys
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TextIO

from corteza_ref.terminal import printable

from ..adapter.watchers import watcher
from ..gate.redaction import redact

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 0.3  # quick jobs show no bar, and never pay for importing rich
REDRAW_SECONDS = 0.1
LINE_SECONDS = 10.0


class Bar:
    """Draws only when it is told of progress. It has no thread, because its callers fork."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._done = 0
        self._stderr = sys.stderr  # the scheduler redirects it later
        self._began = time.monotonic()
        wait = QUIET_SECONDS if self._stderr.isatty() else LINE_SECONDS
        self._due = float("inf") if watcher().uses_stderr else self._began + wait
        self._display: Progress | None = None

    def show(self, done: int, total: int, label: str = "") -> None:
        self._done = done
        if time.monotonic() < self._due:
            return
        label = printable(redact(label))
        if not self._stderr.isatty():
            self._due = time.monotonic() + LINE_SECONDS
            self._print_line(total, label)
            return
        self._due = time.monotonic() + REDRAW_SECONDS
        display = self._display = self._display or _start_display(self._title, self._stderr)
        display.update(display.task_ids[0], total=total, completed=self._done, label=label, refresh=True)

    def step(self, total: int, label: str) -> None:
        """One more is done, of a total that is known only once the work has begun."""
        self.show(self._done + 1, total, label)

    def close(self) -> None:
        if self._display:
            self._display.stop()

    def _print_line(self, total: int, label: str) -> None:
        share = f"{self._done * 100 // total}%" if total else f"{self._done:,} done"
        line = f"{self._title}: {share} after {time.monotonic() - self._began:.0f} s"
        with suppress(OSError):  # a log that cannot be written changes no verdict
            print(f"{line}, at {label}" if label else line, file=self._stderr, flush=True)


def progress(title: str) -> closing[Bar]:
    return closing(Bar(title))


def _start_display(title: str, stderr: TextIO) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.table import Column

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.fields[label]}", style="dim", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=Console(file=stderr),
        auto_refresh=False,
        transient=True,
        expand=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task(title, total=None, label="")
    display.start()
    return display
