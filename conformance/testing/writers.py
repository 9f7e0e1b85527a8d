"""Bringing the reference writers that a test did not make, such as one made at import, into its audit directory."""

from __future__ import annotations

from copy import copy
from pathlib import Path

import pytest

from corteza_ref.audit.forks import watched
from corteza_ref.audit.writer import Writer

_ENTRY_POINTS = ("turn", "deliver", "dispatch", "evaluate", "monitor_verdict", "context", "close")


def redirect_default_writers(directory: Path, monkeypatch: pytest.MonkeyPatch) -> list[Writer]:
    """Each writer that was given no directory hands its new work to a substitute, which the caller must close.

    Work stays with the writer that began it, so a turn that one test leaves open never ends in another's directory.
    """
    substitutes = []
    for writer in watched():
        if isinstance(writer, Writer) and writer.has_default_root:
            substitute = copy(writer)  # keeps what a subclass adds
            Writer.__init__(
                substitute,
                directory,
                enabled=writer.enabled,
                limits=writer.limits,
                journal=writer.journal,
                runtime=writer.runtime,
            )
            for name in _ENTRY_POINTS:
                monkeypatch.setitem(vars(writer), name, getattr(substitute, name))
            substitutes.append(substitute)
    return substitutes
