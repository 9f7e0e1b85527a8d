import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from corteza_ref.providers.prices import PriceTable, Rate, default_prices, estimate_cost

WHEN = datetime(2026, 6, 1, tzinfo=UTC)
PLAIN = {"input_tokens": 1000, "output_tokens": 100}
# Each rate is its own order of magnitude, so an amount spells out how every token was priced.
TABLE = PriceTable(
    {
        "m": Rate(input=1e6, output=1e8, cache_read=1e10, cache_write=1e12, cache_write_1h=1e14),
        "grok-m": Rate(input=1e6, output=1e8),
        "advisor": Rate(input=2e6, output=0),
    }
)
CHAT = {"prompt_tokens": 10, "completion_tokens": 5}
REASONED = CHAT | {"completion_tokens_details": {"reasoning_tokens": 4}}
ANTHROPIC = {"input_tokens": 10, "output_tokens": 5}


@pytest.mark.parametrize(
    ("raw", "amount"),
    [
        (ANTHROPIC | {"cache_read_input_tokens": 3, "cache_creation_input_tokens": 2}, 2_03_05_10),
        (
            ANTHROPIC | {"cache_creation_input_tokens": 3, "cache_creation": {"ephemeral_1h_input_tokens": 1}},
            1_02_00_05_10,
        ),
        (ANTHROPIC | {"input_tokens_details": {"cached_tokens": 3, "cache_write_tokens": 2}}, 2_03_05_05),
        (CHAT | {"prompt_tokens_details": {"cached_tokens": 3}}, 3_05_07),
        (CHAT | {"cache_read_input_tokens": 3}, 3_05_07),
        (REASONED | {"total_tokens": 15}, 5_10),
        (REASONED | {"total_tokens": 19}, 9_10),
        (CHAT | {"total_tokens": 22}, 12_10),
        (CHAT | {"total_tokens": 15, "completion_tokens_details": {"reasoning_tokens": 9}}, 5_10),
        (
            {
                "promptTokenCount": 10,
                "candidatesTokenCount": 5,
                "thoughtsTokenCount": 4,
                "toolUsePromptTokenCount": 2,
                "cachedContentTokenCount": 3,
                "totalTokenCount": 21,
            },
            3_09_09,
        ),
        ({"billed_units": ANTHROPIC, "tokens": PLAIN, "cached_tokens": 448}, 5_10),
        ({"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 3, "totalTokens": 18}, 3_05_10),
        (
            ANTHROPIC
            | {
                "iterations": [
                    ANTHROPIC | {"type": "message"},
                    {"type": "compaction", "input_tokens": 20, "output_tokens": 1},
                    {"type": "advisor_message", "model": "advisor", "input_tokens": 4, "output_tokens": 9},
                ]
            },
            6_38,
        ),
        ({"input_tokens": 0, "output_tokens": 0}, 0),
        ({"input_tokens": 10}, None),
        (CHAT | {"prompt_tokens_details": {"cached_tokens": 11}}, None),
        (ANTHROPIC | {"iterations": [ANTHROPIC | {"type": "advisor_message", "model": "unheard-of"}]}, None),
        (None, None),
    ],
)
def test_every_token_is_priced_once(raw, amount):
    assert estimate_cost(TABLE, raw, "m") == amount


def test_xai_reasoning_is_charged_even_without_a_total():
    assert estimate_cost(TABLE, REASONED, "grok-m") == 9_10


def test_cache_without_a_rate_is_unpriced():
    assert estimate_cost(TABLE, ANTHROPIC | {"cache_read_input_tokens": 1}, "grok-m") is None


def test_a_table_covers_decorated_ids_and_refuses_bad_rates():
    assert estimate_cost(TABLE, ANTHROPIC, "eu.acme.m-20250514-v1:0") == 5_10
    with pytest.raises(ValueError, match="'m'"):
        PriceTable({"m": Rate(-1, 1)})


def test_a_tables_fingerprint_follows_its_rates():
    one, same, other = (PriceTable({"m": Rate(1, output)}).fingerprints for output in (2, 2, 3))
    assert one == same
    assert one["table"] != other["table"]


@pytest.mark.parametrize(
    ("model", "provider", "amount"),
    [
        ("claude-sonnet-4-20250514", "anthropic", 0.0045),
        ("claude-sonnet-4@20250514", "vertex", 0.0045),
        ("claude-sonnet-4-20250514[1m]", None, 0.0045),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", "anthropic", 0.0045),
        ("arn:aws:bedrock:us-east-1:0:inference-profile/global.anthropic.claude-haiku-4-5-20251001-v1:0", None, 0.0015),
        ("models/gemini-2.5-pro", None, 0.00225),
        ("openai/gpt-5-mini", "openrouter", 0.00045),
        ("gpt-5-mini-2029-01-01", "openai", 0.00045),
        ("grok-3", "openai", 0.0045),
        ("grok-3", "my-gateway", 0.0045),
        ("deepseek-r1:8b", None, None),
        ("deepseek-r1", "ollama", None),
        ("claude-opus-4-6", "groq", None),
        ("unheard-of", "openai", None),
        (None, "openai", None),
    ],
)
def test_bundled_prices_find_the_model(model, provider, amount):
    assert estimate_cost(default_prices(), PLAIN, model, provider, WHEN) == amount


def test_bundled_prices_charge_cache_by_kind():
    cache = {"cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 3000}
    raw = PLAIN | cache | {"cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    expected = (1000 * 3 + 100 * 15 + 10_000 * 0.3 + 2000 * 3.75 + 1000 * 6) / 1e6
    assert estimate_cost(default_prices(), raw, "claude-sonnet-4-20250514", at=WHEN) == pytest.approx(expected)


def test_fingerprints_and_missing_counts_do_not_import_the_price_library():
    script = """
import sys
from corteza_ref.providers.prices import default_prices, estimate_cost
prices = default_prices()
assert prices.version.startswith("genai-prices 0.")
assert sorted(prices.fingerprints) == ["calculation", "table"]
assert estimate_cost(prices, {"input_tokens": 1}, "gpt-4o") is None
assert "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("amount", [float("nan"), float("inf"), -1.0])
def test_a_hosts_impossible_price_is_unknown(amount):
    assert estimate_cost(SimpleNamespace(price=lambda *_: amount), PLAIN, "m") is None
