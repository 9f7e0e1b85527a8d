"""The usage that one attempt records is the provider's own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ...evidence import records
from ...evidence.script import Ending
from ..consequences import AFTER_A_WRONG_TOTAL
from ..rule import Rule
from ..scan import StreamScan
from . import arithmetic
from .arithmetic import as_dict

USAGE_NORMALISED = Rule(
    "usage.normalised",
    statement="A request's `usage` holds the counts of its `raw_usage`, under the normalised names.",
    hint="Copy the provider's counts unchanged, zeros included. `total_tokens` is input plus output, and cache counts "
    "are not added to either.",
    requirements="USAGE-1",
    source="behaviour",
    exercised_by=("request_end",),
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.coverage-table",
)
USAGE_NOT_INVENTED = Rule(
    "usage.not-invented",
    statement="A request's `usage` holds no count that the provider did not send.",
    hint="Write null for a missing count, never 0, and leave `usage` out when there is no `raw_usage`.",
    requirements="USAGE-1 USAGE-7",
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.coverage-table usage.normalised",
)
USAGE_UNKNOWN_COST = Rule(
    "usage.unknown-cost",
    statement="A cost is null when a count or a price that it needs is missing, and so is any sum of such a cost.",
    hint="Price a request only when its model's price and both counts are known. One unknown cost makes the sum's "
    "cost null.",
    requirements="USAGE-2 USAGE-3",
    source="reading",
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.cost-sum",
)


# These charge by the token. Any other name may be a model server on the host's own machine.
_HOSTED = re.compile(r"anthropic|azure|bedrock|cohere|deepseek|gemini|google|groq|mistral|moonshot|openai|vertex|xai")
_TABLE_PATHS = {path for paths in arithmetic.SOURCES.values() for path in paths}


def judge_request_usage(stream: StreamScan, record: Ending, line: int) -> None:
    raw, usage = record.raw_usage, record.usage
    if record.wire == "embeddings" and type(raw) is dict and usage and usage.output_tokens == 0:
        raw = {"completion_tokens": 0, **raw}  # it has no output, so this zero is not invented
    if not raw and not usage:
        stream.judgement.exercise(USAGE_NOT_INVENTED, USAGE_UNKNOWN_COST)
    elif not (type(raw) is dict and usage and _is_plain_copy(raw, usage)):
        _judge_usage(stream, raw if type(raw) is dict else {}, as_dict(usage) or {}, record.provider or "", line)


def _is_plain_copy(raw: dict[str, Any], usage: records.Usage) -> bool:
    """Accept the common case quickly. `_judge_usage` decides all the others."""
    tokens_in, tokens_out, get = usage.input_tokens, usage.output_tokens, raw.get
    if tokens_in is None or tokens_out is None or usage.total_tokens != tokens_in + tokens_out:
        return False
    cached = get("cache_read_input_tokens")
    if cached is None and (details := get("prompt_tokens_details") or get("input_tokens_details")):
        cached = details.get("cached_tokens") if type(details) is dict else None
    split = usage.cache_creation
    return bool(
        tokens_in == (get("input_tokens") or get("prompt_tokens"))
        and tokens_out == (get("output_tokens") or get("completion_tokens"))
        and ("prompt_tokens" not in raw or "input_tokens" not in raw)
        and ("completion_tokens" not in raw or "output_tokens" not in raw)
        and usage.cache_read_input_tokens == cached
        and usage.cache_creation_input_tokens == get("cache_creation_input_tokens")
        and (type(split) is not records.CacheCreation or as_dict(split) == get("cache_creation"))
    )


def _judge_usage(stream: StreamScan, raw: dict[str, Any], usage: dict[str, Any], provider: str, line: int) -> None:
    expected = arithmetic.normalise(raw) or {}
    differing = arithmetic.differences(expected, usage)
    if wrong := [key for key in differing if expected.get(key) is not None]:
        message = f"`usage` differs from `raw_usage` in {', '.join(wrong)}."
        found = {key: usage.get(key) for key in wrong}
        stream.fail(USAGE_NORMALISED, line, message, expected={key: expected[key] for key in wrong}, found=found)
    if invented := [key for key in differing if key not in wrong and not _may_come_from(raw, expected, key)]:
        message = f"`usage` gives {', '.join(invented)}, which `raw_usage` does not."
        found = {key: arithmetic.count(usage, key) for key in invented}
        stream.fail(USAGE_NOT_INVENTED, line, message, expected=dict.fromkeys(invented), found=found)
    if None in (expected.get("input_tokens"), expected.get("output_tokens")):
        stream.judgement.exercise(USAGE_NOT_INVENTED, USAGE_UNKNOWN_COST)
    counts = [arithmetic.count(usage, key) for key in ("input_tokens", "output_tokens")]
    is_free = usage.get("cost") == 0 and provider and not _HOSTED.fullmatch(provider.lower())
    is_stated = any("cost" in name for path in _number_paths(raw) for name in path)
    if None in counts and usage.get("cost") is not None and not (is_free or is_stated):
        message = "A request has a cost, although its input or output count is missing."
        stream.fail(USAGE_UNKNOWN_COST, line, message, expected=None, found=usage["cost"])


def _may_come_from(raw: dict[str, Any], expected: dict[str, Any], key: str) -> bool:
    """Whether a count could rest on a name that the table does not list, as Gemini's and Cohere's do."""
    unlisted = [path for path in _number_paths(raw) if path not in _TABLE_PATHS]
    if key.startswith("cache"):
        return any("cach" in ".".join(path).lower() for path in unlisted)
    return bool(unlisted) and expected["input_tokens"] is None and expected["output_tokens"] is None


def _number_paths(raw: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in raw.items():
        if type(value) is dict:
            yield from ((key, inner) for inner, member in value.items() if arithmetic.is_number(member))
        elif arithmetic.is_number(value):
            yield (key,)
