"""Telemetry that invents, flattens or keeps what it should not."""

from __future__ import annotations

import dataclasses
from typing import Any

from corteza_ref.providers import model_ids, reply, usage

from ..patching import Unswept, mutant, replace, replaces, wrap, wraps

_UNSWEPT = Unswept("The workload keeps no telemetry.")


@mutant("telemetry.schema", "telemetry.short", _UNSWEPT)
def generation_without_family() -> None:
    """A generation has null for its family."""
    from corteza_ref.telemetry import Generation

    replace(Generation, "family", None)


@mutant("telemetry.model", "telemetry.models", _UNSWEPT)
def family_is_exact_id() -> None:
    """Each dated snapshot is a family of its own."""
    replace(model_ids, "family", str)


@mutant("telemetry.counts", "telemetry.counts", _UNSWEPT)
def zero_for_missing_count() -> None:
    """A count that the provider did not report is 0."""
    wrap(usage, "find_count", lambda original, *arguments: original(*arguments) or 0)


@mutant("telemetry.counts", "telemetry.counts", _UNSWEPT)
def stream_counts_summed() -> None:
    """The running totals in a stream are added up."""

    @replaces(reply, "_overlay")
    def summed(earlier: Any, later: Any) -> Any:
        if later == earlier:  # a whole reply, seen again
            return earlier
        sums = {key: earlier.get(key, 0) + count for key, count in later.items() if isinstance(count, int)}
        return earlier | later | sums


@mutant("telemetry.short", "telemetry.short", _UNSWEPT)
def clipping_called_a_cap() -> None:
    """A reply that we clipped is said to have hit the provider's cap."""
    from corteza_ref.telemetry import Generation

    @wraps(Generation, "clipped")
    def clipped(original: Any, generation: Generation, max_len: int | None) -> Any:
        result = original(generation, max_len)
        return dataclasses.replace(result, finish_reason="length") if result.truncated_by_us else result


@mutant("telemetry.counters", "telemetry.counters", _UNSWEPT)
def zero_for_missing_in_counters() -> None:
    """Counters add 0 for a call that reported no count."""
    from corteza_ref.telemetry import Tally

    wrap(Tally, "add", lambda original, tally, amount: original(tally, amount or 0))


@mutant("telemetry.drift", "telemetry.drift", _UNSWEPT)
def drift_on_every_call() -> None:
    """The drift log gains an entry whether or not the model changed."""
    from corteza_ref.telemetry import Sighting, store

    @wraps(store, "change")
    def change(original: Any, route: str, before: Sighting | None, after: Sighting, ts: str) -> Any:
        return original(route, before, after, ts) or original(route, Sighting("same", after.provider), after, ts)


@mutant("telemetry.drift", "telemetry.drift", _UNSWEPT)
def drift_log_keeps_oldest() -> None:
    """A full drift log drops the new change, not the oldest."""
    from corteza_ref.telemetry import drift, store

    replace(store, "logged", lambda entry, log: [entry, *log][-drift.MAX_DRIFT_ENTRIES :])


@mutant("telemetry.no-text", "telemetry.counters", _UNSWEPT)
def text_in_counters() -> None:
    """Each family's counters keep its latest reply."""
    from corteza_ref.telemetry import Counters

    @wraps(Counters, "add")
    def add(original: Any, counters: Counters, generation: Any, *rest: Any) -> None:
        original(counters, generation, *rest)
        counters.provider = generation.text or counters.provider
