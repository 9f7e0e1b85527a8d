"""One turn's canonical usage, and its division among the models that served its requests."""

import math
from collections.abc import Collection

import msgspec

from ..providers.values import MAX_COUNT, count_at
from .projection import Counts, RequestEnd

# What an input count means. A total may hold both.
CACHE_INSIDE_INPUT, CACHE_OUTSIDE_INPUT = 1, 2

_OUTSIDE_WIRES = ("messages", "converse")
_OUTSIDE_PROVIDERS = ("anthropic", "bedrock")
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "cost")


class Share(msgspec.Struct, array_like=True, gc=False):
    model: str | None
    provider: str | None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cost: float | None = None
    extra_reasoning_tokens: int = 0


def share_of(model: str | None, provider: str | None, usage: Counts, reasoning: int) -> Share:
    cached = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    return Share(model, provider, usage.input_tokens, usage.output_tokens, *cached, usage.cost, reasoning)


def request_share(request: RequestEnd, usage: Counts) -> Share:
    reasoning = extra_reasoning(usage, request.raw_usage) if type(request.raw_usage) is dict else 0
    return share_of(request.reported_model or request.requested_model, request.provider, usage, reasoning)


def extra_reasoning(usage: Counts, raw_usage: dict[str, object]) -> int:
    """Reasoning tokens that the output count leaves out, as Gemini's, xAI's and Perplexity's do."""
    if "thoughtsTokenCount" in raw_usage:
        is_folded_in = (usage.output_tokens or 0) > (count_at(raw_usage, "candidatesTokenCount") or 0)
        return 0 if is_folded_in else count_at(raw_usage, "thoughtsTokenCount") or 0
    if "citation_tokens" in raw_usage:
        return count_at(raw_usage, "reasoning_tokens") or 0
    # On OpenAI-style wires only the total tells.
    total = raw_usage.get("total_tokens")
    if total is None or usage.input_tokens is None or usage.output_tokens is None:
        return 0
    rest = (count_at(total) or 0) - usage.input_tokens - usage.output_tokens
    if rest <= 0 or rest == (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0):
        return 0
    return rest


def input_meaning(provider: str | None, wire: str | None = None) -> int:
    if wire:
        return CACHE_OUTSIDE_INPUT if wire in _OUTSIDE_WIRES else CACHE_INSIDE_INPUT
    return 0 if not provider else CACHE_OUTSIDE_INPUT if provider in _OUTSIDE_PROVIDERS else CACHE_INSIDE_INPUT


def divide(whole: Share, requests: Collection[Share]) -> list[Share] | None:
    """The requests' shares if they add up to the turn's usage, else None. They never hold more than it does."""
    last = None
    is_one_model, input_tokens, output_tokens = True, 0, 0
    for share in requests:
        is_one_model &= last is None or (share.model == last.model and share.provider == last.provider)
        input_tokens += share.input_tokens or 0
        output_tokens += share.output_tokens or 0
        last = share
    if last is None or input_tokens != (whole.input_tokens or 0) or output_tokens != (whole.output_tokens or 0):
        return None
    if is_one_model:
        return [msgspec.structs.replace(whole, model=last.model, provider=last.provider)]
    for name in _COUNTS:
        amounts = [amount for share in requests if (amount := getattr(share, name)) is not None]
        if (total := getattr(whole, name)) is None:
            for share in requests:
                setattr(share, name, None)
        elif not math.isclose(sum(amounts), total, rel_tol=1e-9 if name == "cost" else 0):
            return None
        elif not amounts:
            setattr(last, name, total)  # A reported zero.
    return list(requests)


def total_reasoning(requests: Collection[Share]) -> int:
    return min(sum([share.extra_reasoning_tokens for share in requests]), MAX_COUNT)
