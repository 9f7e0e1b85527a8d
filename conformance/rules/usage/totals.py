"""What `turn_end` says of a turn's requests and usage, held against the records of the turn and against itself."""

from __future__ import annotations

from itertools import combinations
from typing import Any

from ...evidence import records
from ..consequences import AFTER_A_WRONG_TOTAL
from ..effect import EFFECT_UNRESOLVED
from ..request import judge_lists
from ..rule import Rule, on_turn_closed
from ..scan import Cause, OpenTurn, StreamScan
from . import arithmetic
from .arithmetic import Attempt, as_dict, same_cost, tokens_of
from .lost import USAGE_COUNTS_LOST_RECORD, fail_or_excuse
from .requests import USAGE_UNKNOWN_COST

USAGE_REQUEST_SUM = Rule(
    "usage.request-sum",
    statement="`turn_end.request_usage` is the sum of the usage on the turn's own request records.",
    hint="Add every written attempt once, failed ones included. Leave out nested turns, and leave a count that no "
    "attempt has unknown.",
    requirements="USAGE-3",
    exercised_by=("request_end",),
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.cost-sum",
)
USAGE_COST_SUM = Rule(
    "usage.cost-sum",
    statement="A cost summed from requests is the sum of their costs. Prices themselves are not judged.",
    hint="Add the costs of the written request records, without rounding or pricing them again.",
    requirements="USAGE-3",
    source="behaviour",
    level_at_rest="warning",
    exercised_by=("request_end",),
    leads_to=AFTER_A_WRONG_TOTAL,
)
USAGE_COVERAGE = Rule(
    "usage.coverage",
    statement="`request_coverage` is `complete` exactly when every attempt has a written start and a written, "
    "complete ending with both counts.",
    hint="Use `partial` when an attempt failed, lacked a count or lost a record; `unobserved` when there was no "
    "attempt; and `unavailable` when the client cannot report attempts.",
    requirements="USAGE-4",
    exercised_by=("turn_end",),
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.coverage-*",
)
USAGE_BASIS = Rule(
    "usage.basis",
    statement="`usage_basis` is `requests` under complete coverage. Otherwise a returned, reported total comes first, "
    "then the request sum or checkpoints.",
    hint="Let the request sum replace the reported total only when coverage is `complete`.",
    requirements="USAGE-5",
    exercised_by=("turn_end",),
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.coverage-label",
)
USAGE_CANONICAL = Rule(
    "usage.canonical",
    statement="Canonical `usage` is the total that `usage_basis` names.",
    hint="Copy `request_usage` for `requests` and `reported_usage` for `reported`, and never add the two. Label "
    "checkpoint usage `checkpoints`.",
    requirements="USAGE-5",
    exercised_by=("turn_end",),
    leads_to=AFTER_A_WRONG_TOTAL,
)
USAGE_COVERAGE_LABEL = Rule(
    "usage.coverage-label",
    statement="`usage_coverage` agrees with the basis and the request coverage, and is `unknown` exactly when usage "
    "is.",
    hint="Derive the label last: `requests_complete`, `requests_partial`, `reported_turn_total` or "
    "`checkpoints_partial`, and `unknown` for null usage.",
    requirements="USAGE-6",
    source="behaviour",
    exercised_by=("turn_end",),
)
USAGE_ZERO_TOTAL = Rule(
    "usage.zero-total",
    statement="A reported total of zero tokens rests on a provider's reply. Otherwise it probably stands for unknown "
    "usage.",
    hint="Start the client's total from nothing and not from zeros, and report null when no reply carried usage.",
    requirements="USAGE-7",
    level="warning",
    exercised_by=("turn_end",),
    explained_by=("script",),
)


MAX_DOUBTS = 6
Usage = dict[str, Any] | None


@on_turn_closed
def _judge_ending(stream: StreamScan, turn: OpenTurn, end: records.TurnEnd | None, line: int) -> None:
    if end is None:
        return
    plain_lists, plain_sum = _has_plain_lists(turn, end), _is_plain_sum(turn, end.request_usage)
    if plain_lists and plain_sum and _is_plainly_complete(turn, end):
        return
    _judge_basis(stream, turn, end, line)
    holes = stream.holes.since(turn.start, "request_")
    causes = {hole.cause for hole in holes}
    if "opaque" in causes:
        return
    if "counted" in causes:
        stream.judgement.exercise(USAGE_COUNTS_LOST_RECORD)
    names = (*turn.starts, *turn.endings, *(end.attempt_ids if holes else ()))
    attempts = {name: _as_written(turn, name) for name in names}
    for attempt_id, (start, _, _) in turn.starts.items():
        if attempt_id not in turn.endings:
            stream.fail(EFFECT_UNRESOLVED, start, f"Attempt {attempt_id} has no ending.")
    upheld = _judge_coverage(stream, attempts, end, line, interrupted=stream.holes.last_line > turn.start)
    # A claim on a lost record can be excused, but not while the claim that coverage is complete stands.
    excuses = set() if upheld and end.request_coverage == "complete" else causes - {"retried"}
    if not plain_lists:
        judge_lists(stream, turn, end, line, excuses)
    if not plain_sum:
        _judge_sum(stream, turn, attempts, end, line, excuses)


