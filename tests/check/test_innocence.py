"""What conforming writers may leave, which must never be an error, and how it is counted."""

import pytest

from tests.check.build import (
    ABSENT,
    call,
    capture_end,
    capture_start,
    encode,
    end,
    errors,
    event,
    failure,
    gap,
    idle,
    idle_end,
    judged,
    metadata,
    omitted,
    output,
    partial_end,
    policy,
    ran,
    receipt,
    ref,
    reply,
    reported_end,
    request,
    send,
    sent,
    start,
    step,
    torn,
    tree,
    turn,
    turn_ref,
    usage,
    verdict,
)

BIG = b"b" * 101
SPLIT = {"ephemeral_5m_input_tokens": 3, "ephemeral_1h_input_tokens": 0}
SECOND = {"request_id": "r2", "attempt_id": "a2"}
ESCAPED = {"termination": {"status": "error"}, "condition_classes": ["error"]}

FLAWLESS = {
    "a plain turn": turn(),
    "a tool call": idle(call(), policy(), step(), output(), ran()),
    "a BOM, CRLF and no last LF": [b"\xef\xbb\xbf" + encode(turn()).replace(b"\n", b"\r\n")[:-2]],
    "keys in any order": [dict(reversed(record.items())) for record in turn()],
    "unknown fields": turn(region={"a": [1]}),
    "odd ids": turn(turn_id="\u2028 \ud800/é\0"),
    "time going backwards": [start(ts="2030-01-01T00:00:00Z"), idle_end(ts="2020-01-01T00:00:00.123456789Z")],
    "R's numbers": [encode(turn()).replace(b'"input_tokens": 10', b'"input_tokens": 1e+01')],
    "R's empty objects": [start(), idle_end(usage=[], reported_usage=[], request_usage=[], route=[])],
    "interleaved turns": [line for pair in zip(turn(), turn(turn_id="t2"), strict=True) for line in pair],
    "a retry": [
        *(start(), request(), failure(), request(attempt_id="a2", attempt=2), reply(attempt_id="a2", attempt=2)),
        reported_end(attempt_ids=["a1", "a2"], usage=usage(70), reported_usage=usage(70)),
    ],
    "an error after the client's total, charged by the request sum": [
        *(start(), request(), reply(), request(**SECOND), failure(**SECOND)),
        partial_end(request_ids=["r1", "r2"], attempt_ids=["a1", "a2"], reported_usage=usage(70), **ESCAPED),
    ],
    "a reported total under the provider's names": [
        start(),
        idle_end(
            usage=usage(cost=1),
            reported_usage={"prompt_tokens": 10, "completion_tokens": 2, "cache_read_input_tokens": 0},
            usage_coverage="reported_turn_total",
        ),
    ],
    "a checkpoint after an error": [
        *(start(), request(), reply(status="cancelled")),
        partial_end(**ESCAPED, usage=usage(4), usage_basis="checkpoints", usage_coverage="checkpoints_partial"),
    ],
    "a request sum after an error": [start(), request(), reply(status="cancelled"), partial_end(**ESCAPED)],
    "a checkpoint on return": [start(), idle_end(usage=usage(), usage_basis="checkpoints", usage_coverage=ABSENT)],
    "reported zeros": [
        *(start(), request(), reply(raw_usage=usage(0, 0), usage=usage(0, 0))),
        end(usage=usage(0, 0), request_usage=usage(0, 0)),
    ],
    "counts from another provider's names": [
        *(start(), request(), reply(raw_usage={"promptTokenCount": 10, "candidatesTokenCount": 2}), end())
    ],
    "a split and a flat cache count": [
        *(start(), request(), reply(raw_usage=usage(cache_creation=SPLIT), usage=usage(cache_creation=SPLIT))),
        *(request(**SECOND), reply(**SECOND, usage=usage(cache_creation=5))),
        end(usage=usage(20, 4), request_usage=usage(20, 4), request_ids=["r2", "r1"], attempt_ids=["a1", "a2"]),
    ],
    "usage without counts, which makes the summed cost unknown": [
        *(start(), request(), reply(usage=usage(cost=0.5))),
        *(request(**SECOND), reply(**SECOND, raw_usage={"tier": "free"}, usage={"input_tokens": None})),
        partial_end(request_ids=["r1", "r2"], attempt_ids=["a1", "a2"]),
    ],
    "sizes equal to their limits": idle(
        metadata(result_bytes=101, turn_bytes=105, quota_bytes=105),
        call(),
        policy(),
        step(),
        output(full=ref(BIG), truncated=True),
        ran(result=ref(BIG)),
    ),
    "a send that failed partway": [send(), sent(status="error", condition_message="x", acknowledged=ABSENT)],
    "an evaluator": tree(
        idle(call(), policy(), step(), receipt(), output(), ran()),
        {"tool-workers/e1.jsonl": [capture_start(), capture_end(), capture_start(), capture_end()]},
    ),
    "a folder that happens to be called payloads": tree([], {"payloads/w2.jsonl": [], "payloads/sub/w3.jsonl": []}),
    "a Windows path": [*turn(), verdict(usage_turns=[{"stream": "C:\\a\\w1.jsonl", "turn_id": "t1"}])],
}

