"""What happens to a writer's files, descriptors and debts while it lives."""

import errno
import itertools
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from corteza_ref.audit.notices import WRITE_FAILURE
from corteza_ref.audit.process_streams import MAX_OPEN
from tests.writer.support import USAGE, Bench, attempt, checked, read, run, streams


def copy_and_truncate(path):
    shutil.copy(path, f"{path}.1")
    os.truncate(path, 0)


def rename_and_create(path):
    os.rename(path, f"{path}.1")
    path.touch(0o600)


def put_in_its_place(make):
    return lambda path: (path.unlink(), make(path))


DISPLACEMENTS = {
    "file deleted": Path.unlink,
    "directory deleted": lambda path: shutil.rmtree(path.parent),
    "directory moved": lambda path: os.rename(path.parent, f"{path.parent}.old"),
    "rotated": rename_and_create,
    "truncated": copy_and_truncate,
    "edited": lambda path: subprocess.run(["sed", "-i", "s/none//", path], check=True),
    "now a directory": put_in_its_place(Path.mkdir),
    "now a link": put_in_its_place(lambda path: path.symlink_to("/dev/null")),
}


@pytest.mark.parametrize("is_open", [True, False], ids=["open", "closed"])
@pytest.mark.parametrize("step", range(6))
@pytest.mark.parametrize("how", DISPLACEMENTS)
def test_a_stream_that_is_taken_away_in_a_turn(bench, how, step, is_open):
    steps = itertools.count()
    old = bench.writer.stream.path

    def maybe_displace():
        if next(steps) == step:
            if not is_open:
                bench.writer.close()
            DISPLACEMENTS[how](old)

    with bench.writer.turn() as turn:
        maybe_displace()
        with attempt(turn) as first:
            maybe_displace()
            first.end(raw_usage=USAGE)
        with turn.tool_call("t") as call:
            call.policy({"approval": "allow"})
            call.start()
            maybe_displace()
            call.output("text")
            maybe_displace()
        with bench.writer.deliver("room", "text"):
            maybe_displace()
        attempt(turn).end(raw_usage=USAGE)
        maybe_displace()
    later = bench.writer.turn().end()

    assert (turn.result.usage_coverage, bench.notices) == ("partial", [WRITE_FAILURE])
    assert turn.result.audit.stream == later.audit.stream != str(old)
    records = read(later.audit.stream)
    assert (records[0]["type"], records[-1]["turn_id"]) == ("gap", later.audit.turn_id)
    rules, summary = checked(later.audit.stream)
    assert (rules - {"link.dangling"}, summary.input_tokens) == ({"gap.recorded"}, 20)


@pytest.mark.parametrize("how", DISPLACEMENTS)
def test_a_stream_that_is_taken_away_between_turns_owes_no_gap(bench, how):
    DISPLACEMENTS[how](Path(bench.writer.turn().end().audit.stream))
    with bench.writer.turn() as turn:
        attempt(turn).end(raw_usage=USAGE)
    assert (turn.result.usage_coverage, checked(turn.result.audit.stream)[0]) == ("complete", set())


def test_a_directory_that_is_moved_and_linked_back_is_still_in_place(bench):
    with bench.writer.turn() as turn:
        bench.root.symlink_to(bench.root.rename(bench.root.with_name("elsewhere")))
        attempt(turn).end(raw_usage=USAGE)
    assert (turn.result.usage_coverage, bench.notices) == ("complete", [])


@pytest.mark.parametrize("number", [errno.ENOENT, errno.EIO, errno.EACCES, errno.ESTALE])
@pytest.mark.parametrize("call", ["lstat", "fstat", "listdir", "read"])
def test_a_failing_look_at_the_disk_loses_no_stream_descriptor_or_quota(root, call, number):
    script = f"""
        def fail(*arguments, **options):
            raise OSError({number}, "injected")
        descriptors = len(os.listdir("/dev/fd"))
        writer = Writer(sys.argv[1], limits=Limits(quota_bytes=30), runtime=runtime)
        real, os.{call} = os.{call}, fail
        for number in range(20):
            with writer.turn() as turn:
                turn.tool_call("t", f"argument {{number % 5}}").end("no", outcome="deny")
        writer.close()
        os.{call} = real
        assert len(os.listdir("/dev/fd")) == descriptors
    """
    run(script, root)
    assert (len(streams(root)), checked(root)[0]) == (1, {"quota.omitted"})


