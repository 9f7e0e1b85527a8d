from urllib.parse import urlsplit

import pytest

from corteza_ref.providers.endpoints import model_endpoint

VERTEX = "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("api.anthropic.com/v1/messages", ("anthropic", "messages", "asked")),
        ("api.x.ai/v1/chat/completions", ("xai", "chat_completions", "asked")),
        ("team.openai.azure.com/openai/v1/responses", ("azure", "responses", "asked")),
        ("gateway.test/v1/chat/completions", ("openai", "chat_completions", "asked")),
        (
            "bedrock-runtime.us-east-1.amazonaws.com/model/us.acme.m-v1:0/invoke",
            ("bedrock", "messages", "us.acme.m-v1:0"),
        ),
        (f"{VERTEX}/claude-opus-4-6:streamRawPredict", ("google", "messages", "claude-opus-4-6")),
        (f"{VERTEX}/count-tokens:rawPredict", None),
        ("api.anthropic.com/v1/messages/count_tokens", None),
        ("api.anthropic.com/v1/messages/batches", ("anthropic", "unmetered", "asked")),
        ("api.z.ai/api/paas/v4/chat/completions", ("zai", "chat_completions", "asked")),
        ("api.deepinfra.com/v1/openai/chat/completions", ("deepinfra", "chat_completions", "asked")),
        ("router.huggingface.co/groq/v1/chat/completions", ("huggingface_groq", "chat_completions", "asked")),
        ("router.huggingface.co/v1/chat/completions", ("huggingface", "chat_completions", "asked")),
        ("127.0.0.1/v1beta/models/gemini-2.5-pro:streamGenerateContent", ("google", "gemini", "gemini-2.5-pro")),
        ("127.0.0.1/model/acme.m/converse-stream", ("bedrock", "converse", "acme.m")),
        ("api.openai.com/v1/embeddings", ("openai", "embeddings", "asked")),
        ("api.openai.com/v1/threads/t1/runs", ("openai", "unmetered", "asked")),
        ("api.openai.com/v1/moderations", None),
        ("api.openai.com/v1/threads/t1/messages", None),
        ("api.openai.com/v1/responses/r1/cancel", None),
    ],
)
def test_model_calls_are_told_from_other_requests(url, expected):
    parts = urlsplit(f"//{url}")
    endpoint = model_endpoint(parts.hostname, parts.path)
    assert (endpoint and endpoint.asked_by(b'{"model": "asked"}')) == expected
