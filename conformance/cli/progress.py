"""A progress bar on stderr, for terminals only."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from corteza_ref.terminal import printable

from ..gate.redaction import redact

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 0.3  # quick jobs show no bar, and never pay for importing rich
REDRAW_SECONDS = 0.1


class Bar:
    """Draws only when it is advanced. It has no thread, because its callers fork."""

    def __init__(self, title: str, total: int | None) -> None:
        self.total = total
        self._title = title
        self._done = 0
        self._due = time.monotonic() + QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._display: Progress | None = None

    def advance(self, steps: int = 1, label: str = "") -> None:
        self._done += steps
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + REDRAW_SECONDS
        display = self._display = self._display or _start_display(self._title)
        label = printable(redact(label))
        display.update(display.task_ids[0], total=self.total, completed=self._done, label=label, refresh=True)

    def step(self, total: int, label: str) -> None:
        """One more is done, of a total that is known only once the work has begun."""
        self.show(self._done + 1, total, label)

    def show(self, done: int, total: int, label: str = "") -> None:
        self.total = total
        self.advance(done - self._done, label)

    def close(self) -> None:
        if self._display:
            self._display.stop()


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Bar]:
    bar = Bar(title, total)
    try:
        yield bar
    finally:
        bar.close()


def _start_display(title: str) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.table import Column

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.fields[label]}", style="dim", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        expand=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task(title, total=None, label="")
    display.start()
    return display
