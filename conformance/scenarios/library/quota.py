"""The three limits at their boundaries, deduplication, and a store that fails."""

import json
from typing import Any, get_args

from msgspec import structs

from ...rules.quota.limits import DEFAULT_LIMITS
from ..model import PLACEHOLDER, Age, Arm, Damage, Harm, Pin, Scenario, Send
from ..steps import (
    begin,
    body,
    end,
    error,
    kill_at,
    measured,
    open_writer,
    request,
    scenario,
    tear,
    tool_call,
    under,
    whole_turn,
)

_SHORT = body("Quelle heure est-il ?")
_LONG = body("Quelle heure est-il ?", "Il est midi.", "Et à 東京 ?")
_LARGE = body("A long report. " * 4000)
_GROWING = begin("t1"), request("t1", sent=_SHORT), request("t1", sent=_LONG), end("t1")
_REPEATED = (*_GROWING[:3], request("t1", sent=_LONG), end("t1"), *whole_turn("t2", sent=_LONG))
_TEXT = "é" * 50  # 100 bytes in 50 characters
_DEFAULT_RESULT_BYTES = DEFAULT_LIMITS["result_bytes"]


def _limited(name: str, about: str, **limits: Any) -> Scenario:
    return scenario(f"quota.{name}", about, open_writer(**limits), _REPEATED)


def _store_fault(name: str, about: str, fault: Arm) -> Scenario:
    """The faulted bytes come again, in the same turn and in the next, and so do new ones."""
    faulted = under(fault, request("t1", sent=_LARGE))
    again = request("t1", sent=_LARGE), end("t1"), *whole_turn("t2", sent=_LARGE), *whole_turn("t3", sent=_LONG)
    return scenario(f"quota.{name}", about, open_writer(), begin("t1"), faulted, again)


def _each_harm(turn: str) -> list[Send]:
    return [begin(turn), *(request(turn, sent=json.dumps(how)) for how in get_args(Harm)), end(turn)]


def _result(name: str, about: str, *outputs: Any, **limits: Any) -> Scenario:
    calls = [tool_call("t1", output, admitted="A preview.") for output in outputs]
    return scenario(f"quota.{name}", about, open_writer(**limits), begin("t1"), calls, end("t1"), profiles=("tools",))


