"""Hosts in processes of their own, under limits and faults that the kernel imposes."""

import asyncio
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from corteza_ref import Limits, current_turn
from corteza_ref.audit.notices import QUOTA_REACHED, WRITE_FAILURE
from tests.writer.support import USAGE, Bench, attempt, run, streams

LIMIT_FILE_SIZE = """
        import resource
        def limit(size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        def lift():
            limit(resource.getrlimit(resource.RLIMIT_FSIZE)[1])
"""


def test_a_real_tear_at_every_byte_of_a_record(root):
    script = """
        import itertools
        numbers = itertools.count(100)
        runtime = Runtime(new_id=lambda: str(next(numbers)))
        for cut in itertools.count():
            stream = Writer(sys.argv[1], runtime=runtime).stream
            stream.append("note", {"text": "é€"})
            size = stream.path.stat().st_size
            limit(size + cut)
            stream.append("note", {"text": "é€"})
            lift()
            stream.append("note", {"text": "é€"})
            if cut == size - 1:
                break
    """
    assert run(LIMIT_FILE_SIZE + script, root).stderr == WRITE_FAILURE + "\n"
    first, *torn, last = (" ".join(record["type"] for record in stream) for stream in streams(root))
    assert (first, set(torn), last) == ("note gap note", {"note torn gap note"}, "note note note")


def test_a_real_short_write_stores_no_part_of_a_payload(root):
    script = """
        with Writer(sys.argv[1], runtime=runtime).turn() as turn:
            limit(50_000)
            turn.tool_call("t").output("x" * 100_000, "x")
    """
    assert run(LIMIT_FILE_SIZE + script, root).stderr == WRITE_FAILURE + "\n"
    [stream] = streams(root)
    assert [record["reason"] for record in stream if record["type"] == "payload_omitted"] == ["capture_failure"]
    assert sorted(file.read_bytes() for file in root.glob("payloads/*/*")) == [b"null", b"x"]


def test_a_required_write_raises_where_an_audit_write_does_not(tmp_path):
    script = """
        from corteza_ref import Transcript
        folder = sys.argv[1]
        journal, job = Journal(f"{folder}/journal"), Job.create(f"{folder}/jobs", "task")
        transcript = Transcript(f"{folder}/transcript.jsonl", "s")
        journal.append("kept")
        transcript.user("kept")
        before = transcript.path.read_bytes()
        limit(10)
        Writer(journal=journal, runtime=runtime).turn().end()
        for write in (
            lambda: journal.append("lost"),
            lambda: journal.compact([]),
            lambda: Job.create(f"{folder}/jobs", "task"),
            lambda: job.commit_approval("r1", True),
            lambda: job.settle("done"),
            lambda: (limit(len(before) + 5), transcript.user("lost")),
        ):
            try:
                write()
            except OSError:
                print("raised")
        assert journal.messages == Journal(journal.directory).messages == ("kept",)
        assert job.approval("r1") is job.outcome() is None
        assert transcript.path.read_bytes() == before
    """
    assert run(LIMIT_FILE_SIZE + script, tmp_path).stdout == "raised\n" * 6
    assert list(tmp_path.rglob("*.tmp")) == []


@pytest.mark.parametrize("order", [("quota", "failure"), ("failure", "quota")])
def test_each_notice_comes_once_across_writers(root, order):
    script = """
        for kind in sys.argv[2:] * 2:
            directory = sys.argv[1] if kind == "quota" else "/dev/null/audit"
            limits = Limits(quota_bytes=0 if kind == "quota" else None)
            Writer(directory, limits=limits, runtime=runtime).turn().tool_call("t")
    """
    texts = {"quota": QUOTA_REACHED, "failure": WRITE_FAILURE}
    assert run(script, root, *order).stderr.splitlines() == [texts[kind] for kind in order]


@pytest.mark.parametrize(
    "breakage",
    ["os.close(2)", "sys.stderr = None", "r, w = os.pipe(); os.close(r); os.dup2(w, 2)", "sys.stderr.close()"],
)
def test_a_broken_stderr_changes_nothing(root, breakage):
    script = f"""
        {breakage}
        with Writer(sys.argv[1], limits=Limits(quota_bytes=0), runtime=runtime).turn() as turn:
            turn.tool_call("t")
    """
    run(script, root)
    [stream] = streams(root)
    assert [record["type"] for record in stream[2:]] == ["payload_omitted", "tool_call", "turn_end"]


