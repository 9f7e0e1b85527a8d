"""httpx and httpx2, with no SDK between."""

import asyncio

import httpx
import httpx2
import pytest

from corteza_ref import Writer
from corteza_ref.transport import (
    AsyncRecordingTransport,
    Recorder,
    RecordingTransport,
    record_all_clients,
    record_client,
)
from tests.transport.apis import CHAT
from tests.transport.checking import checked_totals
from tests.transport.server import whole

each_library = pytest.mark.parametrize("library", [httpx, httpx2], ids=["httpx", "httpx2"])


def ask(server, client):
    """One call through a client that is then closed."""
    server.script.append(whole(CHAT.reply, gzip=True))
    url = f"{server.url}/v1/chat/completions"

    async def ask_async():
        async with client:
            return await client.post(url, json={"model": "asked"})

    if hasattr(client, "aclose"):
        assert asyncio.run(ask_async()).json() == CHAT.reply
    else:
        with client:
            assert client.post(url, json={"model": "asked"}).json() == CHAT.reply


def plain(kind, **options):
    return kind(trust_env=False, verify=False, **options)


@each_library
def test_every_way_of_recording_works_with_either_library(library, server, writer):
    for kind, transport, wrapper in (
        (library.Client, library.HTTPTransport, RecordingTransport),
        (library.AsyncClient, library.AsyncHTTPTransport, AsyncRecordingTransport),
    ):
        ask(server, record_client(plain(kind), writer))
        ask(server, plain(kind, transport=wrapper(plain(transport), Recorder(writer))))
        built_before = plain(kind)
        with record_all_clients(writer):
            ask(server, built_before)
        ask(server, plain(kind))
    assert checked_totals(writer.root) == (6, 66, 30)


@each_library
def test_a_call_is_recorded_once_however_many_recorders_it_passes(library, server, writer, tmp_path):
    class HostsOwn(library.BaseTransport):
        inner = RecordingTransport(plain(library.HTTPTransport), Recorder(writer))
        handle_request, close = inner.handle_request, inner.close

    with Writer(tmp_path / "other") as other, record_all_clients(other):
        ask(server, record_client(plain(library.Client), writer))
        ask(server, record_client(plain(library.Client, transport=HostsOwn()), writer))
        with record_all_clients(writer):
            ask(server, plain(library.Client))
        ask(server, plain(library.Client))
    assert (checked_totals(writer.root), checked_totals(other.root)) == ((3, 33, 15), (1, 11, 5))


@each_library
def test_recording_all_clients_leaves_other_services_alone(library, server, writer):
    server.script += [whole({})] * 3
    with record_all_clients(writer), plain(library.Client) as client:
        client.post(f"{server.url}/v1/messages", json={"to": "harbour", "text": "Ebb."})
        client.post(f"{server.url}/v1/videos", files={"clip": b"tide"})
        assert not writer.root.exists() or not list(writer.root.iterdir())
        client.post(f"{server.url}/v1/batches", json={}, headers={"user-agent": "OpenAI/Python"})
    assert checked_totals(writer.root) == (1, None, None)


def test_a_transport_of_the_other_library_is_refused_before_sending(server, writer):
    transport = RecordingTransport(plain(httpx.HTTPTransport), Recorder(writer))
    with pytest.raises(TypeError, match=r"httpx\.HTTPTransport cannot send the requests of an httpx2 client"):
        ask(server, plain(httpx2.Client, transport=transport))
    assert server.bodies == []


@pytest.mark.parametrize(
    ("set_up", "reason"),
    [
        (lambda: record_client(object()), "httpx or httpx2 client"),
        (lambda: record_client(plain(httpx.HTTPTransport)), "httpx or httpx2 client"),
        (lambda: record_client(plain(httpx.Client), "audit"), "on a Writer"),
        (lambda: record_all_clients(telemetry="models.sqlite3"), "in a TelemetryStore"),
        (lambda: RecordingTransport(plain(httpx.AsyncHTTPTransport), Recorder()), "handle_request"),
        (lambda: AsyncRecordingTransport(plain(httpx.AsyncHTTPTransport), Writer()), "needs a Recorder"),
    ],
)
def test_what_cannot_be_recorded_is_refused_with_the_reason(set_up, reason):
    with pytest.raises(TypeError, match=reason):
        set_up()
