"""Each of the two notices comes when it is owed, once in a process, and never without cause."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..evidence.activity import Activity
from ..evidence.written import WrittenStream
from ..wording import count
from .gap.losses import Losses, losses_of
from .judgement import Judgement
from .rule import Rule, on_process

NOTICE_WRITE_FAILURE = Rule(
    "notice.write-failure",
    statement="A process that loses a record or fails a capture gives the write-failure notice.",
    hint="Print it on the first failure, a short write included, with a flag of its own. If yours has other words or "
    "goes to a file, give `sweep` --write-notice or --notice-file; an adapter names its pattern in its hello.",
    requirements="NOTICE-1 NOTICE-2",
    needs="process",
)
NOTICE_WRITE_FAILURE_ONCE = Rule(
    "notice.write-failure-once",
    statement="A process gives the write-failure notice at most once, however many writers and failures it has.",
    hint="Keep one flag for the whole process, and do not reset it on recovery.",
    requirements="NOTICE-3",
    needs="process",
)
NOTICE_QUOTA = Rule(
    "notice.quota",
    statement="A process that omits a payload for `quota` gives the quota notice.",
    hint="Print it on the first such omission, with a flag of its own. If yours has other words or goes to a file, "
    "give `sweep` --quota-notice or --notice-file; an adapter names its pattern in its hello.",
    requirements="NOTICE-2",
    needs="process",
)
NOTICE_QUOTA_ONCE = Rule(
    "notice.quota-once",
    statement="A process gives the quota notice at most once, however many writers and omissions it has.",
    hint="Keep one flag for the whole process.",
    requirements="NOTICE-3",
    needs="process",
)
NOTICE_WITHOUT_CAUSE = Rule(
    "notice.without-cause",
    statement="A notice is given only when its cause has arisen.",
    hint="The write-failure notice is for failed writes and captures, and the quota notice for the reason `quota` "
    "alone. The reasons `per_result` and `per_turn` give none.",
    requirements="NOTICE-4",
    source="reading",
    needs="process",
)


@on_process
def _judge_notices(activity: Activity, judgement: Judgement) -> None:
    if activity.streams or activity.faulted:
        _judge_write_failure(activity, losses_of(activity), judgement)
        _judge_quota(activity, losses_of(activity), judgement)


def _judge_write_failure(activity: Activity, losses: Losses, judgement: Judgement) -> None:
    seen = activity.seen
    given = _given(seen.notices.write_failure, seen.stderr)
    gapped = [stream for stream in activity.streams if any(line.type == "gap" for line in stream.records)]
    failed_captures = list({stream for stream, *_ in activity.omitted("capture_failure")})
    fault = bool(activity.faulted or seen.unbuildable)
    owed = bool(gapped or failed_captures) or (fault and losses.certain)
    troubled = gapped + failed_captures + [stream for stream in activity.streams if _shows_a_recording_error(stream)]

    if (owed or fault) and not (seen.killed and not given):
        what = "Records were lost" if gapped or not failed_captures else "A capture failed"
        tried = given or _given(seen.notices.write_failure, seen.refused_stderr)
        _require_given(NOTICE_WRITE_FAILURE, tried or not owed, what, seen.notices.write_failure, judgement)
    if fault or troubled or seen.planted:
        # A retrying writer need not give the notice at all, so many failures and none is a fair test too.
        repeated = len(activity.failures) > 1 if activity.traced else fault
        processes = _processes(activity, activity.streams if seen.unbuildable or seen.planted else troubled)
        arose = repeated or seen.unbuildable > 1
        _require_once(NOTICE_WRITE_FAILURE_ONCE, given, processes, arose, judgement)
    elif not (seen.killed or activity.occupied):
        message = "The write-failure notice was given, but nothing had failed."
        judgement.require(NOTICE_WITHOUT_CAUSE, not given, message, symptom="write failure")


def _judge_quota(activity: Activity, losses: Losses, judgement: Judgement) -> None:
    seen = activity.seen
    given = _given(seen.notices.quota, seen.stderr)
    omitting = list({stream for stream, *_ in activity.omitted("quota")})
    if omitting and not (seen.killed and not given):
        tried = given or _given(seen.notices.quota, seen.refused_stderr)
        _require_given(NOTICE_QUOTA, tried, "A payload was omitted for quota", seen.notices.quota, judgement)
    # A record that is lost may have told of an omission, unless the same work never reaches the quota.
    reaches_quota = activity.expected is None or "quota" in activity.expected.omissions
    may_be_unrecorded = reaches_quota and (seen.killed or losses.certain or activity.obstructed or seen.unbuildable > 0)
    if omitting or may_be_unrecorded:
        omitted = {ref.hash for *_, ref in activity.omitted("quota")}
        processes = _processes(activity, activity.streams if may_be_unrecorded else omitting)
        _require_once(NOTICE_QUOTA_ONCE, given, processes, len(omitted) > 1, judgement)
    else:
        message = "The quota notice was given, but no payload was omitted for quota."
        judgement.require(NOTICE_WITHOUT_CAUSE, not given, message, symptom="quota")


def _require_given(rule: Rule, holds: int, what: str, pattern: str, judgement: Judgement) -> None:
    message = f"{what}, and no notice was given."
    judgement.require(rule, bool(holds), message, expected=f"a line that matches: {pattern}", found="none")


def _require_once(rule: Rule, given: int, processes: int, arose: bool, judgement: Judgement) -> None:
    if arose or given > processes:
        message = f"The notice was given {given} times by {count(processes, 'process', 'processes')}."
        judgement.require(rule, given <= processes, message, expected=f"at most {processes}", found=given)


def _given(pattern: str, stderr: str) -> int:
    search = re.compile(pattern).search
    return sum(1 for line in stderr.split("\n") if search(line.removesuffix("\r")))


def _shows_a_recording_error(stream: WrittenStream) -> bool:
    """A writer may give the notice when its metadata step fails, or a provider's reply defeats it."""
    return any(
        (line.type == "turn_metadata" and line.get("complete") is False)
        or (line.type == "request_end" and line.get("raw_usage") is None and line.get("cancelled") is None)
        for line in stream.records
    )


def _processes(activity: Activity, streams: Iterable[WrittenStream]) -> int:
    """How many processes may have had cause: those that met a fault, and those that wrote these streams."""
    if not activity.traced:
        return activity.seen.processes
    calls = [*activity.failures, *(call for stream in streams for call in stream.calls)]
    return max(1, len({call.pid for _, call in calls}))
