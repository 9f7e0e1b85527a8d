"""HTTP/1.1 on the loopback address, with a thread for each connection."""

from __future__ import annotations

import socket
import socketserver
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from ..evidence.served import ServedCall, json_object
from ..faults.model import Fault
from ..wording import shorten
from .environment import HOST
from .script import Script
from .service import Response, Service, answer_side_call, as_json, refusal
from .wires import WIRES

_MAX_BODY = 64 << 20
_TOO_LARGE = f"the body is larger than {_MAX_BODY >> 20} MiB"
_MAX_LINE = 4096
_MAX_UNSERVED = 5


class Provider:
    """Serves from entering until leaving. With an `audit_dir`, each call is logged with the sizes of its streams."""

    def __init__(
        self, script: Script | None = None, faults: Iterable[Fault] = (), audit_dir: Path | None = None
    ) -> None:
        self.service = Service(script or Script(), faults, audit_dir)

    def __enter__(self) -> Self:
        self._server = _Server(self.service)
        self.url = f"http://{HOST}:{self._server.server_address[1]}"
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()

    @property
    def calls(self) -> list[ServedCall]:
        return list(self.service.calls)

    @property
    def notes(self) -> list[str]:
        """Where the provider could not give the program what it asked for."""
        unserved = [f"The provider does not serve {each}." for each in sorted(self._server.unserved)]
        return unserved + self.service.speaker.notes


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, service: Service) -> None:
        super().__init__((HOST, 0), _Handler)
        self.service = service
        self.unserved: set[str] = set()
        self._connections: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, name="corteza-provider", daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client may hang up at any time
            super().handle_error(request, client_address)

    def stop(self) -> None:
        self._stopping = True
        socket.create_connection((HOST, self.server_address[1])).close()  # wakes the thread, which never polls
        self._thread.join()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        try:
            path, body = unquote(urlsplit(self.path).path).rstrip("/"), self._body()
        except (ValueError, zlib.error) as error:
            self.close_connection = True
            self._send(refusal(400, f"the request cannot be read: {error}"))
        else:
            self._send(self._route(path, body))

    do_GET = do_DELETE = do_PUT = do_PATCH = do_POST  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _route(self, path: str, body: bytes) -> Response:
        wire = next((wire for ending, wire in WIRES.items() if path.endswith(ending)), None)
        if wire and self.command == "POST":
            return self.server.service.answer(wire, body)
        if answer := answer_side_call(self.command, path, json_object(body) or {}):
            return as_json(answer)
        asked = f"{self.command} {shorten(path, 100)}"
        if len(self.server.unserved) < _MAX_UNSERVED:
            self.server.unserved.add(asked)
        return refusal(404, f"{asked} is not served")

    def _body(self) -> bytes:
        is_chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        body = b"".join(self._chunks()) if is_chunked else self._read(int(self.headers.get("content-length", 0)), 0)
        encoding = self.headers.get("content-encoding", "identity").lower()
        if encoding in ("gzip", "deflate"):
            body = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, _MAX_BODY + 1)  # either header
        elif encoding != "identity":
            raise ValueError("only gzip and deflate bodies can be decompressed")
        if len(body) > _MAX_BODY:
            raise ValueError(_TOO_LARGE)
        return body

    def _chunks(self) -> Iterator[bytes]:
        total = 0
        while size := int(self.rfile.readline(_MAX_LINE).partition(b";")[0], 16):
            yield self._read(size, total)
            self.rfile.readline(_MAX_LINE)
            total += size
        while self.rfile.readline(_MAX_LINE).strip():
            pass  # trailers

    def _read(self, size: int, so_far: int) -> bytes:
        if not 0 <= size <= _MAX_BODY - so_far:
            raise ValueError(_TOO_LARGE)
        data = self.rfile.read(size)
        if len(data) < size:
            raise ValueError("the body ends early")
        return data

    def _send(self, response: Response) -> None:
        self.send_response(response.status)
        if response.status in (429, 500):
            self.send_header("retry-after-ms", "1")  # the SDKs then skip their back-off
            self.send_header("retry-after", "0")
        if response.is_stream:
            self.send_header("content-type", "text/event-stream; charset=utf-8")
            self.send_header("transfer-encoding", "chunked")
            pieces = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in (*response.pieces, b"")]
        else:
            (body,) = response.pieces
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            pieces = [body[: len(body) // 2], body[len(body) // 2 :]]
        self.end_headers()
        self.close_connection |= response.is_cut
        self.wfile.writelines(pieces[: len(pieces) // 2] if response.is_cut else pieces)