TROUBLED = {
    "a lost start": [gap(), *turn()[1:]],
    "a torn record, counted": [start(), torn(request()), gap(), reply(), partial_end(attempt_ids=[])],
    "a torn record, written again later": [
        start(),
        torn(request()),
        request(ts="2027-01-01T00:00:00Z"),
        reply(),
        end(),
    ],
    "a blank line after a fragment": [torn(send()), b"\n", gap()],
    "a torn gap": [torn(send()), torn(gap(), 30), gap()],
    "consecutive gaps": [gap(), gap(), reply(), partial_end(attempt_ids=[])],
    "a start that landed, counted as lost": [start(), request(), gap(), reply(), partial_end(attempt_ids=[])],
    "an ending that landed, counted as lost": [
        *(start(), request(), reply(), gap()),
        idle_end(request_coverage="partial", request_ids=["r1"], attempt_ids=["a1"]),
    ],
    "an ending that landed, and counted": [start(), request(), reply(), gap(), end()],
    "a whole request lost": [start(), gap(lost_records=2), idle_end(request_coverage="partial")],
    "a lost omission": [start(), gap(), request(ref(BIG, "quota"), ref(BIG, "quota"))],
    "a lost call": idle(gap(), policy(), step(), output(), ran()),
    "an attempt open at the end": [
        *(start(), request()),
        idle_end(request_coverage="partial", request_ids=["r1"], attempt_ids=["a1"]),
    ],
    "one byte past each limit": idle(
        metadata(turn_bytes=104, quota_bytes=53),
        call(arguments=ref()),
        omitted(ref(BIG, "per_result"), "tool_full"),
        omitted(ref(BIG, "per_turn")),
        omitted(ref(b"q" * 50, "quota")),
    ),
    "an allowance spent by an evaluator": idle(
        metadata(), call(), receipt(capture={"stream": "e1.jsonl", "bytes": 900}), omitted(ref(BIG, "per_turn"))
    ),
}


@pytest.mark.parametrize("name", FLAWLESS)
def test_flawless_streams_give_no_finding(name):
    assert judged(FLAWLESS[name])[0].findings == []


@pytest.mark.parametrize("name", TROUBLED)
@pytest.mark.parametrize("command", ["check", "run"])
def test_honest_trouble_is_no_error(name, command):
    watched_writers_error = {"tail.blank-line"} if command == "run" and "blank line" in name else set()
    assert errors(TROUBLED[name], command) == watched_writers_error


@pytest.mark.parametrize(
    ("provider", "raw_usage", "cost"),
    [("lmstudio", {"total_tokens": 4}, 0), ("openai", {"total_tokens": 4, "cost": 2}, 2)],
)
def test_a_free_model_and_a_stated_cost_need_no_counts(provider, raw_usage, cost):
    ending = reply(provider=provider, raw_usage=raw_usage, usage={"total_tokens": 4, "cost": cost})
    assert not errors([start(), request(), ending])


def test_an_evaluator_may_link_a_model_call_to_its_parents_turn():
    own = {"stream_id": "e1"}
    capture = {"turn": turn_ref(), "call_id": "c1", **own}
    lines = [
        event("tool_capture_start", **capture),
        start(turn_id="e1:t1", origin={"kind": "review", "parent_turn": turn_ref()}, **own),
        event("auxiliary_turn", turn_id="t1", child=turn_ref("e1:t1", "e1"), **own),
        event("tool_capture_end", status="complete", **capture),
    ]
    assert not errors(tree([start()], {"tool-workers/e1.jsonl": lines}))


def test_a_retry_is_recognised_wherever_the_tear_fell():
    record = start(role="}}é", ts="2026-01-01T00:00:00Z")
    for length in range(1, len(encode([record])) - 1):
        assert not errors([torn(record, length), start(role="}}é")]), length


def test_a_copied_stream_counts_once_although_one_copy_is_older():
    lines = [gap(lost_records=3), *turn()]
    _, summary = judged(tree(lines, {"a/w1.jsonl": lines[:2], "b/w1.jsonl": lines}))
    assert (summary.streams, summary.turns, summary.unresolved_turns) == (3, 1, 0)
    assert (summary.lost_records, summary.input_tokens, summary.output_tokens) == (3, 10, 2)


def test_each_copy_of_a_tree_is_held_to_its_own_store():
    copy = {f"copy/{path}": entry for path, entry in tree(turn()).items() if entry.content != b"null"}
    (finding,) = (item for item in judged(tree(turn(), copy))[0].findings if item.rule == "payload.missing")
    assert finding.path == "copy/w1.jsonl"


def test_a_turn_end_that_breaks_its_schema_still_counts():
    _, summary = judged([start(), end(termination=None)])
    assert (summary.records, summary.turns, summary.unresolved_turns, summary.input_tokens) == (2, 1, 0, 10)


def test_derived_and_breakdown_usage_are_never_added():
    outcome = {"status": "done", "usage": usage(), "usage_source": "derived", "usage_turns": [turn_ref()]}
    judgement, summary = judged(
        tree([*turn(), verdict(usage=usage(), usage_turns=[turn_ref()])], {"outcome.json": [outcome]})
    )
    assert (summary.streams, summary.input_tokens) == (1, 10)
    assert not judgement.findings
    assert {"usage.derived", "outcome.schema"} <= judgement.exercised


def test_more_holes_than_are_remembered_accuse_nobody():
    assert not errors([*[gap()] * 2000, *(idle_end(turn_id=f"t{n}") for n in range(2000))])
