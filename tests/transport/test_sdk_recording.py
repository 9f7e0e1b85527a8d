"""The real SDKs against a loopback server. Every directory that they leave must pass `check`."""

import asyncio
import gc
import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from corteza_ref import Notices, Runtime, Writer, audit_payload_read
from corteza_ref.telemetry import Tally, TelemetryStore, parse_response
from corteza_ref.transport import record_client
from tests.telemetry.replies import sse
from tests.transport.apis import CHAT, HELLO, KEY, MESSAGES, anthropic, each_api, httpx, openai
from tests.transport.checking import PRICES, checked_totals, endings, records
from tests.transport.server import Answer, streamed, whole

BUSY = {"error": {"type": "overloaded_error", "message": "Later."}}


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


def converse(api, server, writer, asynchronous, on_event=lambda: None, **arguments):
    """One call in one turn, read to its end. Returns what the host received."""

    def call():
        with record_client(api.client(server.url), writer) as client, writer.turn():
            result = api.create(client, **arguments)
            return [(event, on_event())[0] for event in result] if arguments.get("stream") else [result]

    async def call_async():
        async with record_client(api.client(server.url, asynchronous=True), writer) as client:
            with writer.turn():
                result = await api.create(client, **arguments)
                return [(event, on_event())[0] async for event in result] if arguments.get("stream") else [result]

    return asyncio.run(call_async()) if asynchronous else call()


sync_and_async = pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])


@each_api
@sync_and_async
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("gzip", [False, True], ids=["plain", "gzip"])
def test_a_call_is_recorded_and_passed_on_undelayed(api, asynchronous, stream, gzip, server, writer, gate):
    # The server withholds the rest of a stream until the host has its first event.
    server.script.append(streamed(api.opening, gate, api.closing, gzip=gzip) if stream else whole(api.reply, gzip=gzip))
    on_disk_when_sent = []
    server.on_request = lambda: on_disk_when_sent.extend(records(writer, "request_start"))

    received = converse(api, server, writer, asynchronous, gate.set, stream=stream)

    parsed = parse_response(received)
    assert (parsed.model, parsed.output_tokens, parsed.finish_reason) == ("served", 5, "stop")
    (start,), (end,), (turn,) = on_disk_when_sent, endings(writer), records(writer, "turn_end")
    assert audit_payload_read(start["manifest"]["request"], redact=False).encode() == server.bodies[0]
    assert (start["provider"], start["wire"], start["requested_model"]) == (api.sdk.__name__, api.wire, "asked")
    assert (end["status"], end["reported_model"], end["response_id"]) == ("complete", "served", "r1")
    assert end["request_headers"] == {"request-id": "req_1"}
    assert (turn["request_coverage"], turn["usage"]["cost"]) == ("complete", 16)
    assert checked_totals(writer.root) == (1, 11, 5)


@each_api
@sync_and_async
def test_retries_are_attempts_of_one_request(api, asynchronous, server, writer):
    server.script += [whole(BUSY, 429), Answer([b'{"model'], reset=True), whole(api.reply)]
    converse(api, server, writer, asynchronous)
    attempts = endings(writer)
    assert [(end["attempt"], end["status"], end["http_status"]) for end in attempts] == [
        (1, "error", 429),
        (2, "error", 200),
        (3, "complete", 200),
    ]
    assert len({end["request_id"] for end in attempts}) == 1
    assert checked_totals(writer.root) == (1, 11, 5)


@pytest.mark.parametrize("first", [Answer([], None), Answer([], 307, headers={"location": "/moved/v1/messages"})])
def test_a_hang_up_or_redirect_is_an_attempt_too(first, server, writer):
    server.script += [first, whole(MESSAGES.reply)]
    with record_client(MESSAGES.client(server.url), writer) as client:
        MESSAGES.create(client)
    assert [(end["attempt"], end["status"]) for end in endings(writer)] == [(1, "error"), (2, "complete")]
    assert checked_totals(writer.root) == (1, 11, 5)


@sync_and_async
def test_concurrent_calls_keep_their_own_retries(asynchronous, server, writer):
    def busy_once(body, headers):
        return whole(BUSY, 500) if headers["x-stainless-retry-count"] == "0" else whole(CHAT.reply)

    server.script += [busy_once] * 8
    client = record_client(CHAT.client(server.url, asynchronous=asynchronous), writer)

    async def in_tasks():
        async with client:
            await asyncio.gather(*(CHAT.create(client, user=str(number)) for number in range(4)))

    if asynchronous:
        asyncio.run(in_tasks())
    else:
        with client, ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: CHAT.create(client, user=str(number)), range(4)))
    starts = records(writer, "request_start")
    assert len(starts) == 8
    assert len({(start["request_id"], start["manifest"]["request"]["hash"]) for start in starts}) == 4
    assert checked_totals(writer.root) == (4, 44, 20)


