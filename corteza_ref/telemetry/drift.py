"""The drift log: changes in the exact model that serves a route. Calls that change nothing leave no trace in it."""

import msgspec

from ..providers.model_ids import family

DEFAULT_ROUTE = "default"
MAX_DRIFT_ENTRIES = 20


class Sighting(msgspec.Struct, frozen=True):
    """The model last seen on a route."""

    model: str
    provider: str


class DriftEntry(msgspec.Struct, frozen=True):
    ts: str
    route: str
    from_model: str
    to_model: str
    from_family: str
    to_family: str
    from_provider: str
    to_provider: str


def change(route: str, before: Sighting | None, after: Sighting, ts: str) -> DriftEntry | None:
    if before is None or before.model == after.model:
        return None
    return DriftEntry(
        ts, route, before.model, after.model, family(before.model), family(after.model), before.provider, after.provider
    )


def logged(entry: DriftEntry, log: list[DriftEntry]) -> list[DriftEntry]:
    """The log with this entry first, and the oldest dropped."""
    return [entry, *log][:MAX_DRIFT_ENTRIES]
