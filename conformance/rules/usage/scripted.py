"""The two usage tables, worked through with what really happened rather than with what the writer recorded."""

from __future__ import annotations

import json
from typing import Any

from ...evidence import records
from ...evidence.activity import ATTEMPT_TYPES
from ...evidence.conversation import Exchange
from ...evidence.script import ENDINGS, Script, ScriptedTurn
from ...evidence.streams import Line
from ...wording import count
from ..consequences import AFTER_A_WRONG_TOTAL
from ..judgement import Judgement
from ..rule import Rule, on_script
from . import arithmetic
from .arithmetic import RETURNED, Counts
from .requests import USAGE_UNKNOWN_COST
from .totals import USAGE_COVERAGE_LABEL

USAGE_COVERAGE_TABLE = Rule(
    "usage.coverage-table",
    statement="`request_coverage` is what the coverage table gives for the attempts that really happened.",
    hint="`unavailable` without a request callback; `partial` after an attempt that failed, was cancelled, lacked a "
    "count or lost a record; `unobserved` with no attempt; else `complete`. Omitted payloads do not count.",
    requirements="USAGE-4",
    needs="script",
    leads_to=AFTER_A_WRONG_TOTAL,
)
USAGE_BASIS_TABLE = Rule(
    "usage.basis-table",
    statement="Canonical usage and its basis are what the basis table gives for what really happened.",
    hint="Complete coverage takes the request sum. Otherwise prefer the reported total, then the request sum, then "
    "the sum of the checkpoints, and label the one that you took. Never add two of them.",
    requirements="USAGE-5",
    needs="script",
    leads_to="usage.totals-kept usage.returned usage.zero-total",
)
USAGE_TOTALS_KEPT = Rule(
    "usage.totals-kept",
    statement="`turn_end` keeps both the reported total and the request sum, whichever is canonical.",
    hint="Store the client's total in `reported_usage` as it came, and null when there was none.",
    requirements="USAGE-3 USAGE-7 AUX-1",
    needs="script",
)
USAGE_RETURNED = Rule(
    "usage.returned",
    statement="The caller gets the request sum only with complete coverage, and else the reported total.",
    hint="Replace the turn's usage only when coverage is `complete`, and return the request coverage as "
    "`usage_coverage`.",
    requirements="HOST-2 USAGE-8 USAGE-9",
    needs="script",
)


UNPRICED = "no-such-model-3f9c"  # no table of prices can know it


class _Truth:
    """What the runner knows of one turn."""

    def __init__(self, turn: ScriptedTurn, ending: Exchange) -> None:
        requests = turn.commands("request")
        outcomes = [effect.outcome for exchange in requests for effect in exchange.performed]
        for beginning, finishing in turn.overlapping_requests():
            requests += [beginning, finishing or beginning]
            outcomes.append(finishing.command["outcome"] if finishing else {"status": None})
        usages = [arithmetic.normalise(outcome.get("usage")) for outcome in outcomes]
        self.attempts = len(outcomes)
        self.disturbed = any(exchange.excused for exchange in requests)
        self.returned = ending.command["status"] in RETURNED
        self.reported: Counts | None = ending.command.get("reported_usage")
        self.request_sum = arithmetic.add_up(usages)
        self.recorded_sum = next((end.get("request_usage") for end in turn.written(records.TurnEnd)), None)
        self.checkpoints = arithmetic.add_up(each.command["usage"] for each in turn.commands("checkpoint"))

        attempts = [
            arithmetic.Attempt(True, each["status"], usage) for each, usage in zip(outcomes, usages, strict=True)
        ]
        coverage = arithmetic.request_coverage(attempts, observed=turn.exchanges[0].command["request_events"])
        lines = (line for line in turn.lines if line.type in ATTEMPT_TYPES)
        written = {(line.type == "request_start", line.get("attempt_id")) for line in lines}
        self.disturbed |= len(written) < 2 * self.attempts  # why they are missing is for other rules
        self.coverages = {"partial"} if len(written) < 2 * self.attempts else {coverage}
        if self.disturbed:
            self.coverages.add("partial")  # a record may have landed although its write failed


