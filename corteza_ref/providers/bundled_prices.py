"""The list prices that ship inside genai-prices.

That library charges nothing for a unit with no rate, and the standard price for a tier that it does not know.
Here both make the price unknown.
"""

import hashlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime, time
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..interrupts import raise_if_interrupt
from .billing import PRICED_AS_TEXT, Charge
from .model_ids import is_bedrock_id, spellings

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, ModelPrice, Provider

OWN_CALCULATION = [
    Path(__file__).with_name(f"{name}.py") for name in ("usage", "billing", "model_ids", "prices", "bundled_prices")
]
# They serve other makers' models at prices of their own, or for nothing, and the table has no list for them.
_UNLISTED_PROVIDERS = ("alibaba", "deepinfra", "huggingface", "nebius", "nvidia", "ollama", "sambanova", "siliconflow")

# The `provider/model` ids whose plain rates cover a unit for which the table gives none.
_COVERED_BY_PLAIN_RATES = {
    "input_audio_tokens": "^google/",
    "cache_audio_read_tokens": "^google/|/gpt-audio",
    "output_audio_tokens": "-tts",
    "output_image_tokens": "/gpt-image",
    "cache_write_tokens": "^(?!.*claude)",
    "web_searches": "^perplexity/sonar(?:-pro|-reasoning|-reasoning-pro)?$",  # in the fee for each request
}
# A plain rate is never less than these units' own.
_NEED_NO_RATE = {"input_tokens", "output_tokens", "cache_read_tokens", "output_reasoning_tokens", *PRICED_AS_TEXT}


class BundledPrices:
    """It never downloads, and imports the library only for the first price.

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
        return {"table": digest(table), "calculation": digest(code + OWN_CALCULATION)}

    def price(self, charge: Charge, provider: str | None, at: datetime) -> float | None:
        listing = _find(charge.model, provider) if self._folder else None
        if listing is None:
            return None
        from genai_prices import Usage
        from genai_prices.data_units import unit_data

        seller, model = listing
        rates = _rates(seller, model, charge.terms, at)
        if rates is None:
            return None
        units = _units(charge)
        for unit in units.keys() - _NEED_NO_RATE:
            has_rate = unit in unit_data and getattr(rates, unit_data[unit]["price_key"]) is not None
            covered = _COVERED_BY_PLAIN_RATES.get(unit)
            if units[unit] and not (has_rate or (covered and re.search(covered, f"{seller.id}/{model.id}"))):
                return None
        try:
            amount = float(rates.calc_price(Usage(**units))["total_price"])
        except ValueError as error:  # the parts exceed their whole
            raise_if_interrupt(error)
            return None
        # A model that is priced by the second, page or character is not free because its reply counts only tokens.
        lacks_its_measure = not amount and rates.input_mtok is None and any(vars(rates).values())
        return None if lacks_its_measure else amount


def provider_at(url: str) -> str | None:
    """The provider that the table lists for this URL."""
    if find_spec("genai_prices") is None:
        return None
    return next((provider.id for provider in _snapshot().providers if re.match(provider.api_pattern, url)), None)


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _units(charge: Charge) -> dict[str, int]:
    units = {
        "input_tokens": charge.input_tokens,
        "output_tokens": charge.output_tokens,
        "cache_read_tokens": charge.cache_read_tokens,
        "cache_write_tokens": charge.cache_write_tokens,
        "cache_write_1h_tokens": charge.cache_write_1h_tokens,
        "output_reasoning_tokens": charge.reasoning_tokens,
        "web_searches": charge.web_searches,
        **charge.other_units,
    }
    # Where a reply does not say how much of a modality was cached, the least that fits gives the highest price.
    for modality in ("audio", "image", "video"):
        if tokens := units.get(f"input_{modality}_tokens"):
            least = max(tokens + charge.cache_read_tokens - charge.input_tokens, 0)
            units.setdefault(f"cache_{modality}_read_tokens", least)
    return units


def _rates(seller: "Provider", model: "ModelInfo", terms: Mapping[str, str], at: datetime) -> "ModelPrice | None":
    if not terms:
        return model.get_prices(at)
    variants = [variant for variant in model.price_variants or () if variant.when == terms]
    # A reseller takes its standard prices from the maker's list, but not its tiers.
    if not variants or not any(model is own for own in seller.models):
        return None
    # The table dates a tier from when it was checked, not from when it began.
    starts = [getattr(variant.constraint, "start_date", None) for variant in variants]
    if None not in starts:
        at = max(at.astimezone(UTC), datetime.combine(min(filter(None, starts)), time(), UTC))
    return model.get_prices(at, terms)


def _find(model: str, provider: str | None) -> "tuple[Provider, ModelInfo] | None":
    for seller in _sellers(model, provider):
        for name in spellings(model):
            try:
                return _snapshot().find_provider_model(name, None, seller, None)
            except LookupError as error:
                raise_if_interrupt(error)
                continue
    return None


def _sellers(model: str, provider: str | None) -> list[str | None]:
    """Whose price lists may apply, best first. None stands for the model's maker."""
    from genai_prices.data_snapshot import find_provider_by_id

    listed = find_provider_by_id(_snapshot().providers, provider) if provider else None
    # "openai" and "anthropic" often name only the SDK, pointed at someone else's endpoint.
    if listed and listed.id not in ("openai", "anthropic"):
        return [listed.id]
    if provider in _UNLISTED_PROVIDERS:
        return []
    if is_bedrock_id(model):
        return ["aws", None]
    sellers: list[str | None] = [listed.id] if listed else []
    runs_locally = ":" in model
    return sellers if runs_locally else [*sellers, None]


@cache
def _snapshot() -> "DataSnapshot":
    # A private snapshot, so that the fingerprints stay true if the host swaps the process-wide one.
    from genai_prices.data import providers
    from genai_prices.data_snapshot import DataSnapshot

    return DataSnapshot(providers=providers, from_auto_update=False)
