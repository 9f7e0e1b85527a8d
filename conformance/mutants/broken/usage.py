"""Mistakes in counting tokens, and in saying how complete a count is."""

from __future__ import annotations

from dataclasses import replace as replace_fields
from typing import Any

from corteza_ref.audit import requests, usage
from corteza_ref.audit import turn as turn_module
from corteza_ref.audit.captures import Captures
from corteza_ref.audit.requests import Attempt
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.turn import Turn
from corteza_ref.audit.usage import Canonical, Ledger, sum_usage

from ..patching import (
    NEEDS_SCRIPT,
    RESULT_UNSEEN,
    Swept,
    Unswept,
    after,
    alter_usage,
    amend,
    before,
    mutant,
    replace,
    replaces,
    skip,
    wrap,
    wraps,
)

_ZEROS = {"input_tokens": 0, "output_tokens": 0}


@mutant("usage.not-invented", "usage.missing-counts", Swept())
def missing_count_as_zero() -> None:
    """A count that the provider did not send is recorded as zero."""
    wrap(Attempt, "_usage", lambda original, *arguments: _zero_filled(original(*arguments)))


def _zero_filled(counts: dict[str, Any]) -> dict[str, Any]:
    return counts | {key: 0 for key in _ZEROS if counts[key] is None}


@mutant("usage.not-invented", "usage.no-usage", Swept())
def missing_usage_as_zeros() -> None:
    """An attempt that ends with no usage is recorded as having used none."""
    wrap(Attempt, "_ending_fields", lambda original, *arguments: {"usage": _ZEROS} | original(*arguments))


@mutant("usage.normalised", "usage.explicit-zeros", Swept())
def zero_as_missing() -> None:
    """A count of zero fails a test for truth, and is recorded as unknown."""
    alter_usage(lambda raw: {key: value for key, value in raw.items() if value})


@mutant("usage.normalised", "usage.provider-names", Swept())
def provider_names_unknown() -> None:
    """Counts under the names `prompt_tokens` and `completion_tokens` are missed."""
    alter_usage(lambda raw: {key: raw[key] for key in raw.keys() - {"prompt_tokens", "completion_tokens"}})


@mutant("usage.normalised", "usage.provider-names", Swept())
def cached_tokens_counted_twice() -> None:
    """Cached tokens are added to an input count that includes them already."""

    def add_cached(raw: dict[str, Any]) -> dict[str, Any]:
        cached = raw.get("prompt_tokens_details", {}).get("cached_tokens")
        return raw | {"prompt_tokens": raw["prompt_tokens"] + cached} if cached else raw

    alter_usage(add_cached)


@mutant("usage.unknown-cost", "usage.missing-counts", Swept())
def missing_count_priced_as_zero() -> None:
    """A request with a count missing is priced as if that count were zero, as in Corteza 0.8.1."""
    wrap(Attempt, "_cost", lambda original, attempt, raw, model: original(attempt, _ZEROS | raw, model))


@mutant("usage.unknown-cost", "usage.unpriced-model", NEEDS_SCRIPT)
def priced_as_the_requested_model() -> None:
    """A reply from a model with no price gets the price of the model that was asked for."""

    @wraps(requests, "estimate_cost")
    def estimate(original: Any, prices: Any, raw: Any, model: str, *rest: Any, **named: Any) -> Any:
        costs = (original(prices, raw, each, *rest, **named) for each in (model, named["requested_model"]))
        return next((cost for cost in costs if cost is not None), None)


@mutant("usage.unknown-cost", "usage.unpriced-model", Swept())
def unknown_cost_summed_as_zero() -> None:
    """A request with no price adds nothing to its turn's cost, which then looks known."""
    wrap(usage, "sum_usage", lambda original, parts: original([{**p, "cost": p.get("cost") or 0} for p in parts]))


@mutant("usage.request-sum", "usage.complete", Swept())
def last_request_only() -> None:
    """Each request's usage replaces the turn's sum."""
    replace(Ledger, "request_usage", lambda ledger: sum_usage([*ledger.usage_by_attempt.values()][-1:]))


@mutant("usage.request-sum", "usage.fallback", Swept())
def failed_attempts_free() -> None:
    """The tokens of an attempt that failed are left out of the sum."""

    @wraps(Ledger, "ending_written")
    def ending_written(original: Any, ledger: Ledger, request: str, attempt: str, status: str, used: Any) -> None:
        original(ledger, request, attempt, status, used if status == "complete" else None)


