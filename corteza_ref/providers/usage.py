"""Where each wire keeps its token counts.

Counts are the provider's own: nothing here adds cache to input or reasoning to output (`billing` does).
A count that was not reported is None, never zero.
"""

from typing import Any

from .values import count_at, object_at

Paths = tuple[tuple[str, ...], ...]

# The first path that holds a count wins. The names that the audit format lists come first, in its order.
INPUT: Paths = (
    ("input_tokens",),  # Anthropic, OpenAI Responses
    ("prompt_tokens",),  # OpenAI Chat, xAI
    ("promptTokenCount",),  # Gemini
    ("tokens", "input_tokens"),  # Cohere: what the model read, which can be far more than what is billed
    ("billed_units", "input_tokens"),
    ("prompt_eval_count",),  # Ollama
    ("inputTokens",),  # Bedrock Converse
    ("inputTokenCount",),  # the metrics that close a Bedrock stream
)
OUTPUT: Paths = (
    ("output_tokens",),
    ("completion_tokens",),
    ("candidatesTokenCount",),
    ("tokens", "output_tokens"),
    ("billed_units", "output_tokens"),
    ("eval_count",),
    ("outputTokens",),
    ("outputTokenCount",),
)
TOTAL: Paths = (("total_tokens",), ("totalTokenCount",), ("totalTokens",))
REASONING: Paths = (
    ("output_tokens_details", "thinking_tokens"),
    ("output_tokens_details", "reasoning_tokens"),
    ("completion_tokens_details", "reasoning_tokens"),
    ("thoughtsTokenCount",),
    ("reasoning_tokens",),
)
CACHE_READ: Paths = (
    ("cache_read_input_tokens",),
    ("prompt_tokens_details", "cached_tokens"),
    ("input_tokens_details", "cached_tokens"),
    ("cachedContentTokenCount",),
    ("cached_tokens",),
    ("cacheReadInputTokens",),
    ("cacheReadInputTokenCount",),
    ("prompt_cache_hit_tokens",),  # DeepSeek
    ("num_cached_tokens",),  # Mistral
    ("prompt_token_details", "cached_tokens"),  # Mistral
    ("input_token_details", "cached_tokens"),  # OpenAI audio
    ("input_tokens_details", "cache_read_input_tokens"),  # Perplexity
    ("cached_prompt_text_tokens",),  # xAI
)
CACHE_WRITE: Paths = (
    ("cache_creation_input_tokens",),
    ("prompt_tokens_details", "cache_write_tokens"),
    ("input_tokens_details", "cache_write_tokens"),
    ("cacheWriteInputTokens",),
    ("cacheWriteInputTokenCount",),
    ("prompt_tokens_details", "cache_creation_input_tokens"),  # Alibaba
    ("prompt_tokens_details", "cache_creation_tokens"),  # LiteLLM's proxy
    ("input_tokens_details", "cache_creation_input_tokens"),  # Perplexity
)


def find_count(raw_usage: object, paths: Paths) -> int | None:
    for path in paths:
        if type(raw_usage) is dict and path[0] not in raw_usage:
            continue
        if (count := count_at(raw_usage, *path)) is not None:
            return count
    return None


def counts_with_implied(raw_usage: object) -> tuple[int | None, int | None]:
    """The input and output counts. If only one of them is reported, the other is what the total leaves."""
    input_tokens, output_tokens = find_count(raw_usage, INPUT), find_count(raw_usage, OUTPUT)
    if (input_tokens is None) == (output_tokens is None) or (total := find_count(raw_usage, TOTAL)) is None:
        return input_tokens, output_tokens
    apart = sum(count_at(raw_usage, key) or 0 for key in ("thoughtsTokenCount", "toolUsePromptTokenCount"))
    rest = total - apart - (input_tokens or output_tokens or 0)
    if rest < 0:
        return input_tokens, output_tokens
    return (rest, output_tokens) if input_tokens is None else (input_tokens, rest)


def normalise_usage(raw_usage: object) -> dict[str, Any]:
    """The audit format's six counts for one request. Every key is present, and each may be None."""
    input_tokens, output_tokens = find_count(raw_usage, INPUT), find_count(raw_usage, OUTPUT)
    # Gemini leaves out a count of zero. Under the names that the audit format lists, a missing count must stay null.
    if output_tokens is None and count_at(raw_usage, "totalTokenCount") is not None:
        input_tokens, output_tokens = counts_with_implied(raw_usage)
    if input_tokens is None or output_tokens is None:
        total_tokens = find_count(raw_usage, TOTAL)
    else:
        total_tokens = input_tokens + output_tokens
    return {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "total_tokens": total_tokens,
        "cache_read_input_tokens": find_count(raw_usage, CACHE_READ),
        "cache_creation_input_tokens": find_count(raw_usage, CACHE_WRITE),
        "cache_creation": _cache_creation_by_ttl(raw_usage),
    }


def _cache_creation_by_ttl(raw_usage: object) -> dict[str, int] | None:
    by_ttl = object_at(raw_usage, "cache_creation")
    return {ttl: count for ttl in by_ttl if (count := count_at(by_ttl, ttl)) is not None} or None
