"""httpx and httpx2 transports that show each billed call to a `Recorder`, and pass on every chunk as it arrives."""

import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from .exchange import Exchange
from .libraries import class_name, library_of
from .recorder import Recorder

_BEING_RECORDED = "corteza_being_recorded"

if TYPE_CHECKING:
    _EitherTransport = Any  # so that a host's type checker accepts these for a client of either library
else:
    _EitherTransport = object


class _Wrapper(_EitherTransport):  # type: ignore[misc]
    def __init__(self, inner: Any, recorder: Recorder, method: str) -> None:
        if not hasattr(inner, method):
            raise TypeError(f"{type(self).__name__} needs a transport with {method}, which {class_name(inner)} lacks")
        if not isinstance(recorder, Recorder):
            raise TypeError(f"{type(self).__name__} needs a Recorder, not {class_name(recorder)}")
        self.inner = inner
        self._recorder = recorder

    def _library_for(self, request: object) -> ModuleType:
        """Refuse now what would otherwise fail once the provider had answered."""
        library = library_of(request)
        if library is None:
            raise TypeError(f"only httpx and httpx2 requests can be recorded, not {class_name(request)}")
        if library_of(self.inner) not in (library, None):
            raise TypeError(f"{class_name(self.inner)} cannot send the requests of an {library.__name__} client")
        return library


class RecordingTransport(_Wrapper):
    def __init__(self, inner: Any, recorder: Recorder) -> None:
        super().__init__(inner, recorder, "handle_request")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def handle_request(self, request: Any) -> Any:
        library = self._library_for(request)
        endpoint = self._recorder.endpoint_of(request)
        if endpoint is None or _BEING_RECORDED in request.extensions:
            return self.inner.handle_request(request)
        exchange = self._recorder.begin(request, endpoint.asked_by(request.read()))
        with exchange.watching(), _marked(request):
            response = self.inner.handle_request(request)
        return _stream_class(_Body, library.SyncByteStream)(response, exchange).as_response(library)

    def close(self) -> None:
        self._recorder.settle()
        self.inner.close()


class AsyncRecordingTransport(_Wrapper):
    def __init__(self, inner: Any, recorder: Recorder) -> None:
        super().__init__(inner, recorder, "handle_async_request")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def handle_async_request(self, request: Any) -> Any:
        library = self._library_for(request)
        endpoint = self._recorder.endpoint_of(request)
        if endpoint is None or _BEING_RECORDED in request.extensions:
            return await self.inner.handle_async_request(request)
        exchange = self._recorder.begin(request, endpoint.asked_by(await request.aread()))
        with exchange.watching(), _marked(request):
            response = await self.inner.handle_async_request(request)
        return _stream_class(_AsyncBody, library.AsyncByteStream)(response, exchange).as_response(library)

    async def aclose(self) -> None:
        self._recorder.settle()
        await self.inner.aclose()


@contextmanager
def _marked(request: Any) -> Iterator[None]:
    """A host's own transport may lie between two of ours, and the inner one must not count the call again."""
    request.extensions[_BEING_RECORDED] = True
    try:
        yield
    finally:
        request.extensions.pop(_BEING_RECORDED, None)


@cache
def _stream_class(body: type, byte_stream: type) -> type["_WatchedBody"]:
    """A client reads a body only if it descends from its own library's stream class."""
    return type(body.__name__, (body, byte_stream), {})


class _WatchedBody:
    def __init__(self, response: Any, exchange: Exchange) -> None:
        self._response = response
        self._exchange = exchange
        exchange.answered(response.status_code, response.headers)
        # This also runs if the host drops the stream, or exits, without closing it.
        self._end = weakref.finalize(self, exchange.closed)

    def as_response(self, library: ModuleType) -> Any:
        """The body is decompressed once, here, so the headers that describe its compressed form go."""
        headers = self._response.headers.copy()
        if headers.pop("content-encoding", None):
            headers.pop("content-length", None)
        return library.Response(
            self._response.status_code, headers=headers, stream=self, extensions=self._response.extensions
        )


class _Body(_WatchedBody):
    def __iter__(self) -> Iterator[bytes]:
        with self._exchange.watching():
            for chunk in self._response.iter_bytes():
                self._exchange.received(chunk)
                yield chunk
        self._exchange.exhausted()

    def close(self) -> None:
        self._end()
        self._response.close()


class _AsyncBody(_WatchedBody):
    def __init__(self, response: Any, exchange: Exchange) -> None:
        super().__init__(response, exchange)
        # One generator for every reader: after `[DONE]`, OpenAI's SDK iterates the body again to drain it.
        self._chunks = response.aiter_bytes()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._exchange.watching():
            async with aclosing(self._chunks):
                async for chunk in self._chunks:
                    self._exchange.received(chunk)
                    yield chunk
        self._exchange.exhausted()

    async def aclose(self) -> None:
        self._end()
        await self._response.aclose()