@mutant("usage.request-sum", "usage.interleaved-turns", Swept())
def ledger_shared_by_turns() -> None:
    """Usage is summed for the whole process, so a turn is charged for the others."""
    parts: dict[str, Any] = {}

    @replaces(turn_module, "Ledger")
    def ledger(has_request_callback: bool) -> Ledger:
        new = Ledger(has_request_callback)
        new.usage_by_attempt = parts
        return new


@mutant("usage.canonical", "usage.complete", Swept())
def totals_added_together() -> None:
    """The reported total is added to the request sum, although both count the same tokens."""
    amend("turn_end", lambda end: {"usage": sum_usage([*filter(None, (end["request_usage"], end["reported_usage"]))])})


@mutant("usage.basis", "usage.complete", Swept())
def reported_total_always_wins() -> None:
    """The reported total is canonical even when every request was seen."""

    @wraps(Ledger, "_choose_total")
    def choose_total(original: Any, ledger: Ledger, reported: Any, returned: bool) -> Any:
        return Canonical(reported, "reported", "reported_turn_total") if reported else original(ledger, None, returned)


@mutant("usage.basis-table", "usage.checkpoints-returned", NEEDS_SCRIPT)
def checkpoint_total_labelled_reported() -> None:
    """A turn that returns with only checkpoints passes their sum off as a reported total, as in Corteza 0.8.1."""

    @wraps(Turn, "end")
    def end(original: Any, turn: Turn, *status: Any, usage: Any = None, **fields: Any) -> Any:
        return original(turn, *status, usage=usage or turn.ledger.checkpoint_usage(), **fields)


@mutant("usage.basis-table", "usage.checkpoints-after-error", NEEDS_SCRIPT)
def last_checkpoint_only() -> None:
    """Checkpoints are taken for running totals, so all but the last are dropped."""
    replace(Ledger, "checkpoint_usage", lambda ledger: sum_usage(ledger._checkpoints[-1:]))


@mutant("usage.basis-table", "usage.returned-with-nothing", Swept(rule="usage.zero-total"))
def unknown_total_as_zeros() -> None:
    """A turn that returns with no usage of any kind is recorded as having reported zeros."""
    wrap(Turn, "end", lambda original, *ending, usage=None, **more: original(*ending, usage=usage or _ZEROS, **more))


@mutant("usage.totals-kept", "usage.complete", NEEDS_SCRIPT)
def reported_total_overwritten() -> None:
    """The canonical total is written over the one that the client reported."""
    amend("turn_end", lambda end: {"reported_usage": end["reported_usage"] and end["usage"]})


@mutant("usage.returned", "usage.retry", RESULT_UNSEEN)
def partial_sum_returned() -> None:
    """The caller gets the request sum although coverage is partial."""
    replace(Ledger, "usage_for_caller", lambda ledger, reported: ledger.request_usage() or reported)


@mutant("usage.coverage", "usage.retry", Swept())
def retry_restores_coverage() -> None:
    """An attempt that succeeds makes coverage complete again after one that failed."""
    before(Ledger, "attempt_due", lambda ledger, attempt_id: setattr(ledger, "_flawed", False))


@mutant("usage.coverage", "usage.cancelled-attempt", Unswept("The workload cancels no attempt."))
def cancelled_attempt_called_complete() -> None:
    """An attempt that was cancelled counts as complete if it has both counts."""

    @wraps(Ledger, "_is_fully_counted")
    def is_fully_counted(original: Any, ledger: Ledger, status: str, counts: Any) -> Any:
        return original(ledger, "complete" if status == "cancelled" else status, counts)


@mutant("usage.coverage", "usage.unobserved", Swept())
def no_requests_called_complete() -> None:
    """A turn in which no request was seen claims to have seen them all."""
    wrap(Ledger, "request_coverage", lambda original, ledger: original(ledger).replace("unobserved", "complete"))


@mutant("usage.coverage-table", "usage.unavailable", NEEDS_SCRIPT)
def unavailable_called_unobserved() -> None:
    """A client that cannot report requests is recorded as having made none."""
    wrap(Ledger, "request_coverage", lambda original, ledger: original(ledger).replace("unavailable", "unobserved"))


