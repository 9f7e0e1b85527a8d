"""The providers that the script plays: their models, their fixed prices and the way that each one counts.

The arithmetic shares nothing with the writer or the checker, so that it can contradict them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from corteza_ref.providers.prices import PriceTable, Rate

NANO = 10**9


class Usage(NamedTuple):
    """The provider's own counts, and their cost in billionths of a dollar. None is unknown."""

    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cost: int | None = None

    def fields(self) -> dict[str, Any]:
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "total_tokens": self.input_tokens + self.output_tokens,
            "cache_read_input_tokens": self.cache_read_input_tokens,
            "cache_creation_input_tokens": self.cache_creation_input_tokens,
            "cost": None if self.cost is None else self.cost / NANO,
        }


def add_up(parts: Sequence[Usage]) -> Usage | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    inputs, outputs, reads, writes, costs = zip(*parts, strict=True)
    return Usage(sum(inputs), sum(outputs), _known(reads), _known(writes), None if None in costs else sum(costs))


def _known(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


class Price(NamedTuple):
    """Billionths of a dollar per token. These are plausible, and nobody's current list."""

    input: int
    output: int
    cache_read: int
    cache_write: int = 0


class Work(NamedTuple):
    """What one reply took. No part includes another."""

    fresh: int
    cached: int
    answer: int
    reasoning: int


class Model(NamedTuple):
    provider: str
    wire: str
    name: str
    served_as: str
    price: Price | None

    def bill(self, work: Work) -> tuple[dict[str, Any], Usage]:
        """Give the provider's usage object, and what it means."""
        if self.wire == "messages":
            return self._bill_messages(work)
        tokens_in, thought = work.fresh + work.cached, work.answer + work.reasoning
        tokens_out = work.answer if self.provider == "xai" else thought  # xAI charges for reasoning, but apart
        names = (
            ("input_tokens", "output_tokens") if self.wire == "responses" else ("prompt_tokens", "completion_tokens")
        )
        raw: dict[str, Any] = {names[0]: tokens_in, names[1]: tokens_out, "total_tokens": tokens_in + thought}
        if self.price is None:
            return raw, Usage(tokens_in, tokens_out)
        raw[f"{names[0]}_details"] = {"cached_tokens": work.cached}
        raw[f"{names[1]}_details"] = {"reasoning_tokens": work.reasoning}
        return raw, Usage(tokens_in, tokens_out, work.cached, None, self._cost(work, written=0))

    def _bill_messages(self, work: Work) -> tuple[dict[str, Any], Usage]:
        """On this wire the input count leaves out what the cache read and wrote."""
        written, tokens_out = work.fresh * 3 // 4, work.answer + work.reasoning
        raw = {
            "input_tokens": work.fresh - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": work.cached,
            "cache_creation": {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0},
            "output_tokens": tokens_out,
        }
        return raw, Usage(work.fresh - written, tokens_out, work.cached, written, self._cost(work, written))

    def _cost(self, work: Work, written: int) -> int | None:
        if (price := self.price) is None:
            return None
        reading = (work.fresh - written) * price.input + written * price.cache_write + work.cached * price.cache_read
        return reading + (work.answer + work.reasoning) * price.output


_SONNET = Price(3000, 15000, 300, 3750)
_BEDROCK_ID = "global.anthropic.claude-sonnet-4-5-20250929-v1:0"
_VERTEX_ID = "claude-opus-4-1@20250805"

PRICED = (
    Model("anthropic", "messages", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929", _SONNET),
    Model("anthropic", "messages", "claude-haiku-4-5", "claude-haiku-4-5-20251001", Price(1000, 5000, 100, 1250)),
    Model("bedrock", "messages", _BEDROCK_ID, _BEDROCK_ID, _SONNET),
    Model("vertex", "messages", _VERTEX_ID, _VERTEX_ID, Price(15000, 75000, 1500, 18750)),
    Model("openai", "responses", "gpt-5", "gpt-5-2025-08-07", Price(1250, 10000, 125)),
    Model("openai", "responses", "gpt-5-mini", "gpt-5-mini-2025-08-07", Price(250, 2000, 25)),
    Model("openai", "chat_completions", "o4-mini", "o4-mini-2025-04-16", Price(1100, 4400, 275)),
    Model("xai", "chat_completions", "grok-4", "grok-4-0709", Price(3000, 15000, 750)),
)
UNPRICED = Model("ollama", "chat_completions", "llama3.2", "llama3.2:3b", None)
MODELS = (*PRICED, UNPRICED)


def fallbacks(model: Model) -> list[Model]:
    """List the other models that can take over a conversation as it stands."""
    return [other for other in MODELS if other.wire == model.wire and other is not model]


class FixedPrices(PriceTable):
    """The same prices in the writer's terms, with fingerprints that no change to the writer's code alters."""

    def __init__(self) -> None:
        rates = {model.served_as: Rate(*(part / 1000 for part in model.price)) for model in MODELS if model.price}
        super().__init__(rates, version="fixture-prices 1")

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        digest = hashlib.sha256(self.version.encode()).hexdigest()
        return {"table": digest[:32], "calculation": digest[32:]}
