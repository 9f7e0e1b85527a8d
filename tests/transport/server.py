"""A loopback provider that follows a script."""

import json
import threading
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """`parts` are bytes to send, or events to wait for. A status of None hangs up unanswered."""

    parts: list
    status: int | None = 200
    content_type: str = "application/json"
    gzip: bool = False
    reset: bool = False
    headers: dict = field(default_factory=dict)


def whole(body, status=200, **options):
    return Answer([json.dumps(body).encode()], status, **options)


def streamed(*parts, **options):
    encoded = [part.encode() if isinstance(part, str) else part for part in parts]
    return Answer(encoded, content_type="text/event-stream", **options)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.bodies = []
        self.stalled = False
        self.on_request = lambda: None

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(body)
        self.server.on_request()
        answer = self.server.script.popleft()
        if callable(answer):
            answer = answer(json.loads(body), self.headers)
        self.close_connection = answer.reset or answer.status is None
        if answer.status is None:
            return
        self.send_response(answer.status)
        headers = {"content-type": answer.content_type, "transfer-encoding": "chunked", "retry-after-ms": "1"}
        headers |= {"request-id": "req_1", "set-cookie": "session=1"} | answer.headers
        for name, value in (headers | ({"content-encoding": "gzip"} if answer.gzip else {})).items():
            self.send_header(name, value)
        self.end_headers()
        self._send_parts(answer)

    def _send_parts(self, answer):
        gzip = zlib.compressobj(wbits=31)
        for part in answer.parts:
            if isinstance(part, threading.Event):
                self.server.stalled |= not part.wait(60)
            else:
                self._send_chunk(gzip.compress(part) + gzip.flush(zlib.Z_SYNC_FLUSH) if answer.gzip else part)
        if answer.gzip:
            self._send_chunk(gzip.flush())
        if not answer.reset:
            self._send_chunk(b"")

    def _send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, format, *args):
        pass
