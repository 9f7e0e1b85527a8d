"""Every row of the coverage and basis tables."""

from __future__ import annotations

from collections.abc import Iterable

from ...rules.usage.scripted import UNPRICED
from ..model import Scenario, Send, Step
from ..steps import (
    OTHER_MODEL,
    abort,
    begin,
    body,
    checkpoint,
    counts,
    end,
    error,
    failure,
    open_writer,
    reply,
    request,
    scenario,
    slow,
    tear,
    under,
)

_GOOD = request("t", reply(counts(80, 22)))
_SECOND = request("t", reply(counts(130, 3)), sent=body("Question of t", "Let me look.", "Go on."))
_ROUNDS = checkpoint("t", 500, 40), checkpoint("t", 600, 50)
_FAILED = request("t", failure(http_status=500))
_SPLIT = {"ephemeral_5m_input_tokens": 100000, "ephemeral_1h_input_tokens": 2000}


def _turn(name: str, about: str, *steps: Step | Iterable[Step], request_events: bool = True) -> Scenario:
    return scenario(f"usage.{name}", about, open_writer(), begin("t", request_events=request_events), *steps)


def _chat(usage: dict[str, object], wire: str = "chat_completions") -> Send:
    outcome = reply(usage, model=f"{OTHER_MODEL}-2024-07-18", stop_reason="stop")
    return request("t", outcome, provider="openai", wire=wire, model=OTHER_MODEL)


SCENARIOS = [
    _turn("complete", "Complete coverage: the request sum replaces the reported total.", _GOOD, _SECOND, end("t")),
    _turn("complete-then-error", "Complete coverage holds although an error escapes.", _GOOD, _ROUNDS, abort("t")),
    _turn("explicit-zeros", "Counts of zero are counts.", request("t", reply(counts(0, 0))), end("t")),
    _turn(
        "cache-counts",
        "Cache reads and writes are summed beside the input, with and without their split.",
        request("t", reply(counts(12, 40, cache_creation_input_tokens=102000, cache_creation=_SPLIT))),
        request("t", reply(counts(30, 6, cache_read_input_tokens=102000, cache_creation_input_tokens=0))),
        request("t", reply(counts(8, 1, cache_creation_input_tokens=102000, cache_creation=_SPLIT))),
        end("t"),
    ),
    _turn(
        "provider-names",
        "Counts under the names of the Chat and Responses wires are normalised.",
        _chat({"prompt_tokens": 60, "completion_tokens": 14, "prompt_tokens_details": {"cached_tokens": 32}}),
        _chat(counts(95, 3, total_tokens=98, input_tokens_details={"cached_tokens": 64}), "responses"),
        _chat({"prompt_tokens": 32, "completion_tokens": 9, "total_tokens": 135}),  # xAI's total takes in reasoning
        end("t"),
    ),
    _turn(
        "retry",
        "A slow, failed attempt makes coverage partial, and the reported total stands.",
        slow("provider", request("t", failure(), failure(http_status=429), reply(counts(33, 4)))),
        end("t"),
    ),
    _turn(
        "fallback",
        "A request fails after some usage, and a fallback to another model succeeds.",
        request("t", failure(usage=counts(57, 0), model="claude-sonnet-4-6-20260101")),
        _chat({"prompt_tokens": 44, "completion_tokens": 5, "total_tokens": 49}),
        end("t"),
    ),
    _turn(
        "cancelled-attempt",
        "An attempt that was cancelled is not complete, although it has both counts.",
        request("t", reply(counts(25, 1), status="cancelled")),
        end("t", "cancelled", reason="cancelled"),
    ),
    _turn(
        "interrupted-attempt",
        "An interrupt ends an attempt and its turn.",
        _GOOD,
        request("t", {"status": "interrupted"}),
        abort("t", "interrupted"),
    ),
    _turn("no-usage", "A reply without usage is not given zeros.", _GOOD, request("t", reply(None)), end("t")),
    _turn(
        "missing-counts",
        "A missing input or output count is neither zero nor priced.",
        request("t", reply({"input_tokens": 40})),
        request("t", reply({"output_tokens": 7, "total_tokens": 50})),
        end("t", reported=None),
    ),
    _turn(
        "unpriced-model",
        "A model without a price is asked for, or answers for another, and leaves the turn's cost unknown.",
        _GOOD,
        request("t", reply(counts(9, 2), model=UNPRICED), model=UNPRICED),
        request("t", reply(counts(8, 3), model=UNPRICED)),
        request("t", {"status": "complete", "usage": counts(7, 4)}, model=UNPRICED),
        end("t"),
    ),
    _turn(
        "partial-unreported",
        "With no reported total, the partial request sum is used.",
        _GOOD,
        _FAILED,
        end("t", reported=None),
    ),
    _turn("partial-then-error", "An error escapes with a partial request sum.", _GOOD, _FAILED, abort("t")),
    _turn(
        "error-with-both", "An error escapes with a request sum and checkpoints.", _GOOD, _ROUNDS, _FAILED, abort("t")
    ),
    _turn("error-with-nothing", "An error escapes before any usage is known.", _FAILED, abort("t")),
    _turn("unobserved", "The client could report requests, and reports none.", end("t")),
    _turn("returned-with-nothing", "A turn returns with no usage of any kind.", end("t", reported=None)),
    _turn(
        "unavailable",
        "The client cannot report requests, so its total stands.",
        _ROUNDS,
        end("t"),
        request_events=False,
    ),
    _turn(
        "checkpoints-returned",
        "A turn returns with only checkpoints.",
        _ROUNDS,
        end("t", "cancelled", reported=None),
        request_events=False,
    ),
    _turn(
        "checkpoints-after-error", "An error escapes with only checkpoints.", _ROUNDS, abort("t"), request_events=False
    ),
    _turn("lost-start", "One request_start is lost.", _GOOD, under(error(attempts=1), _SECOND), end("t")),
    _turn(
        "lost-ending",
        "One request_end is lost.",
        _GOOD,
        under(error(operation="write", occurrence=2), _SECOND),
        end("t"),
    ),
    _turn("lost-request", "Both records of one request are lost.", _GOOD, under(error(), _SECOND), end("t")),
    _turn("torn-request", "A request record is torn.", _GOOD, under(tear(), _SECOND), end("t")),
    _turn("lost-only-request", "The only request is lost: partial, not unobserved.", under(error(), _GOOD), end("t")),
    _turn(
        "lost-request-unreported",
        "With a request lost and no reported total, only written records are summed.",
        _GOOD,
        under(error(), _SECOND),
        end("t", reported=None),
    ),
    scenario(
        "usage.lost-in-other-turn",
        "Of two open turns, one loses a request. The other's coverage stays complete.",
        open_writer(),
        begin("a"),
        begin("b"),
        request("a"),
        under(error(), request("b")),
        end("b"),
        end("a"),
    ),
    scenario(
        "usage.interleaved-turns",
        "Two open turns of one writer keep their usage apart, and a later one starts from nothing.",
        open_writer(),
        begin("a"),
        begin("b"),
        request("a", reply(counts(100, 10))),
        request("b", failure(), reply(counts(7, 3))),
        checkpoint("b", 500, 40),
        request("a", reply(counts(200, 20))),
        end("b"),
        end("a"),
        begin("c"),
        abort("c"),
    ),
]
