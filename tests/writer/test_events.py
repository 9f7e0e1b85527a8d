import asyncio
import enum
import hashlib
import json
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corteza_ref import current_turn
from tests.writer.support import USAGE, Bench, attempt, payload


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ValueError("bad"), "error"),
        (KeyboardInterrupt(), "interrupted"),
        (asyncio.CancelledError(), "interrupted"),
        (SystemExit(3), "interrupted"),
    ],
)
def test_an_exception_ends_the_turn_and_carries_on(bench, error, status):
    with pytest.raises(type(error)) as raised, bench.writer.turn():
        raise error
    end = bench.only("turn_end")
    assert raised.value is error
    assert end["termination"] == {"status": status, "reason": type(error).__name__}
    assert (end["condition_classes"][-1], end["condition_message"]) == ("BaseException", str(error) or None)


def test_a_turn_ends_once(bench):
    with bench.writer.turn() as turn:
        assert current_turn() is turn
        result = turn.end("incomplete", reason="max_turns")
        assert current_turn() is None
    assert turn.fail(ValueError()) is result is turn.result
    assert bench.only("turn_end")["termination"] == {"status": "incomplete", "reason": "max_turns"}


def test_a_failing_metadata_step_spoils_only_the_metadata(bench):
    bench.writer.turn(metadata=lambda: 1 / 0).end()
    bench.writer.turn(metadata=lambda: {"settings": {"max_turns": 3}}).end()
    failed, enriched = bench.records("turn_metadata")
    assert (failed["complete"], failed["details"], enriched["details"]["settings"]) == (False, None, {"max_turns": 3})
    assert (bench.types(), bench.notices) == (["turn_start", "turn_metadata", "turn_end"] * 2, [])


def test_an_interrupt_during_the_metadata_step_ends_the_turn(bench):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench.writer.turn(metadata=interrupt)
    assert bench.only("turn_end")["termination"]["status"] == "interrupted"


@pytest.mark.parametrize(
    ("ruling", "answer", "error", "events"),
    [
        ("allow", None, None, [("start", None), ("ran", True)]),
        ("allow", None, OSError, [("start", None), ("ran", False)]),
        ("allow", None, KeyboardInterrupt, [("start", None)]),
        ("ask", True, None, [("approval", None), ("start", None), ("ran", True)]),
        ("ask", False, None, [("approval", None), ("declined", False)]),
        ("ask", None, None, []),
        ("ask", None, OSError, [("error", False)]),
        ("ask", None, KeyboardInterrupt, []),
        ("deny", None, None, [("deny", False)]),
        ("deny", None, OSError, [("deny", False)]),
    ],
)
def test_leaving_a_call_records_what_is_known_of_it(bench, ruling, answer, error, events):
    with suppress(OSError, KeyboardInterrupt), bench.writer.turn().tool_call("bash", {"cmd": "ls"}) as call:
        call.policy({"approval": ruling})
        if answer is not None:
            call.approval(answer)
        if ruling == "allow" or answer:
            call.start()
        if error:
            raise error
    assert bench.types()[2:4] == ["tool_call", "policy"]
    assert [(event["outcome"], event["success"]) for event in bench.records("tool_event")] == events
    if error is OSError:
        assert b"OSError" in payload(bench.records("tool_event")[-1]["result"])


def test_a_delivery_records_hashes_and_every_event_id(bench):
    with bench.writer.deliver("!room", "posted", generated="draft", turn=bench.writer.turn()) as delivery:
        assert bench.types()[-1] == "delivery_start"
        delivery.acknowledge("$1")
        delivery.acknowledge("$2")
    end = bench.only("delivery_end")
    assert (end["status"], end["event_ids"]) == ("confirmed", ["$1", "$2"])
    assert [end["text_hash"], end["generated_hash"]] == [hashlib.sha256(t).hexdigest() for t in (b"posted", b"draft")]


def test_the_other_endings_of_a_delivery(bench):
    bench.writer.deliver("!room", "text").end()
    bench.writer.deliver("!room", "text", replaces="$1").end(acknowledged=True)
    bench.writer.deliver("!room", "text").fail(KeyboardInterrupt())
    half_sent = bench.writer.deliver("!room", "text")
    half_sent.acknowledge("$2")
    half_sent.fail(ConnectionError())
    assert [(end["operation"], end["status"], end.get("event_ids")) for end in bench.records("delivery_end")] == [
        ("send", "unconfirmed", []),
        ("edit", "confirmed", []),
        ("send", "interrupted", None),
        ("send", "error", ["$2"]),
    ]