@pytest.mark.parametrize("umask", [0, 0o777])
def test_everything_is_private_whatever_the_umask(tmp_path, umask):
    script = """
        from corteza_ref import Trace, Transcript
        folder = sys.argv[1]
        Writer(f"{folder}/a/b", runtime=runtime).turn().tool_call("t")
        Journal(f"{folder}/journal").append("hello")
        Job.create(f"{folder}/jobs", "task").commit_approval("r1", True)
        Transcript(f"{folder}/sessions/s.jsonl", "s").user("hello")
        Trace(f"{folder}/traces/s.jsonl").add({})
    """
    run(script, tmp_path, umask=umask, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"})
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_a_forked_child_has_its_own_stream_store_and_notices(root):
    script = """
        writer = Writer(sys.argv[1], limits=Limits(quota_bytes=0), runtime=runtime)
        with writer.turn() as turn:
            turn.tool_call("t")
            writer.count_lost()
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
            else:
                os.closerange(3, 256)
                decoy = open(f"{sys.argv[1]}/decoy", "w")
                assert current_turn() is None
                with writer.turn(parent=turn.context()) as inner:
                    inner.tool_call("t")
    """
    assert run(script, root).stderr.splitlines() == [QUOTA_REACHED, WRITE_FAILURE, QUOTA_REACHED]
    parent, child = sorted(streams(root), key=len, reverse=True)
    opening = ["turn_start", "turn_metadata", "payload_omitted", "tool_call"]
    assert [record["type"] for record in parent] == [*opening, "gap", "turn_end"]
    assert [record["type"] for record in child] == [*opening, "turn_end"]
    assert child[0]["origin"]["parent_turn"]["turn_id"] == parent[0]["turn_id"]
    assert child[3]["arguments"]["store"].endswith(child[0]["stream_id"])
    assert (root / "decoy").read_text() == ""


def test_forking_while_another_thread_holds_the_lock(root):
    script = """
        import threading
        writer = Writer(sys.argv[1], runtime=runtime)
        turn = writer.turn()
        holder = threading.Thread(target=writer.stream.lock.acquire)
        holder.start()
        holder.join()
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        else:
            turn.end()
            writer.turn().end()
    """
    run(script, root)
    assert sorted(map(len, streams(root))) == [2, 3]


def test_a_descriptor_that_the_host_closed_and_reused_is_not_written_to(root):
    script = """
        writer = Writer(sys.argv[1], runtime=runtime)
        writer.turn().end()
        os.closerange(3, 256)
        with open(f"{sys.argv[1]}/decoy", "w") as decoy:
            writer.turn().end()
            decoy.write("the host's")
    """
    assert run(script, root).stderr == ""
    assert ([len(stream) for stream in streams(root)], (root / "decoy").read_text()) == ([6], "the host's")


def test_importing_the_writer_loads_nothing_heavy(root):
    script = """
        Writer(sys.argv[1]).turn().end()
        print(*{"re2", "click", "genai_prices", "pydantic", "platformdirs", "corteza_conformance"} & set(sys.modules))
    """
    assert run(script, root).stdout == "\n"


def test_threads_share_a_writer_and_a_turn(root):
    bench = Bench(root, limits=Limits(quota_bytes=60))

    def work(number):
        attempt(shared, f"body {number:02d}").end(raw_usage=USAGE)
        return bench.writer.turn().end().audit.turn_id

    with bench.writer.turn() as shared, ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(work, range(24)))) == 24
    assert (shared.result.usage["input_tokens"], shared.result.usage_coverage) == (240, "complete")
    assert "torn" not in bench.types()
    assert sum(file.stat().st_size for file in root.glob("payloads/*/*")) == 60
    assert bench.notices == [QUOTA_REACHED]


def test_each_task_has_its_own_current_turn(bench):
    async def work(requests):
        with bench.writer.turn() as turn:
            for _ in range(requests):
                await asyncio.sleep(0)
                attempt(current_turn()).end(raw_usage=USAGE)
        return turn.result.usage["input_tokens"]

    async def together():
        return await asyncio.gather(work(1), work(3), work(2))

    assert asyncio.run(together()) == [10, 30, 20]
