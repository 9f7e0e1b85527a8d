"""`check` on disk: the kinds of path, the number of jobs, and the command."""

import json
import multiprocessing
import subprocess
import sys
import tempfile

import msgspec
import pytest

from corteza_conformance.check import check_paths, workers
from corteza_conformance.evidence.excerpts import attach_excerpts
from corteza_conformance.evidence.streams import parsed_streams
from corteza_ref.format import lines, spill
from tests.check import build
from tests.check.build import gap, ref, rules_of, send, start, torn, tree, turn, turn_ref, written
from tests.commands import invoke

NULL = f"payloads/w1/{ref()['hash']}"


@pytest.fixture
def crowd(tmp_path):
    """Streams that cite, repeat and contradict each other."""
    others = {
        f"w{n}.jsonl": [
            *(line for k in range(5) for line in turn(stream_id=f"w{n}", turn_id=f"t{(n * 5 + k) % 140}")),
            build.verdict(stream_id=f"w{n}", usage=build.usage(n), usage_turns=[turn_ref(f"t{n * 7}", "w2")]),
            torn(send()),
            send(stream_id=f"w{n}"),
        ]
        for n in range(2, 32)
    }
    return written(tmp_path / "audit", turn(), others | {f"payloads/w2/{build.HASH}": b"x"})


def result(root, **options):
    return msgspec.structs.replace(check_paths([root], **options), seconds=0)


def test_the_result_is_the_same_for_any_jobs_parts_and_spills(crowd, tmp_path, monkeypatch):
    expected = result(crowd)
    assert {"turn.ended-once", "link.dangling", "usage.derived", "payload.hash"} <= rules_of(expected)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(workers, "PART_BYTES", 100_000)
    monkeypatch.setattr(spill, "MAX_ROWS_HELD", 12)
    assert result(crowd, jobs=1) == expected
    assert result(crowd, jobs=3) == expected
    assert not list(scratch.iterdir())


def test_the_result_does_not_depend_on_where_batches_end(tmp_path, monkeypatch):
    landed = [
        start(turn_id="t2"),
        build.request(turn_id="t2"),
        gap(),
        build.idle_end(turn_id="t2", request_coverage="partial"),
    ]
    root = written(tmp_path, [torn(start()), start(), *turn(), *landed, torn(send()), b"\n", send()])
    expected = result(root)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)
    assert result(root) == expected


def test_a_full_temporary_directory_is_a_problem_and_no_verdict(crowd, tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "MAX_ROWS_HELD", 12)
    monkeypatch.setattr(workers.Workers, "scratch", lambda _: str(tmp_path / "absent"))
    assert [problem.code for problem in result(crowd).problems] == ["check-failed"]


def test_a_killed_job_is_a_problem_and_no_verdict(crowd, monkeypatch):
    def kill_jobs(*_):
        for job in set(multiprocessing.active_children()) - bystanders:
            job.kill()
            job.join()

    bystanders = set(multiprocessing.active_children())
    monkeypatch.setattr(workers, "PART_BYTES", 1)
    assert [problem.code for problem in result(crowd, jobs=2, progress=kill_jobs).problems] == ["check-failed"]


def test_fail_fast_stops_and_infers_nothing_from_what_it_did_not_read(crowd):
    examination = result(crowd, fail_fast=True)
    assert examination.summary.streams == 2
    assert "gap.after-torn-line" in rules_of(examination)
    assert "link.dangling" not in rules_of(examination)


def test_overlapping_paths_are_read_once(tmp_path):
    root = written(tmp_path / "audit", turn())
    examination = check_paths([root / "w1.jsonl", root, tmp_path, f"{root}/"])
    assert (examination.summary.streams, rules_of(examination)) == (1, set())


def test_a_lone_stream_brings_its_store(tmp_path):
    root = written(tmp_path, turn(), {NULL: b"x"})
    assert rules_of(check_paths([root / "w1.jsonl"])) == {"payload.hash"}
    unread = check_paths([root], payloads=False)
    assert not rules_of(unread)
    assert "payload.hash" not in unread.cases[0].exercised


def test_the_timeline_and_progress(tmp_path):
    seen = []
    root = written(tmp_path, [*turn(), torn(send()), gap(), start(turn_id="t2")])
    (lane,) = check_paths([root], progress=lambda *both: seen.append(both)).timeline
    marks = [(mark.kind, mark.line, mark.status) for mark in lane.marks]
    assert marks == [("turn", 1, "done"), ("tear", 5, None), ("gap", 6, None), ("turn", 7, None)]
    assert seen[-1][0] == seen[-1][1] > 0


def test_an_excerpt_marks_the_damage_and_cuts_no_string_in_half():
    snapshot = tree([start(), torn(send()), build.call(note="n" * 9000, last=1), gap(), gap()])
    (finding,) = (item for item in build.judged(snapshot)[0].findings if item.level == "error")
    attach_excerpts([finding], snapshot)
    assert (finding.excerpt.first_line, len(finding.excerpt.lines), finding.excerpt.damaged) == (1, 4, (2,))
    assert finding.excerpt.lines[2].replace(" ", "").endswith('"note":"…(9,000bytes)","last":1}')


def test_parsed_streams_leaves_out_what_is_no_stream():
    streams = parsed_streams(tree([gap(), b"{"], {"s.jsonl": [{"type": "session"}], "maintenance/m1.jsonl": []}))
    assert list(streams) == ["w1.jsonl", "maintenance/m1.jsonl"]
    assert [(line.number, line.type, line.declared_lost) for line in streams["w1.jsonl"]] == [
        (1, "gap", gap()["lost_records"]),
        (2, "", 0),
    ]


@pytest.mark.parametrize(
    ("stream", "options", "status"),
    [
        (turn(), [], 0),
        ([start()], [], 0),
        ([start()], ["--fail-on", "warning"], 1),
        (turn()[1:], [], 1),
        ([b"x"], [], 2),
    ],
)
def test_the_command_gives_its_verdict_as_the_exit_status(tmp_path, stream, options, status):
    outcome = invoke("check", written(tmp_path, stream), "--format", "json", *options)
    assert outcome.exit_code == status
    assert json.loads(outcome.stdout)["summary"]["streams"] == 1


def test_a_small_clean_check_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "corteza_conformance", "check", written(tmp_path, turn())]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"jsonschema", "sqlite3", "multiprocessing", "pytest"} & set(imports)
