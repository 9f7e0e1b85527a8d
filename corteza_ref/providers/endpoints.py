"""Which URLs are model calls, on which wire, and who serves them."""

import json
import re
from typing import NamedTuple

from .model_ids import identifier
from .values import at

# Bedrock and Vertex name the model in the path. Token counting, batches and Assistants threads generate nothing here.
_WIRE_OF_PATH = {
    r"(?:/v1|^)/messages": "messages",
    r"/model/(?P<model>.+)/invoke(?:-with-response-stream)?": "messages",
    r"/anthropic/models/(?!count-tokens)(?P<model>[^/]+):(?:rawPredict|streamRawPredict)": "messages",
    r"/chat/completions": "chat_completions",
    r"/completions": "completions",
    r"/responses(?:/compact)?": "responses",
}
_PROVIDER_OF_HOST = {
    r"api\.anthropic\.com": "anthropic",
    r"api\.openai\.com": "openai",
    r"api\.x\.ai": "xai",
    r"api\.groq\.com": "groq",
    r"api\.deepseek\.com": "deepseek",
    r"api\.mistral\.ai": "mistral",
    r"api\.together\.xyz": "together",
    r"api\.fireworks\.ai": "fireworks",
    r"api\.cohere\.(?:ai|com)": "cohere",
    r"openrouter\.ai": "openrouter",
    r"azure\.com": "azure",
    r"(?:generativelanguage|aiplatform)\.googleapis\.com": "google",
    r"bedrock-runtime\.[a-z0-9-]+\.amazonaws\.com": "bedrock",
}


class Endpoint(NamedTuple):
    provider: str
    wire: str
    model: str | None = None

    def asked_by(self, body: bytes) -> "Endpoint":
        """The same, with the model that this request body names."""
        try:
            return self._replace(model=self.model or identifier(at(json.loads(body), "model")))
        except (ValueError, RecursionError):
            return self


def model_endpoint(host: str, path: str) -> Endpoint | None:
    """What a POST to this URL calls, if a model. An unknown host is put down to the provider whose wire it speaks."""
    for pattern, wire in _WIRE_OF_PATH.items():
        if found := re.search(rf"{pattern}\Z", path):
            providers = (name for suffix, name in _PROVIDER_OF_HOST.items() if re.search(rf"\b{suffix}\Z", host))
            provider = next(providers, "anthropic" if wire == "messages" else "openai")
            return Endpoint(provider, wire, found.groupdict().get("model"))
    return None
