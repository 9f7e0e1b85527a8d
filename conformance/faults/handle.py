"""What a caller holds for a fault that it has armed."""

from __future__ import annotations

from .model import Fault, Place

GIVE_WAY_CALLS = 1000  # a lasting fault that gives way does so after this many failed calls


class Handle:
    inferred = False  # whether `fired` and `places` are read off the disk rather than seen

    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        self.fired = False
        self.active = True  # it is waiting for its call, or still failing calls
        self.gives_way = fault.gives_way  # whoever can tell a hang by itself may turn this off
        self.gave_way = False
        self.failures = 0  # calls that were seen to fail
        self.failing_seconds = 0.0  # from the first call that it hit to the latest
        self.places: set[Place] = set()  # where an audit call failed or was cut; if inferred, where one may have
        self.occupied: str | None = None  # the path that an `occupy` created

    def lift(self) -> None:
        self.active = False
