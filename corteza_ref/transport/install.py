"""The one line that a host adds."""

import importlib
import inspect
from contextlib import ExitStack
from functools import wraps
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from ..audit.writer import Writer
from .libraries import LIBRARIES, class_name, library_of
from .recorder import Recorder, SelectiveRecorder
from .transports import AsyncRecordingTransport, RecordingTransport

if TYPE_CHECKING:
    from ..telemetry import TelemetryStore

Client = TypeVar("Client")


def record_client(
    client: Client,
    writer: Writer | None = None,
    *,
    provider: str | None = None,
    telemetry: "TelemetryStore | None" = None,
    route: str | None = None,
) -> Client:
    """Record the model calls of an SDK or HTTP client, sync or async, and return it. See `Recorder` for the rest.

    Clients that share its HTTP client, such as those from `with_options`, are recorded too.
    """
    # Neither library offers a public way to wrap a transport once it is built. Building a new one instead would
    # lose the host's proxies, certificates and connection limits.
    http: Any = getattr(client, "_client", client)
    wrapper = _wrapper_for(http, client)
    recorder = Recorder(writer, provider=provider, telemetry=telemetry, route=route)

    def wrapped(transport: Any) -> Any:
        return wrapper(transport.inner if isinstance(transport, wrapper) else transport, recorder)

    http._transport = wrapped(http._transport)
    http._mounts = {pattern: transport and wrapped(transport) for pattern, transport in http._mounts.items()}
    return client


def record_all_clients(
    writer: Writer | None = None, *, telemetry: "TelemetryStore | None" = None, route: str | None = None
) -> ExitStack:
    """Record the model calls of every httpx and httpx2 client in the process, until the result is closed.

    This is for libraries that build their own clients. One that `record_client` was given keeps its settings.
    """
    recorder = SelectiveRecorder(writer, telemetry=telemetry, route=route)
    undo = ExitStack()
    undo.callback(recorder.settle)
    for library in (importlib.import_module(name) for name in LIBRARIES if find_spec(name)):
        for kind, wrapper in ((library.Client, RecordingTransport), (library.AsyncClient, AsyncRecordingTransport)):
            undo.callback(setattr, kind, "_transport_for_url", kind._transport_for_url)
            _wrap_every_transport(kind, wrapper, recorder)
    return undo


def _wrap_every_transport(kind: Any, wrapper: Any, recorder: Recorder) -> None:
    choose = inspect.unwrap(kind._transport_for_url)  # so that the latest call's settings replace any earlier one's

    @wraps(choose)
    def choose_recorded(client: object, url: object) -> Any:
        transport = choose(client, url)
        return transport if isinstance(transport, wrapper) else wrapper(transport, recorder)

    kind._transport_for_url = choose_recorded


def _wrapper_for(http: object, client: object) -> Any:
    library = library_of(http)
    if library is None or not isinstance(http, library.Client | library.AsyncClient):
        raise TypeError(
            f"record_client needs an httpx or httpx2 client, or an SDK client that holds one, not {class_name(client)}."
            " Give a framework a recorded client, or use record_all_clients."
        )
    if class_name(http).startswith("langchain"):
        raise TypeError(
            "LangChain shares this HTTP client among all its models, and sends their sync and async calls through"
            " different ones. Give the model recorded clients of its own, as http_client and http_async_client,"
            " or use record_all_clients."
        )
    return RecordingTransport if isinstance(http, library.Client) else AsyncRecordingTransport
