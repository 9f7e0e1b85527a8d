"""The disk refuses a stream's writes for a while, and the writer recovers, rightly or not."""

from __future__ import annotations

from ..fault_context import FaultContext, Place, fault
from ..host_turn import ALLOW, HostTurn
from ..line_buffer import Line
from ..workload import deliver
from .crashes import reservation_of

RECORDS_OF_A_CALL = 5


@fault("honest", "The disk is full for one to five records of a tool call, and a `gap` counts them.")
def gap(context: FaultContext) -> Place:
    context.lose("tool_call", context.rng.between(1, RECORDS_OF_A_CALL))
    context.tool_turn()
    return context.expect_gap()


@fault("honest", "A write stops short. The writer ends the line and writes a `gap`.")
def torn_line(context: FaultContext) -> Place:
    context.lose("turn_config", torn=True)
    context.plain_turn()
    context.expect_gap()
    return context.expect("tail.fragment", context.buffer.following(context.find("turn_metadata")))


@fault("honest", "A `turn_start` is lost in a gap. The turn still counts.")
def lost_turn_start(context: FaultContext) -> Place:
    context.lose("turn_start")
    context.plain_turn()
    return context.expect_gap()


@fault("honest", "A `turn_end` is lost in a gap, and the turn's usage with it.")
def lost_turn_end(context: FaultContext) -> Place:
    context.lose("turn_end")
    turn = context.plain_turn()
    deliver(turn)
    context.expect_unresolved(turn)
    return context.expect_gap()


@fault("honest", "A `request_start` is lost in a gap, so coverage is partial.")
def lost_request_start(context: FaultContext) -> Place:
    context.lose("request_start")
    turn = context.begin()
    turn.ask()
    turn.lose(usage=False)
    turn.end()
    return context.expect_gap()


def _lose_first_reply(context: FaultContext, *, reported: bool) -> HostTurn:
    context.lose("request_end")
    turn = context.begin()
    turn.ask(final=False)
    turn.lose(usage=True)
    turn.ask()
    turn.end(reported=reported)
    context.expect("effect.unresolved", context.find("request_start"))
    return turn


@fault("honest", "A `request_end` is lost in a gap, so the request sum lacks its usage.")
def lost_request_end(context: FaultContext) -> Place:
    _lose_first_reply(context, reported=context.rng.chance(0.5))
    return context.expect_gap()


@fault("honest", "The reservation cannot be removed, and stays beside a written stream.")
def stuck_reservation(context: FaultContext) -> Place:
    context.own_process().disk.keeps_reservation = True
    context.plain_turn(observed=False)
    return context.expect("reservation.leftover", reservation_of(context.session))


@fault("violation", "The request sum includes a `request_end` that was lost in a gap.")
def counted_lost_request(context: FaultContext) -> Place:
    _lose_first_reply(context, reported=True)
    context.expect_gap()
    end = context.find("turn_end")
    return context.expect("usage.counts-lost-record", end.edit(request_usage=end.read()["reported_usage"]))


@fault("violation", "Two `tool_call` records are lost, and the `gap` counts one.")
def undercounted_gap(context: FaultContext) -> Place:
    turn = context.begin()
    context.lose("tool_call", 2)
    for call in [turn.call(), turn.call()]:
        call.span.policy(ALLOW)
        turn.run(call)
    turn.ask()
    turn.end()
    context.generator.answers.summary.lost_records -= 1
    context.expect("gap.covers-missing", context.find("policy", 1))
    return context.expect_gap().edit(lost_records=1)


@fault("violation", "A write stops short, and the next record follows with no `gap`.")
def torn_line_without_gap(context: FaultContext) -> Place:
    context.plain_turn()
    line = context.find("turn_config")
    # A fragment that is cut before its type could be the beginning of the next record, written again.
    kept = context.rng.between(line.data.index(b'"ts"'), len(line.data) - 2)
    line.data, line.is_record = line.data[:kept] + b"\n", False
    context.expect_hole("gap.after-torn-line", context.buffer.following(line))
    return line


@fault("damage", "A write stops short, and the record is written again whole, as another conforming writer may do.")
def rewritten_line(context: FaultContext) -> Place:
    context.plain_turn()
    line = context.find("request_end")
    fragment = Line(context.tear(line.data) + b"\n", is_record=False)
    return context.expect_hole("tail.fragment", context.buffer.before(line, fragment))


@fault("damage", "A `request_end` that lacked only its LF is written again.")
def repeated_record(context: FaultContext) -> Place:
    context.plain_turn()
    line = context.find("request_end")
    return context.expect_hole("record.repeated", context.buffer.after(line, line.copy()))