def _as_written(turn: OpenTurn, attempt_id: str) -> Attempt:
    started, ending = attempt_id in turn.starts, turn.endings.get(attempt_id)
    if ending is None:
        return Attempt(started, None, None)
    usage = as_dict(ending.usage)
    return Attempt(started, ending.status, None if usage is None else {"cost": None, **usage})


def _has_plain_lists(turn: OpenTurn, end: records.TurnEnd) -> bool:
    """This and the next two accept the common cases quickly. The `_judge` functions decide all the others."""
    requests = {start[1]: None for start in turn.starts.values()}
    return end.attempt_ids == [*turn.starts] == [*turn.endings] and end.request_ids == [*requests]


def _is_plainly_complete(turn: OpenTurn, end: records.TurnEnd) -> bool:
    for ending in turn.endings.values():
        if ending.status != "complete" or not ending.usage:
            return False
    return (
        end.request_coverage == "complete"
        and end.usage_basis == "requests"
        and end.usage_coverage == "requests_complete"
        and end.usage == end.request_usage
    )


def _is_plain_sum(turn: OpenTurn, usage: object) -> bool:
    if type(usage) is not records.Usage:
        return False
    tokens_in = tokens_out = total = 0
    cost: float | None = 0.0
    read = written = None
    splits = []
    for ending in turn.endings.values():
        part = ending.usage
        if not part:
            continue
        if part.input_tokens is None or part.output_tokens is None or part.total_tokens is None:
            return False
        tokens_in += part.input_tokens
        tokens_out += part.output_tokens
        total += part.total_tokens
        cost = None if cost is None or part.cost is None else cost + part.cost
        if part.cache_read_input_tokens is not None:
            read = (read or 0) + part.cache_read_input_tokens
        if part.cache_creation_input_tokens is not None:
            written = (written or 0) + part.cache_creation_input_tokens
        if type(part.cache_creation) is records.CacheCreation:
            splits.append(part.cache_creation)
    return (
        total > 0
        and (tokens_in, tokens_out, total) == (usage.input_tokens, usage.output_tokens, usage.total_tokens)
        and (read, written) == (usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
        and (not splits or _is_sum_of_splits(usage.cache_creation, splits))
        and same_cost(cost, usage.cost)
    )


def _is_sum_of_splits(total: object, splits: list[records.CacheCreation]) -> bool:
    short = long = 0
    for split in splits:
        if split.ephemeral_5m_input_tokens is None or split.ephemeral_1h_input_tokens is None:
            return False
        short += split.ephemeral_5m_input_tokens
        long += split.ephemeral_1h_input_tokens
    return total == records.CacheCreation(ephemeral_5m_input_tokens=short, ephemeral_1h_input_tokens=long)


def _judge_basis(stream: StreamScan, turn: OpenTurn, end: records.TurnEnd, line: int) -> None:
    usage, reported, requests = as_dict(end.usage), as_dict(end.reported_usage), as_dict(end.request_usage)
    basis, known = end.usage_basis, arithmetic.is_known(usage)
    named = {"requests": requests, "reported": reported, "checkpoints": usage}[basis]
    if differing := [key for key in arithmetic.differences(named, usage) if not _drops_zero(basis, named, usage, key)]:
        field = "request_usage" if basis == "requests" else "reported_usage"
        message = f"`usage_basis` is {basis}, but `usage` differs from `{field}` in {', '.join(differing)}."
        stream.fail(USAGE_CANONICAL, line, message, expected=named, found=usage)
        return
    if basis == "requests" and usage and requests and "cost" in usage and "cost" not in requests:
        message = "`usage` has a cost, although the request sum that it stands for has none."
        stream.fail(USAGE_UNKNOWN_COST, line, message, expected=None, found=usage["cost"])
    elif basis == "requests" and usage and requests and not same_cost(requests.get("cost"), usage.get("cost")):
        message = "`usage_basis` is requests, but the cost in `usage` is not the one in `request_usage`."
        stream.fail(USAGE_COST_SUM, line, message, expected=requests.get("cost"), found=usage.get("cost"))
    allowed = arithmetic.allowed_bases(
        end.request_coverage,
        requests=arithmetic.is_known(requests),
        reported=arithmetic.is_known(reported),
        checkpoint=basis == "checkpoints" and known,
        returned=end.termination.status in arithmetic.RETURNED and not end.condition_classes,
    )
    # Totals that hold no count leave it open whether the writer took them for known.
    if basis not in allowed and not (not known and getattr(end, f"{basis.removesuffix('s')}_usage", None)):
        message = f"`usage_basis` cannot be {basis} with {end.request_coverage} coverage and these totals."
        stream.fail(USAGE_BASIS, line, message, expected=" or ".join(sorted(allowed)), found=basis)
    labels = {arithmetic.coverage_label(basis, end.request_coverage, known=said) for said in (known, bool(end.usage))}
    if end.usage_coverage in arithmetic.COVERAGE_LABELS and end.usage_coverage not in labels:
        message = f"`usage_coverage` does not describe {'known' if known else 'unknown'} usage with basis {basis}."
        stream.fail(USAGE_COVERAGE_LABEL, line, message, expected=min(labels), found=end.usage_coverage)
    if basis == "reported" and tokens_of(end.usage) == (0, 0) and not any(item.usage for item in turn.endings.values()):
        stream.fail(USAGE_ZERO_TOTAL, line, f"Turn {turn.id} reports zero tokens, and no request recorded any usage.")


def _drops_zero(basis: str, named: Usage, usage: Usage, key: str) -> bool:
    """A client's total starts from zeros, so a zero cache count in it may be kept, added or left out."""
    if basis != "reported" or not key.startswith("cache_") or key not in arithmetic.SOURCES:
        return False
    return not arithmetic.count(named, key) and not arithmetic.count(usage, key)


def _judge_coverage(
    stream: StreamScan, attempts: dict[str, Attempt], end: records.TurnEnd, line: int, *, interrupted: bool
) -> bool:
    claimed = end.request_coverage
    expected = arithmetic.request_coverage(list(attempts.values()), observed=bool(attempts) or claimed != "unavailable")
    if claimed == expected or (claimed == "partial" and interrupted):
        return True
    shortfalls = (f"attempt {name} {lack}" for name, item in attempts.items() if (lack := arithmetic.shortfall(item)))
    reason = next(shortfalls, "every attempt is complete" if attempts else "the turn has no request record")
    stream.fail(
        USAGE_COVERAGE, line, f"`request_coverage` is {claimed}, but {reason}.", expected=expected, found=claimed
    )
    return False


def _judge_sum(
    stream: StreamScan,
    turn: OpenTurn,
    attempts: dict[str, Attempt],
    end: records.TurnEnd,
    line: int,
    causes: set[Cause],
) -> None:
    claimed = as_dict(end.request_usage) or {}
    doubts = sorted(name for name, part in turn.doubtful if part == "ending")
    if len(doubts) > MAX_DOUBTS:
        return
    sums = [
        arithmetic.add_up(attempt.usage for name, attempt in attempts.items() if name not in left_out) or {}
        for size in range(len(doubts) + 1)
        for left_out in combinations(doubts, size)
    ]
    matches = [total for total in sums if not arithmetic.differences(total, claimed)]
    if not matches:
        differing = ", ".join(arithmetic.differences(sums[0], claimed))
        message = f"`request_usage` is not the sum of the turn's request records in {differing}."
        exceeds = all((claimed.get(key) or 0) >= (sums[-1].get(key) or 0) for key in arithmetic.SOURCES)
        details = {"expected": sums[0] or None, "found": claimed or None}
        fail_or_excuse(stream, USAGE_REQUEST_SUM, line, message, causes if exceeds else set(), details)
        return
    costs = [total.get("cost") for total in matches]
    if not all(attempt.usage for attempt in attempts.values()):
        costs.append(None)  # An attempt without usage may be taken to make the cost unknown.
    if not any(same_cost(cost, claimed.get("cost")) for cost in costs):
        rule = USAGE_UNKNOWN_COST if costs[0] is None else USAGE_COST_SUM
        message = "The cost in `request_usage` does not follow from the costs of the turn's request records."
        stream.fail(rule, line, message, expected=costs[0], found=claimed.get("cost"))
