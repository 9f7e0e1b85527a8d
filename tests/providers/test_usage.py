import pytest
from hypothesis import given

from corteza_ref.providers.billing import charges
from corteza_ref.providers.reply import Billing
from corteza_ref.providers.usage import normalise_usage
from tests.providers.junk import junk

KEYS = ["input_tokens", "output_tokens", "total_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (
            {"input_tokens": 4, "output_tokens": 12, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 7},
            [4, 12, 16, 90, 7],
        ),
        (
            {
                "prompt_tokens": 9,
                "completion_tokens": 2,
                "total_tokens": 50,
                "prompt_tokens_details": {"cached_tokens": 3},
            },
            [9, 2, 11, 3, None],
        ),
        (
            {
                "input_tokens": 9,
                "output_tokens": 2,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 5},
            },
            [9, 2, 11, 0, 5],
        ),
        ({"input_tokens": 0, "prompt_tokens": 5, "output_tokens": 0}, [0, 0, 0, None, None]),
        ({"input_tokens": None, "prompt_tokens": 5, "total_tokens": 8}, [5, None, 8, None, None]),
        ({"promptTokenCount": 10, "candidatesTokenCount": 4, "cachedContentTokenCount": 6}, [10, 4, 14, 6, None]),
        (
            {"tokens": {"input_tokens": 496.0, "output_tokens": 6.0}, "billed_units": {"input_tokens": 1}},
            [496, 6, 502, None, None],
        ),
        ({"eval_count": 5}, [None, 5, None, None, None]),
        ({"inputTokens": 3, "outputTokens": 1, "cacheReadInputTokens": 8}, [3, 1, 4, 8, None]),
        ({"input_tokens": True, "output_tokens": "7", "total_tokens": -1}, [None] * 5),
        ({"input_tokens": float("nan"), "output_tokens": 1.5, "total_tokens": 10**400}, [None] * 5),
        (None, [None] * 5),
    ],
)
def test_counts_are_the_providers_own(raw, expected):
    usage = normalise_usage(raw)
    assert [usage[key] for key in KEYS] == expected
    assert all(usage[key] is None or type(usage[key]) is int for key in KEYS)


def test_cache_creation_is_an_object_or_null():
    by_ttl = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 7}
    assert normalise_usage({"cache_creation": by_ttl})["cache_creation"] == by_ttl
    assert normalise_usage({"cache_creation_input_tokens": 7})["cache_creation"] is None
    assert normalise_usage({"cache_creation": 7})["cache_creation"] is None


@given(junk)
def test_junk_gives_the_six_keys_and_consistent_charges(raw):
    assert list(normalise_usage(raw)) == [*KEYS, "cache_creation"]
    for charge in charges(raw, "m", Billing()) or []:
        assert charge.cache_read_tokens + charge.cache_write_tokens <= charge.input_tokens
