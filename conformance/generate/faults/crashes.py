"""The writer's process dies."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from corteza_ref.audit.lock import PayloadLock
from corteza_ref.format import layout

from ..disk import Outage
from ..fault_context import FaultContext, Place, fault
from ..generator import Session
from ..host_turn import ALLOW, error
from ..line_buffer import Line
from ..workload import dispatch_archival, send_message, start_evaluation


def reservation_of(session: Session) -> Path:
    return layout.reservation_path(session.writer.root, session.writer.stream.id)


def _die_while_ending(context: FaultContext, cut: Callable[[bytes], bytes], message: str | None = None) -> Line:
    context.session.disk.outage = Outage("turn_end", cut=cut, fatal=True)
    turn = context.begin()
    turn.ask()
    if message:
        turn.fail(error(message))
    else:
        turn.end()
    if not context.buffer.lines[-1].is_record:
        context.expect_unresolved(turn)
    return context.buffer.lines[-1]


@fault("honest", "The process dies partway through writing a `turn_end`.")
def torn_tail(context: FaultContext) -> Place:
    return context.expect("tail.torn", _die_while_ending(context, context.tear))


@fault("honest", "The tail is torn inside a UTF-8 character.")
def cut_character(context: FaultContext) -> Place:
    kept = context.rng.between(1, 2)
    line = _die_while_ending(context, lambda data: data[: data.index("接".encode()) + kept], "接続が切れました")
    return context.expect("tail.torn", line)


@fault("honest", "The process dies with its last record whole but for the LF. That is still a record.")
def missing_final_newline(context: FaultContext) -> Place:
    return _die_while_ending(context, lambda data: data[:-1])


@fault("honest", "The process is killed while it waits for a provider, after one reply was charged.")
def killed_turn(context: FaultContext) -> Place:
    turn = context.begin()
    turn.ask(final=False)
    turn.send()
    context.session.die()
    return context.expect_unresolved(turn)


@fault("honest", "The process is killed while an evaluator runs its call, and so is the evaluator.")
def killed_evaluator(context: FaultContext) -> Place:
    turn = context.begin()
    evaluator = context.generator.spawn(layout.TOOL_WORKERS)
    start_evaluation(turn, evaluator)
    context.session.die()
    context.expect_unresolved(turn)
    return context.expect("effect.unresolved", evaluator.buffer.find("tool_capture_start"))


@fault("honest", "The process dies after reserving a stream id, before it makes the file.", turns=0)
def crash_reservation(context: FaultContext) -> Place:
    session = context.own_process()
    session.die()
    session.writer.stream.prepare()
    return context.expect("reservation.leftover", reservation_of(session))


@fault("honest", "The process dies before its first write, leaving a reservation and an empty stream.", turns=0)
def crash_empty_stream(context: FaultContext) -> Place:
    session = context.own_process()
    session.writer.stream.prepare()
    return context.expect("reservation.leftover", reservation_of(session))


@fault("honest", "The process dies while it stores a payload, leaving half of it in a staging file.")
def crash_staging_file(context: FaultContext) -> Place:
    turn, output = context.begin(), context.unique_output()
    context.session.disk.fatal_payload = output.encode()
    turn.use_tool(output)
    context.expect_unresolved(turn)
    return context.expect("payload.leftover", context.payload_of(output).with_suffix(layout.STAGING_SUFFIX))


@fault("honest", "A process dies holding a payload's lock.")
def crash_lock(context: FaultContext) -> Place:
    payload = context.unique_payload()
    lock = PayloadLock(payload.parent, payload.name)
    lock.try_acquire()
    return context.expect("payload.leftover", Path(lock.path))


@fault("honest", "The process dies while it posts a message.")
def unresolved_delivery(context: FaultContext) -> Place:
    send_message(context.plain_turn())
    context.session.die()
    return context.expect("effect.unresolved", context.find("delivery_start"))


@fault("honest", "The background process dies after it has dispatched an archival.")
def unresolved_dispatch(context: FaultContext) -> Place:
    turn, background = context.plain_turn(), context.generator.spawn()
    dispatch_archival(turn, background)
    return context.expect("effect.unresolved", background.buffer.find("auxiliary_dispatch"))


@fault("honest", "An error escapes the turn while a tool is running, so the call has no outcome.")
def unresolved_call(context: FaultContext) -> Place:
    turn = context.begin()
    turn.ask(final=False)
    call = turn.call()
    call.span.policy(ALLOW)
    call.span.start()
    turn.fail(error("reached elapsed time limit"))
    return context.expect("effect.unresolved", context.find("tool_call"))
