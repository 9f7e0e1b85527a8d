"""Replies at list price. Each amount is worked out here from the rates, in dollars per million tokens."""

from datetime import UTC, datetime

import pytest
from hypothesis import given

from corteza_ref import PriceTable, Rate
from corteza_ref.providers.prices import default_prices, estimate_cost
from corteza_ref.providers.usage import normalise_usage
from corteza_ref.telemetry import parse_response
from tests.providers.junk import junk
from tests.telemetry.replies import message, sse

WHEN = datetime(2026, 9, 1, 12, tzinfo=UTC)
COUNTS = {"input_tokens": 2000, "output_tokens": 100}
GPT_5, OPUS, FABLE, HAIKU = 2000 * 1.25 + 100 * 10, 2000 * 5 + 100 * 25, 2000 * 10 + 100 * 50, 2000 * 1 + 100 * 5


def millionths(body, provider=None, requested=None, prices=None):
    generation = parse_response(body, provider)
    model = requested if generation.model == "unknown" else generation.model
    known = {"requested_model": requested, "billing": generation.billing}
    cost = estimate_cost(prices or default_prices(), generation.raw_usage, model, provider, WHEN, **known)
    return None if cost is None else pytest.approx(cost * 1e6)


def chat(model="gpt-5", usage=None, said=None, **fields):
    counts = {"prompt_tokens": 2000, "completion_tokens": 100} | (usage or {})
    return {"model": model, "choices": [{"finish_reason": "stop", "message": said}], "usage": counts} | fields


def response(*output, **fields):
    usage = COUNTS | {"input_tokens_details": {"cached_tokens": 0}}
    return {"object": "response", "model": "gpt-5", "status": "completed", "output": output, "usage": usage} | fields


def claude(model="claude-opus-4-8", content=(), **usage):
    return message(model, content, usage=COUNTS | usage)


def gemini(model, grounding=None, **usage):
    counts = {"promptTokenCount": 2000, "candidatesTokenCount": 100} | usage
    candidate = {"finishReason": "STOP", "groundingMetadata": grounding}
    return {"modelVersion": model, "candidates": [candidate], "usageMetadata": counts}


def of(modality, tokens):
    return [{"modality": modality, "tokenCount": tokens}]


@pytest.mark.parametrize(
    ("usage", "amount"),
    [
        ({"cost": 0.25}, 250_000),
        ({"cost": 0}, 0),
        ({"cost": 0.25, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.25}}, 250_000),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 210_000),
        ({"cost": 0, "is_byok": True}, GPT_5),
        ({"cost": {"total_cost": 0.006}}, 6000),
        ({"cost": {"total_cost": 0.006, "currency": "CNY"}}, GPT_5),
        ({"cost_in_usd_ticks": 50_000_000}, 5000),
        ({"estimated_cost": 0.004}, 4000),
        ({"cost": -1}, GPT_5),
        ({"cost": True}, GPT_5),
    ],
)
def test_a_stated_cost_wins(usage, amount):
    assert millionths(chat(usage=usage)) == amount


@pytest.mark.parametrize(
    ("body", "provider", "amount"),
    [
        (chat(service_tier="default"), "openai", GPT_5),
        (chat(service_tier="flex"), "openai", GPT_5 / 2),
        (chat(service_tier="priority"), "openai", GPT_5 * 2),
        (chat(service_tier="scale"), "openai", None),
        (chat(service_tier="priority"), "azure", None),
        (
            sse(
                {"type": "response.created", "response": response(service_tier="priority", usage=None)},
                {"type": "response.completed", "response": response(service_tier="default")},
            ),
            "openai",
            GPT_5,
        ),
        (claude(service_tier="standard", speed="standard", inference_geo="not_available"), None, OPUS),
        (claude(speed="fast"), None, OPUS * 2),
        (claude(service_tier="batch"), None, OPUS / 2),
        (claude("claude-haiku-4-5", speed="fast"), None, None),
        (claude(inference_geo="us"), None, None),
        (gemini("gemini-2.5-flash", trafficType="ON_DEMAND", serviceTier="standard"), None, 2000 * 0.3 + 100 * 2.5),
        (gemini("gemini-2.5-flash", trafficType="ON_DEMAND_PRIORITY"), None, None),
    ],
)
def test_tier_speed_and_region(body, provider, amount):
    assert millionths(body, provider) == amount


AUDIO = {"prompt_tokens_details": {"audio_tokens": 500}, "completion_tokens_details": {"audio_tokens": 80}}


