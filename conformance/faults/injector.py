"""What a subject needs from a tier."""

from __future__ import annotations

import subprocess
from typing import Protocol

from .handle import Handle
from .launch import Launch
from .model import Fault, FileCall


class Injector(Protocol):
    @property
    def trace(self) -> list[FileCall] | None: ...

    def spawn(self, launch: Launch) -> subprocess.Popen[bytes]: ...

    def arm(self, fault: Fault) -> Handle: ...

    def lift(self, handle: Handle) -> None: ...

    def unexplained(self) -> list[str]: ...

    def all_gone(self) -> bool:
        """Whether it knows that no process of the subject is left."""

    def check(self) -> None:
        """Raise whatever went wrong in the background, once."""

    def close(self) -> None:
        """Release everything. The subject's processes are dead by now."""
