"""Tool calls, deliveries, auxiliaries and evaluators whose records do not join up."""

from __future__ import annotations

from corteza_ref.format.layout import TOOL_WORKERS

from ..acts import error
from ..scene import Place, Scene
from ..tape import Tape
from ..workload import deliver, dispatch_archival, evaluate
from .registry import fault


@fault("violation", "A `tool_call` is missing, and no gap counts it.")
def missing_tool_call(scene: Scene) -> Place:
    scene.tool_turn()
    return scene.expect("tool.call-first", scene.tape.drop(scene.find("tool_call")))


@fault("violation", "A call has two final outcomes.")
def call_finished_twice(scene: Scene) -> Place:
    scene.tool_turn()
    again = scene.find("tool_event", -1).copy()
    return scene.expect("tool.once", scene.tape.before(scene.find("turn_end"), again))


@fault("violation", "A call's outcome follows the end of its turn.")
def late_outcome(scene: Scene) -> Place:
    scene.tool_turn()
    outcome = scene.find("tool_event", -1)
    scene.tape.drop(outcome)
    scene.expect("effect.unresolved", scene.find("tool_call"))
    return scene.expect("turn.late-record", scene.tape.after(scene.find("turn_end"), outcome))


@fault("violation", "A `policy` record names another tool than its call.")
def wrong_tool_name(scene: Scene) -> Place:
    scene.tool_turn()
    return scene.expect("tool.identity", scene.find("policy").edit(tool="write_file"))


@fault("violation", "`truncated` says the opposite of what the two references show.")
def wrong_truncated_flag(scene: Scene) -> Place:
    scene.tool_turn()
    line = scene.find("tool_payload")
    return scene.expect("tool.truncated", line.edit(truncated=not line.read()["truncated"]))


@fault("violation", "A call runs although the policy denied it.")
def ran_after_denial(scene: Scene) -> Place:
    scene.tool_turn()
    scene.find("policy").edit(decision__approval="deny")
    return scene.expect("tool.sequence", scene.find("tool_event", -1))


@fault("violation", "A `delivery_end` has no start, and no gap counts one.")
def delivery_without_start(scene: Scene) -> Place:
    deliver(scene.plain_turn())
    return scene.expect_unless_excused("delivery.paired", scene.tape.drop(scene.find("delivery_start")))


@fault("violation", "A delivery ends in another room than it started in.")
def changed_delivery(scene: Scene) -> Place:
    deliver(scene.plain_turn())
    return scene.expect("delivery.same-message", scene.find("delivery_end").edit(room="!other:example.org"))


@fault("violation", "A delivery is confirmed, but was not acknowledged.")
def false_confirmation(scene: Scene) -> Place:
    deliver(scene.plain_turn())
    return scene.expect("delivery.acknowledgement", scene.find("delivery_end").edit(acknowledged=False, event_ids=[]))


@fault("violation", "An `auxiliary_exit` has no dispatch, and no gap counts one.")
def exit_without_dispatch(scene: Scene) -> Place:
    dispatch_archival(scene.plain_turn(), scene.session).fail(error("the subprocess could not be started"))
    return scene.expect_unless_excused("auxiliary.paired", scene.tape.drop(scene.find("auxiliary_dispatch")))


@fault("violation", "A turn names itself as its parent.")
def own_parent(scene: Scene) -> Place:
    ref = scene.plain_turn(role="review", origin={"kind": "review"}).turn.ref
    assert ref
    return scene.expect("auxiliary.lineage", scene.find("turn_start").edit(origin__parent_turn=ref.fields()))


def _evaluated_turn(scene: Scene) -> Tape:
    act, evaluator = scene.begin(), scene.world.spawn(TOOL_WORKERS)
    evaluate(act, evaluator)
    act.ask()
    act.end()
    return evaluator.tape


@fault("violation", "An evaluator's `tool_capture_end` has no start.")
def capture_without_start(scene: Scene) -> Place:
    tape = _evaluated_turn(scene)
    tape.drop(tape.find("tool_capture_start"))
    return scene.expect("evaluator.paired", tape.find("tool_capture_end"))


@fault("violation", "A call adopts an evaluator's capture that was made for another call.")
def wrong_capture(scene: Scene) -> Place:
    _evaluated_turn(scene)
    return scene.expect("evaluator.identity", scene.find("tool_capture_child").edit(capture__call_id="another-call"))
