"""Answers each model call, rightly or with a fault, and logs it. It knows nothing of sockets."""

from __future__ import annotations

import base64
import json
import re
import struct
import threading
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..evidence.served import Counts, ServedCall, json_object, member_digests
from ..faults.model import Answer, Fault
from ..faults.places import stream_sizes
from .script import Script, Speaker
from .wires.common import CREATED, Json, Reply, ToolCall, Wire, text_at

# For each status: Anthropic's name for the error, and OpenAI's code.
_ERRORS = {
    400: ("invalid_request_error", "invalid_request"),
    404: ("not_found_error", "unknown_url"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
    500: ("api_error", "server_error"),
}
_ID_PREFIXES = {"messages": "msg_", "chat_completions": "chatcmpl-", "responses": "resp_"}
_DATE_OR_LATEST = re.compile(r"-(\d{4}-?\d\d-?\d\d|latest)$")

_DIMENSIONS = 1536
_MOST_DIMENSIONS = 4096


class Response(NamedTuple):
    status: int
    pieces: list[bytes]
    is_stream: bool = False
    is_cut: bool = False  # the connection drops halfway


def as_json(value: Json, status: int = 200) -> Response:
    return Response(status, [json.dumps(value).encode()])


def refusal(status: int, message: str) -> Response:
    """In a shape that the clients of both providers read."""
    kind, code = _ERRORS[status]
    error = {"type": kind, "code": code, "param": None, "message": f"corteza-conformance: {message}"}
    return as_json({"type": "error", "error": error}, status)


class Service:
    def __init__(self, script: Script, faults: Iterable[Fault], audit_dir: Path | None) -> None:
        self.calls: list[ServedCall] = []
        self.faults = list(faults)
        self.speaker = Speaker(script)
        self._audit_dir = audit_dir
        self._called_before: dict[str | None, frozenset[str]] = {}  # by the id of a reply
        self._lock = threading.Lock()

    def answer(self, wire: Wire, raw: bytes) -> Response:
        """The call is in the log before any of its reply is sent."""
        with self._lock:
            sizes, number = stream_sizes(self._audit_dir) if self._audit_dir else {}, len(self.calls) + 1
            body, fault = json_object(raw), next((each.answer for each in self.faults if _covers(each, number)), None)
            call = ServedCall(
                number=number,
                wire=wire.name,
                requested_model=text_at(body, "model"),
                body_hash=sha256(raw).hexdigest(),
                members=member_digests(raw),
                stream_sizes=sizes,
                http_status=200,
                whole=False,
                faulted=fault is not None,
            )
            if body is None:
                response = refusal(400, "the body is not a JSON object")
            elif fault in ("429", "500"):
                response = refusal(int(fault), "this fault was injected")
            else:
                call, response = self._reply(wire, body, call, fault)
            self.calls.append(structs.replace(call, http_status=response.status))
            return response

    def _reply(self, wire: Wire, body: Json, call: ServedCall, fault: Answer | None) -> tuple[ServedCall, Response]:
        question, is_cut = wire.question(body), fault == "cut"
        called = question.called | self._called_before.get(question.continues, frozenset())
        content = self.speaker.content_for(structs.replace(question, called=called), arrives=not is_cut)
        counts = () if fault == "no-usage" else wire.counts_reported(body, _counts_of(call.number))
        reply = Reply(
            id=f"{_ID_PREFIXES[wire.name]}corteza{call.number:04}",
            model=_model_for(call, fault),
            content=content,
            counts=counts[-1] if counts else None,
        )
        if isinstance(content, ToolCall):
            self._called_before[reply.id] = called | {content.name}
        is_stream = bool(body.get("stream"))
        pieces = list(wire.events(body, reply)) if is_stream else as_json(wire.whole(body, reply)).pieces
        call = structs.replace(call, whole=not is_cut, response_id=reply.id, model=reply.model, counts=counts)
        return call, Response(200, pieces, is_stream, is_cut)


def _covers(fault: Fault, number: int) -> bool:
    return fault.occurrence <= number < fault.occurrence + (fault.attempts or 1)


def _counts_of(number: int) -> Counts:
    """Unlike each other, and unlike those of any other call, so that a count in the wrong place shows."""
    return Counts(300 + 17 * number, 60 + 5 * number, 128 + 3 * number, 30 + 2 * number, 10 + number)


def _model_for(call: ServedCall, fault: Answer | None) -> str:
    """As a rule the model asked for, since a program may have prices for no other."""
    asked = call.requested_model or "unnamed"
    date = "20990101" if call.wire == "messages" else "2099-01-01"
    return f"{_DATE_OR_LATEST.sub('', asked)}-{date}" if fault == "other-model" else asked


def answer_side_call(method: str, path: str, body: Json) -> Json | None:
    """Agents make these beside their model calls, and they are not logged. None if the path is not served."""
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
