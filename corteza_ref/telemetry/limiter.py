"""A spend ceiling for one route. It is approximate, and it is no authorisation boundary.

It goes by estimates of calls already recorded, in whole minutes. Calls under way are not seen, so the last ones
admitted overshoot the ceiling, and code that does not ask is not stopped.
"""

import math
from datetime import timedelta
from typing import NamedTuple

from .drift import DEFAULT_ROUTE
from .store import SPEND_HISTORY, TelemetryStore


class Allowance(NamedTuple):
    allowed: bool
    spent: float
    """Dollars in the window, the assumed cost of unpriced calls included."""
    unpriced_calls: int
    retry_after: timedelta | None
    """When refused, how long until enough spend has left the window. None if waiting will not help."""


class SpendLimitError(Exception):
    """The route has reached its ceiling."""

    def __init__(self, message: str, allowance: Allowance) -> None:
        super().__init__(message)
        self.allowance = allowance


class SpendLimiter:
    """An unpriced call is charged `unpriced_cost`, by default a hundredth of the ceiling."""

    def __init__(
        self,
        store: TelemetryStore,
        ceiling: float,
        window: timedelta,
        *,
        route: str = DEFAULT_ROUTE,
        unpriced_cost: float | None = None,
    ) -> None:
        if not 0 <= ceiling < math.inf:
            raise ValueError(f"the ceiling must be a finite number of dollars, 0 or more: {ceiling}")
        if not timedelta(minutes=1) <= window <= SPEND_HISTORY:
            raise ValueError(f"the window must be from one minute to {SPEND_HISTORY.days} days: {window}")
        if unpriced_cost is not None and not 0 < unpriced_cost < math.inf:
            raise ValueError(f"an unpriced call is not free, so unpriced_cost must be above 0: {unpriced_cost}")
        self._store, self._route, self._ceiling, self._window = store, route, ceiling, window
        self._unpriced_cost = ceiling / 100 if unpriced_cost is None else unpriced_cost

    def allowance(self) -> Allowance:
        now = self._store.clock()
        minutes = self._store.spend(self._route, since=now - self._window)
        spent, retry_after = 0.0, None
        for minute in reversed(minutes):
            spent += minute.cost + minute.unpriced_calls * self._unpriced_cost
            if retry_after is None and self._ceiling and self._reaches_ceiling(spent):
                retry_after = minute.end + self._window - now
        unpriced_calls = sum(minute.unpriced_calls for minute in minutes)
        return Allowance(not self._reaches_ceiling(spent), spent, unpriced_calls, retry_after)

    def check(self) -> None:
        """Call before a request. Raises `SpendLimitError` at or above the ceiling."""
        allowance = self.allowance()
        if not allowance.allowed:
            raise SpendLimitError(
                f"route {self._route!r} has spent about ${allowance.spent:g} of ${self._ceiling:g} in the last "
                f"{self._window} (unpriced calls: {allowance.unpriced_calls})",
                allowance,
            )

    def _reaches_ceiling(self, spent: float) -> bool:
        return spent >= self._ceiling or math.isclose(spent, self._ceiling)
