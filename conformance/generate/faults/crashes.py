"""The writer's process dies."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from corteza_ref.audit.lock import PayloadLock
from corteza_ref.format import layout

from ..acts import ALLOW, error
from ..disk import Outage
from ..scene import Place, Scene
from ..tape import Line
from ..workload import dispatch_archival, send_message, start_evaluation
from ..world import Session
from .registry import fault


def reservation_of(session: Session) -> Path:
    return layout.reservation_path(session.writer.root, session.writer.stream.id)


def _die_while_ending(scene: Scene, cut: Callable[[bytes], bytes], message: str | None = None) -> Line:
    scene.session.disk.outage = Outage("turn_end", cut=cut, fatal=True)
    act = scene.begin()
    act.ask()
    if message:
        act.fail(error(message))
    else:
        act.end()
    if not scene.tape.lines[-1].is_record:
        scene.expect_unresolved(act)
    return scene.tape.lines[-1]


@fault("honest", "The process dies partway through writing a `turn_end`.")
def torn_tail(scene: Scene) -> Place:
    return scene.expect("tail.torn", _die_while_ending(scene, scene.tear))


@fault("honest", "The tail is torn inside a UTF-8 character.")
def cut_character(scene: Scene) -> Place:
    kept = scene.dice.between(1, 2)
    line = _die_while_ending(scene, lambda data: data[: data.index("接".encode()) + kept], "接続が切れました")
    return scene.expect("tail.torn", line)


@fault("honest", "The process dies with its last record whole but for the LF. That is still a record.")
def missing_final_newline(scene: Scene) -> Place:
    return _die_while_ending(scene, lambda data: data[:-1])


@fault("honest", "The process is killed while it waits for a provider, after one reply was charged.")
def killed_turn(scene: Scene) -> Place:
    act = scene.begin()
    act.ask(final=False)
    act.send()
    scene.session.die()
    return scene.expect_unresolved(act)


@fault("honest", "The process is killed while an evaluator runs its call, and so is the evaluator.")
def killed_evaluator(scene: Scene) -> Place:
    act = scene.begin()
    evaluator = scene.world.spawn(layout.TOOL_WORKERS)
    start_evaluation(act, evaluator)
    scene.session.die()
    scene.expect_unresolved(act)
    return scene.expect("effect.unresolved", evaluator.tape.find("tool_capture_start"))


@fault("honest", "The process dies after reserving a stream id, before it makes the file.", turns=0)
def crash_reservation(scene: Scene) -> Place:
    session = scene.own_process()
    session.die()
    session.writer.stream.prepare()
    return scene.expect_at("reservation.leftover", reservation_of(session))


@fault("honest", "The process dies before its first write, leaving a reservation and an empty stream.", turns=0)
def crash_empty_stream(scene: Scene) -> Place:
    session = scene.own_process()
    session.writer.stream.prepare()
    return scene.expect_at("reservation.leftover", reservation_of(session))


@fault("honest", "The process dies while it stores a payload, leaving half of it in a staging file.")
def crash_staging_file(scene: Scene) -> Place:
    act, output = scene.begin(), scene.unique_output()
    scene.session.disk.fatal_payload = output.encode()
    act.use_tool(output)
    scene.expect_unresolved(act)
    return scene.expect_at("payload.leftover", scene.payload_of(output).with_suffix(layout.STAGING_SUFFIX))


@fault("honest", "A process dies holding a payload's lock.")
def crash_lock(scene: Scene) -> Place:
    payload = scene.unique_payload()
    lock = PayloadLock(payload.parent, payload.name)
    lock.try_acquire()
    return scene.expect_at("payload.leftover", Path(lock.path))


@fault("honest", "The process dies while it posts a message.")
def unresolved_delivery(scene: Scene) -> Place:
    send_message(scene.plain_turn())
    scene.session.die()
    return scene.expect("effect.unresolved", scene.find("delivery_start"))


@fault("honest", "The background process dies after it has dispatched an archival.")
def unresolved_dispatch(scene: Scene) -> Place:
    act, background = scene.plain_turn(), scene.world.spawn()
    dispatch_archival(act, background)
    return scene.expect("effect.unresolved", background.tape.find("auxiliary_dispatch"))


@fault("honest", "An error escapes the turn while a tool is running, so the call has no outcome.")
def unresolved_call(scene: Scene) -> Place:
    act = scene.begin()
    act.ask(final=False)
    call = act.call()
    call.span.policy(ALLOW)
    call.span.start()
    act.fail(error("reached elapsed time limit"))
    return scene.expect("effect.unresolved", scene.find("tool_call"))