@mutant("usage.coverage-table", "tail.first-record", Swept("error-once", "stream:write:1", "usage.coverage"))
def any_loss_spoils_coverage() -> None:
    """Coverage is partial after the loss of any record, not only of a request's."""
    losses: list[Stream] = []
    after(Stream, "count_lost", losses.append)
    wrap(Ledger, "_has_unended_attempt", lambda original, ledger: original(ledger) or bool(losses))


@mutant("usage.lost-request", "usage.lost-request", Swept("error-twice", "stream:write:request_start:1"))
def lost_request_unnoticed() -> None:
    """A request whose records were both lost leaves coverage complete."""
    skip(Ledger, "record_lost")
    replace(Ledger, "attempt_due", lambda ledger, attempt_id: setattr(ledger, "saw_request", True))


@mutant("usage.counts-lost-record", "usage.lost-ending", Swept("error-once", "stream:write:request_end:1"))
def lost_record_summed() -> None:
    """The usage of a request_end that was lost is summed all the same."""

    @wraps(Attempt, "_finish")
    def finish(original: Any, attempt: Attempt, *ending: Any) -> None:
        original(attempt, *ending)
        if attempt._recorded_usage:
            attempt._turn.ledger.usage_by_attempt[attempt.id] = attempt._recorded_usage


@mutant("usage.coverage-table", "usage.lost-in-other-turn", Unswept("After a gap, `partial` may be the truth."))
def loss_spoils_every_open_turn() -> None:
    """A lost request record makes coverage partial for all the turns that are open."""
    ledgers: list[Ledger] = []
    record_lost = Ledger.record_lost
    after(Ledger, "__init__", lambda ledger, has_request_callback: ledgers.append(ledger))
    replace(Ledger, "record_lost", lambda ledger: list(map(record_lost, ledgers)))


@mutant("usage.coverage", "quota.store-of-nothing", Swept())
def omission_spoils_coverage() -> None:
    """A turn with an omitted payload is called partial, although its usage is all there."""
    omitting: set[str] = set()
    after(Captures, "_record_omission", lambda captures, kind, ref: omitting.add(captures._turn_id))
    before(Turn, "_finish", lambda turn, *ending: turn.id in omitting and turn.ledger.record_lost())


@mutant("usage.returned", "usage.complete", RESULT_UNSEEN)
def wrong_label_returned() -> None:
    """The caller's `usage_coverage` has the label of turn_end's field of that name, not the request coverage."""

    @wraps(Turn, "_make_result")
    def make_result(original: Any, turn: Turn, status: str) -> Any:
        return replace_fields(original(turn, status), usage_coverage=turn._canonical(status).coverage)


@mutant("usage.normalised", "usage.provider-names", Unswept("The workload's provider sends no total."))
def provider_total_trusted() -> None:
    """The provider's `total_tokens` is copied, although it counts more than input and output."""

    @wraps(requests, "normalise_usage")
    def normalise(original: Any, raw: Any) -> Any:
        return original(raw) | {key: raw[key] for key in raw.keys() & {"total_tokens"}}


@mutant("request.outcome", "values.counts", Unswept("The workload writes to no cache."))
def one_bad_count_drops_cache_split() -> None:
    """If one member of `cache_creation` is no count, the others are dropped with it."""

    def drop_split(raw: dict[str, Any]) -> dict[str, Any]:
        is_sound = all(type(tokens) is int for tokens in (raw.get("cache_creation") or {}).values())
        return raw if is_sound else raw | {"cache_creation": None}

    alter_usage(drop_split)


@mutant("usage.request-sum", "usage.cache-counts", Unswept("The workload writes to no cache."))
def cache_split_not_summed() -> None:
    """The sum takes the last request's `cache_creation`, because only numbers are added."""

    @wraps(usage, "_add_into")
    def add_into(original: Any, total: Any, part: Any) -> None:
        original(total, part)
        total.update({key: dict(value) for key, value in part.items() if isinstance(value, dict)})


@mutant("usage.request-sum", "usage.cache-counts", Unswept("The workload's replies have no cache writes."))
def flat_cache_count_drops_request() -> None:
    """A request whose cache writes are not split by lifetime drops out of a sum of others, as in Corteza 0.8.1."""

    def is_flat(part: dict[str, Any]) -> bool:
        return part.get("cache_creation_input_tokens") is not None and not part.get("cache_creation")

    @wraps(usage, "sum_usage")
    def total(original: Any, parts: list[dict[str, Any]]) -> Any:
        has_split = any(part.get("cache_creation") for part in parts)
        return original([part for part in parts if not (has_split and is_flat(part))])
