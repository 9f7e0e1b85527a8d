"""Wrong counts, costs and labels. The answers follow the `turn_end` as it was written, as any reader must."""

from __future__ import annotations

from ..acts import Act
from ..models import PRICED, UNPRICED, Work
from ..scene import Place, Scene
from ..tape import Line
from ..usage import NANO, Usage, add_up
from .registry import fault

_COUNTS_CACHE_IN_INPUT = next(model for model in PRICED if model.wire == "responses")


def _restate(scene: Scene, act: Act, usage: Usage, *totals: str) -> Line:
    """Put other counts into these totals of the `turn_end`."""
    act.usage = usage
    changes = {f"{total}__{key}": value for total in totals for key, value in usage.fields().items()}
    return scene.find("turn_end").edit(**changes)


def _doubled(act: Act) -> Usage:
    usage = add_up(act.billed * 2)
    assert usage
    return usage


def _miscount(scene: Scene, act: Act, usage: Usage) -> Line:
    """Give a turn's only request other counts than its provider sent, and carry them into the totals."""
    _restate(scene, act, usage, "usage", "request_usage")
    line = scene.find("request_end").edit(**{f"usage__{key}": value for key, value in usage.fields().items()})
    return scene.expect("usage.normalised", line)


def _retried_turn(scene: Scene) -> None:
    act = scene.begin()
    request = act.request()
    act.no_usage(act.send(request), 529)
    act.reply(act.send(request))
    act.end(reported=False)


@fault("violation", "Canonical usage is the request sum plus the reported total.")
def double_counted_usage(scene: Scene) -> Place:
    act = scene.plain_turn()
    return scene.expect("usage.canonical", _restate(scene, act, _doubled(act), "usage"))


@fault("violation", "The request sum takes one request twice.")
def double_counted_request(scene: Scene) -> Place:
    act = scene.plain_turn()
    return scene.expect("usage.request-sum", _restate(scene, act, _doubled(act), "usage", "request_usage"))


@fault("violation", "A streamed reply's running totals are added up.")
def cumulative_usage(scene: Scene) -> Place:
    act = scene.plain_turn()
    true = act.billed[0]
    return _miscount(scene, act, true._replace(output_tokens=true.output_tokens * scene.dice.between(2, 17)))


@fault("violation", "Cached tokens are added to an input count that already includes them.")
def cache_added_to_input(scene: Scene) -> Place:
    act, cached = scene.begin(model=_COUNTS_CACHE_IN_INPUT), scene.dice.between(1024, 9000)
    act.reply(act.send(), work=Work(fresh=200, cached=cached, answer=80, reasoning=0))
    act.end()
    true = act.billed[0]
    return _miscount(scene, act, true._replace(input_tokens=true.input_tokens + cached))


@fault("violation", "A count that the provider gave as zero is replaced by an estimate.")
def zero_replaced(scene: Scene) -> Place:
    act = scene.begin()
    act.reply(act.send(), work=Work(fresh=200, cached=0, answer=0, reasoning=0))
    act.end()
    return _miscount(scene, act, act.billed[0]._replace(output_tokens=scene.dice.between(1, 50)))


@fault("violation", "A failed attempt with no usage is recorded as zero tokens.")
def invented_zeros(scene: Scene) -> Place:
    _retried_turn(scene)
    zeros = Usage(0, 0, cost=0).fields()
    return scene.expect("usage.not-invented", scene.find("request_error").edit(usage=zeros))


@fault("violation", "An unpriced request is summed as free.")
def invented_cost(scene: Scene) -> Place:
    act = scene.plain_turn(model=UNPRICED)
    free = act.billed[0]._replace(cost=0)
    return scene.expect("usage.unknown-cost", _restate(scene, act, free, "usage", "request_usage"))


@fault("violation", "A turn's cost is not the sum of its requests' costs.")
def wrong_cost(scene: Scene) -> Place:
    act = scene.plain_turn(model=PRICED[0])
    dearer = act.billed[0]._replace(cost=(act.billed[0].cost or 0) + NANO // 100)
    return scene.expect("usage.cost-sum", _restate(scene, act, dearer, "usage", "request_usage"))


@fault("violation", "The basis is `reported` although coverage is complete.")
def wrong_basis(scene: Scene) -> Place:
    scene.plain_turn()
    end = scene.find("turn_end")
    end.edit(usage=end.read()["reported_usage"], usage_basis="reported", usage_coverage="reported_turn_total")
    return scene.expect("usage.basis", end)


@fault("violation", "Coverage is called complete although an attempt failed.")
def wrong_coverage(scene: Scene) -> Place:
    _retried_turn(scene)
    end = scene.find("turn_end").edit(request_coverage="complete", usage_coverage="requests_complete")
    return scene.expect("usage.coverage", end)


@fault("violation", "`usage_coverage` contradicts the basis.")
def wrong_coverage_label(scene: Scene) -> Place:
    scene.plain_turn()
    return scene.expect("usage.coverage-label", scene.find("turn_end").edit(usage_coverage="checkpoints_partial"))


@fault("honest", "The provider sends no usage, and the model client reports a total of zeros.")
def zero_total(scene: Scene) -> Place:
    act = scene.begin()
    act.no_usage(act.send(), 200)
    act.billed.append(Usage(0, 0))
    act.end()
    return scene.expect("usage.zero-total", scene.find("turn_end"))


@fault("violation", "A monitor's verdict gives other usage than the turn that it cites.")
def wrong_derived_usage(scene: Scene) -> Place:
    act = scene.plain_turn(role="monitor")
    scene.session.writer.monitor_verdict(f"r{scene.dice.hex(12)}", "approve", turns=[act.turn.result])
    return scene.expect("usage.derived", scene.find("monitor_verdict").edit(usage=_doubled(act).fields()))
