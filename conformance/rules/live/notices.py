"""Each of the two notices comes when it is owed, once in a process, and never without cause."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...wording import count
from ..judgement import Judgement
from .gaps import Losses
from .life import Life
from .stream import Stream


def judge_notices(life: Life, losses: Losses, judgement: Judgement) -> None:
    if life.streams or life.faulted:
        _judge_write_failure(life, losses, judgement)
        _judge_quota(life, losses, judgement)


def _judge_write_failure(life: Life, losses: Losses, judgement: Judgement) -> None:
    seen = life.seen
    given = _given(seen.notices.write_failure, seen.stderr)
    gapped = [stream for stream in life.streams if any(line.type == "gap" for line in stream.records)]
    failed_captures = _omitting(life, "capture_failure")
    fault = bool(life.faulted or seen.unbuildable)
    owed = bool(gapped or failed_captures) or (fault and losses.certain)
    troubled = gapped + failed_captures + [stream for stream in life.streams if _shows_a_recording_error(stream)]

    if (owed or fault) and not (seen.killed and not given):
        what = "Records were lost" if gapped or not failed_captures else "A capture failed"
        _require_given("notice.write-failure", given or not owed, what, seen.notices.write_failure, judgement)
    if fault or troubled or seen.planted:
        # A retrying writer need not give the notice at all, so many failures and none is a fair test too.
        repeated = len(life.failures) > 1 if life.traced else fault
        processes = _processes(life, life.streams if seen.unbuildable or seen.planted else troubled)
        arose = repeated or seen.unbuildable > 1
        _require_once("notice.write-failure-once", given, processes, arose, judgement)
    elif not (seen.killed or life.occupied):
        message = "The write-failure notice was given, but nothing had failed."
        judgement.require("notice.without-cause", not given, message)


def _judge_quota(life: Life, losses: Losses, judgement: Judgement) -> None:
    seen = life.seen
    given = _given(seen.notices.quota, seen.stderr)
    omitting = _omitting(life, "quota")
    if omitting and not (seen.killed and not given):
        _require_given("notice.quota", given > 0, "A payload was omitted for quota", seen.notices.quota, judgement)
    may_be_unrecorded = seen.killed or losses.certain or life.obstructed or seen.unbuildable > 0
    if omitting or may_be_unrecorded:
        omitted = {ref["hash"] for *_, ref in life.refs if ref.get("reason") == "quota"}
        processes = _processes(life, life.streams if may_be_unrecorded else omitting)
        _require_once("notice.quota-once", given, processes, len(omitted) > 1, judgement)
    else:
        message = "The quota notice was given, but no payload was omitted for quota."
        judgement.require("notice.without-cause", not given, message)


def _require_given(rule: str, holds: int, what: str, pattern: str, judgement: Judgement) -> None:
    message = f"{what}, and no notice was given."
    judgement.require(rule, bool(holds), message, expected=f"a line that matches: {pattern}", found="none")


def _require_once(rule: str, given: int, processes: int, arose: bool, judgement: Judgement) -> None:
    if arose or given > processes:
        message = f"The notice was given {given} times by {count(processes, 'process', 'processes')}."
        judgement.require(rule, given <= processes, message, expected=f"at most {processes}", found=given)


def _given(pattern: str, stderr: str) -> int:
    search = re.compile(pattern).search
    return sum(1 for line in stderr.split("\n") if search(line.removesuffix("\r")))


def _omitting(life: Life, reason: str) -> list[Stream]:
    return list(dict.fromkeys(stream for stream, _, ref in life.refs if ref.get("reason") == reason))


def _shows_a_recording_error(stream: Stream) -> bool:
    """A writer may give the notice when its metadata step fails, or a provider's reply defeats it."""
    return any(
        (line.type == "turn_metadata" and line.record.get("complete") is False)
        or (line.type == "request_end" and "raw_usage" not in line.record and "cancelled" not in line.record)
        for line in stream.records
    )


def _processes(life: Life, streams: Iterable[Stream]) -> int:
    """How many processes may have had cause: those that met a fault, and those that wrote these streams."""
    if not life.traced:
        return life.seen.processes
    calls = [*life.failures, *(call for stream in streams for call in stream.calls)]
    return max(1, len({call.mutation.pid for call in calls}))