@pytest.mark.parametrize(
    ("body", "amount"),
    [
        (chat("gpt-audio", AUDIO), 1500 * 2.5 + 500 * 32 + 20 * 10 + 80 * 64),
        (chat("gpt-4o-audio-preview", AUDIO), None),
        (chat("whisper-1"), None),
        (chat("whisper-1", {"prompt_audio_seconds": 9.5}), 10 / 3600 * 0.36e6),
        (chat(usage={"prompt_tokens_details": {"image_tokens": 500, "audio_tokens": 0}}), GPT_5),
        (gemini("gemini-2.5-pro", promptTokensDetails=of("AUDIO", 500)), 2000 * 1.25 + 100 * 10),
        (
            gemini(
                "gemini-2.5-flash",
                promptTokensDetails=of("AUDIO", 500),
                cachedContentTokenCount=1000,
                cacheTokensDetails=of("AUDIO", 400),
            ),
            900 * 0.3 + 100 * 1 + 600 * 0.03 + 400 * 0.1 + 100 * 2.5,
        ),
        (
            gemini("gemini-2.5-flash", promptTokensDetails=of("AUDIO", 500), cachedContentTokenCount=1000),
            500 * 0.3 + 500 * 1 + 1000 * 0.03 + 100 * 2.5,
        ),
        (gemini("gemini-2.5-flash-image", candidatesTokensDetails=of("IMAGE", 90)), 2000 * 0.3 + 10 * 2.5 + 90 * 30),
        (gemini("gemini-2.0-flash", candidatesTokensDetails=of("IMAGE", 90)), None),
        (
            {"model": "gpt-image-1.5", "type": "image_generation.completed", "usage": COUNTS},
            2000 * 5 + 100 * 32,
        ),
    ],
)
def test_audio_and_images(body, amount):
    assert millionths(body) == amount


SEARCH = {"type": "web_search_call", "status": "completed", "action": {"type": "search"}}
DRAWING = {"type": "image_generation_call"}
CODE = [{"type": "server_tool_use", "name": "bash_code_execution"}]
QUERIES = {"webSearchQueries": ["tide", "moon", "tide", ""]}


@pytest.mark.parametrize(
    ("body", "amount"),
    [
        (response(SEARCH, SEARCH | {"action": {"type": "open_page"}}, SEARCH | {"status": "failed"}), GPT_5 + 10_000),
        (response(SEARCH, tool_usage={"web_search": {"num_requests": 3}}), GPT_5 + 30_000),
        (
            sse(
                {"type": "response.output_item.done", "item": SEARCH},
                {"type": "response.completed", "response": response(SEARCH, {"type": "file_search_call"})},
            ),
            GPT_5 + 10_000 + 2500,
        ),
        (response({"type": "code_interpreter_call"}), None),
        (response({"type": "shell_call", "environment": {"type": "container_reference"}}), None),
        (response({"type": "shell_call"}), GPT_5),
        (response(DRAWING), None),
        (
            response(
                DRAWING, tools=[{"type": "image_generation", "model": "gpt-image-1"}], tool_usage={"image_gen": COUNTS}
            ),
            GPT_5 + 2000 * 5 + 100 * 40,
        ),
        (chat("gpt-4o-search-preview"), None),
        (chat(said={"annotations": [{"type": "url_citation"}]}), None),
        (claude(content=CODE), None),
        (claude(content=CODE, server_tool_use={"web_search_requests": 2}), OPUS + 20_000),
        (sse(*[gemini("gemini-3-flash-preview", QUERIES)] * 2), 2000 * 0.5 + 100 * 3 + 2 * 14_000),
        (gemini("gemini-2.5-flash", QUERIES), 2000 * 0.3 + 100 * 2.5 + 35_000),
        (gemini("gemini-2.5-flash", {"groundingChunks": [{"maps": {}}]}), None),
    ],
)
def test_tool_fees(body, amount):
    assert millionths(body) == amount


@pytest.mark.parametrize(
    ("output", "category", "declined"),
    [(100, "cyber", FABLE), (0, "cyber", 0), (0, None, 0), (0, "bio", 2000 * 10), (0, "a new one", 2000 * 10)],
)
def test_a_fallback_bills_each_model_that_ran(output, category, declined):
    opening = claude("claude-fable-5", cache_read_input_tokens=900)
    iterations = [
        COUNTS | {"type": "message", "model": "claude-fable-5", "output_tokens": output},
        COUNTS | {"type": "message", "model": "claude-opus-4-8"},
        COUNTS | {"type": "fallback_message", "model": "claude-opus-4-8"},
    ]
    stream = sse(
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "content_block": {"type": "fallback", "trigger": {"category": category}}},
        {"type": "message_delta", "usage": COUNTS | {"cache_read_input_tokens": 0, "iterations": iterations}},
    )
    assert parse_response(stream).model == "claude-opus-4-8"
    assert millionths(stream, requested="claude-fable-5") == declined + 2 * OPUS


