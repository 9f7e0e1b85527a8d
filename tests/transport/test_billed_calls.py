"""Calls other than chat, and replies whose price is not in their counts alone."""

import pytest

from corteza_ref import Writer
from corteza_ref.telemetry import TelemetryStore
from corteza_ref.transport import record_client
from tests.providers.test_aws_frames import CLAUDE
from tests.transport.apis import CHAT, httpx
from tests.transport.checking import checked_totals, endings, records
from tests.transport.server import Answer, whole

VECTORS = {"data": [{"embedding": [0.5]}], "model": "text-embedding-3-large"}
VECTORS["usage"] = {"prompt_tokens": 1000, "total_tokens": 1000}
PICTURE = {"data": [{"b64_json": ""}], "usage": {"input_tokens": 10, "output_tokens": 1000}}
HEARD = {"text": "Ebb.", "usage": {"input_tokens": 10, "output_tokens": 2, "input_token_details": {"audio_tokens": 10}}}
SOUND = ("tide.wav", b"RIFF\xff\xfe\0")
LISTED_CHAT = CHAT.reply | {"model": "gpt-4o"}
CHAT_COST = (11 * 2.5 + 5 * 10) / 1e6


@pytest.fixture
def writer(tmp_path):
    with Writer(tmp_path / "audit") as writer:
        yield writer


def embed(client):
    client.embeddings.create(model="text-embedding-3-large", input="tide")


def transcribe(model, **options):
    return lambda client: client.audio.transcriptions.create(model=model, file=SOUND, **options)


def start_batch(client):
    client.batches.create(completion_window="24h", endpoint="/v1/responses", input_file_id="f1")


@pytest.mark.parametrize(
    ("call", "answer", "millionths"),
    [
        (embed, whole(VECTORS), 130),
        (lambda client: client.images.generate(model="gpt-image-1", prompt="tide"), whole(PICTURE), 10 * 5 + 1000 * 40),
        (transcribe("gpt-4o-transcribe"), whole(HEARD), 10 * 6 + 2 * 10),
        (transcribe("whisper-1", response_format="text"), Answer([b"Ebb."], content_type="text/plain"), None),
        (
            lambda client: client.audio.speech.create(model="tts-1", voice="ash", input="Ebb."),
            Answer([b"\xff\xfb\0"], content_type="audio/mpeg"),
            None,
        ),
        (start_batch, whole({"usage": {"input_tokens": 0, "output_tokens": 0}}), None),
    ],
    ids=["embedding", "image", "transcription", "subtitles", "speech", "batch"],
)
def test_a_billed_call_is_priced_or_makes_coverage_partial(call, answer, millionths, server, writer):
    server.script += [whole(LISTED_CHAT), answer]
    with record_client(CHAT.client(server.url), writer) as client, writer.turn() as turn:
        CHAT.create(client)
        call(client)
    assert [end["status"] for end in endings(writer)] == ["complete", "complete"]
    assert turn.result.usage_coverage == ("complete" if millionths else "partial")
    if millionths:
        assert turn.result.usage["cost"] == pytest.approx(CHAT_COST + millionths / 1e6)
    assert checked_totals(writer.root)[0] == 1


def test_an_embedding_keeps_its_raw_usage_and_has_no_output(server, writer):
    server.script.append(whole(VECTORS))
    with record_client(CHAT.client(server.url), writer) as client:
        embed(client)
    [ending] = endings(writer)
    assert (ending["raw_usage"], ending["usage"]["output_tokens"]) == (VECTORS["usage"], 0)


def test_an_upload_is_sent_whole_and_not_stored(server, writer):
    server.script.append(whole(HEARD))
    with record_client(CHAT.client(server.url), writer) as client:
        transcribe("gpt-4o-transcribe")(client)
    assert SOUND[1] in server.bodies[0]
    assert records(writer, "request_start")[0]["requested_model"] == "gpt-4o-transcribe"
    assert not any(b"RIFF" in file.read_bytes() for file in writer.root.rglob("*") if file.is_file())


def test_an_embedding_is_spend_and_no_drift(server, writer, tmp_path):
    server.script += [whole(LISTED_CHAT), whole(VECTORS), whole(LISTED_CHAT)]
    store = TelemetryStore(tmp_path / "models.sqlite3")
    with store, record_client(CHAT.client(server.url), writer, telemetry=store) as client:
        for call in (CHAT.create, embed, CHAT.create):
            call(client)
        summary = store.summary()
    assert (summary.drift, summary.families["text-embedding-3-large"].cost.total) == ([], pytest.approx(130e-6))


VERTEX = "aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models/claude-opus-4-6"
BEDROCK = "bedrock-runtime.us-east-1.amazonaws.com/model/{}.anthropic.claude-opus-4-6-v1/invoke-with-response-stream"


@pytest.mark.parametrize(
    ("url", "factor"),
    [
        (BEDROCK.format("global"), 1),
        (BEDROCK.format("us"), 1.1),
        (f"{VERTEX}:streamRawPredict", 1),
        (f"us-east5-{VERTEX}:streamRawPredict", None),
    ],
)
def test_the_url_decides_a_regional_price(url, factor, writer):
    in_memory = httpx.MockTransport(lambda request: httpx.Response(200, content=iter([CLAUDE])))
    with record_client(httpx.Client(transport=in_memory, trust_env=False), writer) as http:
        assert http.post(f"https://{url}", json={}).content == CLAUDE
    (end,) = endings(writer)
    assert (end["status"], end["usage"]["cost"]) == ("complete", factor and pytest.approx(factor * 225e-6))
    assert checked_totals(writer.root) == (1, 10, 7)


def test_a_record_has_no_cost_without_both_counts(server, writer):
    server.script.append(whole(LISTED_CHAT | {"usage": {"prompt_tokens": 11, "total_tokens": 16, "cost": 0.5}}))
    with record_client(CHAT.client(server.url), writer) as client:
        CHAT.create(client)
    assert endings(writer)[0]["usage"]["cost"] is None
    assert checked_totals(writer.root) == (1, 11, None)
