"""The usage tables, as plain functions on plain dicts.

This repeats what the reference writer does, on purpose: an oracle that shared its code could not fail it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeGuard

import msgspec

from ...evidence import records
from ..rows import Tokens

Counts = dict[str, Any]
# Where a provider may put each count. The first that holds a whole number wins.
SOURCES = {
    "input_tokens": (("input_tokens",), ("prompt_tokens",)),
    "output_tokens": (("output_tokens",), ("completion_tokens",)),
    "total_tokens": (("total_tokens",),),
    "cache_read_input_tokens": (
        ("cache_read_input_tokens",),
        ("prompt_tokens_details", "cached_tokens"),
        ("input_tokens_details", "cached_tokens"),
    ),
    "cache_creation_input_tokens": (("cache_creation_input_tokens",),),
}
COUNT_KEYS = (*SOURCES, "cache_creation")
RETURNED = ("done", "incomplete", "cancelled")  # the statuses of a turn that gave its caller a result
_SPLIT_KEYS = ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
_LABELS = {"reported": "reported_turn_total", "checkpoints": "checkpoints_partial"}
COVERAGE_LABELS = ("requests_complete", "requests_partial", "unknown", *_LABELS.values())


class Attempt(NamedTuple):
    """What reached the stream of one attempt. `status` is None without an ending."""

    started: bool
    status: str | None
    usage: Counts | None


def as_dict(usage: object) -> Counts | None:
    """Turn a typed usage into the dict that the arithmetic takes. R's `[]` is no usage."""
    if type(usage) is not records.Usage and type(usage) is not records.CacheCreation:
        return None
    fields: dict[str, Any] = msgspec.to_builtins(usage)  # which leaves out what is None
    return fields


def tokens_of(usage: object) -> Tokens:
    if type(usage) is not records.Usage:
        return None, None
    return (
        usage.prompt_tokens if usage.input_tokens is None else usage.input_tokens,
        usage.completion_tokens if usage.output_tokens is None else usage.output_tokens,
    )


def salvage_tokens(usage: Any) -> Tokens:
    counts = usage if isinstance(usage, dict) else None
    tokens_in, tokens_out = (count(counts, key) for key in ("input_tokens", "output_tokens"))
    return tokens_in if type(tokens_in) is int else None, tokens_out if type(tokens_out) is int else None


def is_number(value: object) -> TypeGuard[float]:
    """Whether a value can be a count or a cost. Absurd sizes cannot, which keeps every sum finite and printable."""
    return (type(value) is int or type(value) is float) and 0 <= value < 2**63


def count(usage: Counts | None, key: str) -> float | None:
    """Find one count, under its own name or a provider's."""
    if usage:
        for path in SOURCES[key]:
            value = usage.get(path[0])
            if value is not None and len(path) > 1:
                value = value.get(path[1]) if isinstance(value, dict) else None
            if value is not None and is_number(value) and value % 1 == 0:
                return value
    return None


def normalise(raw_usage: Counts | None) -> dict[str, Any] | None:
    """Give a provider's usage under the normalised names, without a cost."""
    if not raw_usage:
        return None
    usage: dict[str, Any] = {key: count(raw_usage, key) for key in SOURCES}
    if usage["input_tokens"] is not None and usage["output_tokens"] is not None:
        usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
    split = raw_usage.get("cache_creation")
    usage["cache_creation"] = _numbers(split) if isinstance(split, dict) else None
    return usage


def is_known(usage: Counts | None) -> bool:
    """Whether a total holds any count at all."""
    return any(count(usage, key) is not None for key in SOURCES)


def add_up(usages: Iterable[Counts | None]) -> dict[str, Any] | None:
    """Sum normalised usage key by key. A count that no part has is dropped; one unknown cost makes the cost None."""
    parts = [usage for usage in usages if usage]
    if not parts:
        return None
    total = _add_counts([{key: part[key] for key in COUNT_KEYS if key in part} for part in parts])
    costs = [part.get("cost") for part in parts]
    return {**total, "cost": sum(filter(is_number, costs)) if all(map(is_number, costs)) else None}


def sum_known(counts: Iterable[object]) -> int | None:
    known = [each for each in counts if isinstance(each, int)]
    return sum(known) if known else None


def _add_counts(parts: Sequence[Counts]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for part in parts:
        for key, value in part.items():
            if is_number(value) or (key == "cache_creation" and isinstance(value, dict)):
                values.setdefault(key, []).append(value)
    total: dict[str, Any] = {}
    for key, found in values.items():
        if all(map(is_number, found)):
            total[key] = sum(found)
        elif not any(map(is_number, found)):  # A number and an object have no sum.
            total[key] = _add_counts([_numbers(split) for split in found])
    return total


def _numbers(split: Counts) -> dict[str, Any]:
    return {key: split[key] for key in _SPLIT_KEYS if is_number(split.get(key)) and split[key] % 1 == 0}


def differences(expected: Counts | None, found: Counts | None) -> list[str]:
    """Name the counts on which two usages differ. Unknown differs from zero, and costs are not compared.

    A total may be left out where it follows from input and output. The per-TTL split of cache writes is compared only
    where both have one, since Corteza puts a number in its place when the provider sent none.
    """
    if expected == found:
        return []
    keys = [key for key in SOURCES if count(expected, key) != count(found, key)]
    if "total_tokens" in keys and _total(expected) == _total(found):
        keys.remove("total_tokens")
    splits = [(usage or {}).get("cache_creation") for usage in (expected, found)]
    known = [_numbers(split) for split in splits if isinstance(split, dict)]
    if len(known) == 2 and known[0] != known[1]:
        keys.append("cache_creation")
    return keys


def _total(usage: Counts | None) -> float | None:
    stated = count(usage, "total_tokens")
    return stated if stated is not None else count(normalise(usage), "total_tokens")


def shortfall(attempt: Attempt) -> str | None:
    """Say what keeps an attempt from counting toward complete coverage."""
    if not attempt.started:
        return "has no request_start"
    if attempt.status is None:
        return "has no ending"
    if attempt.status != "complete":
        return f"ended as {attempt.status}"
    if count(attempt.usage, "input_tokens") is None or count(attempt.usage, "output_tokens") is None:
        return "lacks an input or output count"
    return None


def request_coverage(attempts: Sequence[Attempt], *, observed: bool = True) -> str:
    """`observed` is false for a client that cannot report its requests."""
    if not observed:
        return "unavailable"
    if any(map(shortfall, attempts)):
        return "partial"
    return "complete" if attempts else "unobserved"


def allowed_bases(coverage: str, *, requests: bool, reported: bool, checkpoint: bool, returned: bool) -> set[str]:
    """Give every conforming `usage_basis`, from which totals are known and whether the turn returned."""
    if coverage == "complete":
        return {"requests"}
    if reported and returned:
        return {"reported"}
    if requests and not reported:
        return {"requests", "checkpoints"} if checkpoint and not returned else {"requests"}
    if reported:
        return {"reported", "checkpoints", "requests"} if requests else {"reported", "checkpoints"}
    return {"checkpoints"} if checkpoint else {"reported", "checkpoints"}


def coverage_label(basis: str, coverage: str, *, known: bool) -> str:
    """Give the `usage_coverage` for a basis. `known` says whether canonical usage is."""
    if not known:
        return "unknown"
    return _LABELS.get(basis) or ("requests_complete" if coverage == "complete" else "requests_partial")


def same_cost(expected: float | None, found: float | None) -> bool:
    if expected == found or not (is_number(expected) and is_number(found)):
        return expected == found
    return math.isclose(expected, found, rel_tol=1e-6, abs_tol=1e-9)
