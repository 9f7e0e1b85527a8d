"""What a reply is charged for, restated in the one convention that prices use.

Cache, audio and image counts are parts of input; reasoning, audio and image counts are parts of output. Units and
terms have the names that genai-prices gives them. Those that it lacks have names of ours, and so no rate.
"""

import math
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from .model_ids import identifier
from .reply import Billing
from .usage import CACHE_READ, CACHE_WRITE, REASONING, TOTAL, Paths, counts_with_implied, find_count
from .values import amount_at, at, count_at, objects_at, text_at

# Where a price list has no rate for these, providers charge them as the text tokens that they are counted among.
PRICED_AS_TEXT = {"input_image_tokens", "input_video_tokens", "cache_image_read_tokens", "cache_video_read_tokens"}

_TICKS_PER_DOLLAR = 10**10
_STANDARD_TERMS = ("standard", "default", "auto", "on_demand", "global", "not_available", "unspecified")

_UNITS: dict[str, Paths] = {
    "input_audio_tokens": (("prompt_tokens_details", "audio_tokens"), ("input_token_details", "audio_tokens")),
    "input_image_tokens": (("prompt_tokens_details", "image_tokens"), ("input_tokens_details", "image_tokens")),
    "output_audio_tokens": (("completion_tokens_details", "audio_tokens"), ("output_token_details", "audio_tokens")),
    "output_image_tokens": (("completion_tokens_details", "image_tokens"), ("output_tokens_details", "image_tokens")),
    "cache_image_read_tokens": (("cached_tokens_details", "cached_image_tokens"),),
    "cache_write_12h_tokens": (("input_tokens_details", "cache_write_tokens_details", "ttl_12h_tokens"),),
    "output_citation_tokens": (("citation_tokens",),),
    "audio_seconds": (("prompt_audio_seconds",),),
    "input_audio_seconds": (("prompt_audio_seconds",),),
    "uncounted_tools": (("num_sources_used",), ("num_server_side_tools_used",)),  # xAI
}
_CACHE_WRITE_1H: Paths = (
    ("cache_creation", "ephemeral_1h_input_tokens"),
    ("prompt_tokens_details", "cache_creation_token_details", "ephemeral_1h_input_tokens"),  # LiteLLM's proxy
)
_WEB_SEARCHES: Paths = (
    ("server_tool_use", "web_search_requests"),
    ("server_tool_use_details", "web_search_requests"),  # OpenRouter
    ("num_search_queries",),  # Perplexity
    ("tool_calls_details", "search_web", "invocation"),
)
_ANTHROPIC_WEB_TOOLS: Paths = (("server_tool_use", "web_search_requests"), ("server_tool_use", "web_fetch_requests"))
# Gemini gives a list of counts by modality for each part of its usage.
_UNIT_OF_LIST = {
    "promptTokensDetails": "input_{}_tokens",
    "toolUsePromptTokensDetails": "input_{}_tokens",
    "cacheTokensDetails": "cache_{}_read_tokens",
    "candidatesTokensDetails": "output_{}_tokens",
}
_MODALITIES = {"AUDIO": "audio", "IMAGE": "image", "DOCUMENT": "image", "VIDEO": "video"}


class Charge(NamedTuple):
    """What one model is owed for. The cache counts are parts of `input_tokens`, and reasoning of `output_tokens`."""

    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    reasoning_tokens: int = 0
    web_searches: int = 0
    other_units: Mapping[str, int] = MappingProxyType({})
    """Whatever else was used, such as `input_audio_tokens` or `storage_searches`. No count is 0."""
    terms: Mapping[str, str] = MappingProxyType({})
    """The `service_tier`, `processing`, `speed` and `region`, where they are not the standard ones."""


def stated_cost(raw_usage: object) -> float | None:
    """What the provider says that it billed, in dollars."""
    if (ticks := amount_at(raw_usage, "cost_in_usd_ticks")) is not None:  # xAI
        return ticks / _TICKS_PER_DOLLAR
    if (cost := amount_at(raw_usage, "cost")) is not None:  # OpenRouter and other gateways
        # With the user's own key, that is only the gateway's fee.
        upstream = amount_at(raw_usage, "cost_details", "upstream_inference_cost") if at(raw_usage, "is_byok") else 0
        return None if upstream is None else cost + upstream
    if at(raw_usage, "cost") is not None and at(raw_usage, "cost", "currency") in (None, "USD"):  # Perplexity
        return amount_at(raw_usage, "cost", "total_cost")
    return amount_at(raw_usage, "estimated_cost")  # DeepInfra


def charges(raw_usage: object, model: str, billing: Billing) -> list[Charge] | None:
    """The charges behind one reply, or None when a count is missing or the counts contradict each other."""
    if not isinstance(raw_usage, Mapping) or (runs := _runs(raw_usage, model)) is None:
        return None
    terms = _terms(raw_usage, billing)
    parts = []
    for usage, runner in runs:
        if (part := _charge(usage, runner)) is None:
            return None
        if billing.refusals_are_free and not part.output_tokens:
            part = Charge(runner, 0, 0)
        parts.append(part._replace(terms=terms) if terms else part)
    parts[-1] = _with_fees(parts[-1], raw_usage, billing)
    for other_model, usage in billing.other_models.items():
        if (part := _charge(usage, other_model)) is None:
            return None
        parts.append(part)
    return parts


