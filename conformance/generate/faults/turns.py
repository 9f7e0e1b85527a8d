"""Turns and requests that break their schemas or their order."""

from __future__ import annotations

from ..scene import Place, Scene
from .registry import fault


def _break_schema(scene: Scene, event_type: str, **changes: object) -> Place:
    scene.plain_turn()
    return scene.expect_hole("record.schema", scene.find(event_type).edit(**changes))


@fault("violation", "A `request_start` has no manifest.")
def schema_missing_field(scene: Scene) -> Place:
    return _break_schema(scene, "request_start", manifest=...)


@fault("violation", "A request's token count is a string.")
def schema_wrong_type(scene: Scene) -> Place:
    return _break_schema(scene, "request_end", usage__input_tokens="12")


@fault("violation", "A `turn_end` has a basis outside the closed set. Its usage still counts.")
def schema_bad_enum(scene: Scene) -> Place:
    return _break_schema(scene, "turn_end", usage_basis="estimated")


@fault("violation", "A timestamp is in local time.")
def schema_bad_timestamp(scene: Scene) -> Place:
    return _break_schema(scene, "turn_config", ts="2026-03-14 09:26:53")


@fault("violation", "A record carries another writer's stream id, as after a fork that kept the file.")
def mixed_stream_ids(scene: Scene) -> Place:
    scene.plain_turn()
    return scene.expect("stream.one-id", scene.find("turn_config").edit(stream_id=scene.world.clock.new_id()))


@fault("violation", "A `turn_start` is missing, and no gap counts it.")
def missing_turn_start(scene: Scene) -> Place:
    scene.plain_turn()
    return scene.expect_unless_excused("turn.start-first", scene.tape.drop(scene.find("turn_start")))


@fault("violation", "A forked child writes its parent's buffered `turn_start` again, in a stream of its own.")
def turn_started_twice(scene: Scene) -> Place:
    scene.plain_turn()
    start, child = scene.find("turn_start").read(), scene.world.spawn()
    child.writer.stream.append("turn_start", {key: value for key, value in start.items() if key != "stream_id"})
    return scene.expect("turn.started-once", child.tape.find("turn_start"))


@fault("violation", "A turn has two `turn_end` records. Its usage counts once.")
def turn_ended_twice(scene: Scene) -> Place:
    scene.plain_turn()
    end = scene.find("turn_end")
    return scene.expect("turn.ended-once", scene.tape.after(end, end.copy()))


@fault("violation", "A `turn_config` follows the turn's end.")
def work_after_end(scene: Scene) -> Place:
    scene.plain_turn()
    line = scene.find("turn_config")
    scene.tape.drop(line)
    return scene.expect("turn.closed", scene.tape.after(scene.find("turn_end"), line))


@fault("violation", "A turn ends with another role than it started with.")
def changed_role(scene: Scene) -> Place:
    scene.plain_turn()
    return scene.expect("turn.same-role", scene.find("turn_end").edit(role="review"))


@fault("violation", "A record of a job's turn has no job id.")
def dropped_job_id(scene: Scene) -> Place:
    scene.plain_turn(role="doer", origin={"kind": "job", "job_id": scene.world.clock.new_id()})
    return scene.expect("job.id-on-records", scene.find("request_end").edit(job_id=None))


@fault("violation", "An attempt ends twice, with differing usage.")
def request_ended_twice(scene: Scene) -> Place:
    scene.plain_turn()
    end = scene.find("request_end")
    again = end.copy().edit(raw_usage=None, usage=...)
    return scene.expect("request.paired", scene.tape.after(end, again))


@fault("violation", "`attempt_ids` leaves out an attempt that was written.")
def unlisted_attempt(scene: Scene) -> Place:
    scene.plain_turn()
    return scene.expect("request.listed", scene.find("turn_end").edit(attempt_ids=[]))


@fault("damage", "A turn names a parent whose stream is not in the tree.")
def broken_link(scene: Scene) -> Place:
    absent = scene.world.clock.new_id()
    parent = {"stream": f"{scene.world.root}/{absent}.jsonl", "turn_id": f"{absent}:t1"}
    scene.plain_turn(role="review", origin={"kind": "review", "parent_turn": parent})
    return scene.expect("link.dangling", scene.find("turn_start"))
