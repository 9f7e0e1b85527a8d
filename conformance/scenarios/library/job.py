"""Jobs: a warm worker, its death, a monitor, and the writes that must not fail quietly."""

from ..model import Kill, Send
from ..steps import (
    HOST_FILES,
    begin,
    counts,
    disk_fails,
    end,
    failure,
    host_path,
    keep,
    kept,
    on,
    open_writer,
    reply,
    request,
    scenario,
    send,
    tool_call,
    under,
    whole_turn,
)

_PROFILES = ("jobs",)


def _create(job: str, turn: str | None = None) -> Send:
    return keep(job, send("create_job", job=job, dir=host_path("jobs"), task="Tidy the notes.", role="doer", turn=turn))


def _take(job: str) -> Send:
    return send("take_job", job=job, ticket=kept(job, "ticket"))


def _work(job: str, turn: str) -> tuple[Send, ...]:
    return begin(turn, role="doer", job=job), request(turn, reply(counts(100 + len(turn), 12)))


def _settle(job: str, status: str, *turns: str) -> Send:
    return send("settle_job", job=job, status=status, turns=list(turns))


def _approve(request_id: str) -> Send:
    return send("commit_approval", job="a", approval_request=request_id, approved=True)


def _verdict(request_id: str, verdict: str, *turns: str) -> Send:
    return send("monitor_verdict", writer="w", job="a", approval_request=request_id, verdict=verdict, turns=list(turns))


SCENARIOS = [
    scenario(
        "job.warm-worker",
        "One worker takes two jobs, one of two turns, with a turn of no job between them.",
        HOST_FILES,
        open_writer(),
        whole_turn("asks"),
        _create("a", "asks"),
        _create("b"),
        on("worker", open_writer(), _take("a"), *_work("a", "first"), end("first")),
        on("worker", *_work("a", "second"), end("second"), _settle("a", "done", "first", "second")),
        on("worker", *whole_turn("idle"), _take("b"), *_work("b", "third"), request("third", failure())),
        on("worker", end("third", "incomplete", reason="max_turns"), _settle("b", "incomplete", "third")),
        profiles=_PROFILES,
    ),
    scenario(
        "job.tool-calls",
        "A job's tool calls carry its id.",
        HOST_FILES,
        open_writer(),
        _create("a"),
        _work("a", "t"),
        tool_call("t", approval="ask"),
        tool_call("t", approval="deny"),
        end("t"),
        profiles=(*_PROFILES, "tools"),
    ),
    scenario(
        "job.worker-killed",
        "A worker settles one job and is killed in the next. Recovery keeps the first outcome.",
        HOST_FILES,
        _create("a"),
        _create("b"),
        on("worker", open_writer(), _take("a"), *_work("a", "first"), end("first"), _settle("a", "done", "first")),
        on("worker", _take("b"), *_work("b", "second")),
        Kill("worker"),
        send("recover_job", job="a"),
        send("recover_job", job="b"),
        profiles=_PROFILES,
    ),
    scenario(
        "job.monitor",
        "A monitor rules on one request in a turn, and on another without a model.",
        HOST_FILES,
        open_writer(),
        _create("a"),
        begin("m", role="monitor", job="a", approval_request="r1"),
        request("m", reply({"prompt_tokens": 250, "completion_tokens": 4})),
        end("m"),
        _verdict("r1", "approve", "m"),
        _approve("r1"),
        _verdict("r2", "escalate"),
        profiles=_PROFILES,
    ),
    scenario(
        "job.disk-full",
        "On a full disk an intent and an approval fail visibly, while a turn goes on unrecorded.",
        HOST_FILES,
        open_writer(),
        _create("a"),
        whole_turn("t1"),
        under(disk_fails(), _create("b")),
        under(disk_fails("half"), _approve("r1"), *whole_turn("t2")),
        _approve("r2"),
        whole_turn("t3"),
        profiles=_PROFILES,
    ),
]
