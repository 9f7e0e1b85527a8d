import pytest
from hypothesis import given
from hypothesis import strategies as st

from corteza_ref.providers.parser import ReplyParser
from corteza_ref.telemetry import parse_response
from tests.telemetry.replies import aws_chunks, aws_frame, message

METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 10, "outputTokenCount": 7}}
OPENING = aws_chunks({"type": "message_start", "message": message(content=[], stop_reason=None)})
CLAUDE = OPENING + aws_chunks(
    {"type": "content_block_delta", "delta": {"text": "Ebb."}},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
    {"type": "message_stop"} | METRICS,
)
CONVERSE_EVENTS = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"delta": {"text": "Ebb."}}},
    {"messageStop": {"stopReason": "end_turn"}},
    {"metadata": {"usage": {"inputTokens": 10, "outputTokens": 7, "totalTokens": 17}}},
]
CONVERSE = b"".join(aws_frame(*pair) for event in CONVERSE_EVENTS for pair in event.items())


@pytest.mark.parametrize("stream", [CLAUDE, CONVERSE, aws_chunks({"generation": "Ebb."} | METRICS)], ids=len)
@pytest.mark.parametrize("size", [1, 13, 10_000])
def test_a_stream_is_read_however_it_is_split(stream, size):
    parser = ReplyParser(keep_text=False)
    for start in range(0, len(stream), size):
        parser.feed(stream[start : start + size])
    parser.feed(b"", final=True)
    whole = parse_response(stream)
    assert (parser.whole, parser.reply.raw_usage) == (True, whole.raw_usage)
    assert (whole.input_tokens, whole.output_tokens) == (10, 7)


def test_decoded_events_read_as_their_frames_do():
    assert parse_response(CONVERSE_EVENTS) == parse_response(CONVERSE)
    assert (parse_response(CONVERSE).text, parse_response(CONVERSE).finish_reason) == ("Ebb.", "stop")


def test_an_exception_frame_is_an_error_without_its_message():
    failure = aws_frame("throttlingException", {"message": "quotes the prompt"}, ":exception-type")
    generation = parse_response(OPENING + failure)
    assert (generation.error, generation.input_tokens) == ("throttlingException", 10)


@given(st.integers(0, len(CLAUDE)), st.binary(max_size=40))
def test_damage_never_raises_or_invents_a_count(position, noise):
    assert parse_response(CLAUDE[:position] + noise).input_tokens in (None, 10)