def test_only_an_event_id_confirms_a_delivery(bench):
    with bench.writer.deliver("!room", "text") as delivery:
        delivery.acknowledge(None, "")
    bench.writer.deliver("!room", "text").end(1234)
    ends = [(end["status"], end["event_ids"]) for end in bench.records("delivery_end")]
    assert ends == [("unconfirmed", []), ("confirmed", ["1234"])]


def test_credentials_reach_no_file(bench):
    key = "hunter2" * 3
    with suppress(ValueError), bench.writer.turn() as turn:
        attempt(turn).end(response_headers={"Set-Cookie": key, "X-Request-Id": "r1"})
        with attempt(turn, headers={"Authorization": f"Bearer {key}\n"}):
            raise ValueError(f"Illegal header value b'Bearer {key}\\n'")
    bench.writer.turn().end(route={"api_key": key})
    assert bench.only("request_end")["request_headers"] == {"x-request-id": "r1"}
    assert "Illegal header" in bench.only("request_error")["condition_message"]
    assert not any(key.encode() in file.read_bytes() for file in bench.root.rglob("*") if file.is_file())


def test_a_record_that_cannot_be_built_is_counted(bench):
    with bench.writer.turn() as turn:
        attempt(turn).end(raw_usage=USAGE, response_headers=["not", "a", "mapping"])
    assert bench.types()[-3:] == ["request_start", "gap", "turn_end"]
    assert (bench.only("gap")["lost_records"], turn.result.usage_coverage) == (1, "partial")


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError

    __repr__ = __str__


class Colour(enum.StrEnum):
    RED = "red"


def cyclic():
    value = {"self": [], "n": 1}
    value["self"] += [value, value]
    return value


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


ODD = [float("nan"), float("inf"), "\ud800", "", b"\xff", -1, 10**5000, object(), UnprintableError(), cyclic()]
ODD += [nested(5000), {1, 2}, {None: 1, (1,): 2}, Decimal("NaN"), Colour.RED, "\u2028\x00\n", None]
KEYS = ["kind", "role", "reason", "approval", "action", "input_tokens", "cost", "cache_creation", "max_turns"]
KEYS += ["settings", "job_id", "parent_turn", "fallback_level", "cache", "corteza_version"]


def use_everywhere(bench, odd):
    mapping = dict.fromkeys(KEYS, odd)
    with bench.writer.turn(role=odd, model=odd, job_id=odd, origin=mapping, metadata=lambda: mapping) as turn:
        turn.configure(mapping, system=odd)
        turn.checkpoint(mapping)
        attempt(turn, {"messages": [odd]}, model=odd).end(raw_usage=mapping, reported_model=odd, http_status=odd)
        attempt(turn, odd).fail(ValueError(odd))
        with turn.tool_call(odd, odd) as call:
            call.policy(mapping)
            call.gate(mapping)
            call.start()
            call.output(odd)
            call.end(odd)
        turn.end(reason=odd, usage=mapping, route=mapping)
    bench.writer.deliver(odd, odd, thread=odd).fail(UnprintableError())
    assert "gap" not in bench.types()
    assert bench.notices == []
    json.loads(payload(bench.only("tool_call")["arguments"]).decode(), parse_constant=pytest.fail)


@pytest.mark.parametrize("odd", ODD, ids=[type(odd).__name__ for odd in ODD])
def test_an_odd_value_is_neither_raised_nor_lost(bench, odd):
    use_everywhere(bench, odd)


@pytest.mark.full
@settings(max_examples=100)
@given(
    st.recursive(
        st.integers(0, len(ODD) - 1).map(lambda index: ODD[index]) | st.floats() | st.text(),
        lambda inner: st.dictionaries(st.sampled_from(KEYS), inner) | st.lists(inner),
    )
)
def test_any_mixture_of_odd_values(tmp_path_factory, odd):
    use_everywhere(Bench(tmp_path_factory.mktemp("audit")), odd)
