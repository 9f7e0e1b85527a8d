"""The adapter under test, and the means to fault it."""

from __future__ import annotations

import shlex

from msgspec import Struct

from ..adapter.protocol import REFERENCE_ADAPTER, Hello
from ..faults.model import Tier

START_TIMEOUT = 30.0
STEP_TIMEOUT = 20.0


class Rig(Struct, frozen=True, kw_only=True):
    """It crosses to other machines, so the reference and the best tier are named by None, and found there."""

    command: tuple[str, ...] | None = None
    tier: Tier | None = None
    start_timeout: float = START_TIMEOUT
    step_timeout: float = STEP_TIMEOUT
    keep_evidence: bool = False
    hello: Hello | None = None

    @property
    def adapter(self) -> tuple[str, ...]:
        return self.command or REFERENCE_ADAPTER

    def command_line(self, *arguments: str) -> str:
        """A `corteza-conformance` command that aims at this adapter."""
        return shlex.join(["corteza-conformance", *arguments, *(("--", *self.command) if self.command else ())])
