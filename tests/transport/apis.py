"""The three APIs of the two SDKs, each with replies that report 11 input and 5 output tokens."""

import ssl
import sys
from operator import attrgetter
from typing import NamedTuple

import pytest

from tests.telemetry.replies import message, sse

anthropic = pytest.importorskip("anthropic")
openai = pytest.importorskip("openai")
# The library that the installed SDKs send through: `tox -e old-sdks` installs those that predate httpx2.
httpx = sys.modules[openai.DefaultHttpxClient.__base__.__module__.partition(".")[0]]

KEY = "header-" + "hush-hush"
HELLO = [{"role": "user", "content": "Tide at Rügen?"}]
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Api(NamedTuple):
    wire: str
    method: str
    arguments: dict
    reply: dict
    opening: str
    closing: str

    @property
    def sdk(self):
        return anthropic if self.wire == "messages" else openai

    def client(self, url, *, asynchronous=False, **options):
        prefix = "Async" if asynchronous else ""
        http = getattr(self.sdk, f"Default{prefix}HttpxClient")(trust_env=False, verify=_NO_CERTIFICATES)
        make = getattr(self.sdk, prefix + ("Anthropic" if self.sdk is anthropic else "OpenAI"))
        return make(**{"base_url": url, "api_key": KEY, "http_client": http} | options)

    def create(self, client, **arguments):
        return attrgetter(self.method)(client).create(**{"model": "asked"} | self.arguments | arguments)


_COUNTS = {"input_tokens": 11, "output_tokens": 5}
_CHAT = {"id": "r1", "model": "served", "usage": {"prompt_tokens": 11, "completion_tokens": 5}}
_RESPONSE = {"id": "r1", "object": "response", "model": "served", "status": "completed", "output": []}

MESSAGES = Api(
    "messages",
    "messages",
    {"max_tokens": 9, "messages": HELLO},
    message("served", id="r1", usage=_COUNTS),
    sse(
        {
            "type": "message_start",
            "message": message("served", [], id="r1", stop_reason=None, usage=_COUNTS | {"output_tokens": 1}),
        }
    ),
    sse(
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ),
)
CHAT = Api(
    "chat_completions",
    "chat.completions",
    {"messages": HELLO},
    _CHAT | {"choices": [{"message": {"content": "Ebb."}, "finish_reason": "stop"}]},
    sse(_CHAT | {"choices": [{"delta": {"content": "Ebb."}}], "usage": None}),
    sse({"choices": [{"delta": {}, "finish_reason": "stop"}]}, _CHAT | {"choices": []}, "[DONE]"),
)
RESPONSES = Api(
    "responses",
    "responses",
    {"input": HELLO},
    _RESPONSE | {"usage": _COUNTS},
    sse({"type": "response.created", "response": _RESPONSE | {"status": "in_progress"}}),
    sse({"type": "response.completed", "response": _RESPONSE | {"usage": _COUNTS}}),
)
each_api = pytest.mark.parametrize("api", [MESSAGES, CHAT, RESPONSES], ids=attrgetter("wire"))