SCENARIOS = [
    _limited("store-exactly-full", "The quota is just what the writer stores.", quota_bytes=measured("store_bytes")),
    _limited("store-one-byte-short", "The quota is one byte too small.", quota_bytes=measured("store_bytes", -1)),
    _limited("store-of-nothing", "The quota is zero, and coverage stays complete.", quota_bytes=0),
    _limited("turn-exactly-full", "`turn_bytes` is just what a turn captures.", turn_bytes=measured("turn_bytes")),
    _limited("turn-one-byte-short", "`turn_bytes` is one byte too small.", turn_bytes=measured("turn_bytes", -1)),
    _limited("both-limits", "Payloads are past the turn's limit and the quota at once.", turn_bytes=60, quota_bytes=60),
    _limited("result-limit-spares-requests", "`result_bytes` does not apply to requests.", result_bytes=1),
    scenario(
        "quota.smaller-still-fits",
        "A large payload is refused, and charged nothing. Smaller ones are stored after it.",
        open_writer(quota_bytes=4000),
        whole_turn("t1", sent=_LARGE),
        whole_turn("t2", sent=_LONG),
    ),
    scenario(
        "quota.turn-smaller-still-fits",
        "A payload is too large for its turn, which is not charged for it. Smaller ones are stored after it.",
        open_writer(turn_bytes=4000),
        begin("t1"),
        request("t1", sent=_LARGE),
        request("t1", sent=_LONG),
        end("t1"),
    ),
    scenario(
        "quota.failure-costs-no-quota",
        "Captures fail and are not charged, so the same bytes just fill the quota in the next turn.",
        open_writer(quota_bytes=measured("store_bytes")),
        begin("t1"),
        under(error("store"), request("t1", sent=_LONG)),
        end("t1"),
        whole_turn("t2", sent=_LONG),
    ),
    scenario(
        "quota.stored-bytes-count-for-turn",
        "Bytes that an earlier turn stored are still charged to a new turn.",
        open_writer(turn_bytes=measured("turn_bytes", -1)),
        whole_turn("t0", sent=_SHORT),
        _GROWING,
    ),
    scenario(
        "quota.each-writer-its-own",
        "Two writers in one directory each have the whole quota, and their own copies.",
        open_writer("a", quota_bytes=measured("store_bytes")),
        open_writer("b", quota_bytes=measured("store_bytes")),
        whole_turn("a1", "a", sent=_LONG),
        whole_turn("b1", "b", sent=_LONG),
    ),
    _result("result-boundary", "Results of just `result_bytes`, and one more.", _TEXT, _TEXT + "!", result_bytes=100),
    scenario(
        "quota.result-limit-spares-previews",
        "An output past `result_bytes` is admitted whole, twice. Its preview and the arguments have no such limit.",
        open_writer(result_bytes=0),
        begin("t1"),
        (*[tool_call("t1", _TEXT)] * 2, tool_call("t1", "")),
        end("t1"),
        profiles=("tools",),
    ),
    _result(
        "result-first",
        "A result that is past all three limits is omitted as `per_result`.",
        _TEXT * 9,
        result_bytes=100,
        turn_bytes=400,
        quota_bytes=400,
    ),
    _result(
        "result-default",
        "Results of 16 MiB, and of one byte more, under the default limits.",
        *({PLACEHOLDER: "repeat", "text": "x", "times": _DEFAULT_RESULT_BYTES + more} for more in (1, 0)),
    ),
    _store_fault("store-unusable", "Nothing can be written to the store for one request.", error("store")),
    _store_fault("store-torn", "A payload's write is cut in half by a full disk.", tear(place="store")),
    _store_fault("store-short-write", "A payload's write is cut short, with no error.", tear(20, "store", attempts=0)),
    _store_fault(
        "store-rename-fails",
        "A payload is written, but cannot be renamed into place.",
        error("store", operation="rename", errno="EIO", attempts=1),
    ),
    scenario(
        "quota.killed-in-capture",
        "The writer is killed halfway through a payload.",
        open_writer(),
        begin("t1"),
        kill_at("store", cut="half"),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "quota.damaged-reuse",
        "A stored payload is overwritten between two turns that both send it.",
        open_writer(),
        whole_turn("t1", sent=_LONG),
        Damage(_LONG),
        whole_turn("t2", sent=_LONG),
    ),
    scenario(
        "quota.each-damage",
        "Payloads of a full store are cut, emptied, lengthened, changed, removed or pinned, and sent again twice.",
        open_writer(quota_bytes=measured("store_bytes")),
        _each_harm("t1"),
        (Damage(json.dumps(how), how) for how in get_args(Harm)),
        Damage("null"),
        Pin("null"),
        _each_harm("t2"),
        Damage(json.dumps("overwrite")),
        _each_harm("t3"),
    ),
    scenario(
        "quota.store-removed",
        "A full store is removed between turns, directory and all, and the same payloads are sent again.",
        open_writer(quota_bytes=measured("store_bytes")),
        whole_turn("t1", sent=_LONG),
        Damage(_LONG, "remove-store"),
        whole_turn("t2", sent=_LONG),
    ),
    scenario(
        "quota.reuse-refreshes",
        "A new turn captures payloads that are a year old, and so does a turn that was open meanwhile.",
        open_writer(),
        begin("open"),
        whole_turn("t1", sent=_LONG),
        Age(365, _LONG),
        whole_turn("t2", sent=_LONG),
        Age(365, _LONG),
        (request("open", sent=_LONG), end("open")),
    ),
    scenario(
        "quota.extreme-limits",
        "Limits are zero, which an empty payload meets, or just past 2^31 and 2^32.",
        open_writer("a", turn_bytes=0),
        open_writer("b", quota_bytes=0),
        open_writer("c", turn_bytes=2**31 + 9, quota_bytes=2**32 + 9),
        open_writer("d", turn_bytes=2**32 + 9, quota_bytes=2**31 + 9),
        *((begin(name, name), request(name, sent=""), request(name), request(name), end(name)) for name in "abcd"),
    ),
    scenario(
        "quota.negative-limits",
        "One limit is negative and so has its default, while the other applies.",
        structs.replace(open_writer("a", turn_bytes=-1, quota_bytes=4000), may_be_refused=True),
        structs.replace(open_writer("b", turn_bytes=4000, quota_bytes=-1), may_be_refused=True),
        *((begin(name, name), request(name), request(name, sent=_LARGE), end(name)) for name in "ab"),
    ),
    scenario(
        "quota.omissions-cost-nothing",
        "Bytes that the quota refuses, or that fail, are not charged to the turn. The store's total spans turns.",
        open_writer(turn_bytes=1004, quota_bytes=1504),
        whole_turn("t1", sent="a" * 1000),
        begin("t2"),
        [request("t2", sent="b" * 900)] * 2,
        under(tear(place="store"), request("t2", sent="c" * 400)),
        request("t2", sent="d" * 500),
        request("t2", sent="a" * 1000),
        end("t2"),
        (begin("t3"), request("t3", sent="a" * 1000), request("t3", sent="e"), end("t3")),
        whole_turn("t4", sent="e"),
    ),
    scenario(
        "quota.limits-under-faults",
        "Payloads are past a limit while the store fails, and a turn that has lost a record keeps to its limit.",
        open_writer(turn_bytes=3000, quota_bytes=2000),
        (begin("t1"), request("t1", sent="a" * 100)),
        under(error("store"), *(request("t1", sent="b" * size) for size in (50, 2500, 3500))),
        under(error(), request("t1", sent="c" * 1000)),
        (request("t1", sent="d" * size) for size in (2500, 1000, 896)),
        end("t1"),
    ),
]
