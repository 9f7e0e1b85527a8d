"""Turns and requests that break their schemas or their order."""

from __future__ import annotations

from ..fault_context import FaultContext, Place, fault


def _break_schema(context: FaultContext, event_type: str, **changes: object) -> Place:
    context.plain_turn()
    return context.expect_hole("record.schema", context.find(event_type).edit(**changes))


@fault("violation", "A `request_start` has no manifest.")
def schema_missing_field(context: FaultContext) -> Place:
    return _break_schema(context, "request_start", manifest=...)


@fault("violation", "A request's token count is a string.")
def schema_wrong_type(context: FaultContext) -> Place:
    return _break_schema(context, "request_end", usage__input_tokens="12")


@fault("violation", "A `turn_end` has a basis outside the closed set. Its usage still counts.")
def schema_bad_enum(context: FaultContext) -> Place:
    return _break_schema(context, "turn_end", usage_basis="estimated")


@fault("violation", "A timestamp is in local time.")
def schema_bad_timestamp(context: FaultContext) -> Place:
    return _break_schema(context, "turn_config", ts="2026-03-14 09:26:53")


@fault("violation", "A record carries another writer's stream id, as after a fork that kept the file.")
def mixed_stream_ids(context: FaultContext) -> Place:
    context.plain_turn()
    return context.expect("stream.one-id", context.find("turn_config").edit(stream_id=context.generator.clock.new_id()))


@fault("violation", "A `turn_start` is missing, and no gap counts it.")
def missing_turn_start(context: FaultContext) -> Place:
    context.plain_turn()
    return context.expect_unless_excused("turn.start-first", context.buffer.drop(context.find("turn_start")))


@fault("violation", "A forked child writes its parent's buffered `turn_start` again, in a stream of its own.")
def turn_started_twice(context: FaultContext) -> Place:
    context.plain_turn()
    start, child = context.find("turn_start").read(), context.generator.spawn()
    child.writer.stream.append("turn_start", {key: value for key, value in start.items() if key != "stream_id"})
    return context.expect("turn.started-once", child.buffer.find("turn_start"))


@fault("violation", "A turn has two `turn_end` records. Its usage counts once.")
def turn_ended_twice(context: FaultContext) -> Place:
    context.plain_turn()
    end = context.find("turn_end")
    return context.expect("turn.ended-once", context.buffer.after(end, end.copy()))


@fault("violation", "A `turn_config` follows the turn's end.")
def work_after_end(context: FaultContext) -> Place:
    context.plain_turn()
    line = context.find("turn_config")
    context.buffer.drop(line)
    return context.expect("turn.closed", context.buffer.after(context.find("turn_end"), line))


@fault("violation", "A turn ends with another role than it started with.")
def changed_role(context: FaultContext) -> Place:
    context.plain_turn()
    return context.expect("turn.same-role", context.find("turn_end").edit(role="review"))


@fault("violation", "A record of a job's turn has no job id.")
def dropped_job_id(context: FaultContext) -> Place:
    context.plain_turn(role="doer", origin={"kind": "job", "job_id": context.generator.clock.new_id()})
    return context.expect("job.id-on-records", context.find("request_end").edit(job_id=None))


@fault("violation", "An attempt ends twice, with differing usage.")
def request_ended_twice(context: FaultContext) -> Place:
    context.plain_turn()
    end = context.find("request_end")
    again = end.copy().edit(raw_usage=None, usage=...)
    return context.expect("request.paired", context.buffer.after(end, again))


@fault("violation", "`attempt_ids` leaves out an attempt that was written.")
def unlisted_attempt(context: FaultContext) -> Place:
    context.plain_turn()
    return context.expect("request.listed", context.find("turn_end").edit(attempt_ids=[]))


@fault("damage", "A turn names a parent whose stream is not in the tree.")
def broken_link(context: FaultContext) -> Place:
    absent = context.generator.clock.new_id()
    parent = {"stream": f"{context.generator.root}/{absent}.jsonl", "turn_id": f"{absent}:t1"}
    context.plain_turn(role="review", origin={"kind": "review", "parent_turn": parent})
    return context.expect("link.dangling", context.find("turn_start"))
