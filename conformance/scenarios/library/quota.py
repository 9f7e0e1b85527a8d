"""The three limits at their boundaries, deduplication, and a store that fails."""

from typing import Any

from ...rules.quota.limits import DEFAULT_LIMITS
from ..model import PLACEHOLDER, Arm, Damage, Scenario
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
]
