"""Decides which turn and which logical request each HTTP request belongs to."""

import logging
import re
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus
from weakref import WeakSet

from ..audit.current import enclosing_turn
from ..audit.writer import Writer
from ..interrupts import raise_if_interrupt
from ..providers.endpoints import SIDE_WIRES, UNMETERED, Endpoint, model_endpoint, premium_region, provider_of
from ..providers.model_ids import identifier
from ..providers.reply import Reply
from .call import Call
from .exchange import Exchange
from .libraries import class_name

if TYPE_CHECKING:
    import httpx2

    from ..telemetry import TelemetryStore

_log = logging.getLogger("corteza_ref.telemetry")
# The SDKs retry in the thread or task that made the call, so a retry continues the latest call of its context.
_latest: ContextVar[Call | None] = ContextVar("corteza_call", default=None)


class Recorder:
    """A call made inside `with writer.turn()` joins that turn. Any other gets a turn of its own on `writer`.

    `provider` replaces the one guessed from the URL. With `telemetry`, each attempt is also counted there on `route`.
    """

    def __init__(
        self,
        writer: Writer | None = None,
        *,
        provider: str | None = None,
        telemetry: "TelemetryStore | None" = None,
        route: str | None = None,
    ) -> None:
        if not isinstance(writer, Writer | None):
            raise TypeError(f"calls are recorded on a Writer, not {class_name(writer)}")
        if telemetry is not None and not hasattr(telemetry, "record"):
            raise TypeError(f"calls are counted in a TelemetryStore, not {class_name(telemetry)}")
        if route and identifier(route) is None:
            raise ValueError(f"a route needs a short, printable name: {route!r}")
        self._writer = writer or Writer()
        self._provider = provider
        self._telemetry = telemetry
        self._route = route
        self._telemetry_has_failed = False
        self._calls: WeakSet[Call] = WeakSet()

    def endpoint_of(self, request: "httpx2.Request") -> Endpoint | None:
        endpoint = model_endpoint(request.url.host, request.url.path) if request.method == "POST" else None
        return endpoint._replace(provider=self._provider) if endpoint and self._provider else endpoint

    def begin(self, request: "httpx2.Request", endpoint: Endpoint) -> Exchange:
        """Write the start of an attempt."""
        call = _latest.get()
        is_retry = request.headers.get("x-stainless-retry-count", "0") != "0"
        if call is None or not call.continues(endpoint, is_retry=is_retry):
            if call is not None:
                call.settle()
            call = Call(endpoint, enclosing_turn(), self._writer)
            self._calls.add(call)
            _latest.set(call)
        # A payload is text, which an uploaded file is not. Hosted agents' sessions are set up with credentials.
        is_kept = endpoint.wire != UNMETERED and not request.headers.get("content-type", "").startswith("multipart/")
        try:
            attempt = call.request.attempt(request.content if is_kept else b"", headers=_with_url_secrets(request))
            return Exchange(call, attempt, self._count, premium_region(request.url.host, endpoint.model))
        except BaseException as interrupt:
            call.interrupted(interrupt)
            raise

    def settle(self) -> None:
        """The client is closing, so no retry will come."""
        for call in list(self._calls):
            call.settle()

    def _count(self, endpoint: Endpoint, reply: Reply) -> None:
        if self._telemetry is None:
            return
        from ..telemetry import DEFAULT_ROUTE, Generation

        try:
            generation = Generation.from_reply(reply, endpoint.provider, requested_model=endpoint.model)
            self._telemetry.record(generation, self._route or DEFAULT_ROUTE, drift=endpoint.wire not in SIDE_WIRES)
        except Exception as error:
            raise_if_interrupt(error)
            if not self._telemetry_has_failed:
                _log.warning("Model calls are going uncounted: %s", error)
            self._telemetry_has_failed = True


class SelectiveRecorder(Recorder):
    """For clients that may call any service. Others too have paths such as `/v1/messages`, so a path is not enough."""

    def endpoint_of(self, request: "httpx2.Request") -> Endpoint | None:
        endpoint = super().endpoint_of(request)
        if endpoint is None:
            return None
        is_from_sdk = re.match("(?:Async)?(?:Azure)?(?:OpenAI|Anthropic)", request.headers.get("user-agent", ""))
        if is_from_sdk or endpoint.model or provider_of(request.url.host, request.url.path):
            return endpoint
        try:
            return endpoint if endpoint.asked_by(request.content).model else None
        except RuntimeError:  # a body that is streamed, and not ours to read
            return None


def _with_url_secrets(request: "httpx2.Request") -> dict[str, str]:
    """What the writer must scrub from error messages. Any query value may be a key, whatever it is called."""
    url = request.url
    values = [pair.partition("=")[2] for pair in url.query.decode().split("&")]
    values += url.userinfo.decode().split(":")
    return {**request.headers, "url-secrets": " ".join([*values, *map(unquote_plus, values)])}
