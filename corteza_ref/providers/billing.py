"""Each wire's counts, restated in the one convention that prices use: cache inside input, reasoning inside output."""

from typing import NamedTuple

from .usage import CACHE_READ, CACHE_WRITE, INPUT, OUTPUT, REASONING, TOTAL, find_count
from .values import at, count_at, objects_at, text_at

# Anthropic lists these under `iterations` and leaves them out of the top-level counts.
_UNCOUNTED_ITERATIONS = ("compaction", "advisor_message")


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


def charges(raw_usage: object, model: str) -> list[Charge] | None:
    """The charges behind one reply, or None when a count is missing or the counts contradict each other."""
    parts = [_charge(raw_usage, model)]
    for iteration in objects_at(raw_usage, "iterations"):
        if iteration.get("type") in _UNCOUNTED_ITERATIONS:
            parts.append(_charge(iteration, text_at(iteration, "model") or model))
    known = [part for part in parts if part is not None]
    return known if len(known) == len(parts) else None


def _charge(raw_usage: object, model: str) -> Charge | None:
    # Cohere charges for its billed units, which its cached count is no part of.
    usage = at(raw_usage, "billed_units") or raw_usage
    input_tokens, output_tokens = find_count(usage, INPUT), find_count(usage, OUTPUT)
    if input_tokens is None or output_tokens is None:
        return None
    cache_read, cache_write = find_count(usage, CACHE_READ) or 0, find_count(usage, CACHE_WRITE) or 0
    input_tokens += count_at(usage, "toolUsePromptTokenCount") or 0
    if _cache_is_outside_input(usage):
        input_tokens += cache_read + cache_write
    if cache_read + cache_write > input_tokens:
        return None
    output_tokens += _output_not_counted(usage, model, input_tokens + output_tokens)
    return Charge(
        model,
        input_tokens,
        output_tokens,
        cache_read,
        cache_write,
        cache_write_1h_tokens=min(count_at(usage, "cache_creation", "ephemeral_1h_input_tokens") or 0, cache_write),
        # OpenRouter has reported more reasoning than output.
        reasoning_tokens=min(find_count(usage, REASONING) or 0, output_tokens),
        web_searches=count_at(usage, "server_tool_use", "web_search_requests") or 0,
    )


def _cache_is_outside_input(usage: object) -> bool:
    """True of Anthropic and Bedrock Converse. Gateways that copy Anthropic's keys beside OpenAI's count it inside."""
    anthropic = at(usage, "input_tokens") is not None and at(usage, "input_tokens_details") is None
    return anthropic or at(usage, "inputTokens") is not None


def _output_not_counted(usage: object, model: str, counted: int) -> int:
    """Reasoning that the output count leaves out."""
    if (thoughts := count_at(usage, "thoughtsTokenCount")) is not None:
        return thoughts
    # On OpenAI-style wires only the total tells: xAI's holds the reasoning too, and Gemini's has no field for it.
    if (total := find_count(usage, TOTAL)) is not None:
        return max(total - counted, 0)
    if "grok" in model.lower():
        return count_at(usage, "completion_tokens_details", "reasoning_tokens") or 0
    return 0