def _runs(raw_usage: object, model: str) -> list[tuple[object, str]] | None:
    """Each usage object that is billed, with its model. The last is that of the answer."""
    iterations = objects_at(raw_usage, "iterations")
    if not iterations:
        return [(raw_usage, model)]
    kinds = {text_at(iteration, "type") for iteration in iterations}
    if not kinds <= {"message", "fallback_message", "compaction", "advisor_message"}:
        return None
    runs: list[tuple[object, str]] = [(part, identifier(part.get("model")) or model) for part in iterations]
    # Anthropic's top-level counts sum the answering model's messages, and leave out every other iteration.
    if "fallback_message" in kinds:
        return runs
    return [*(run for run in runs if at(run[0], "type") != "message"), (raw_usage, model)]


def _terms(raw_usage: object, billing: Billing) -> dict[str, str]:
    tier = text_at(raw_usage, "service_tier") or text_at(raw_usage, "serviceTier") or text_at(raw_usage, "trafficType")
    stated = {"service_tier": tier, "speed": text_at(raw_usage, "speed"), "region": text_at(raw_usage, "inference_geo")}
    terms = {}
    for name, value in (*stated.items(), *billing.terms.items()):
        word = value and re.sub("^(?:on_demand|traffic_type|service_tier)_", "", value.lower())
        if word and word not in _STANDARD_TERMS:
            terms["processing" if word == "batch" else name] = word
    return terms


def _with_fees(charge: Charge, raw_usage: Mapping[str, Any], billing: Billing) -> Charge:
    fees = dict(billing.fees)
    searches = max(fees.pop("web_searches", 0), _largest(raw_usage, _WEB_SEARCHES))
    if searches and re.search(r"gemini-(?:live-)?[12]\.", charge.model):
        searches = min(searches, 1)  # Before Gemini 3 the fee is for the grounded prompt, not for each query.
    elif "-search-preview" in charge.model or "-search-api" in charge.model:
        searches = 1  # These models search on every call, and do not say so.
    if "containers" in fees and _largest(raw_usage, _ANTHROPIC_WEB_TOOLS):
        del fees["containers"]  # Anthropic's are free beside its web tools.
    if not (searches or fees):
        return charge
    used = {unit: count for unit, count in fees.items() if count}
    return charge._replace(web_searches=searches, other_units={**charge.other_units, **used})


def _charge(raw_usage: object, model: str) -> Charge | None:
    # Cohere charges for its billed units, which its cached count is no part of.
    usage = at(raw_usage, "billed_units") or raw_usage
    input_tokens, output_tokens = counts_with_implied(usage)
    if input_tokens is None or output_tokens is None or not isinstance(usage, Mapping):
        return None
    cache_read, cache_write = _largest(usage, CACHE_READ), _largest(usage, CACHE_WRITE)
    input_tokens += count_at(usage, "toolUsePromptTokenCount") or 0
    if _cache_is_outside_input(usage):
        input_tokens += cache_read + cache_write
    if cache_read + cache_write > input_tokens:
        return None
    output_tokens += _output_not_counted(usage, model, input_tokens + output_tokens)
    units = _other_units(usage)
    if "gpt-image" in model and "output_image_tokens" not in units and output_tokens:
        units["output_image_tokens"] = output_tokens  # Images in a stream come without the split.
    by_ttl = (count_at(part, "inputTokens") for part in objects_at(usage, "cacheDetails") if part.get("ttl") == "1h")
    return Charge(
        model,
        input_tokens,
        output_tokens,
        cache_read,
        cache_write,
        cache_write_1h_tokens=min(_largest(usage, _CACHE_WRITE_1H) or sum(filter(None, by_ttl)), cache_write),
        # OpenRouter has reported more reasoning than output.
        reasoning_tokens=min(find_count(usage, REASONING) or 0, output_tokens),
        other_units=units,
    )


def _other_units(usage: Mapping[str, Any]) -> dict[str, int]:
    units = {unit: count for unit, paths in _UNITS.items() if (count := _largest(usage, paths))}
    for key in usage.keys() & _UNIT_OF_LIST.keys():
        for part in objects_at(usage, key):
            modality, tokens = _MODALITIES.get(text_at(part, "modality") or ""), count_at(part, "tokenCount")
            if modality and tokens:
                unit = _UNIT_OF_LIST[key].format(modality)
                units[unit] = units.get(unit, 0) + tokens
    return units


def _largest(usage: Mapping[str, Any], paths: Paths) -> int:
    """Imitators of a wire fill its field with 0, and give the count under a name of their own. Seconds round up."""
    largest = 0
    for path in paths:
        if path[0] in usage:
            largest = max(largest, math.ceil(amount_at(usage, *path) or 0))
    return largest


def _cache_is_outside_input(usage: Mapping[str, Any]) -> bool:
    """True of Anthropic and Bedrock. Gateways that copy Anthropic's keys beside OpenAI's count it inside."""
    if usage.get("input_tokens") is not None:
        return usage.get("input_tokens_details") is None and usage.get("input_token_details") is None
    return usage.get("prompt_tokens") is None and ("inputTokens" in usage or "inputTokenCount" in usage)


def _output_not_counted(usage: Mapping[str, Any], model: str, counted: int) -> int:
    """Reasoning that the output count leaves out."""
    if (thoughts := count_at(usage, "thoughtsTokenCount")) is not None:
        return thoughts
    if (citations := count_at(usage, "citation_tokens")) is not None:  # Perplexity, whose total lacks both
        return citations + (count_at(usage, "reasoning_tokens") or 0)
    # On OpenAI-style wires only the total tells: xAI's holds the reasoning too, and Gemini's has no field for it.
    if (total := find_count(usage, TOTAL)) is not None:
        return max(total - counted, 0)
    if "grok" in model.lower():
        return count_at(usage, "completion_tokens_details", "reasoning_tokens") or 0
    return 0
