"""Cost estimates in US dollars. What cannot be priced is None, never free."""

import hashlib
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import NamedTuple, Protocol

from .billing import PRICED_AS_TEXT, Charge, charges, stated_cost
from .bundled_prices import OWN_CALCULATION, BundledPrices, digest
from .model_ids import MAX_ID_LENGTH, ids_to_price, spellings
from .reply import Billing


class Prices(Protocol):
    """A source of prices, and enough about it to tell later which one an estimate came from."""

    @property
    def version(self) -> str | None: ...

    @property
    def fingerprints(self) -> dict[str, str] | None:
        """Digests of the `table` and of the `calculation`."""

    def price(self, charge: Charge, provider: str | None, at: datetime) -> float | None: ...


def estimate_cost(
    prices: Prices,
    raw_usage: object,
    model: str | None,
    provider: str | None = None,
    at: datetime | None = None,
    *,
    requested_model: str | None = None,
    billing: Billing | None = None,
) -> float | None:
    """The cost that a reply states, or else its list price. None if anything that it was billed for has no price."""
    if (stated := stated_cost(raw_usage)) is not None:
        return stated
    if not model or max(len(model), len(requested_model or "")) > MAX_ID_LENGTH:
        return None
    parts = charges(raw_usage, model, billing or Billing())
    if parts is None:
        return None
    amounts = [_price(prices, part, requested_model, provider, at or datetime.now(UTC)) for part in parts]
    known = [amount for amount in amounts if amount is not None and 0 <= amount < math.inf]
    return math.fsum(known) if len(known) == len(amounts) else None


def _price(prices: Prices, charge: Charge, requested: str | None, provider: str | None, at: datetime) -> float | None:
    """Under the first id that is listed, even if a later one has a rate which that one lacks."""
    if not requested or requested == charge.model:
        return prices.price(charge, provider, at)
    *better, last = ids_to_price(charge.model, requested)
    for model in better:
        amount = prices.price(charge._replace(model=model), provider, at)
        if amount is not None or prices.price(Charge(model, 0, 0), provider, at) is not None:
            return amount
    return prices.price(charge._replace(model=last), provider, at)


class Rate(NamedTuple):
    """Dollars per million tokens. A call that used anything with no rate here is unpriced."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None
    web_search: float | None = None
    """Dollars per thousand searches."""


class PriceTable:
    """A host's own prices, by model id. An entry also covers that id's dated and cloud-prefixed forms.

    A tier, speed or region other than the standard one needs an entry of its own, such as `"gpt-5 flex"`.
    """

    def __init__(self, rates: Mapping[str, Rate], version: str = "host") -> None:
        for model, rate in rates.items():
            if not all(amount is None or 0 <= amount < math.inf for amount in rate):
                raise ValueError(f"prices for {model!r} must be finite and not negative: {rate}")
        self._rates = {model.lower(): rate for model, rate in rates.items()}
        self.version = version

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        table = hashlib.sha256(json.dumps(self._rates, sort_keys=True).encode()).hexdigest()
        return {"table": table, "calculation": digest(OWN_CALCULATION)}

    def price(self, charge: Charge, provider: str | None, at: datetime) -> float | None:
        terms = "".join(f" {word}" for word in sorted(charge.terms.values()))
        rate = self._rates.get(charge.model.lower() + terms) or next(
            filter(None, (self._rates.get(name + terms) for name in spellings(charge.model))), None
        )
        if rate is None or not charge.other_units.keys() <= PRICED_AS_TEXT:
            return None
        items = (
            (charge.input_tokens - charge.cache_read_tokens - charge.cache_write_tokens, rate.input),
            (charge.output_tokens, rate.output),
            (charge.cache_read_tokens, rate.cache_read),
            (charge.cache_write_tokens - charge.cache_write_1h_tokens, rate.cache_write),
            (charge.cache_write_1h_tokens, rate.cache_write_1h),
            (charge.web_searches * 1000, rate.web_search),
        )
        if any(tokens and per_million is None for tokens, per_million in items):
            return None
        return math.fsum(tokens * (per_million or 0) for tokens, per_million in items) / 1e6


@cache
def default_prices() -> Prices:
    return BundledPrices()
