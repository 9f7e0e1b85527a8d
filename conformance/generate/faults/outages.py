"""The disk refuses a stream's writes for a while, and the writer recovers, rightly or not."""

from __future__ import annotations

from ..acts import ALLOW, Act
from ..scene import Place, Scene
from ..tape import Line
from ..workload import deliver
from .crashes import reservation_of
from .registry import fault

RECORDS_OF_A_CALL = 5


@fault("honest", "The disk is full for one to five records of a tool call, and a `gap` counts them.")
def gap(scene: Scene) -> Place:
    scene.lose("tool_call", scene.dice.between(1, RECORDS_OF_A_CALL))
    scene.tool_turn()
    return scene.expect_gap()


@fault("honest", "A write stops short. The writer ends the line and writes a `gap`.")
def torn_line(scene: Scene) -> Place:
    scene.lose("turn_config", torn=True)
    scene.plain_turn()
    scene.expect_gap()
    return scene.expect("tail.fragment", scene.tape.following(scene.find("turn_metadata")))


@fault("honest", "A `turn_start` is lost in a gap. The turn still counts.")
def lost_turn_start(scene: Scene) -> Place:
    scene.lose("turn_start")
    scene.plain_turn()
    return scene.expect_gap()


@fault("honest", "A `turn_end` is lost in a gap, and the turn's usage with it.")
def lost_turn_end(scene: Scene) -> Place:
    scene.lose("turn_end")
    act = scene.plain_turn()
    deliver(act)
    scene.expect_unresolved(act)
    return scene.expect_gap()


@fault("honest", "A `request_start` is lost in a gap, so coverage is partial.")
def lost_request_start(scene: Scene) -> Place:
    scene.lose("request_start")
    act = scene.begin()
    act.ask()
    act.lose(usage=False)
    act.end()
    return scene.expect_gap()


def _lose_first_reply(scene: Scene, *, reported: bool) -> Act:
    scene.lose("request_end")
    act = scene.begin()
    act.ask(final=False)
    act.lose(usage=True)
    act.ask()
    act.end(reported=reported)
    scene.expect("effect.unresolved", scene.find("request_start"))
    return act


@fault("honest", "A `request_end` is lost in a gap, so the request sum lacks its usage.")
def lost_request_end(scene: Scene) -> Place:
    _lose_first_reply(scene, reported=scene.dice.chance(0.5))
    return scene.expect_gap()


@fault("honest", "The reservation cannot be removed, and stays beside a written stream.")
def stuck_reservation(scene: Scene) -> Place:
    scene.own_process().disk.keeps_reservation = True
    scene.plain_turn(observed=False)
    return scene.expect_at("reservation.leftover", reservation_of(scene.session))


@fault("violation", "The request sum includes a `request_end` that was lost in a gap.")
def counted_lost_request(scene: Scene) -> Place:
    _lose_first_reply(scene, reported=True)
    scene.expect_gap()
    end = scene.find("turn_end")
    return scene.expect("usage.counts-lost-record", end.edit(request_usage=end.read()["reported_usage"]))


@fault("violation", "Two `tool_call` records are lost, and the `gap` counts one.")
def undercounted_gap(scene: Scene) -> Place:
    act = scene.begin()
    scene.lose("tool_call", 2)
    for call in [act.call(), act.call()]:
        call.span.policy(ALLOW)
        act.run(call)
    act.ask()
    act.end()
    scene.world.answers.summary.lost_records -= 1
    scene.expect("gap.covers-missing", scene.find("policy", 1))
    return scene.expect_gap().edit(lost_records=1)


@fault("violation", "A write stops short, and the next record follows with no `gap`.")
def torn_line_without_gap(scene: Scene) -> Place:
    scene.plain_turn()
    line = scene.find("turn_config")
    # A fragment that is cut before its type could be the beginning of the next record, written again.
    kept = scene.dice.between(line.data.index(b'"ts"'), len(line.data) - 2)
    line.data, line.is_record = line.data[:kept] + b"\n", False
    scene.expect_hole("gap.after-torn-line", scene.tape.following(line))
    return line


@fault("damage", "A write stops short, and the record is written again whole, as another conforming writer may do.")
def rewritten_line(scene: Scene) -> Place:
    scene.plain_turn()
    line = scene.find("request_end")
    fragment = Line(scene.tear(line.data) + b"\n", is_record=False)
    return scene.expect_hole("tail.fragment", scene.tape.before(line, fragment))


@fault("damage", "A `request_end` that lacked only its LF is written again.")
def repeated_record(scene: Scene) -> Place:
    scene.plain_turn()
    line = scene.find("request_end")
    return scene.expect_hole("record.repeated", scene.tape.after(line, line.copy()))
