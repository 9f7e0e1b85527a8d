"""The two usage tables, worked through with what really happened rather than with what the writer recorded."""

from __future__ import annotations

from typing import Any

from ...evidence.conversation import Exchange
from ...wording import count
from ..at_rest import arithmetic
from ..at_rest.arithmetic import RETURNED, Counts
from ..judgement import Judgement
from .requests import ENDINGS
from .script import Script, ScriptedTurn, Written


class _Truth:
    """What the runner knows of one turn."""

    def __init__(self, turn: ScriptedTurn, ending: Exchange) -> None:
        requests = turn.commands("request")
        outcomes = [effect.outcome for exchange in requests for effect in exchange.performed]
        usages = [arithmetic.normalise(outcome.get("usage")) for outcome in outcomes]
        self.attempts = len(outcomes)
        self.disturbed = any(exchange.excused for exchange in requests)
        self.returned = ending.command["status"] in RETURNED
        self.reported: Counts | None = ending.command.get("reported_usage")
        self.request_sum = arithmetic.add_up(usages)
        self.checkpoints = arithmetic.add_up(each.command["usage"] for each in turn.commands("checkpoint"))

        attempts = [
            arithmetic.Attempt(True, each["status"], usage) for each, usage in zip(outcomes, usages, strict=True)
        ]
        coverage = arithmetic.request_coverage(attempts, observed=turn.exchanges[0].command["request_events"])
        records = turn.written("request_start", *ENDINGS)
        written = {(each.type in ENDINGS, each.record["attempt_id"]) for each in records}
        self.coverages = {"partial"} if self.disturbed and len(written) < 2 * self.attempts else {coverage}
        if self.disturbed:
            self.coverages.add("partial")  # a record may have landed although its write failed


def judge_usage(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        for exchange in turn.commands("end_turn"):
            truth = _Truth(turn, exchange)
            for end in turn.written("turn_end"):
                _judge_record(truth, end, judgement)
            if exchange.result is not None and truth.returned:
                _judge_result(truth, exchange.result, judgement)


def _judge_record(truth: _Truth, end: Written, judgement: Judgement) -> None:
    record = end.record
    coverage = record["request_coverage"]
    message = f"`request_coverage` is wrong for this turn, which made {count(truth.attempts, 'attempt')}."
    details = {"expected": " or ".join(sorted(truth.coverages)), "found": coverage, **end.place}
    if not judgement.require("usage.coverage-table", coverage in truth.coverages, message, **details):
        return

    # Where records may be lost, the sum of the written ones is for the rules at rest to verify.
    request_sum = record.get("request_usage") if truth.disturbed else truth.request_sum
    for key, total in (("reported_usage", truth.reported), ("request_usage", request_sum)):
        _require_counts(judgement, "usage.totals-kept", f"`{key}`", total, record.get(key), **end.place)

    bases = arithmetic.allowed_bases(
        coverage,
        requests=arithmetic.is_known(request_sum),
        reported=truth.reported is not None,
        checkpoint=truth.checkpoints is not None,
        returned=truth.returned,
    )
    basis = record["usage_basis"]
    details = {"expected": " or ".join(sorted(bases)), "found": basis, **end.place}
    if judgement.require("usage.basis-table", basis in bases, "`usage_basis` is wrong for this turn.", **details):
        total = {"requests": request_sum, "reported": truth.reported, "checkpoints": truth.checkpoints}[basis]
        _require_counts(judgement, "usage.basis-table", "Canonical `usage`", total, record.get("usage"), **end.place)


def _judge_result(truth: _Truth, result: dict[str, Any], judgement: Judgement) -> None:
    coverage = result.get("usage_coverage")
    if truth.attempts or coverage is not None:
        message = "The caller was given the wrong `usage_coverage`."
        details = {"expected": " or ".join(sorted(truth.coverages)), "found": coverage}
        if not judgement.require("usage.returned", coverage in truth.coverages, message, **details):
            return
    total = truth.request_sum if coverage == "complete" else truth.reported
    if total is not None:
        _require_counts(judgement, "usage.returned", "The usage that the caller got", total, result.get("usage"))


def _require_counts(
    judgement: Judgement, rule: str, what: str, expected: Counts | None, found: Counts | None, **place: Any
) -> None:
    wrong = arithmetic.differences(expected, found)
    counts = expected and {key: value for key, value in expected.items() if key != "cost"}
    message = f"{what} is wrong in {', '.join(wrong)}."
    judgement.require(rule, not wrong, message, expected=counts, found=found, **place)
