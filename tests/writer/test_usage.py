from decimal import Decimal

import pytest

from corteza_ref import Condition
from tests.writer.support import USAGE, Bench, attempt

REPORTED = {"input_tokens": 700, "output_tokens": 70}
CHECKPOINT = {"input_tokens": 50, "output_tokens": 5}


def play(bench, steps):
    turn = bench.writer.turn(request_callback="no-callback" not in steps)
    actions = {
        "no-callback": lambda: None,
        "ok": lambda: attempt(turn).end(raw_usage=USAGE),
        "500": lambda: attempt(turn).end(http_status=500),
        "cut": lambda: attempt(turn).fail(TimeoutError(), raw_usage=USAGE),
        "cancelled": lambda: attempt(turn).end(raw_usage=USAGE, cancelled=True),
        "no-output": lambda: attempt(turn).end(raw_usage={"input_tokens": 10}),
        "no-usage": lambda: attempt(turn).end(),
        "open": lambda: attempt(turn),
        "checkpoint": lambda: turn.checkpoint(CHECKPOINT),
        "report": lambda: turn.report(REPORTED),
        "raise": lambda: turn.fail(ValueError("no")),
    }
    for step in steps.split():
        actions[step]()
    return turn.end()


@pytest.mark.parametrize(
    ("steps", "coverage", "basis", "label", "recorded", "returned"),
    [
        ("ok ok report", "complete", "requests", "requests_complete", 20, 20),
        ("ok checkpoint raise", "complete", "requests", "requests_complete", 10, 10),
        ("500 ok report", "partial", "reported", "reported_turn_total", 700, 700),
        ("500 ok checkpoint", "partial", "requests", "requests_partial", 10, None),
        ("ok cut raise", "partial", "requests", "requests_partial", 20, None),
        ("500 ok report raise", "partial", "reported", "reported_turn_total", 700, 700),
        ("report raise", "unobserved", "reported", "reported_turn_total", 700, 700),
        ("cancelled", "partial", "requests", "requests_partial", 10, None),
        ("no-output", "partial", "requests", "requests_partial", 10, None),
        ("ok open", "partial", "requests", "requests_partial", 10, None),
        ("no-usage", "partial", "reported", "unknown", None, None),
        ("500 checkpoint raise", "partial", "checkpoints", "checkpoints_partial", 50, None),
        ("report checkpoint", "unobserved", "reported", "reported_turn_total", 700, 700),
        ("checkpoint checkpoint", "unobserved", "checkpoints", "checkpoints_partial", 100, None),
        ("raise", "unobserved", "checkpoints", "unknown", None, None),
        ("no-callback ok report", "unavailable", "reported", "reported_turn_total", 700, 700),
    ],
)
def test_coverage_and_basis(bench, steps, coverage, basis, label, recorded, returned):
    result = play(bench, steps)
    end = bench.only("turn_end")
    assert (end["request_coverage"], end["usage_basis"], end["usage_coverage"]) == (coverage, basis, label)
    assert (end["usage"] or {}).get("input_tokens") == recorded
    assert (result.usage or {}).get("input_tokens") == returned
    assert result.usage_coverage == (coverage if coverage in ("complete", "partial") else None)


@pytest.mark.parametrize(("lost", "attempts", "tokens"), [("start", 1, 20), ("end", 2, 10), ("both", 1, 10)])
def test_a_lost_request_record_spoils_coverage_and_adds_nothing(bench, lost, attempts, tokens):
    turn = bench.writer.turn()
    attempt(turn).end(raw_usage=USAGE)
    bench.files.writes = [None] if lost != "end" else []
    second = attempt(turn)
    bench.files.writes = [None] if lost != "start" else []
    second.end(raw_usage=USAGE)
    result = turn.end(usage=REPORTED)
    end = bench.only("turn_end")
    assert (result.usage, result.usage_coverage, end["usage"]) == (REPORTED, "partial", REPORTED)
    assert (len(end["attempt_ids"]), end["request_usage"]["input_tokens"]) == (attempts, tokens)
    assert len(end["request_ids"]) == (1 if lost == "both" else 2)


