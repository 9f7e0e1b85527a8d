"""httpx2 transports that show each model call to a `Recorder`, and pass on every chunk as it arrives."""

import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import cast

import httpx2

from .exchange import Exchange
from .recorder import Recorder


class RecordingTransport(httpx2.BaseTransport):
    def __init__(self, inner: httpx2.BaseTransport, recorder: Recorder) -> None:
        self.inner = inner
        self._recorder = recorder

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        endpoint = self._recorder.endpoint_of(request)
        if endpoint is None:
            return self.inner.handle_request(request)
        exchange = self._recorder.begin(request, endpoint.asked_by(request.read()))
        with exchange.watching():
            response = self.inner.handle_request(request)
        return _Body(response, exchange).as_response()

    def close(self) -> None:
        self._recorder.settle()
        self.inner.close()


class AsyncRecordingTransport(httpx2.AsyncBaseTransport):
    def __init__(self, inner: httpx2.AsyncBaseTransport, recorder: Recorder) -> None:
        self.inner = inner
        self._recorder = recorder

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        endpoint = self._recorder.endpoint_of(request)
        if endpoint is None:
            return await self.inner.handle_async_request(request)
        exchange = self._recorder.begin(request, endpoint.asked_by(await request.aread()))
        with exchange.watching():
            response = await self.inner.handle_async_request(request)
        return _AsyncBody(response, exchange).as_response()

    async def aclose(self) -> None:
        self._recorder.settle()
        await self.inner.aclose()


class _WatchedBody:
    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        self._response = response
        self._exchange = exchange
        exchange.answered(response.status_code, response.headers)
        # This also runs if the host drops the stream, or exits, without closing it.
        self._end = weakref.finalize(self, exchange.closed)

    def as_response(self) -> httpx2.Response:
        """The body is decompressed once, here, so the headers that describe its compressed form go."""
        headers = self._response.headers.copy()
        if headers.pop("content-encoding", None):
            headers.pop("content-length", None)
        stream = cast(httpx2.SyncByteStream | httpx2.AsyncByteStream, self)
        return httpx2.Response(
            self._response.status_code, headers=headers, stream=stream, extensions=self._response.extensions
        )


class _Body(_WatchedBody, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        with self._exchange.watching():
            for chunk in self._response.iter_bytes():
                self._exchange.received(chunk)
                yield chunk
        self._exchange.exhausted()

    def close(self) -> None:
        self._end()
        self._response.close()


class _AsyncBody(_WatchedBody, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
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
