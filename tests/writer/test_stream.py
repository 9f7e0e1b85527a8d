import itertools
import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corteza_ref.audit.notices import WRITE_FAILURE
from tests.writer.support import Bench, attempt, read


def verdict(bench, name="r"):
    bench.writer.monitor_verdict(name, "approve")


def named_in_order():
    numbers = itertools.count(1)
    return {"new_id": lambda: f"s{next(numbers)}"}


def test_an_unused_writer_leaves_nothing(bench):
    bench.writer.close()
    assert not bench.root.exists()


def test_the_reservation_stands_until_the_first_successful_write(bench):
    bench.files.broken = {"write"}
    verdict(bench)
    name = bench.writer.stream.id
    assert sorted(os.listdir(bench.root)) == [f".{name}.writer", f"{name}.jsonl"]
    bench.files.broken = set()
    verdict(bench)
    assert os.listdir(bench.root) == [f"{name}.jsonl"]


def test_names_that_are_taken_are_left_alone(root):
    (root / ".s1.writer").mkdir(parents=True)
    (root / "s2.jsonl").write_text("another's")
    (root / "s3.jsonl").symlink_to(root / "elsewhere")
    bench = Bench(root, named_in_order())
    turn = bench.writer.turn()
    assert (turn.id, turn.ref.stream) == ("s4:t1", str(root / "s4.jsonl"))
    assert sorted(os.listdir(root)) == [".s1.writer", "s2.jsonl", "s3.jsonl", "s4.jsonl"]
    assert (root / "s2.jsonl").read_text() == "another's"
    assert bench.notices == []


@pytest.mark.parametrize("operation", ["make_directory", "create", "write"])
def test_a_stream_that_could_not_start_recovers_under_the_id_it_gave_out(bench, operation):
    bench.files.broken = {operation}
    turn = bench.writer.turn()
    bench.files.broken = set()
    assert turn.end().audit.stream == str(bench.writer.stream.path)
    assert bench.types() == ["gap", "turn_end"]
    assert bench.only("gap")["lost_records"] == 2
    assert bench.notices == [WRITE_FAILURE]


def test_a_reservation_that_cannot_be_removed_loses_nothing(bench):
    bench.files.broken = {"remove_directory"}
    verdict(bench)
    bench.files.broken = set()
    verdict(bench)
    assert bench.types() == ["monitor_verdict"] * 2
    assert (len(os.listdir(bench.root)), bench.notices) == (1, [])


def test_a_short_write_is_finished(bench):
    bench.files.writes = [5, 1, 40]
    verdict(bench)
    assert (bench.types(), bench.notices) == (["monitor_verdict"], [])


def test_a_record_that_lacks_only_its_line_feed_is_not_lost(bench):
    bench.files.writes = [-1, None]
    verdict(bench)
    verdict(bench)
    assert bench.types() == ["monitor_verdict"] * 2


def test_a_torn_gap_keeps_its_count_and_is_not_counted(bench):
    bench.files.writes = [20, None, 20, None]
    for _ in range(3):
        verdict(bench)
    assert bench.types() == ["torn", "torn", "gap", "monitor_verdict"]
    assert bench.only("gap")["lost_records"] == 2


def test_each_outage_has_its_own_gap_and_times(root):
    now = [0]
    bench = Bench(root, {"now_ns": lambda: now[0] * 10**9})
    for now[0], broken in enumerate([True, True, False, True, False]):
        bench.files.broken = {"write"} if broken else set()
        verdict(bench)
    seconds = [[gap[key][17:19] for key in ("first_failure", "last_failure", "ts")] for gap in bench.records("gap")]
    assert seconds == [["00", "01", "02"], ["03", "03", "04"]]
    assert bench.notices == [WRITE_FAILURE]


def test_closing_writes_the_gap_that_is_owed(bench):
    bench.files.writes = [None]
    verdict(bench)
    bench.writer.close()
    verdict(bench)
    assert bench.types() == ["gap", "monitor_verdict"]


@given(writes=st.lists(st.none() | st.sampled_from([0, 1, 2, 50, -2, -1, 10_000]), max_size=16))
def test_every_record_is_written_or_counted_whatever_the_writes_do(tmp_path_factory, writes):
    bench = Bench(tmp_path_factory.mktemp("audit"))
    bench.files.writes = writes
    written = [number for number in range(10) if bench.writer.stream.append("note", {"number": number, "text": "é"})]
    bench.files.writes = []
    assert bench.writer.stream.append("note", {"number": 10})
    expected, found, after_fragment = 0, [], False
    for line in bench.writer.stream.path.read_bytes().splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            assert line
            after_fragment = True
            continue
        if record["type"] == "gap":
            expected += record["lost_records"]
        else:
            assert (record["number"], after_fragment) == (expected, False)
            found.append(expected)
            expected += 1
        after_fragment = False
    assert found == [*written, 10]


def test_a_deleted_directory_is_noticed_at_the_next_turn(bench):
    first = bench.writer.turn()
    attempt(first)
    shutil.rmtree(bench.root)
    second = bench.writer.turn()
    attempt(second)
    assert second.ref.stream != first.ref.stream
    assert [record["type"] for record in read(second.ref.stream)] == ["turn_start", "turn_metadata", "request_start"]
    assert os.listdir(bench.root / "payloads") == [bench.writer.stream.id]
    assert bench.notices == [WRITE_FAILURE]


def test_output_is_repeatable_when_the_runtime_is(tmp_path):
    def write(root):
        ticks = itertools.count(0, 1_234_567)
        clock = {"now_ns": lambda: next(ticks), "monotonic_ns": lambda: next(ticks)}
        bench = Bench(root, {**named_in_order(), **clock, "recorded_path": lambda path: f"/{path.relative_to(root)}"})
        with bench.writer.turn() as turn:
            attempt(turn).end(raw_usage={"input_tokens": 1, "output_tokens": 1})
        bench.writer.deliver("room", "text", turn=turn).end()
        return bench.writer.stream.path.read_bytes()

    assert write(tmp_path / "a") == write(tmp_path / "b")