def test_a_store_that_has_the_chosen_name_is_left_alone(root):
    (root / "payloads" / "s1").mkdir(parents=True)
    numbers = itertools.count(1)
    bench = Bench(root, {"new_id": lambda: f"s{next(numbers)}"})
    bench.writer.turn().tool_call("t")
    assert (sorted(os.listdir(root)), os.listdir(root / "payloads" / "s1")) == (["payloads", "s2.jsonl"], [])


OUTAGE = """
import resource
def lose_a_turn():
    writer = Writer(sys.argv[1], runtime=runtime)
    writer.turn().end()
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, -1))
    writer.turn().end()
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
"""


@pytest.mark.parametrize(
    "ending",
    [
        "lose_a_turn(); import gc; gc.collect()",
        "lose_a_turn(); sys.exit(0)",
        "lose_a_turn(); os.fork() and os.wait()",
        "import multiprocessing; multiprocessing.get_context('fork').Process(target=lose_a_turn).start()",
    ],
)
def test_a_gap_that_is_owed_is_written_once_at_exit(root, ending):
    run(OUTAGE + ending, root)
    [stream] = streams(root)
    assert [record.get("lost_records") for record in stream[3:]] == [3]


def test_many_writers_share_a_few_descriptors(root):
    descriptors = len(os.listdir("/dev/fd"))
    benches = [Bench(root) for _ in range(3 * MAX_OPEN)]
    turns = [bench.writer.turn() for bench in benches]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda turn: attempt(turn).end(raw_usage=USAGE), turns * 2))
    assert {turn.end().usage_coverage for turn in turns} == {"complete"}
    assert len(os.listdir("/dev/fd")) <= descriptors + MAX_OPEN
    rules, summary = checked(root)
    assert (rules, summary.streams) == (set(), len(benches))


def test_a_writer_that_is_dropped_releases_its_descriptor(root):
    script = """
        descriptors = len(os.listdir("/dev/fd"))
        Writer(sys.argv[1], runtime=runtime).turn().end()
        assert len(os.listdir("/dev/fd")) == descriptors
    """
    run(script, root)


def test_a_full_stderr_does_not_hold_the_host_and_gets_its_notice_later():
    script = """
        reading, writing = os.pipe()
        os.dup2(writing, 2)
        os.set_blocking(2, False)
        held = os.write(2, bytes(1 << 24))
        os.set_blocking(2, True)
        writer = Writer("/dev/null/audit", runtime=runtime)
        writer.turn().end()
        os.read(reading, held)
        writer.turn().end()
        print(os.read(reading, 1000).decode(), end="")
    """
    assert run(script).stdout == WRITE_FAILURE + "\n"


def test_everything_keeps_its_place_when_the_host_changes_directory(tmp_path):
    script = """
        from corteza_ref import Trace, Transcript
        writer, journal, job = Writer("audit", runtime=runtime), Journal("journal"), Job.create("jobs", "task")
        reopened, transcript, trace = Job(f"jobs/{job.id}"), Transcript("s.jsonl", "s"), Trace("s.trace")
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        writer.turn().tool_call("t")
        journal.append("hello")
        reopened.commit_approval("r1", True)
        job.settle("done")
        transcript.user("hello")
        trace.add({})
    """
    run(script, cwd=tmp_path)
    assert list((tmp_path / "elsewhere").iterdir()) == []
    assert {"outcome.json", "r1.json", "live.json", "s.jsonl", "s.trace"} <= {path.name for path in tmp_path.rglob("*")}
