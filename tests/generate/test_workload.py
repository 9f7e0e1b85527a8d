import gc
import json
import stat
import sys
import unicodedata

import pytest

from corteza_conformance.evidence.schemas import validator
from corteza_conformance.generate import Shape, generate
from corteza_ref import audit_payload_read, audit_read
from tests.generate.support import EVENT_TYPES, answers, assert_right_answers, records_of


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("healthy")
    generate(folder, seed=1, turns=500)
    return folder


@pytest.fixture(scope="module")
def records(healthy):
    return list(records_of(healthy, answers(healthy)))


def values(records, event_type, field):
    return {record[field] for record in records if record["type"] == event_type}


def test_with_no_fault_there_is_nothing_to_find(healthy):
    expected = assert_right_answers(healthy)
    assert expected["findings"] == expected["permitted_findings"] == expected["faults"] == expected["secrets"] == []
    assert expected["summary"]["turns"] == len(expected["turns"]) == 500


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 100))])
def test_the_number_of_turns_is_exact(tmp_path, seed):
    for turns in (1, 2, 3, 40 + seed):
        generate(tmp_path / str(turns), seed=seed, turns=turns)
        expected = assert_right_answers(tmp_path / str(turns))
        assert (expected["summary"]["turns"], expected["findings"]) == (turns, [])


def test_the_workload_is_varied(records):
    assert {record["type"] for record in records} == EVENT_TYPES - {"gap", "payload_omitted", "payload_expiry"}
    assert len(values(records, "request_end", "provider")) >= 5
    assert values(records, "request_end", "attempt") == {1, 2}
    assert values(records, "tool_event", "outcome") == {"approval", "gate", "start", "ran", "deny", "declined"}
    assert values(records, "turn_end", "usage_basis") == {"requests", "reported", "checkpoints"}
    assert values(records, "turn_start", "role") >= {"talker", "doer", "monitor", "archival", "review"}
    assert values(records, "delivery_end", "status") == {"confirmed", "unconfirmed", "error"}
    assert any(record["route"]["fallback"] for record in records if record.get("route"))
    assert max(len(record["manifest"]["messages"]) for record in records if "manifest" in record) > 10


def test_text_comes_in_several_scripts(healthy, records):
    refs = [record["full"] for record in records if record["type"] == "tool_payload"]
    letters = {audit_payload_read(ref, redact=False, root=healthy / "audit")[0] for ref in refs}
    assert len({unicodedata.name(letter).split()[0] for letter in letters}) >= 5


def test_each_turn_has_the_usage_that_the_writer_worked_out(healthy, records):
    ends = {record["turn_id"]: record for record in records if record["type"] == "turn_end"}
    for turn in answers(healthy)["turns"]:
        end = ends[turn["turn_id"]]
        assert turn["status"] == end["termination"]["status"]
        assert (turn["usage"] is None) == (end["usage"] is None)
        if turn["usage"]:
            written = {key: end["usage"].get(key) for key in turn["usage"]}
            assert turn["usage"] == written | {"cost": written["cost"] and round(written["cost"], 9)}


def test_totals_add_up_the_turns(healthy):
    expected = answers(healthy)
    known = [turn["usage"] for turn in expected["turns"] if turn["usage"]]
    assert expected["totals"] == {
        "cache_read_input_tokens": sum(usage["cache_read_input_tokens"] or 0 for usage in known),
        "cache_creation_input_tokens": sum(usage["cache_creation_input_tokens"] or 0 for usage in known),
        "known_cost": pytest.approx(sum(usage["cost"] or 0 for usage in known)),
        "turns_without_usage": 500 - len(known),
        "turns_without_cost": sum(usage["cost"] is None for usage in known),
    }
    assert all(expected["totals"].values())


def test_everything_is_private(healthy):
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in healthy.rglob("*")} == {
        (True, 0o700),
        (False, 0o600),
    }


def test_planted_secrets_are_where_the_answers_say_and_the_reader_hides_them(tmp_path):
    generate(tmp_path, seed=2, turns=500, secrets=True, shape=Shape(minimal=True))
    expected = assert_right_answers(tmp_path)
    validator("expected.json").validate(expected)
    assert len({secret["kind"] for secret in expected["secrets"]}) == 6
    for secret in expected["secrets"]:
        value, stream = secret["value"], tmp_path / secret["path"]
        assert value.encode() in stream.read_bytes().split(b"\n")[secret["line"] - 1]
        assert value.encode() in (tmp_path / secret["payload"]).read_bytes()
        assert value not in json.dumps(audit_read(stream).records)


@pytest.mark.parametrize(
    ("shape", "streams"),
    [(Shape(turns_per_stream=30, children=False), 1), (Shape(turns_per_stream=1, children=False), 30)],
)
def test_shapes_set_the_number_of_streams(tmp_path, shape, streams):
    assert generate(tmp_path, turns=30, shape=shape).streams == streams
    assert_right_answers(tmp_path)


def test_large_outputs_are_unique_and_all_stored(tmp_path):
    generate(tmp_path, turns=5, shape=Shape(minimal=True, output_bytes=300_000))
    assert assert_right_answers(tmp_path)["findings"] == []
    assert sum(299_990 < path.stat().st_size <= 300_000 for path in tmp_path.rglob("*")) == 5


def test_nothing_is_kept_for_each_turn(tmp_path):
    blocks = {}

    def count_blocks(done, total):
        if done in (2500, total):  # by then the interpreter's own caches are full
            gc.collect()
            blocks[done] = sys.getallocatedblocks()

    shape = Shape(minimal=True, turns_per_stream=50)
    generate(tmp_path, turns=4500, faults=["gap=0.1"], shape=shape, progress=count_blocks)
    assert blocks[4500] - blocks[2500] < 1000