@on_script
def _judge_usage(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        for line in turn.written(ENDINGS):
            if (line.record.reported_model or line.record.requested_model) == UNPRICED:
                cost, message = line.get("usage.cost"), "A request has a cost, although its model has no known price."
                judgement.require(USAGE_UNKNOWN_COST, cost is None, message, expected=None, found=cost, **line.place)
        for exchange in turn.commands("end_turn"):
            truth = _Truth(turn, exchange)
            for end in turn.written(records.TurnEnd):
                _judge_record(truth, end, judgement)
            if exchange.result is not None and truth.returned:
                _judge_result(truth, exchange.result, judgement)


def _judge_record(truth: _Truth, end: Line[records.TurnEnd], judgement: Judgement) -> None:
    coverage = end.record.request_coverage
    message = f"`request_coverage` is wrong for this turn, which made {count(truth.attempts, 'attempt')}."
    details = {"expected": " or ".join(sorted(truth.coverages)), "found": coverage, **end.place}
    if not judgement.require(USAGE_COVERAGE_TABLE, coverage in truth.coverages, message, **details):
        return

    # Where records may be lost, the sum of the written ones is for the rules at rest to verify.
    request_sum = end.get("request_usage") if truth.disturbed else truth.request_sum
    for key, total in (("reported_usage", truth.reported), ("request_usage", request_sum)):
        _require_counts(judgement, USAGE_TOTALS_KEPT, f"`{key}`", total, end.get(key), **end.place)

    whole = json.loads(end.text)  # the typed record has only the names that the schema knows
    _require_unchanged(
        judgement, USAGE_TOTALS_KEPT, "`reported_usage`", truth.reported, whole.get("reported_usage"), **end.place
    )
    bases = arithmetic.allowed_bases(
        coverage,
        requests=arithmetic.is_known(request_sum),
        reported=truth.reported is not None,
        checkpoint=truth.checkpoints is not None,
        returned=truth.returned,
    )
    basis = end.record.usage_basis
    details = {"expected": " or ".join(sorted(bases)), "found": basis, **end.place}
    if judgement.require(USAGE_BASIS_TABLE, basis in bases, "`usage_basis` is wrong for this turn.", **details):
        total = {"requests": request_sum, "reported": truth.reported, "checkpoints": truth.checkpoints}[basis]
        _require_counts(judgement, USAGE_BASIS_TABLE, "Canonical `usage`", total, end.get("usage"), **end.place)
        if (label := end.get("usage_coverage")) is not None and label not in arithmetic.COVERAGE_LABELS:
            due = arithmetic.coverage_label(basis, coverage, known=arithmetic.is_known(total))
            message = "`usage_coverage` is none of the basis table's labels."
            judgement.fail(USAGE_COVERAGE_LABEL, message, expected=due, found=label, **end.place)
        if basis != "requests":
            _require_cost(judgement, USAGE_BASIS_TABLE, "Canonical `usage`", total, end.get("usage"), **end.place)
        if basis == "checkpoints" and total and total["cost"] is None:
            cost, message = end.get("usage.cost"), "The checkpoints' sum has a cost, although one of them has none."
            judgement.require(USAGE_UNKNOWN_COST, cost is None, message, expected=None, found=cost, **end.place)


def _judge_result(truth: _Truth, result: dict[str, Any], judgement: Judgement) -> None:
    coverage = result.get("usage_coverage")
    if truth.attempts or coverage is not None:
        message = "The caller was given the wrong `usage_coverage`."
        details = {"expected": " or ".join(sorted(truth.coverages)), "found": coverage}
        if not judgement.require(USAGE_RETURNED, coverage in truth.coverages, message, **details):
            return
    total = truth.request_sum if coverage == "complete" else truth.reported
    if total is not None:
        _require_counts(judgement, USAGE_RETURNED, "The usage that the caller got", total, result.get("usage"))
        require, due = (_require_cost, truth.recorded_sum) if coverage == "complete" else (_require_unchanged, total)
        require(judgement, USAGE_RETURNED, "The usage that the caller got", due, result.get("usage"))


def _require_unchanged(
    judgement: Judgement, rule: Rule, what: str, given: Counts | None, found: Counts | None, **place: Any
) -> None:
    """Every member that the client reported is still there, under its own name."""
    _require_cost(judgement, rule, what, given, found, **place)
    kept = found if isinstance(found, dict) else {}
    changed = [key for key, value in (given or {}).items() if key != "cost" and kept.get(key) != value]
    if not arithmetic.differences(given, kept):  # wrong counts have been reported already
        message = f"{what} is not the reported total in {', '.join(changed)}."
        judgement.require(rule, not changed, message, expected=given, found=found, **place)


def _require_counts(
    judgement: Judgement, rule: Rule, what: str, expected: Counts | None, found: Counts | None, **place: Any
) -> None:
    wrong = arithmetic.differences(expected, found)
    if (expected or {}).get("cache_creation") and (found or {}).get("cache_creation") is None:
        wrong.append("cache_creation")
    counts = expected and {key: value for key, value in expected.items() if key != "cost"}
    message = f"{what} is wrong in {', '.join(wrong)}."
    judgement.require(rule, not wrong, message, expected=counts, found=found, **place)


def _require_cost(
    judgement: Judgement, rule: Rule, what: str, given: Counts | None, found: Counts | None, **place: Any
) -> None:
    """A cost that the host supplied is kept. One that it did not supply may be the writer's own estimate."""
    if given and given.get("cost") is not None:
        cost = (found or {}).get("cost")
        holds = arithmetic.same_cost(given["cost"], cost)
        judgement.require(rule, holds, f"{what} has the wrong cost.", expected=given["cost"], found=cost, **place)
