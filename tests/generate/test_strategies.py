import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from corteza_conformance.evidence.schemas import violation
from corteza_conformance.generate.strategies import damaged_streams, records, streams
from tests.generate.support import EVENT_TYPES, reader_result


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("strategies") / "stream.jsonl"


@pytest.mark.parametrize("event_type", sorted(EVENT_TYPES))
@settings(max_examples=8)
@given(data=st.data())
def test_records_of_every_type_are_valid(event_type, data):
    record = data.draw(records([event_type]))
    assert record["type"] == event_type
    assert violation("record.json", record) is None


@settings(max_examples=15)
@given(stream=streams())
def test_streams_are_whole(path, stream):
    path.write_bytes(stream.data)
    assert reader_result(path) == stream.reading
    assert stream.reading["n_malformed"] == 0
    assert stream.data.count(b'"type":"turn_end"') == len(stream.turns) > 0


@settings(max_examples=40)
@given(stream=damaged_streams())
def test_damaged_streams_come_with_the_right_reading(path, stream):
    path.write_bytes(stream.data)
    assert reader_result(path) == stream.reading
    assert stream.reading["n_malformed"] == len(stream.faults) > 0


def test_a_failure_shrinks_to_one_turn_and_one_fault():
    stream = find(damaged_streams(["blank-line", "nul-run"]), lambda stream: b"\0" in stream.data)
    assert (len(stream.turns), [fault["name"] for fault in stream.faults]) == (1, ["nul-run"])


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="no event type named 'turn'"):
        records(["turn"])
    with pytest.raises(ValueError, match="no fault named 'tear'"):
        damaged_streams(["tear"])
    with pytest.raises(ValueError, match="outside streams"):
        find(damaged_streams(["damaged-payload"]), bool)
