import json
import signal

import pytest

from corteza_conformance.evidence.schemas import violation
from corteza_ref import CaptureReceipt, Context, Job, Limits, Transcript, TurnResult
from tests.writer.support import PRELUDE, USAGE, Bench, attempt, payload, read, run, streams

MODEL_PROCESS = """
    context = Context.from_environment()
    with Writer.for_child(context, runtime=runtime).turn(parent=context) as turn:
        turn.report({"input_tokens": 7})
    print(turn.result.to_json())
"""


def test_an_auxiliary_has_its_own_turn_on_the_callers_stream(bench):
    with bench.writer.turn(job_id="j1") as parent, bench.writer.turn(parent=parent, role="review") as review:
        attempt(review).end(raw_usage=USAGE)
    bench.writer.turn(parent=parent, role="memory").end()
    start = bench.records("turn_start")[1]
    assert bench.types()[2:5] == ["turn_start", "turn_metadata", "auxiliary_turn"]
    assert bench.only("auxiliary_turn")["child"] == review.ref.fields()
    assert (start["origin"]["parent_turn"], start["job_id"]) == (parent.ref.fields(), "j1")
    assert (parent.result.usage, review.result.usage["input_tokens"]) == (None, 10)


def test_a_child_process_points_back_at_the_turn_and_the_call(bench):
    turn = bench.writer.turn()
    call = turn.tool_call("subagent")
    result = TurnResult.from_json(run(MODEL_PROCESS, env=call.context().environment()).stdout)
    origin = read(result.audit.stream)[0]["origin"]
    assert (origin["parent_turn"], origin["parent_call_id"]) == (turn.ref.fields(), call.id)
    assert len(streams(bench.root)) == 2


def test_synchronous_archival_adds_one_stream(bench):
    turn = bench.writer.turn()
    turn.end()
    with bench.writer.dispatch("archival", timeout_seconds=30, parent=turn) as dispatch:
        child = TurnResult.from_json(run(MODEL_PROCESS, env=dispatch.context().environment()).stdout)
        dispatch.end(child)
    ending, start = bench.only("auxiliary_exit"), read(child.audit.stream)[0]
    assert (ending["usage"], ending["usage_turns"]) == ({"input_tokens": 7}, [child.audit.fields()])
    assert (start["role"], start["origin"]["dispatch_id"]) == ("archival", dispatch.id)
    assert len(streams(bench.root)) == 2


def test_asynchronous_archival_adds_two_streams_and_no_forward_pointer(bench):
    background = f"""
        import subprocess, textwrap
        from corteza_ref import TurnResult
        context = Context.from_environment()
        with Writer.for_child(context).dispatch("archival", timeout_seconds=30, parent=context) as dispatch:
            model = {PRELUDE!r} + textwrap.dedent({MODEL_PROCESS!r})
            output = subprocess.check_output([sys.executable, "-c", model], env=dispatch.context().environment())
            dispatch.end(TurnResult.from_json(output))
    """
    with bench.writer.turn() as turn:
        run(background, env=turn.context().environment())
    children = [stream for stream in streams(bench.root) if stream[0]["stream_id"] != bench.writer.stream.id]
    assert bench.types() == ["turn_start", "turn_metadata", "turn_end"]
    assert sorted(stream[0]["type"] for stream in children) == ["auxiliary_dispatch", "turn_start"]
    assert [stream[0]["origin"]["parent_turn"] for stream in children] == [turn.ref.fields()] * 2


def test_an_evaluator_spends_the_parent_turns_allowance(root):
    evaluator = """
        call = Context.from_json(sys.stdin.read())
        with Writer.for_evaluator(call, runtime=runtime).evaluate(call) as evaluation:
            evaluation.output("x" * 10, "x" * 4)
            evaluation.output("y" * 3, "y" * 2)
        print(evaluation.receipt.to_json())
    """
    bench = Bench(root, limits=Limits(turn_bytes=20))
    call = bench.writer.turn().tool_call("run_python")  # its null arguments take four bytes
    call.adopt(CaptureReceipt.from_json(run(evaluator, input=call.context().to_json()).stdout))
    call.output("z")
    [child] = streams(root / "tool-workers")
    assert [record.get("reason", record["type"]) for record in child] == [
        *("tool_capture_start", "tool_payload", "per_turn", "tool_payload", "tool_capture_end")
    ]
    assert payload(child[1]["full"]) == b"x" * 10
    assert bench.only("tool_capture_child")["capture"]["bytes"] == 16
    assert bench.only("tool_payload")["full"]["reason"] == "per_turn"


def test_a_warm_worker_keeps_its_stream_and_marks_each_job(bench, tmp_path):
    jobs = [Job.create(tmp_path / "jobs", task) for task in ("one", "two")]
    for job in jobs:
        with bench.writer.turn(origin=job.origin) as turn:
            attempt(turn).end(raw_usage=USAGE)
        job.settle("done", turns=[turn.result])
    assert [record["job_id"] for record in bench.records() if "job_id" in record] == [jobs[0].id] * 4 + [jobs[1].id] * 4
    outcome = jobs[1].recover()
    assert (outcome["status"], outcome["usage"], outcome["usage_turns"]) == (
        "done",
        turn.result.usage,
        [turn.ref.fields()],
    )
    assert violation("job-outcome.json", outcome) is None


def test_a_killed_workers_job_is_indeterminate(root, tmp_path):
    job = Job.create(tmp_path / "jobs", "task")
    worker = """
        Writer(sys.argv[1], runtime=runtime).turn(origin=Job(sys.argv[2]).origin)
        os.kill(os.getpid(), 9)
    """
    assert run(worker, root, job.directory, check=False).returncode == -signal.SIGKILL
    assert (job.recover()["status"], job.outcome()["usage"]) == ("indeterminate", None)
    assert [record["type"] for record in streams(root)[0]] == ["turn_start", "turn_metadata"]
    with pytest.raises(FileExistsError):
        job.settle("done")


def test_derived_usage_of_a_turn_with_unknown_usage_has_no_cost(bench):
    turns = [bench.writer.turn().end(usage={**USAGE, "cost": 1}), bench.writer.turn().end()]
    bench.writer.monitor_verdict("r1", "escalate", turns=turns)
    assert bench.only("monitor_verdict")["usage"] == {**USAGE, "cost": None}


def test_derived_usage_repeats_the_canonical_totals_under_the_standard_names(bench):
    failed = bench.writer.turn()
    failed.checkpoint(USAGE)
    turns = [failed.fail(TimeoutError()), bench.writer.turn().end(usage={"prompt_tokens": 5, "completion_tokens": 1})]
    bench.writer.monitor_verdict("r1", "escalate", turns=turns)
    assert bench.only("monitor_verdict")["usage"] == {"input_tokens": 15, "output_tokens": 3}


def test_a_transcript_is_continued_after_a_restart_and_a_tear(bench, tmp_path):
    path = tmp_path / "s.jsonl"
    Transcript(path, "s").user("hello")
    with path.open("a") as file:
        file.write('{"role')
    result = bench.writer.turn().end(usage=USAGE)
    Transcript(path, "s").assistant("hi", provider="p", model="m", turn=result)
    header, user, fragment, assistant = path.read_text().splitlines()
    assert [violation("transcript.json", json.loads(line)) for line in (header, user, assistant)] == [None] * 3
    assert (fragment, json.loads(assistant)["usage_turns"]) == ('{"role', [result.audit.fields()])


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version":2}', "version is 2"), ('{"version":1}', "root"), ("[", "Expecting")]
)
def test_a_bad_context_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Context.from_json(text)
