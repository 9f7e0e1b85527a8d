"""Directories that Corteza itself wrote: as they are, and as faults would have left them."""

import json

import msgspec
import pytest

from corteza_conformance.check import check_paths
from corteza_conformance.evidence.snapshot import Entry, take_snapshot
from tests.check.build import encode, errors, gap, rules_of

VIOLATIONS = {
    "checkpoint-usage": "usage.canonical",
    "omit-capture-failure": "payload.hash",
    "torn-then-recovered": "gap.after-torn-line",
    "truncated-payload": "payload.hash",
}


@pytest.fixture(scope="module")
def labels(shared_data):
    return json.loads((shared_data / "corteza-trees.json").read_bytes())


@pytest.fixture(scope="module")
def sound_streams(corteza_trees, labels):
    """Each whole stream of each conforming tree: its lines, and a function that judges the tree with other lines."""

    def judge_with(snapshot, path):
        return lambda lines: errors(snapshot | {path: Entry(encode(lines), snapshot[path].mode)})

    snapshots = [take_snapshot(corteza_trees / name) for name, label in labels.items() if not label["violation"]]
    return [
        (entry.content.splitlines(keepends=True), judge_with(snapshot, path))
        for snapshot in snapshots
        for path, entry in snapshot.items()
        if path.endswith(".jsonl") and entry.content.endswith(b"\n")
    ]


def test_each_tree_gets_its_summary_and_verdict(corteza_trees, labels):
    for name, label in labels.items():
        examination = check_paths([corteza_trees / name])
        found = {finding.rule for finding in examination.cases[0].findings if finding.level == "error"}
        assert msgspec.to_builtins(examination.summary) == label["summary"], name
        assert found == ({VIOLATIONS[name]} if label["violation"] else set()), name
        assert not examination.problems


def test_the_parent_of_all_trees_adds_them_up(corteza_trees, labels):
    for key, total in msgspec.to_builtins(check_paths([corteza_trees]).summary).items():
        assert total == sum(label["summary"][key] or 0 for label in labels.values())


def test_death_at_any_point_is_no_error(sound_streams):
    for lines, judge in sound_streams:
        for count, line in enumerate(lines):
            assert not judge([*lines[:count], line[: len(line) // 2]]), line


@pytest.mark.parametrize("length", [1, 3])
def test_a_gap_excuses_all_but_complete_coverage(sound_streams, length):
    for lines, judge in sound_streams:
        stream_id = json.loads(lines[0])["stream_id"]
        for first in range(len(lines) - length + 1):
            lost = b"".join(lines[first : first + length])
            if b'"type":"gap"' not in lost:
                found = judge([*lines[:first], gap(stream_id=stream_id, lost_records=length), *lines[first + length :]])
                assert found <= ({"usage.coverage"} if b'"type":"request_' in lost else set()), lost


def test_a_silent_loss_of_any_joined_record_is_an_error(sound_streams):
    joined = {"turn_start", "request_start", "request_end", "tool_call", "delivery_start", "auxiliary_dispatch"}
    for lines, judge in sound_streams:
        records = [json.loads(line) for line in lines]
        if records[-1]["type"] != "request_start" and all(record["type"] != "gap" for record in records):
            for index, record in enumerate(records):
                if record["type"] in joined and record.get("usage", True) and record.get("raw_usage", True):
                    assert judge(lines[:index] + lines[index + 1 :]), record


def test_a_real_transcript_is_no_stream(shared_data):
    examination = check_paths([shared_data / "transcript-sample.jsonl"])
    assert "transcript.schema" in examination.cases[0].exercised
    assert rules_of(examination) <= {"privacy.loose-mode"}
    assert (examination.summary.streams, examination.problems) == (0, [])
