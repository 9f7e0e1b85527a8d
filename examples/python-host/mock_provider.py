"""A stand-in for the Messages API on a loopback port. It is overloaded once, then calls a tool, then answers."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import anthropic


@contextmanager
def mock_provider() -> Iterator[anthropic.Anthropic]:
    """An ordinary SDK client that reaches only the mock."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        without_proxies = anthropic.DefaultHttpxClient(trust_env=False)
        try:
            with anthropic.Anthropic(base_url=url, api_key="unused", http_client=without_proxies) as client:
                yield client
        finally:
            server.shutdown()


class _Server(HTTPServer):
    overloaded = True


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        overloaded, self.server.overloaded = self.server.overloaded, False
        self.send_response(529 if overloaded else 200)
        self.send_header("content-type", "application/json" if overloaded else "text/event-stream")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        if overloaded:
            self.wfile.write(b'{"type": "error", "error": {"type": "overloaded_error", "message": "Try again."}}')
            return
        for event in _events(request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _events(request: dict[str, Any]) -> list[dict[str, Any]]:
    latest = request["messages"][-1]["content"]
    block: dict[str, Any]
    if isinstance(latest, str):
        port = latest.strip("?. ").rpartition(" ")[2]
        block = {"type": "tool_use", "id": "toolu_1", "name": "high_water", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"port": port})}
        stop_reason = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": f"High water: {latest[0]['content']}"}
        stop_reason = "end_turn"
    usage = {"input_tokens": 100 * len(request["messages"]), "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]
