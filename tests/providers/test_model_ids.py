import pytest

from corteza_ref.providers.model_ids import family


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-6", "opus"),
        ("claude-3-5-haiku-20241022", "haiku"),
        ("claude-fable-5", "fable"),
        ("claude-mythos-preview", "mythos"),
        ("Claude-3.7-Sonnet", "sonnet"),
        ("claude-sonnet-4@20250514", "sonnet"),
        ("claude-3-5-sonnet-v2@20241022", "sonnet"),
        ("claude-opus-4-6[1m]", "opus"),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", "haiku"),
        ("anthropic/claude-3.7-sonnet:thinking", "sonnet"),
        ("databricks-claude-sonnet-4", "sonnet"),
        ("acme-prod-claude-sonnet-4", "sonnet"),
        ("claude3-opus", "opus"),
        ("claude-2.1", "claude-2.1"),
        ("opus-mt-en-de", "opus-mt-en-de"),
        ("qwen3-27b-claude-opus-distilled", "qwen3-27b-claude-opus-distilled"),
        ("gpt-4o-2024-08-06", "gpt-4o"),
        ("gpt-4o-20240806", "gpt-4o"),
        ("gpt-4o-2024-08-06-preview", "gpt-4o-2024-08-06-preview"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro"),
        ("grok-3", "grok-3"),
        ("llama3-8b-8192", "llama3-8b-8192"),
        ("build-20481399", "build-20481399"),
        ("", "unknown"),
        (None, "unknown"),
    ],
)
def test_family(model, expected):
    assert family(model) == expected