def test_perplexity_bills_reasoning_and_citations_beside_output():
    body = chat("sonar-deep-research", {"citation_tokens": 50, "reasoning_tokens": 900, "num_search_queries": 4})
    assert millionths(body, "perplexity") == 2000 * 2 + 100 * 8 + 50 * 2 + 900 * 3 + 4 * 5000


def test_an_iteration_of_an_unknown_kind_has_no_price():
    assert millionths(claude(iterations=[COUNTS | {"type": "daydream"}])) is None


@pytest.mark.parametrize(
    ("served", "requested", "provider", "amount"),
    [
        ("claude-haiku-4-5-20251001", "global.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock", HAIKU),
        ("claude-haiku-4-5-20251001", "eu.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock", HAIKU * 1.1),
        ("claude-opus-4-8", "global.anthropic.claude-fable-5-v1:0", "bedrock", OPUS),
        ("claude-3-sonnet-28k-20240229", "anthropic.claude-3-sonnet-20240229-v1:0", "bedrock", 2000 * 3 + 100 * 15),
        ("anthropic.claude-opus-4-8", "global.anthropic.claude-opus-4-8", "bedrock", OPUS),
        ("claude-haiku-4-5-20251001", "team.small", "anthropic", HAIKU),
        ("prod-gpt-5-blue", "gpt-5", "openai", GPT_5),
        ("gpt-5", "my-deployment", "azure", GPT_5),
        ("gpt-5.97", "gpt-5.9", "openai", None),
        ("unheard-of", "gpt-5", "openai", None),
        ("deepseek-chat", None, "sambanova", None),
    ],
)
def test_the_requested_id_prices_an_alias_and_no_other_model(served, requested, provider, amount):
    assert millionths(claude(served), provider, requested) == amount


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_cache_hit_tokens": 1000},
        {"num_cached_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 0}},
        {"prompt_token_details": {"cached_tokens": 1000}},
    ],
)
def test_cache_under_other_names(usage):
    assert millionths(chat(usage=usage)) == GPT_5 - 1000 * (1.25 - 0.125)


def test_long_lived_caches():
    usage = {"inputTokens": 0, "outputTokens": 0, "cacheWriteInputTokens": 30}
    usage["cacheDetails"] = [{"ttl": "1h", "inputTokens": 10}, {"ttl": "5m", "inputTokens": 20}]
    converse = {"stopReason": "end_turn", "usage": usage}
    assert millionths(converse, "bedrock", "global.anthropic.claude-haiku-4-5-20251001-v1:0") == 10 * 2 + 20 * 1.25
    assert millionths(converse, "bedrock", "anthropic.claude-3-5-haiku-20241022-v1:0") is None
    details = {"cache_write_tokens": 30, "cache_write_tokens_details": {"ttl_12h_tokens": 30}}
    assert millionths(response(usage=COUNTS | {"input_tokens_details": details})) is None


def test_a_count_that_the_total_implies():
    thought = gemini("gemini-2.5-flash", candidatesTokenCount=None, thoughtsTokenCount=400, totalTokenCount=2400)
    assert millionths(thought) == 2000 * 0.3 + 400 * 2.5
    assert normalise_usage(thought["usageMetadata"])["output_tokens"] == 0
    assert millionths(chat(usage={"completion_tokens": None, "total_tokens": 2100})) == GPT_5
    assert millionths(chat(usage={"completion_tokens": None, "total_tokens": 5})) is None
    cut = thought | {"candidates": [{"content": {"parts": [{"text": "High wa"}]}}]}
    assert millionths(cut) is None


def test_a_closing_zero_erases_no_count():
    closing = {"type": "message_delta", "usage": {"input_tokens": 0, "output_tokens": 7}}
    generation = parse_response([{"type": "message_start", "message": claude()}, closing])
    assert (generation.input_tokens, generation.output_tokens) == (2000, 7)


@pytest.mark.parametrize(
    ("body", "amount"),
    [
        (chat(service_tier="flex"), 2100 * 2),
        (chat(service_tier="priority"), None),
        (response(SEARCH), 2100 * 4 + 7000),
        (response(SEARCH, service_tier="flex"), None),
        (chat(usage=AUDIO), None),
    ],
)
def test_a_hosts_table_prices_only_what_it_lists(body, amount):
    prices = PriceTable({"gpt-5": Rate(4, 4, web_search=7), "gpt-5 flex": Rate(2, 2)})
    assert millionths(body, prices=prices) == amount


@given(junk, junk)
def test_junk_beside_good_counts_never_raises(one, other):
    usage, fields = (value if isinstance(value, dict) else {} for value in (one, other))
    for body in (chat(usage=usage), response(), claude(**{"content": (), "model": "claude-opus-4-8"} | usage)):
        cost = millionths(body | fields, "openai", "gpt-5")
        assert cost is None or cost.expected >= 0
