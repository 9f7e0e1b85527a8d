"""Tool calls, deliveries, auxiliaries and evaluators whose records do not join up."""

from __future__ import annotations

from corteza_ref.format.layout import TOOL_WORKERS

from ..fault_context import FaultContext, Place, fault
from ..host_turn import error
from ..line_buffer import LineBuffer
from ..workload import deliver, dispatch_archival, evaluate


@fault("violation", "A `tool_call` is missing, and no gap counts it.")
def missing_tool_call(context: FaultContext) -> Place:
    context.tool_turn()
    return context.expect("tool.call-first", context.buffer.drop(context.find("tool_call")))


@fault("violation", "A call has two final outcomes.")
def call_finished_twice(context: FaultContext) -> Place:
    context.tool_turn()
    again = context.find("tool_event", -1).copy()
    return context.expect("tool.once", context.buffer.before(context.find("turn_end"), again))


@fault("violation", "A call's outcome follows the end of its turn.")
def late_outcome(context: FaultContext) -> Place:
    context.tool_turn()
    outcome = context.find("tool_event", -1)
    context.buffer.drop(outcome)
    context.expect("effect.unresolved", context.find("tool_call"))
    return context.expect("turn.late-record", context.buffer.after(context.find("turn_end"), outcome))


@fault("violation", "A `policy` record names another tool than its call.")
def wrong_tool_name(context: FaultContext) -> Place:
    context.tool_turn()
    return context.expect("tool.identity", context.find("policy").edit(tool="write_file"))


@fault("violation", "`truncated` says the opposite of what the two references show.")
def wrong_truncated_flag(context: FaultContext) -> Place:
    context.tool_turn()
    line = context.find("tool_payload")
    return context.expect("tool.truncated", line.edit(truncated=not line.read()["truncated"]))


@fault("violation", "A call runs although the policy denied it.")
def ran_after_denial(context: FaultContext) -> Place:
    context.tool_turn()
    context.find("policy").edit(decision__approval="deny")
    return context.expect("tool.sequence", context.find("tool_event", -1))


@fault("violation", "A `delivery_end` has no start, and no gap counts one.")
def delivery_without_start(context: FaultContext) -> Place:
    deliver(context.plain_turn())
    return context.expect_unless_excused("delivery.paired", context.buffer.drop(context.find("delivery_start")))


@fault("violation", "A delivery ends in another room than it started in.")
def changed_delivery(context: FaultContext) -> Place:
    deliver(context.plain_turn())
    return context.expect("delivery.same-message", context.find("delivery_end").edit(room="!other:example.org"))


@fault("violation", "A delivery is confirmed, but was not acknowledged.")
def false_confirmation(context: FaultContext) -> Place:
    deliver(context.plain_turn())
    return context.expect(
        "delivery.acknowledgement", context.find("delivery_end").edit(acknowledged=False, event_ids=[])
    )


@fault("violation", "An `auxiliary_exit` has no dispatch, and no gap counts one.")
def exit_without_dispatch(context: FaultContext) -> Place:
    dispatch_archival(context.plain_turn(), context.session).fail(error("the subprocess could not be started"))
    return context.expect_unless_excused("auxiliary.paired", context.buffer.drop(context.find("auxiliary_dispatch")))


@fault("violation", "A turn names itself as its parent.")
def own_parent(context: FaultContext) -> Place:
    ref = context.plain_turn(role="review", origin={"kind": "review"}).span.ref
    assert ref
    return context.expect("auxiliary.lineage", context.find("turn_start").edit(origin__parent_turn=ref.fields()))


def _evaluated_turn(context: FaultContext) -> LineBuffer:
    turn, evaluator = context.begin(), context.generator.spawn(TOOL_WORKERS)
    evaluate(turn, evaluator)
    turn.ask()
    turn.end()
    return evaluator.buffer


@fault("violation", "An evaluator's `tool_capture_end` has no start.")
def capture_without_start(context: FaultContext) -> Place:
    buffer = _evaluated_turn(context)
    buffer.drop(buffer.find("tool_capture_start"))
    return context.expect("evaluator.paired", buffer.find("tool_capture_end"))


@fault("violation", "A call adopts an evaluator's capture that was made for another call.")
def wrong_capture(context: FaultContext) -> Place:
    _evaluated_turn(context)
    return context.expect(
        "evaluator.identity", context.find("tool_capture_child").edit(capture__call_id="another-call")
    )
