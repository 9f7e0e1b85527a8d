"""Counters, the drift log and recent spend, in one SQLite file that any number of processes can share."""

import math
import os
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from ..audit.clock import format_timestamp
from ..audit.settings import data_directory
from ..providers.model_ids import UNKNOWN, family, identifier
from ..providers.prices import Prices, default_prices, estimate_cost
from .counters import Counters
from .database import transaction
from .drift import DEFAULT_ROUTE, DriftEntry, Sighting, change, logged
from .generation import Generation

SPEND_HISTORY = timedelta(days=31)


class Summary(msgspec.Struct, kw_only=True):
    version: int = 1
    families: dict[str, Counters] = {}
    current: dict[str, Sighting] = {}
    """By route."""
    drift: list[DriftEntry] = []
    """Newest first."""


class MinuteOfSpend(NamedTuple):
    end: datetime
    cost: float
    unpriced_calls: int


def default_path() -> Path:
    return data_directory() / "telemetry.sqlite3"


class TelemetryStore:
    """The file is created on first use. Every method raises `TelemetryError` if it cannot be used."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        prices: Prices | None = None,
        clock: Callable[[], datetime] = partial(datetime.now, UTC),  # noqa: B008
    ) -> None:
        self.path = Path(default_path() if path is None else path).absolute()
        self.clock = clock
        self._prices = default_prices() if prices is None else prices
        self._latest_minute: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """There is nothing to release: the file is open only during a call."""

    def record(
        self, generation: Generation, route: str = DEFAULT_ROUTE, *, cost: float | None = None, drift: bool = True
    ) -> DriftEntry | None:
        """Count one call, and return the change of model that it shows, if any. `cost` replaces the estimate.

        Pass `drift=False` for a call beside the conversation, such as an embedding.
        """
        if identifier(route) is None:
            raise ValueError(f"a route needs a short, printable name: {route!r}")
        if cost is None:
            cost = self._estimate(generation)
        elif not 0 <= cost < math.inf:
            raise ValueError(f"a cost must be finite and not negative: {cost}")
        seen = Sighting(identifier(generation.model) or UNKNOWN, identifier(generation.provider) or UNKNOWN)
        now = self.clock()
        # A route's first call in a minute adds and drops rows, which a power cut must not tear. The others only
        # rewrite rows, and do not make the host wait for a busy disk.
        adds_rows = self._latest_minute.get(route) != _minute(now)
        self._latest_minute[route] = _minute(now)
        with transaction(self.path, write=True, sync=adds_rows) as db:
            ts = format_timestamp(int(now.timestamp() * 1000))
            _count(db, family(seen.model), generation, cost, ts)
            _add_spend(db, route, cost, now)
            return _track(db, route, seen, ts) if drift and seen.model != UNKNOWN else None

    def summary(self) -> Summary:
        with transaction(self.path, write=False) as db:
            counters = db.execute("SELECT family, value FROM counters ORDER BY family").fetchall()
            current = db.execute("SELECT route, value FROM current ORDER BY route").fetchall()
            return Summary(
                families={name: msgspec.json.decode(value, type=Counters) for name, value in counters},
                current={route: msgspec.json.decode(value, type=Sighting) for route, value in current},
                drift=_drift_log(db),
            )

    def spend(self, route: str, since: datetime) -> list[MinuteOfSpend]:
        """Oldest first, from the minute that holds `since`."""
        with transaction(self.path, write=False) as db:
            rows = db.execute(
                "SELECT minute, cost, unpriced_calls FROM spend WHERE route = ? AND minute >= ? ORDER BY minute",
                (route, _minute(since)),
            ).fetchall()
        return [MinuteOfSpend(datetime.fromtimestamp((minute + 1) * 60, UTC), *spend) for minute, *spend in rows]

    def _estimate(self, generation: Generation) -> float | None:
        model = generation.requested_model if generation.model == UNKNOWN else generation.model
        return estimate_cost(
            self._prices,
            generation.raw_usage,
            model,
            generation.provider,
            self.clock(),
            requested_model=generation.requested_model,
            billing=generation.billing,
        )


def _count(db: sqlite3.Connection, name: str, generation: Generation, cost: float | None, ts: str) -> None:
    row = db.execute("SELECT value FROM counters WHERE family = ?", (name,)).fetchone()
    counters = msgspec.json.decode(row[0], type=Counters) if row else Counters()
    counters.add(generation, cost, ts)
    db.execute("REPLACE INTO counters VALUES (?, ?)", (name, _json(counters)))


def _add_spend(db: sqlite3.Connection, route: str, cost: float | None, now: datetime) -> None:
    db.execute(
        "INSERT INTO spend VALUES (?, ?, ?, ?) ON CONFLICT (route, minute) DO UPDATE"
        " SET cost = cost + excluded.cost, unpriced_calls = unpriced_calls + excluded.unpriced_calls",
        (route, _minute(now), cost or 0.0, cost is None),
    )
    db.execute("DELETE FROM spend WHERE route = ? AND minute < ?", (route, _minute(now - SPEND_HISTORY)))


def _track(db: sqlite3.Connection, route: str, seen: Sighting, ts: str) -> DriftEntry | None:
    row = db.execute("SELECT value FROM current WHERE route = ?", (route,)).fetchone()
    before = msgspec.json.decode(row[0], type=Sighting) if row else None
    if before != seen:
        db.execute("REPLACE INTO current VALUES (?, ?)", (route, _json(seen)))
    if entry := change(route, before, seen, ts):
        db.execute("REPLACE INTO drift VALUES (1, ?)", (_json(logged(entry, _drift_log(db))),))
    return entry


def _drift_log(db: sqlite3.Connection) -> list[DriftEntry]:
    row = db.execute("SELECT value FROM drift").fetchone()
    return msgspec.json.decode(row[0], type=list[DriftEntry]) if row else []


def _minute(moment: datetime) -> int:
    return int(moment.timestamp() // 60)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
