"""What a caller holds for a fault that it has armed."""

from __future__ import annotations

from .model import Fault, Place

# A lasting fault gives way after this much, so that a writer that retries until it succeeds cannot hang.
GIVE_WAY_CALLS = 1000
GIVE_WAY_SECONDS = 4.0


class Handle:
    inferred = False  # whether `fired` and `places` are read off the disk rather than seen

    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        self.fired = False
        self.active = True  # it is waiting for its call, or still failing calls
        self.gave_way = False
        self.failures = 0  # calls that were seen to fail
        self.places: set[Place] = set()  # where a call failed or was cut; if inferred, where one may have

    def lift(self) -> None:
        self.active = False
