"""SDK calls that do not fit inside a `with` block, and the FastAPI example."""

import asyncio
import runpy
import threading
from pathlib import Path

import httpx2
import pytest

from corteza_ref.transport import record_client
from tests.transport.apis import CHAT, KEY, MESSAGES
from tests.transport.server import streamed, whole
from tests.writer.support import checked, streams

EXAMPLE = Path(__file__).parents[2] / "examples" / "fastapi-host" / "app.py"


def billed(root):
    """Each turn's input tokens, with the position of its parent."""
    [stream] = streams(root)
    starts = [record for record in stream if record["type"] == "turn_start"]
    usage = {record["turn_id"]: record["usage"] or {} for record in stream if record["type"] == "turn_end"}
    positions = {start["turn_id"]: position for position, start in enumerate(starts)}
    assert checked(root)[0] <= {"effect.unresolved"}
    parents = {start["turn_id"]: start["origin"].get("parent_turn") or {} for start in starts}
    return [(usage[name].get("input_tokens"), positions.get(parents[name].get("turn_id"))) for name in positions]


def test_a_stream_that_is_returned_from_a_turn_is_paid_for(server, writer):
    server.script.append(streamed(CHAT.opening, CHAT.closing))
    with record_client(CHAT.client(server.url), writer) as client:
        with writer.turn():
            stream = CHAT.create(client, stream=True)
        list(stream)
    assert billed(writer.root) == [(None, None), (11, 0)]


def test_a_stream_that_is_left_open_and_closed_later_is_paid_for_as_far_as_it_got(server, writer):
    gate = threading.Event()
    server.script.append(streamed(MESSAGES.opening, gate, MESSAGES.closing))
    with record_client(MESSAGES.client(server.url), writer) as client:
        with writer.turn():
            stream = MESSAGES.create(client, stream=True)
            next(stream)
        stream.close()
    gate.set()
    assert billed(writer.root) == [(None, None), (11, 0)]
    assert streams(writer.root)[0][-1]["termination"]["status"] == "cancelled"


@pytest.mark.parametrize("sent_in_turn", [False, True])
def test_a_task_that_outlives_its_turn_is_paid_for(server, writer, sent_in_turn):
    server.script.extend([whole({}, 529), whole(CHAT.reply)])

    async def main():
        async with record_client(CHAT.client(server.url, asynchronous=True), writer) as client:
            async with writer.turn() as turn:
                task = asyncio.create_task(CHAT.create(client))
                while sent_in_turn and not turn.ledger.saw_request:
                    await asyncio.sleep(0)
            await task

    asyncio.run(main())
    assert billed(writer.root) == [(None, None), *[(None, 0)] * sent_in_turn, (11, 0)]


def test_a_calls_own_turn_is_ended_although_an_interrupt_came_before_its_request(writer, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("corteza_ref.audit.requests.capture_manifest", interrupt)
    client = record_client(httpx2.Client(transport=httpx2.MockTransport(None)), writer)
    with pytest.raises(KeyboardInterrupt):
        client.post("http://127.0.0.1/v1/chat/completions", json={})
    assert streams(writer.root)[0][-1]["termination"]["status"] == "interrupted"


def test_the_fastapi_example(server, tmp_path, monkeypatch):
    pytest.importorskip("fastapi")
    server.script.extend([streamed(CHAT.opening, CHAT.closing)] * 2 + [whole(CHAT.reply)] * 2)
    environment = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": KEY, "CORTEZA_AUDIT_DIR": str(tmp_path)}
    for name, value in (environment | {"NO_PROXY": "*", "no_proxy": "*"}).items():
        monkeypatch.setenv(name, value)
    transport = httpx2.ASGITransport(runpy.run_path(EXAMPLE)["create_app"]())

    async def main():
        async with httpx2.AsyncClient(transport=transport, base_url="http://app") as web:
            question = {"question": "When is high water?"}
            replies = await asyncio.gather(*(web.post(f"/{name}/stream", json=question) for name in "ab"))
            return [*replies, await web.post("/a/answer", json=question), await web.get("/a/title")]

    assert [reply.status_code for reply in asyncio.run(main())] == [200] * 4
    assert billed(tmp_path) == [(11, None), (11, None), (11, None), (11, 2)]
