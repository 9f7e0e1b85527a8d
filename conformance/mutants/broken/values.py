"""Records that are well formed, and say the wrong thing."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import UTC, datetime

from corteza_ref.audit.encoding import JsonObject
from corteza_ref.audit.stream import Stream

from ..patching import NEEDS_SCRIPT, Swept, amend, mutant, wrap


def _stamp_with(text: Callable[[], str]) -> None:
    wrap(Stream, "append", lambda original, stream, kind, fields: original(stream, kind, fields | {"ts": text()}))


@mutant("clock.utc", "usage.complete", Swept())
def local_time_labelled_utc() -> None:
    """`ts` is local time, with a `Z` after it."""
    _stamp_with(lambda: f"{datetime.now().isoformat()}Z")


@mutant("clock.on-time", "usage.complete", Swept(rule="clock.far-off"))
def seconds_taken_for_milliseconds() -> None:
    """The clock's seconds are read as milliseconds, so every record is from January 1970."""
    _stamp_with(lambda: f"{datetime.fromtimestamp(time.time() / 1000, UTC):%FT%T}Z")


@mutant("clock.on-time", "usage.retry", NEEDS_SCRIPT)
def ending_has_time_of_start() -> None:
    """An attempt's records share their fields, `ts` among them, however long the provider takes."""
    started: dict[str, str] = {}

    def shared(fields: JsonObject) -> JsonObject:
        return {"ts": started.setdefault(fields["attempt_id"], f"{datetime.now(UTC):%FT%T.%f}Z")}

    for kind in ("request_start", "request_end", "request_error"):
        amend(kind, shared)


@mutant("quota.labels", "quota.store-of-nothing", NEEDS_SCRIPT)
def every_omission_a_request() -> None:
    """Each `payload_omitted` has the kind `request`."""
    amend("payload_omitted", lambda fields: {"kind": "request"})


@mutant("usage.cost-sum", "usage.complete", Swept())
def cost_doubled() -> None:
    """A turn's cost is twice the sum of its requests' costs."""

    def doubled(fields: JsonObject) -> JsonObject:
        totals = {key: fields[key] for key in ("usage", "request_usage") if (fields.get(key) or {}).get("cost")}
        return {key: total | {"cost": 2 * total["cost"]} for key, total in totals.items()}

    amend("turn_end", doubled)


@mutant("turn.as-it-happened", "usage.complete", NEEDS_SCRIPT)
def origin_made_up() -> None:
    """A turn whose host names no cause is said to come from the command line."""
    amend("turn_start", lambda fields: {"origin": {"kind": "cli"}})


@mutant("quota.labels", "quota.store-of-nothing", NEEDS_SCRIPT)
def omission_kind_empty() -> None:
    """Each `payload_omitted` has an empty `kind`, which is not the same as having none."""
    amend("payload_omitted", lambda fields: {"kind": ""})


@mutant("usage.coverage-label", "usage.complete", NEEDS_SCRIPT)
def coverage_label_misspelt() -> None:
    """`usage_coverage` has hyphens for its underscores, so no reader knows it."""
    amend("turn_end", lambda fields: {"usage_coverage": fields["usage_coverage"].replace("_", "-")})
