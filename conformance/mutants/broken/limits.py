"""Mistakes in applying the three capture limits."""

from __future__ import annotations

import os
from collections import Counter
from typing import Any

from corteza_ref.audit.captures import Captures
from corteza_ref.audit.settings import Limits
from corteza_ref.audit.store import PayloadStore
from corteza_ref.format import layout

from ..patching import Swept, Unswept, before, mutant, replace, replaces, skip, wrap, wraps

_PAST_LIMIT = Swept(rule="quota.within-limits")
_UNJUSTIFIED = Swept(rule="quota.reason-justified")
_BOUNDARY = Unswept("It shows only at a limit's exact boundary, which `run` finds by measuring the writer.")


@mutant("quota.per-store", "quota.store-one-byte-short", _PAST_LIMIT)
def quota_ignored() -> None:
    """The store grows past `quota_bytes`."""
    replace(PayloadStore, "fits", lambda store, size: True)


@mutant("quota.per-store", "quota.store-exactly-full", _BOUNDARY)
def quota_off_by_one() -> None:
    """A payload that would just fill the quota is refused."""
    wrap(PayloadStore, "fits", lambda original, store, size: original(store, size + 1))


@mutant("quota.per-store", "quota.store-one-byte-short", _PAST_LIMIT)
def quota_tested_before_adding() -> None:
    """Any payload is taken until the quota has been passed, whatever its size."""
    wrap(PayloadStore, "fits", lambda original, store, size: original(store, 0))


@mutant("quota.per-store", "quota.store-of-nothing", _PAST_LIMIT)
def zero_quota_as_unlimited() -> None:
    """A quota of zero fails a test for truth, and is taken for no quota."""
    wrap(PayloadStore, "fits", lambda original, store, size: not store.quota_bytes or original(store, size))


@mutant("quota.per-store", "quota.smaller-still-fits", Unswept("The workload's full store has room for nothing."))
def quota_stays_shut() -> None:
    """Once a payload has been refused, so is every smaller one that would fit."""
    shut: set[PayloadStore] = set()

    @wraps(PayloadStore, "has_room")
    def has_room(original: Any, store: PayloadStore, size: int) -> bool:
        if not original(store, size):
            shut.add(store)
        return store not in shut


@mutant("quota.per-store", "quota.each-writer-its-own", _BOUNDARY)
def quota_shared_by_writers() -> None:
    """The writers of a process draw on one quota."""
    used: Counter[PayloadStore] = Counter()
    wrap(PayloadStore, "charge", lambda original, store, size: used.update({store: size}))
    wrap(PayloadStore, "fits", lambda original, store, size: original(store, used.total() + size))


@mutant("quota.per-store", "quota.failure-costs-no-quota", _BOUNDARY)
def failed_capture_charged() -> None:
    """The quota is charged before the write, and not refunded when it fails."""
    wrap(PayloadStore, "charge", lambda original, store, size: original(store, max(size, 0)))
    skip(PayloadStore, "recount")


@mutant("quota.deduplicated", "quota.store-exactly-full", _BOUNDARY)
def full_store_refuses_its_own() -> None:
    """The quota is tested before the hash is looked for, so a full store refuses bytes that it holds."""

    @wraps(PayloadStore, "put_or_raise")
    def put(original: Any, store: PayloadStore, digest: str, data: bytes) -> Any:
        return original(store, digest, data) if store.fits(len(data)) else "quota"


@mutant("quota.deduplicated", "quota.turn-exactly-full", Swept(rule="quota.reason-justified"))
def turn_charged_for_repeats() -> None:
    """A turn is charged each time that it captures the same bytes."""
    replace(Captures, "_is_captured", lambda captures, store, digest: False)


@mutant("quota.per-turn", "quota.turn-one-byte-short", _PAST_LIMIT)
def turn_limit_ignored() -> None:
    """A turn captures past `turn_bytes`."""
    replace(Captures, "_exceeds_turn_limit", lambda captures, size: False)


@mutant("quota.per-turn", "quota.turn-exactly-full", _BOUNDARY)
def turn_limit_off_by_one() -> None:
    """A payload that would just fill `turn_bytes` is refused."""
    wrap(Captures, "_exceeds_turn_limit", lambda original, captures, size: original(captures, size + 1))


@mutant("quota.per-turn", "quota.stored-bytes-count-for-turn", _BOUNDARY)
def stored_bytes_free_for_turn() -> None:
    """Bytes that an earlier turn stored are not charged to the turn that reuses them."""
    replace(
        Captures, "_is_captured", lambda _, store, digest: os.path.exists(layout.payload_path(store.directory, digest))
    )


@mutant("quota.per-turn", "quota.turn-exactly-full", _BOUNDARY)
def turn_total_never_reset() -> None:
    """A turn starts with the total that the one before it reached."""
    latest: dict[object, Captures] = {}

    @wraps(Captures, "__init__")
    def start(original: Any, captures: Captures, writer: object, *arguments: Any) -> None:
        original(captures, writer, *arguments)
        captures.charge(latest.get(writer, captures).used_bytes)
        latest[writer] = captures


@mutant("quota.per-turn", "quota.turn-smaller-still-fits", _UNJUSTIFIED)
def omitted_bytes_charged_to_turn() -> None:
    """A turn is charged for payloads that were omitted."""
    before(Captures, "_record_omission", lambda captures, kind, ref: captures.charge(ref["bytes"]))


@mutant("quota.per-result", "quota.result-boundary", _BOUNDARY)
def result_limit_off_by_one() -> None:
    """A result of just `result_bytes` is refused."""
    wrap(Captures, "_exceeds_result_limit", lambda original, captures, kind, size: original(captures, kind, size + 1))


@mutant("quota.per-result", "quota.result-boundary", _PAST_LIMIT)
def result_limit_in_characters() -> None:
    """A result is measured in characters, not bytes."""
    exceeds, capture = Captures._exceeds_result_limit, Captures._capture
    skip(Captures, "_exceeds_result_limit")

    @replaces(Captures, "_capture")
    def measure(captures: Captures, store: PayloadStore, kind: Any, digest: str, data: bytes) -> Any:
        too_long = exceeds(captures, kind, len(data.decode()))
        return "per_result" if too_long else capture(captures, store, kind, digest, data)


@mutant("quota.per-result", "quota.result-default", Unswept("The workload sets its own limits."))
def default_limit_in_millions() -> None:
    """The default `result_bytes` is 16 million, not 16 MiB."""
    wrap(Limits, "__init__", lambda original, limits, **given: original(limits, **{"result_bytes": 16_000_000} | given))


@mutant("quota.reason-order", "quota.result-limit-spares-requests", _UNJUSTIFIED)
def result_limit_on_everything() -> None:
    """`result_bytes` is applied to requests too."""
    wrap(Captures, "_exceeds_result_limit", lambda original, captures, _, size: original(captures, "tool_full", size))


@mutant("quota.reason-order", "quota.both-limits", Unswept("No payload of the workload is past both limits."))
def quota_tested_before_turn() -> None:
    """A payload that is past both limits is omitted for `quota`, not `per_turn`."""

    @wraps(Captures, "_capture")
    def capture(original: Any, captures: Captures, store: PayloadStore, kind: str, digest: str, data: bytes) -> Any:
        reason = original(captures, store, kind, digest, data)
        return "quota" if reason == "per_turn" and not store.fits(len(data)) else reason


@mutant("quota.omission-recorded", "quota.store-of-nothing", Swept())
def omission_unrecorded() -> None:
    """A payload is omitted with no payload_omitted record."""
    skip(Captures, "_record_omission")
