"""What the program does with no fault, and whether it still does that with one."""

from __future__ import annotations

from msgspec import Struct

from ..evidence.activity import ExpectedRecords as Owed


class Yardstick(Struct, frozen=True, kw_only=True):
    """What the clean runs agree on. None stands for what they do not."""

    stdout: bytes | None
    owed: Owed | None
    timeout: float
    calls: int
    maintains: bool  # the program pins or expires payloads
