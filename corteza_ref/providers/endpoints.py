"""Which URLs are billed calls, on which wire, and who serves them."""

import json
import re
from functools import lru_cache
from typing import NamedTuple

from ..interrupts import raise_if_interrupt
from .bundled_prices import provider_at
from .model_ids import identifier
from .values import at

# Work that is billed later, or by a measure that the reply does not give.
UNMETERED = "unmetered"
# Calls beside the conversation. That they use other models is no drift.
SIDE_WIRES = ("embeddings", "images", "audio", "rerank", "decisions", UNMETERED)

# Bedrock and Google name the model in the path. Token counting, moderation, files and administration are free.
_WIRE_OF_PATH = {
    r"(?:/v1|^)/messages": "messages",
    r"/model/(?P<model>.+)/invoke(?:-with-response-stream)?": "messages",
    r"/anthropic/models/(?!count-tokens)(?P<model>[^/]+):(?:rawPredict|streamRawPredict)": "messages",
    r"/chat/completions": "chat_completions",
    r"/completions|/v1/complete": "completions",
    r"/responses(?:/compact)?": "responses",
    r"/decisions": "decisions",
    r"/models/(?P<model>[^/]+):(?:generateContent|streamGenerateContent)": "gemini",
    r"/model/(?P<model>.+)/converse(?:-stream)?": "converse",
    r"/v[12]/chat": "cohere",
    r"/api/(?:chat|generate)": "ollama",
    r"/embed(?:dings)?|/models/(?P<model>[^/]+):(?:embedContent|batchEmbedContents)": "embeddings",
    r"/images/(?:generations|edits|variations)": "images",
    r"/audio/(?:speech|transcriptions|translations)": "audio",
    r"/rerank": "rerank",
    r"/(?:batches|containers|dreams|ocr|interactions|cachedContents|fine_tuning/jobs|graders/run)": UNMETERED,
    r"/videos(?:/generations|/edits|/extensions|/[^/]+/remix)?|/vector_stores/[^/]+/search": UNMETERED,
    r"/(?:threads|threads/[^/]+|evals/[^/]+)/runs(?:/[^/]+/submit_tool_outputs)?": UNMETERED,
    r"/(?:v1|agents|chatkit|live)/sessions(?:/[^/]+/(?:events|accept|fork))?": UNMETERED,
    r"/realtime/calls(?:/[^/]+/accept)?|/deployments/[^/]+/run|/automations/[^/]+/invocations": UNMETERED,
    r"/models/(?!count-tokens)(?P<model>[^/]+):(?:predict\w*|\w+Predict|batchGenerateContent)": UNMETERED,
}
# The price table knows further hosts. These have other names there or none, or are too common to wait for its import.
_PROVIDER_OF_HOST = {
    r"api\.anthropic\.com": "anthropic",
    r"api\.openai\.com": "openai",
    r"api\.x\.ai": "xai",
    r"api\.groq\.com": "groq",
    r"api\.deepseek\.com": "deepseek",
    r"mistral\.ai": "mistral",
    r"api\.together\.(?:xyz|ai)": "together",
    r"api\.fireworks\.ai": "fireworks",
    r"api\.cohere\.(?:ai|com)": "cohere",
    r"openrouter\.ai": "openrouter",
    r"azure\.com": "azure",
    r"(?:generativelanguage|aiplatform)\.googleapis\.com": "google",
    r"bedrock-(?:runtime|mantle)[a-z0-9.-]*\.(?:amazonaws\.com|api\.aws)": "bedrock",
    r"aliyuncs\.com": "alibaba",
    r"deepinfra\.com": "deepinfra",
    r"nebius\.(?:ai|com)": "nebius",
    r"api\.nvidia\.com": "nvidia",
    r"ollama\.com": "ollama",
    r"sambanova\.ai": "sambanova",
    r"siliconflow\.(?:cn|com)": "siliconflow",
}
# Wires that only one provider speaks.
PROVIDER_OF_WIRE = {"gemini": "google", "cohere": "cohere", "ollama": "ollama", "converse": "bedrock"}
# Hosts that charge more than the list price, and for which models.
_REGIONAL_PREMIUMS = {
    r"([a-z0-9-]+)-aiplatform\.googleapis\.com": r"claude-(?!3|(?:opus|sonnet)-4(?:-1)?(?:@|$))",
    r"aiplatform\.([a-z]+)\.rep\.googleapis\.com": "claude-",
    r"([a-z]+)\.api\.openai\.com": r"gpt-(?:5\.[4-9]|[6-9])",
}
_MODEL_IN_FORM = re.compile(rb'; name="model"\r\n\r\n([^\r]*)')


class Endpoint(NamedTuple):
    provider: str
    wire: str
    model: str | None = None

    def asked_by(self, body: bytes) -> "Endpoint":
        """The same, with the model that this request body names, be it JSON or a form with a file."""
        try:
            field = _MODEL_IN_FORM.search(body) if body.startswith(b"--") else None
            named = field[1].decode() if field else at(json.loads(body), "model")
        except (ValueError, RecursionError) as error:
            raise_if_interrupt(error)
            return self
        return self._replace(model=self.model or identifier(named))


@lru_cache(maxsize=256)
def model_endpoint(host: str, path: str) -> Endpoint | None:
    """What a POST to this URL calls, if it is billed. An unknown host is put down to the provider of its wire."""
    for pattern, wire in _WIRE_OF_PATH.items():
        if found := re.search(rf"(?:{pattern})\Z", path):
            default = PROVIDER_OF_WIRE.get(wire, "anthropic" if wire == "messages" else "openai")
            return Endpoint(provider_of(host, path) or default, wire, found.groupdict().get("model"))
    return None


def premium_region(host: str, model: str | None) -> str | None:
    """The region in the host's name, if the model costs more there. The reply will not say."""
    for hosts, models in _REGIONAL_PREMIUMS.items():
        if (found := re.fullmatch(hosts, host)) and re.match(models, model or ""):
            return found[1]
    return None


def provider_of(host: str, path: str) -> str | None:
    """Who serves this URL, if that is known."""
    for suffix, name in _PROVIDER_OF_HOST.items():
        if re.search(rf"\b{suffix}\Z", host):
            return name
    if not re.search(r"\.[a-z]", host):  # an address or a local name
        return None
    return provider_at(f"https://{host}{path}") or ("huggingface" if host.endswith(".huggingface.co") else None)
