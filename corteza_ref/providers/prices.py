"""Cost estimates in US dollars. What cannot be priced is None, never free."""

import hashlib
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from .billing import Charge, charges
from .model_ids import MAX_ID_LENGTH, is_bedrock_id, spellings

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot

_HERE = Path(__file__).parent
_OWN_CALCULATION = [_HERE / name for name in ("usage.py", "billing.py", "model_ids.py", "prices.py")]


class Prices(Protocol):
    """A source of prices, and enough about it to tell later which one an estimate came from."""

    @property
    def version(self) -> str | None: ...

    @property
    def fingerprints(self) -> dict[str, str] | None:
        """Digests of the `table` and of the `calculation`."""

    def price(self, charge: Charge, provider: str | None, at: datetime) -> float | None: ...


def estimate_cost(
    prices: Prices, raw_usage: object, model: str | None, provider: str | None = None, at: datetime | None = None
) -> float | None:
    """What one reply cost, or None if its model is unpriced or it lacks an input or output count."""
    parts = charges(raw_usage, model) if model else None
    if parts is None or any(len(part.model) > MAX_ID_LENGTH for part in parts):
        return None
    amounts = [prices.price(part, provider, at or datetime.now(UTC)) for part in parts]
    known = [amount for amount in amounts if amount is not None and 0 <= amount < math.inf]
    return math.fsum(known) if len(known) == len(amounts) else None


class Rate(NamedTuple):
    """Dollars per million tokens. A call that used a kind of cache with no rate here is unpriced."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None


class PriceTable:
    """A host's own prices, by model id. An entry also covers that id's dated and cloud-prefixed forms."""

    def __init__(self, rates: Mapping[str, Rate], version: str = "host") -> None:
        for model, rate in rates.items():
            if not all(amount is None or 0 <= amount < math.inf for amount in rate):
                raise ValueError(f"prices for {model!r} must be finite and not negative: {rate}")
        self._rates = {model.lower(): rate for model, rate in rates.items()}
        self.version = version

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        table = hashlib.sha256(json.dumps(self._rates, sort_keys=True).encode()).hexdigest()
        return {"table": table, "calculation": _digest(_OWN_CALCULATION)}

    def price(self, charge: Charge, provider: str | None, at: datetime) -> float | None:
        rate = self._rates.get(charge.model.lower()) or next(
            (self._rates[name] for name in spellings(charge.model) if name in self._rates), None
        )
        if rate is None:
            return None
        items = (
            (charge.input_tokens - charge.cache_read_tokens - charge.cache_write_tokens, rate.input),
            (charge.output_tokens, rate.output),
            (charge.cache_read_tokens, rate.cache_read),
            (charge.cache_write_tokens - charge.cache_write_1h_tokens, rate.cache_write),
            (charge.cache_write_1h_tokens, rate.cache_write_1h),
        )
        if any(tokens and per_million is None for tokens, per_million in items):
            return None
        return math.fsum(tokens * (per_million or 0) for tokens, per_million in items) / 1e6


class BundledPrices:
    """The table that ships inside genai-prices. It never downloads, and is imported only for the first price.

    Where the library is not installed, the version, the fingerprints and every price are None.
    """

    def __init__(self) -> None:
        spec = find_spec("genai_prices")
        self._folder = Path(spec.origin).parent if spec and spec.origin else None

    @cached_property
    def version(self) -> str | None:
        if self._folder is None:
            return None
        from importlib.metadata import version

        return f"genai-prices {version('genai-prices')}"

    @cached_property
    def fingerprints(self) -> dict[str, str] | None:
        if self._folder is None:
            return None
        table = [self._folder / name for name in ("data.py", "data_units.py")]
        code = [self._folder / f"{name}.py" for name in ("types", "units", "decompose", "data_snapshot", "_usage")]
        return {"table": _digest(table), "calculation": _digest(code + _OWN_CALCULATION)}

    def price(self, charge: Charge, provider: str | None, at: datetime) -> float | None:
        if self._folder is None:
            return None
        from genai_prices import Usage

        usage = Usage(
            input_tokens=charge.input_tokens,
            output_tokens=charge.output_tokens,
            cache_read_tokens=charge.cache_read_tokens,
            cache_write_tokens=charge.cache_write_tokens,
            cache_write_1h_tokens=charge.cache_write_1h_tokens,
            output_reasoning_tokens=charge.reasoning_tokens,
            web_searches=charge.web_searches,
        )
        for seller in self._sellers(charge.model, provider):
            for name in spellings(charge.model):
                try:
                    return float(self._snapshot.calc(usage, name, seller, None, at).total_price)
                except (LookupError, ValueError):
                    continue
        return None

    def _sellers(self, model: str, provider: str | None) -> list[str | None]:
        """Whose price lists may apply, best first. None stands for the model's maker."""
        from genai_prices.data_snapshot import find_provider_by_id

        listed = find_provider_by_id(self._snapshot.providers, provider) if provider else None
        # "openai" and "anthropic" often name only the SDK, pointed at someone else's endpoint.
        if listed and listed.id not in ("openai", "anthropic"):
            return [listed.id]
        if is_bedrock_id(model):
            return ["aws", None]
        sellers: list[str | None] = [listed.id] if listed else []
        runs_locally = provider == "ollama" or ":" in model
        return sellers if runs_locally else [*sellers, None]

    @cached_property
    def _snapshot(self) -> "DataSnapshot":
        # A private snapshot, so that the fingerprints stay true if the host swaps the process-wide one.
        from genai_prices.data import providers
        from genai_prices.data_snapshot import DataSnapshot

        return DataSnapshot(providers=providers, from_auto_update=False)


@cache
def default_prices() -> Prices:
    return BundledPrices()


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
