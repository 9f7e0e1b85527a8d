"""Model telemetry: what each call returned, counts by family, a log of model changes and a spend limiter."""

from .counters import Counters, Tally
from .database import TelemetryError
from .drift import DEFAULT_ROUTE, DriftEntry, Sighting
from .generation import Generation, parse_response
from .limiter import Allowance, SpendLimiter, SpendLimitError
from .store import Summary, TelemetryStore

__all__ = [
    "DEFAULT_ROUTE",
    "Allowance",
    "Counters",
    "DriftEntry",
    "Generation",
    "Sighting",
    "SpendLimitError",
    "SpendLimiter",
    "Summary",
    "Tally",
    "TelemetryError",
    "TelemetryStore",
    "parse_response",
]
