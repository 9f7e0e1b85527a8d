"""Every rule that holds at rest is broken here by a small input, which breaks no other error rule."""

import re
import stat

import pytest

from corteza_conformance.evidence.snapshot import Entry
from corteza_conformance.rules.catalogue import CATALOGUE
from tests.check.build import (
    ABSENT,
    HASH,
    call,
    capture_end,
    capture_start,
    dispatch,
    encode,
    end,
    errors,
    event,
    exit_,
    expiry,
    failure,
    gap,
    idle,
    idle_end,
    judged,
    metadata,
    nested,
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

BIG, HUGE = b"b" * 101, b"h" * 1001
NULL = f"payloads/w1/{ref()['hash']}"
FOLDER = Entry(None, stat.S_IFDIR | 0o700)
HEADER = {"type": "session", "version": 2, "id": "s"}
UNMARKED = {"role": "assistant", "content": [], "usage": usage()}
MARKS = {"usage_source": "derived", "usage_turns": [], "usage_format": "llm.api"}
OVER_QUOTA = ref(b"q" * 50, "quota")
PRICED = usage(cost=0.5)


def answered(**changes):
    return [start(), request(), reply(**changes)]


def ended(**changes):
    return [*answered(), end(**changes)]


BREACHES = {
    "record.schema": [
        ended(usage_basis="guess"),
        ended(ts="2026-03-14T09:26:53Z\n"),
        [start(version="1"), *turn()[1:]],
        [start(), request(ref(hash="G" * 64)), reply(), end()],
        [start(), request(ref(status="omitted")), reply(), end()],
        [*answered(usage=usage(-1)), end()],
        idle(event("turn_metadata", turn_id="t1", complete=False, details={})),
        idle(event("host_note", ts="today")),
        [gap(lost_records=0), *turn()[1:]],
    ],
    "record.json": [
        ended(elapsed_ms=float("nan")),
        idle(b'{"kind": "x"}\n'),
        idle(b"[]\n"),
        [encode([gap()]).replace(b"}", b",}")],
        idle(encode([event("host_note", text="?")]).replace(b"?", b"\xff")),
        [encode([start(unread="?")]).replace(b"?", b"\xff"), idle_end()],
    ],
    "record.version": [[*answered(version=2), end()]],
    "record.unknown-type": [idle(event("host_note"))],
    "record.limit": [idle(b'{"a":' * 5000 + b"\n"), ended(usage=usage(2**70))],
    "record.repeated": [[*answered(), reply(ts="2026-03-14T09:27:00Z"), end()]],
    "stream.one-id": [ended(stream_id="w2"), [b"\n", *ended(stream_id="w2")]],
    "stream.renamed": [turn(stream_id="w2")],
    "stream.copied": [tree(turn(), {"backup/w1.jsonl": turn()})],
    "layout.irregular-file": [tree([], {"w2.jsonl": Entry(None, stat.S_IFIFO)}), tree(turn(), {NULL: FOLDER})],
    "layout.moved-away": [tree(turn(), {"w2.archived.json": b"{}"})],
    "layout.foreign-file": [tree([], {"trace.jsonl": [{"tool": "read"}]})],
    "privacy.loose-mode": [tree([], {"w2.jsonl": Entry(b"", stat.S_IFREG | 0o640)})],
    "reservation.leftover": [tree([], {".w1.writer": FOLDER}), tree([], {"tool-workers/.e1.writer": FOLDER})],
    "tail.glued": [
        [start(), torn(request())[:-1], gap(), idle_end(request_coverage="partial")],
        [encode([start()])[:-1], idle_end()],
    ],
    "tail.nul-run": [
        [start(), b"\0" * 50, idle_end()],
        [*turn(), b"\0" * 99],
        [start(), torn(send())[:-1] + b"\0" * 4096 + b'"}\n', idle_end()],
    ],
    "tail.torn": [[*turn(), torn(send())[:-1]], [*turn(), torn(send())], [b'{"a":"\xc3']],
    "tail.fragment": [[torn(send()), gap()], [torn(start()), *turn()]],
    "tail.blank-line": [idle(b"\n"), idle(b" \r\n")],
    "gap.after-torn-line": [
        [torn(send()), *turn()],
        [torn(send()), b"\n", *turn()],
        idle(b"not json\n"),
        [start(), torn(request()), torn(reply()), gap(lost_records=2), partial_end(attempt_ids=[], request_ids=[])],
        [encode([record])[:-2] + b"\n" for record in turn()],
        [torn(send()), b'{"origin": {"type": "gap"}, "type": "turn_st\n'],
        [start(), b'{"version": 1, "type": "request_\n', reply(), partial_end(attempt_ids=[])],
    ],
    "gap.covers-missing": [[gap(), reply(), partial_end(attempt_ids=[])]],
    "gap.recorded": [[gap()]],
    "transcript.schema": [
        tree([], {"s.jsonl": [HEADER, UNMARKED | {"usage_format": "llm.api"}]}),
        tree([], {"s.jsonl": [HEADER, UNMARKED, UNMARKED | MARKS]}),
        tree([], {"s.jsonl": [HEADER, b"{\n", {"role": "user", "content": []}]}),
    ],
    "transcript.older": [tree([], {"s.jsonl": [HEADER, UNMARKED, UNMARKED | {"usage": {"input": 0}}]})],
    "outcome.schema": [
        tree([], {"outcome.json": [{"status": "done", "usage_source": "canonical"}]}),
        tree([], {"outcome.json": b""}),
    ],
    "turn.start-first": [turn()[1:], [idle_end(), gap()], [start(turn_id="t0"), output(turn=turn_ref(), call_id=None)]],
    "turn.started-once": [
        tree(turn(), {"w2.jsonl": [start(stream_id="w2")]}),
        [*answered(), start(), end()],
        [*turn(), start()],
    ],
    "turn.ended-once": [
        [*turn(), end()],
        [*turn(), send(), end()],
        tree(turn(), {"w2.jsonl": [gap(stream_id="w2"), idle_end(stream_id="w2")]}),
        tree(turn(), {"copy/w1.jsonl": idle()}),
    ],
    "turn.closed": [[*turn(), call()], [*turn(), request(attempt_id="a2")], [*turn(), metadata()]],
    "turn.same-role": [ended(role="review")],
    "turn.late-record": [[*idle(call()), ran()]],
    "turn.unresolved": [[start()]],
    "job.id-on-records": [
        [start(job_id="j"), request(), reply(job_id="j"), end(job_id="j")],
        [start(origin={"kind": "job", "job_id": "j"})],
    ],
    "request.paired": [
        [start(), reply()],
        [start(), reply(), gap()],
        [gap(), start(), reply()],
        [*answered(), request()],
        [*answered(), failure()],
        answered(request_id="r2"),
        answered(attempt=2),
    ],
    "request.listed": [ended(request_ids=[]), ended(attempt_ids=["a1", "a1"]), ended(attempt_ids=["a1", "a2"])],
    "link.dangling": [
        [send(turn=turn_ref("t9"))],
        [*turn(), send(turn=turn_ref(stream="w2"))],
        idle(call(), receipt()),
    ],
    "usage.normalised": [
        answered(raw_usage={"prompt_tokens": 11, "completion_tokens": 2}),
        answered(usage=ABSENT),
        answered(usage=usage(total_tokens=13)),
        answered(raw_usage=usage(prompt_tokens_details={"cached_tokens": 4})),
        answered(raw_usage=usage(0, 0), usage={}),
    ],
    "usage.not-invented": [
        answered(raw_usage=None, usage=usage(0, 0)),
        answered(raw_usage={"input_tokens": 10}, usage=usage(10, 0)),
        answered(raw_usage=usage(reasoning_tokens=0), usage=usage(cache_read_input_tokens=0)),
    ],
    "usage.unknown-cost": [
        answered(raw_usage={"input_tokens": 1}, usage={"input_tokens": 1, "cost": 0}),
        answered(raw_usage={"input_tokens": 1}, usage={"input_tokens": 1, "cost": 0}, provider="anthropic"),
        answered(raw_usage={"input_tokens": 1}, usage={"input_tokens": 1, "cost": 0.1}, provider="ollama"),
        ended(usage=usage(cost=0), request_usage=usage(cost=0)),
        ended(usage=usage(cost=0)),
    ],
    "usage.request-sum": [
        ended(usage=usage(20, 4), request_usage=usage(20, 4)),
        ended(usage=usage(cache_read_input_tokens=0), request_usage=usage(cache_read_input_tokens=0)),
        [*answered(), call(), gap(), reported_end(request_usage=usage(5, 1))],
    ],
    "usage.coverage": [
        [start(), gap(), reply(), end()],
        [start(), gap(), reply(), end(attempt_ids=[])],
        [start(), b"\n", reply(), end()],
        [*answered(status="cancelled"), end()],
        [*answered(), reported_end()],
        [*answered(), reported_end(request_coverage="unavailable")],
        [start(), idle_end(request_coverage="partial")],
    ],
    "usage.basis": [
        [*answered(), reported_end(request_coverage="complete")],
        [*answered(status="cancelled"), partial_end(reported_usage=usage(30))],
        [*answered(status="cancelled"), partial_end(usage_basis="checkpoints", usage_coverage="checkpoints_partial")],
        [start(), idle_end(usage_basis="requests")],
    ],
    "usage.canonical": [
        ended(usage=usage(20, 4), reported_usage=usage()),
        ended(usage=None),
        [start(), idle_end(usage=usage(), usage_coverage="reported_turn_total")],
        [start(), idle_end(usage=usage(0, 0), usage_coverage="reported_turn_total")],
    ],
    "usage.coverage-label": [ended(usage_coverage="unknown"), [start(), idle_end(usage_coverage="requests_partial")]],
    "usage.counts-lost-record": [[start(), gap(), reply(), partial_end()], [start(), request(), gap(), partial_end()]],
    "usage.zero-total": [[start(), idle_end(usage=usage(0, 0), reported_usage=usage(0, 0), usage_coverage=ABSENT)]],
    "usage.cost-sum": [[*answered(usage=PRICED), end(usage=usage(cost=1), request_usage=usage(cost=1))]],
    "usage.derived": [[*turn(), verdict(usage=usage(99), usage_turns=[turn_ref()])]],
    "payload.hash": [tree(turn(), {NULL: b"nul"}), tree([], {f"payloads/w9/{HASH}": b""})],
    "payload.size": [[start(), request(ref(bytes=5))]],
    "payload.missing": [
        tree(turn(), {NULL: None}),
        tree(turn(), {NULL: None, "maintenance/m1.jsonl": [expiry(), expiry(status="failed")]}),
    ],
    "payload.foreign-store": [[start(), request(ref(store="/etc"))]],
    "payload.leftover": [tree(turn(), {f"{NULL}.tmp": b"n"}), tree(turn(), {f"{NULL}.lock": FOLDER})],
    "payload.expired": [tree(turn(), {NULL: None, "maintenance/m1.jsonl": [expiry(), expiry(status="removed")]})],
    "quota.omission-recorded": [[start(), request(OVER_QUOTA)], [start(), request(OVER_QUOTA), omitted(OVER_QUOTA)]],
    "quota.omission-agrees": [
        [start(), omitted(OVER_QUOTA, reason="per_turn"), request(OVER_QUOTA)],
        [start(), omitted(OVER_QUOTA), request(OVER_QUOTA | {"reason": "per_turn"})],
        [start(), omitted(OVER_QUOTA), request(OVER_QUOTA | {"bytes": 0})],
        [start(), request(ref(b"1") | {"reason": "quota"})],
    ],
    "quota.within-limits": [
        idle(metadata(), call(), output(full=ref(BIG), truncated=True)),
        [start(), metadata(turn_bytes=104), request(ref(BIG))],
        [start(), metadata(quota_bytes=104), request(ref(BIG))],
    ],
    "quota.reason-justified": [
        idle(metadata(result_bytes=101), omitted(ref(BIG, "per_result"), "tool_full")),
        idle(omitted(ref(BIG, "per_result"))),
        idle(metadata(), omitted(ref(HUGE, "per_turn"), "tool_full")),
        idle(metadata(), omitted(ref(HUGE, "quota"))),
        idle(metadata(turn_bytes=101), omitted(ref(BIG, "per_turn"))),
        [start(), metadata(quota_bytes=54), request(), omitted(OVER_QUOTA)],
        [start(), request(), omitted(ref(reason="quota"))],
    ],
    "quota.omitted": [idle(omitted(OVER_QUOTA))],
    "expiry.paired": [tree([], {"maintenance/m1.jsonl": [expiry(status="removed")]})],
    "expiry.unresolved": [tree([], {"maintenance/m1.jsonl": [expiry()]})],
    "expiry.pinned": [
        tree(turn(), {NULL: None, f"{NULL}.pin": b"", "maintenance/m1.jsonl": [expiry(), expiry(status="removed")]})
    ],
    "tool.call-first": [idle(policy()), idle(output()), idle(policy(), call())],
    "tool.once": [idle(call(), policy(), call()), idle(call(), ran(), ran(outcome="deny"))],
    "tool.identity": [idle(call(), policy(tool="write")), idle(call(), output(turn=turn_ref("t2")))],
    "tool.truncated": [idle(call(), output(truncated=True)), idle(call(), output(full=ref(b"1")))],
    "tool.sequence": [
        idle(call(), ran()),
        idle(call(), policy(decision={"approval": "deny"}), step(), output(), ran()),
    ],
    "effect.unresolved": [idle(call()), [send()], [dispatch()], tree([], {"e1.jsonl": [capture_start()]})],
    "delivery.paired": [[sent()], [send(), sent(), send()], [send(), sent(), sent(event_ids=["$2"])]],
    "delivery.same-message": [[send(), sent(room="!b")], [send(), sent(text_hash="1" * 64)]],
    "delivery.acknowledgement": [[send(), sent(acknowledged=False)], [send(), sent(status="unconfirmed")]],
    "auxiliary.paired": [[exit_()], [dispatch(), exit_(), dispatch()]],
    "auxiliary.lineage": [
        idle(nested(child=turn_ref())),
        [start(origin={"kind": "review", "parent_turn": turn_ref()})],
        idle(start(turn_id="t2", origin={"kind": "review", "parent_turn": turn_ref("t0")}), nested()),
        [*turn(), dispatch(), exit_(child=turn_ref())],
        tree(
            [dispatch(), exit_(child=turn_ref(stream="w2"))],
            {"w2.jsonl": [start(stream_id="w2", origin={"kind": "archival", "dispatch_id": "p2"})]},
        ),
    ],
    "evaluator.paired": [tree([], {"e1.jsonl": [capture_start(), capture_end(call_id="c2")]})],
    "evaluator.identity": [
        idle(call(), receipt(capture={"stream": "e1.jsonl", "call_id": "c2"})),
        idle(call(), receipt(capture={"stream": "/a/w1.jsonl"})),
    ],
}


@pytest.mark.parametrize(
    ("rule", "evidence"),
    [pytest.param(rule, case, id=f"{rule}-{n}") for rule, cases in BREACHES.items() for n, case in enumerate(cases)],
)
def test_a_breach_fails_its_rule_and_no_other(rule, evidence):
    judgement, _ = judged(evidence)
    assert rule in judgement.breaches
    assert errors(evidence) <= {rule}
    for finding in judgement.findings:
        assert re.fullmatch(r"[A-Z0-9`].*[^.]\.", finding.message), "a message is a sentence"


def test_every_rule_that_check_reports_has_a_breach():
    needs_a_disk = {"layout.unreadable"}  # see test_bad_input.py
    assert {*BREACHES, *needs_a_disk} == {name for name, rule in CATALOGUE.items() if "check" in rule.commands}


@pytest.mark.parametrize("evidence", BREACHES["usage.counts-lost-record"])
def test_counting_a_lost_record_is_an_error_in_a_writer_that_is_watched(evidence):
    assert errors(evidence, "run", faulted=True) == {"usage.counts-lost-record"}


@pytest.mark.parametrize("position", range(4))
def test_a_watched_writer_may_repeat_a_record_only_after_a_fault(position):
    lines = turn()
    lines.insert(position, lines[position])
    assert errors(lines, "sweep")
    assert not errors(lines, "sweep", faulted=True)


def test_a_finding_says_where_what_and_how_to_fix():
    (finding,) = judged([start(), request(ref(), ref(bytes="4")), reply(), end()])[0].findings
    assert (finding.path, finding.line) == ("w1.jsonl", 2)
    assert finding.message == "In this request_start, `manifest.messages[1].bytes` must be of type integer."
    assert (finding.expected, finding.found) == ("of type integer", '"bytes": "4"')
    assert finding.hint


def test_rules_pass_only_where_their_situation_arose():
    exercised = judged(turn())[0].exercised
    assert {"usage.coverage", "payload.hash", "request.paired"} <= exercised
    absent = {"gap.after-torn-line", "gap.covers-missing", "quota.omission-recorded", "job.id-on-records", "tool.once"}
    assert not absent & exercised
    assert "record.schema" not in judged([])[0].exercised
