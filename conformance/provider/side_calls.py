"""Calls that agents make beside their model calls. These are answered, and are not logged."""

from __future__ import annotations

import base64
import struct

from .wires.common import CREATED, Json, text_at

_DIMENSIONS = 1536
_MOST_DIMENSIONS = 4096


def answer_side_call(method: str, path: str, body: Json) -> Json | None:
    """None if the path is not served."""
    parent, _, last = path.rpartition("/")
    if method == "GET" and last == "models":
        return {"object": "list", "data": [_model("test-model")], "has_more": False, "first_id": None, "last_id": None}
    if method == "GET" and parent.endswith("/models"):
        return _model(last)
    if method == "POST" and last in ("count_tokens", "input_tokens"):
        return {"object": "response.input_tokens", "input_tokens": 300}
    if method == "POST" and last == "embeddings":
        return _embeddings(body)
    return None


def _model(name: str) -> Json:
    """With the fields of both providers."""
    openai = {"object": "model", "created": CREATED, "owned_by": "corteza-conformance"}
    anthropic = {"type": "model", "created_at": "2025-06-15T00:00:00Z", "display_name": name, "lifecycle": "active"}
    return {"id": name, **openai, **anthropic}


def _embeddings(body: Json) -> Json:
    """They count no tokens, so a turn's total is the same whether or not the program adds them to it."""
    texts, wanted = body.get("input"), body.get("dimensions")
    number = len(texts) if isinstance(texts, list) and not all(isinstance(each, int) for each in texts) else 1
    size = wanted if isinstance(wanted, int) and 1 <= wanted <= _MOST_DIMENSIONS else _DIMENSIONS
    vector = [1.0] + [0.0] * (size - 1)
    packed = base64.b64encode(struct.pack(f"<{size}f", *vector)).decode()
    embedding = packed if body.get("encoding_format") == "base64" else vector
    return {
        "object": "list",
        "model": text_at(body, "model"),
        "data": [{"object": "embedding", "index": index, "embedding": embedding} for index in range(number)],
        "usage": {"prompt_tokens": 0, "total_tokens": 0},
    }
