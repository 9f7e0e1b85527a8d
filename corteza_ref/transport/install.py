"""The one line that a host adds."""

from typing import TYPE_CHECKING, Any, TypeVar

import httpx2

from ..audit.writer import Writer
from .recorder import Recorder
from .transports import AsyncRecordingTransport, RecordingTransport

if TYPE_CHECKING:
    from ..telemetry import TelemetryStore

Client = TypeVar("Client")

_WRAPPERS = {httpx2.Client: RecordingTransport, httpx2.AsyncClient: AsyncRecordingTransport}


def record_client(
    client: Client,
    writer: Writer | None = None,
    *,
    provider: str | None = None,
    telemetry: "TelemetryStore | None" = None,
    route: str | None = None,
) -> Client:
    """Record the model calls of an SDK client, sync or async, and return that client. See `Recorder` for the rest.

    Clients that share its HTTP client, such as those from `with_options`, are recorded too.
    """
    # Neither library offers a public way to wrap a transport once it is built. Building a new one instead would
    # lose the host's proxies, certificates and connection limits.
    http: Any = getattr(client, "_client", client)
    wrapper: Any = next((wrapper for kind, wrapper in _WRAPPERS.items() if isinstance(http, kind)), None)
    if wrapper is None:
        raise TypeError(
            f"record_client needs an SDK client that sends through httpx2, not {type(http).__module__}."
            f"{type(http).__name__}"
        )
    recorder = Recorder(writer, provider=provider, telemetry=telemetry, route=route)

    def wrapped(transport: Any) -> Any:
        return wrapper(transport.inner if isinstance(transport, wrapper) else transport, recorder)

    http._transport = wrapped(http._transport)
    http._mounts = {pattern: transport and wrapped(transport) for pattern, transport in http._mounts.items()}
    return client
