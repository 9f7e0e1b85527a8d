"""Wrong counts, costs and labels. The answers follow the `turn_end` as it was written, as any reader must."""

from __future__ import annotations

from ..fault_context import FaultContext, Place, fault
from ..host_turn import HostTurn
from ..line_buffer import Line
from ..models import NANO, PRICED, UNPRICED, Usage, Work, add_up

_COUNTS_CACHE_IN_INPUT = next(model for model in PRICED if model.wire == "responses")


def _restate(context: FaultContext, turn: HostTurn, usage: Usage, *totals: str) -> Line:
    """Put other counts into these totals of the `turn_end`."""
    turn.usage = usage
    changes = {f"{total}__{key}": value for total in totals for key, value in usage.fields().items()}
    return context.find("turn_end").edit(**changes)


def _doubled(turn: HostTurn) -> Usage:
    usage = add_up(turn.billed * 2)
    assert usage
    return usage


def _miscount(context: FaultContext, turn: HostTurn, usage: Usage) -> Line:
    """Give a turn's only request other counts than its provider sent, and carry them into the totals."""
    _restate(context, turn, usage, "usage", "request_usage")
    line = context.find("request_end").edit(**{f"usage__{key}": value for key, value in usage.fields().items()})
    return context.expect("usage.normalised", line)


def _retried_turn(context: FaultContext) -> None:
    turn = context.begin()
    request = turn.request()
    turn.no_usage(turn.send(request), 529)
    turn.reply(turn.send(request))
    turn.end(reported=False)


@fault("violation", "Canonical usage is the request sum plus the reported total.")
def double_counted_usage(context: FaultContext) -> Place:
    turn = context.plain_turn()
    return context.expect("usage.canonical", _restate(context, turn, _doubled(turn), "usage"))


@fault("violation", "The request sum takes one request twice.")
def double_counted_request(context: FaultContext) -> Place:
    turn = context.plain_turn()
    return context.expect("usage.request-sum", _restate(context, turn, _doubled(turn), "usage", "request_usage"))


@fault("violation", "A streamed reply's running totals are added up.")
def cumulative_usage(context: FaultContext) -> Place:
    turn = context.plain_turn()
    true = turn.billed[0]
    return _miscount(context, turn, true._replace(output_tokens=true.output_tokens * context.rng.between(2, 17)))


@fault("violation", "Cached tokens are added to an input count that already includes them.")
def cache_added_to_input(context: FaultContext) -> Place:
    turn, cached = context.begin(model=_COUNTS_CACHE_IN_INPUT), context.rng.between(1024, 9000)
    turn.reply(turn.send(), work=Work(fresh=200, cached=cached, answer=80, reasoning=0))
    turn.end()
    true = turn.billed[0]
    return _miscount(context, turn, true._replace(input_tokens=true.input_tokens + cached))


@fault("violation", "A count that the provider gave as zero is replaced by an estimate.")
def zero_replaced(context: FaultContext) -> Place:
    turn = context.begin()
    turn.reply(turn.send(), work=Work(fresh=200, cached=0, answer=0, reasoning=0))
    turn.end()
    return _miscount(context, turn, turn.billed[0]._replace(output_tokens=context.rng.between(1, 50)))


@fault("violation", "A failed attempt with no usage is recorded as zero tokens.")
def invented_zeros(context: FaultContext) -> Place:
    _retried_turn(context)
    zeros = Usage(0, 0, cost=0).fields()
    return context.expect("usage.not-invented", context.find("request_error").edit(usage=zeros))


@fault("violation", "An unpriced request is summed as free.")
def invented_cost(context: FaultContext) -> Place:
    turn = context.plain_turn(model=UNPRICED)
    free = turn.billed[0]._replace(cost=0)
    return context.expect("usage.unknown-cost", _restate(context, turn, free, "usage", "request_usage"))


@fault("violation", "A turn's cost is not the sum of its requests' costs.")
def wrong_cost(context: FaultContext) -> Place:
    turn = context.plain_turn(model=PRICED[0])
    dearer = turn.billed[0]._replace(cost=(turn.billed[0].cost or 0) + NANO // 100)
    return context.expect("usage.cost-sum", _restate(context, turn, dearer, "usage", "request_usage"))


@fault("violation", "The basis is `reported` although coverage is complete.")
def wrong_basis(context: FaultContext) -> Place:
    context.plain_turn()
    end = context.find("turn_end")
    end.edit(usage=end.read()["reported_usage"], usage_basis="reported", usage_coverage="reported_turn_total")
    return context.expect("usage.basis", end)


@fault("violation", "Coverage is called complete although an attempt failed.")
def wrong_coverage(context: FaultContext) -> Place:
    _retried_turn(context)
    end = context.find("turn_end").edit(request_coverage="complete", usage_coverage="requests_complete")
    return context.expect("usage.coverage", end)


@fault("violation", "`usage_coverage` contradicts the basis.")
def wrong_coverage_label(context: FaultContext) -> Place:
    context.plain_turn()
    return context.expect("usage.coverage-label", context.find("turn_end").edit(usage_coverage="checkpoints_partial"))


@fault("honest", "The provider sends no usage, and the model client reports a total of zeros.")
def zero_total(context: FaultContext) -> Place:
    turn = context.begin()
    turn.no_usage(turn.send(), 200)
    turn.billed.append(Usage(0, 0))
    turn.end()
    return context.expect("usage.zero-total", context.find("turn_end"))


@fault("violation", "A monitor's verdict gives other usage than the turn that it cites.")
def wrong_derived_usage(context: FaultContext) -> Place:
    turn = context.plain_turn(role="monitor")
    context.session.writer.monitor_verdict(f"r{context.rng.hex(12)}", "approve", turns=[turn.span.result])
    return context.expect("usage.derived", context.find("monitor_verdict").edit(usage=_doubled(turn).fields()))