def test_a_retry_keeps_the_request_id(bench):
    with bench.writer.turn() as turn:
        request = turn.request(provider="p", model="m", wire="messages")
        request.attempt("{}").fail(Condition(("Reset",), "by peer"))
        request.attempt("{}").end(raw_usage=USAGE)
    end = bench.only("turn_end")
    assert (end["request_ids"], end["attempt_ids"]) == ([request.id], [f"{request.id}:1", f"{request.id}:2"])
    assert bench.only("request_error")["condition_classes"] == ["Reset"]


def test_sums_keep_zero_drop_the_unreported_and_recurse(bench):
    cached = {**USAGE, "cache_read_input_tokens": 0, "cache_creation": {"ephemeral_5m_input_tokens": 4}}
    with bench.writer.turn() as turn:
        for raw in (cached, USAGE, cached):
            attempt(turn, model="unpriced").end(raw_usage=raw)
    assert turn.result.usage == {
        "input_tokens": 30,
        "output_tokens": 6,
        "total_tokens": 36,
        "cache_read_input_tokens": 0,
        "cache_creation": {"ephemeral_5m_input_tokens": 8},
        "cost": None,
    }


def test_cost_follows_the_reported_model_and_one_unknown_cost_spoils_the_sum(bench):
    with bench.writer.turn() as turn:
        attempt(turn, model="alias").end(raw_usage=USAGE, reported_model="m")
        attempt(turn).end(raw_usage={"input_tokens": 10})
    assert [end["usage"]["cost"] for end in bench.records("request_end")] == [pytest.approx(20e-6), None]
    assert bench.only("turn_end")["usage"]["cost"] is None
    assert set(bench.only("turn_metadata")["details"]["pricing_digest"]) == {"table", "calculation"}


def test_broken_prices_cost_only_the_cost(root):
    bench = Bench(root, {"prices": object()})
    with bench.writer.turn() as turn:
        attempt(turn).end(raw_usage=USAGE)
    assert turn.result.usage == {**USAGE, "total_tokens": 12, "cost": None}
    assert bench.only("turn_metadata")["complete"] is False


def test_usage_seen_before_a_stream_broke_is_kept(bench):
    def stream():
        with bench.writer.turn() as turn, attempt(turn) as streaming:
            streaming.observe(raw_usage=USAGE)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stream()
    assert bench.only("request_error")["status"] == "interrupted"
    assert bench.only("turn_end")["usage"]["total_tokens"] == 12


def test_nothing_follows_the_end_of_a_turn(bench):
    with bench.writer.turn() as turn:
        late = turn.tool_call("slow")
    late.end("done")
    assert (bench.types()[-1], bench.notices) == ("turn_end", [])
    turn.tool_call("too late")
    bench.writer.close()
    assert bench.types()[-2:] == ["turn_end", "gap"]


def test_work_can_be_finished_just_before_the_end(bench):
    with bench.writer.turn() as turn:
        forgotten = attempt(turn)
        turn.before_ending(lambda: forgotten.end(raw_usage=USAGE))
        turn.before_ending(lambda: 1 / 0)
    assert turn.result.usage_coverage == "complete"


def test_checkpoints_in_two_providers_names_make_one_total(bench):
    with bench.writer.turn() as turn:
        turn.checkpoint({"input_tokens": 1, "output_tokens": 2, "cost": Decimal("0.25")})
        turn.checkpoint({"prompt_tokens": 10, "completion_tokens": 20, "cost": 0.5})
    assert bench.only("turn_end")["usage"] == {"input_tokens": 11, "output_tokens": 22, "cost": 0.75}


def test_response_headers_may_be_pairs(bench):
    attempt(bench.writer.turn()).end(raw_usage=USAGE, response_headers=[("X-Request-Id", "r"), ("Server", "s")])
    assert bench.only("request_end")["request_headers"] == {"x-request-id": "r"}


@pytest.mark.parametrize("absurd", [10**400, 1e308])
def test_absurd_amounts_are_unknown_and_raise_nothing(bench, absurd):
    with bench.writer.turn() as turn:
        for amount in (absurd, absurd, 0.5):
            turn.checkpoint({"input_tokens": 1, "cost": amount, "seconds": amount})
    usage = bench.only("turn_end")["usage"]
    assert (usage["input_tokens"], usage["cost"]) == (3, None)