def test_one_line_is_enough(server, writer, monkeypatch):
    monkeypatch.setenv("CORTEZA_AUDIT_DIR", str(writer.root))
    server.script += [whole(MESSAGES.reply), whole({"input_tokens": 3}), whole(MESSAGES.reply)]
    with record_client(record_client(MESSAGES.client(server.url))) as client:
        MESSAGES.create(client)
        client.messages.count_tokens(model="asked", messages=HELLO)
        MESSAGES.create(client.with_options(max_retries=0))
        assert checked_totals(writer.root) == (2, 22, 10)


def test_a_call_outside_a_turn_ends_its_own_once_no_retry_can_come(server, writer):
    def statuses():
        return [turn["termination"]["status"] for turn in records(writer, "turn_end")]

    capped = MESSAGES.reply | {"stop_reason": "max_tokens"}
    server.script += [whole(BUSY, 400), whole(BUSY, 529), whole(capped), whole(BUSY, 529)]
    with record_client(MESSAGES.client(server.url, max_retries=0), writer) as client:
        with pytest.raises(anthropic.BadRequestError):
            MESSAGES.create(client)
        assert statuses() == ["error"]
        with pytest.raises(anthropic.APIStatusError):
            MESSAGES.create(client)
        MESSAGES.create(client)
        assert statuses() == ["error", "error", "incomplete"]
        with pytest.raises(anthropic.APIStatusError):
            MESSAGES.create(client)
    assert statuses() == ["error", "error", "incomplete", "error"]
    assert checked_totals(writer.root) == (4, 11, 5)


@sync_and_async
@pytest.mark.parametrize(
    ("answer", "condition", "raises"),
    [
        (streamed(MESSAGES.opening), "IncompleteReply", False),
        (streamed(MESSAGES.opening, reset=True), "RemoteProtocolError", True),
        (streamed(MESSAGES.opening, sse({"type": "error"} | BUSY)), "ProviderError", True),
    ],
    ids=["ends early", "breaks", "reports an error"],
)
def test_a_failed_stream_keeps_the_usage_it_reported(answer, condition, raises, asynchronous, server, writer):
    server.script.append(answer)
    if raises:
        with pytest.raises((anthropic.APIError, httpx.RemoteProtocolError)):
            converse(MESSAGES, server, writer, asynchronous, stream=True)
    else:
        converse(MESSAGES, server, writer, asynchronous, stream=True)
    (end,), (turn,) = endings(writer), records(writer, "turn_end")
    assert (end["status"], end["condition_classes"][0], turn["request_coverage"]) == ("error", condition, "partial")
    assert checked_totals(writer.root) == (1, 11, 1)


@sync_and_async
@pytest.mark.parametrize("then", ["reset", "silence"])
def test_trouble_after_the_end_marker_is_no_failure(then, asynchronous, server, writer, gate):
    server.script.append(streamed(CHAT.opening, CHAT.closing, *[gate] * (then == "silence"), reset=True))
    converse(CHAT, server, writer, asynchronous, stream=True)
    assert [end["status"] for end in endings(writer)] == ["complete"]
    assert checked_totals(writer.root) == (1, 11, 5)


@pytest.mark.parametrize("how", ["closed", "dropped"])
def test_an_abandoned_stream_is_cancelled(how, server, writer, gate):
    server.script.append(streamed(MESSAGES.opening, gate, MESSAGES.closing))
    with record_client(MESSAGES.client(server.url), writer) as client:
        if how == "dropped":
            next(MESSAGES.create(client, stream=True))
            gc.collect()
        else:
            with writer.turn():
                stream = MESSAGES.create(client, stream=True)
                next(stream)
                stream.close()
    assert [end["status"] for end in endings(writer)] == ["cancelled"]
    assert checked_totals(writer.root) == (1, 11, 1)


def test_a_cancelled_task_is_an_interrupt(server, writer, gate):
    server.script.append(streamed(MESSAGES.opening, gate))

    async def main():
        async with record_client(MESSAGES.client(server.url, asynchronous=True), writer) as client:
            async for _ in await MESSAGES.create(client, stream=True):
                asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert [end["status"] for end in endings(writer)] == ["interrupted"]
    assert checked_totals(writer.root) == (1, 11, 1)


def test_no_credential_is_stored_even_when_errors_quote_it(writer):
    in_query, in_url = "query/" + "hush-hush", "userinfo-" + "hush-hush"

    def refuse(request):
        raise httpx.ConnectError(f"{request.url} {request.url.params['sig']} {request.headers['authorization']}")

    http = httpx.Client(transport=httpx.MockTransport(refuse))
    options = {"default_query": {"sig": in_query}, "http_client": http, "max_retries": 0}
    client = record_client(CHAT.client(f"http://me:{in_url}@127.0.0.1", **options), writer)
    with pytest.raises(openai.APIConnectionError):
        CHAT.create(client)
    with pytest.raises(RuntimeError), writer.turn():  # noqa: PT012
        with pytest.raises(openai.APIConnectionError) as caught:
            CHAT.create(client)
        raise RuntimeError(caught.value.__cause__)
    assert all("[REDACTED]" in end["condition_message"] for end in records(writer, "request_error", "turn_end"))
    assert not any(b"hush-hush" in file.read_bytes() for file in writer.root.rglob("*") if file.is_file())


def test_a_key_echoed_by_the_provider_is_not_stored(server, writer):
    server.script.append(whole({"error": {"message": f"Incorrect key {KEY}"}}, 403))
    with pytest.raises(openai.PermissionDeniedError, match=KEY):
        converse(CHAT, server, writer, asynchronous=False)
    assert "Incorrect key [REDACTED]" in records(writer, "turn_end")[0]["condition_message"]
    assert KEY not in writer.stream.path.read_text()


def test_a_mounted_transport_is_recorded(writer):
    mounts = {"all://": httpx.MockTransport(lambda request: httpx.Response(200, json=CHAT.reply))}
    http = httpx.Client(mounts=mounts, trust_env=False)
    CHAT.create(record_client(CHAT.client("http://127.0.0.1", http_client=http), writer, provider="ollama"))
    assert [end["provider"] for end in endings(writer)] == ["ollama"]


def test_a_long_stream_takes_no_more_memory(server, writer):
    delta = sse({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x" * 20_000}}).encode()
    server.script.append(streamed(MESSAGES.opening, *[delta] * 1000, MESSAGES.closing))
    client = record_client(MESSAGES.client(server.url), writer)
    with client, MESSAGES.create(client.with_streaming_response, stream=True) as reply:
        tracemalloc.start()
        size = sum(map(len, reply.iter_bytes()))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < size / 10
    assert checked_totals(writer.root) == (1, 11, 5)


def test_each_attempt_reaches_the_telemetry_store(server, writer, tmp_path):
    server.script += [whole(BUSY, 500), whole(CHAT.reply), streamed(CHAT.opening, CHAT.closing)]
    store = TelemetryStore(tmp_path / "models.sqlite3", prices=PRICES)
    with store, record_client(CHAT.client(server.url), writer, telemetry=store, route="chat") as client:
        CHAT.create(client)
        list(CHAT.create(client, stream=True))
        summary = store.summary()
    served, unknown = summary.families["served"], summary.families["unknown"]
    assert (served.calls, served.input_tokens, served.cost) == (2, Tally(22, 0), Tally(32.0, 0))
    assert (unknown.calls, unknown.errors, list(summary.current)) == (1, 1, ["chat"])


def test_recording_failures_never_reach_the_host(server, tmp_path, caplog):
    (blocked := tmp_path / "a-file").touch()
    shown = []
    writer = Writer(blocked / "audit", runtime=Runtime(prices=PRICES, notices=Notices(shown.append)))
    store = TelemetryStore(blocked / "models.sqlite3", prices=PRICES)
    server.script += [whole(CHAT.reply)] * 2
    with record_client(CHAT.client(server.url), writer, telemetry=store) as client:
        assert [CHAT.create(client).choices[0].message.content for _ in range(2)] == ["Ebb."] * 2
    assert (len(server.bodies), len(shown), caplog.text.count("going uncounted")) == (2, 1, 1)
    assert json.loads(server.bodies[0])["messages"] == HELLO


def test_a_failed_calls_own_turn_ends_with_its_thread(server, writer):
    server.script.append(whole(BUSY, 529))
    with record_client(MESSAGES.client(server.url, max_retries=0), writer) as client:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(MESSAGES.create, client).exception().status_code == 529
        gc.collect()
        assert checked_totals(writer.root) == (1, None, None)
