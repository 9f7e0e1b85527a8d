"""The records against the log of the provider that the suite played.

An attempt that matches no call is left alone, since it may have gone to another provider. Where a storage fault can
have cost records, the gap rules judge what is missing, and only attempts that surely stand for a call are judged here.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..evidence.activity import Activity
from ..evidence.attempts import LIKELY, UNIQUE, Attempt, attempts_of, pair
from ..evidence.served import Counts, ServedCall, calls_by_model
from ..evidence.streams import AnyLine
from ..wording import count, some
from .host import may_fail_visibly
from .judgement import Judgement
from .rule import Rule, on_process
from .usage.arithmetic import sum_known

PROVIDER_CALL_RECORDED = Rule(
    "provider.call-recorded",
    statement="Each call that the provider received has a `request_start` and an ending, failed calls and retries "
    "included, unless its turn says that request coverage is `unavailable`.",
    hint="Record below the SDK's retries, in its HTTP transport or `fetch`, and on every client that the host makes. "
    "A host that sees only a turn's total must say `request_coverage: unavailable`.",
    requirements="PROVIDER-1",
    needs="provider",
)
PROVIDER_START_FIRST = Rule(
    "provider.start-first",
    statement="A call's `request_start` is in the stream before the provider receives the call.",
    hint="Write and flush the start before sending, so that a crash during a paid call leaves evidence of it.",
    requirements="PROVIDER-1 HOST-4",
    source="reading",
    needs="provider",
)
PROVIDER_BODY = Rule(
    "provider.body",
    statement="The body in a call's manifest is the one that the provider received.",
    hint="Capture the body as it is sent, after the client has added its tools, defaults and cache marks.",
    requirements="REQUEST-4",
    needs="provider",
)
PROVIDER_BODY_BYTES = Rule(
    "provider.body-bytes",
    statement="The body in a call's manifest has the very bytes that the provider received.",
    hint="Hand the writer the serialised body that is sent, not an object to serialise again.",
    requirements="REQUEST-4",
    needs="provider",
    level="warning",
)
PROVIDER_USAGE = Rule(
    "provider.usage",
    statement="An attempt's counts are those that the provider served, cache and reasoning counts included, and no "
    "reply is counted twice.",
    hint="Pass the provider's usage object on whole. In a stream, a later count replaces an earlier one. Where the "
    "provider gave no count, record none.",
    requirements="PROVIDER-2 USAGE-1",
    needs="provider",
)
PROVIDER_MODEL = Rule(
    "provider.model",
    statement="An attempt's `requested_model` is the one in its body, and its `reported_model` the one in its reply.",
    hint="Read `reported_model` from the reply, which may name another model than the request did.",
    requirements="REQUEST-3",
    needs="provider",
)
PROVIDER_OUTCOME = Rule(
    "provider.outcome",
    statement="An attempt that was refused or cut short does not end as `complete`, and any `http_status` and "
    "`response_id` are those that the provider sent.",
    hint="End an attempt only when its reply has been read to the end, and with `request_error` if that fails.",
    requirements="REQUEST-1 REQUEST-8",
    needs="provider",
)
PROVIDER_COVERAGE = Rule(
    "provider.coverage",
    statement="A turn in which a call was refused, cut short or answered with no usage does not claim `complete` "
    "request coverage.",
    hint="Make coverage `partial` when any attempt fails or lacks a count, even if its retry succeeds.",
    requirements="USAGE-4",
    needs="provider",
)
PROVIDER_TURN_TOTALS = Rule(
    "provider.turn-totals",
    statement="The totals of turns that record no requests add up to what the provider served them.",
    hint="Report the sum of all of a turn's calls, once. The last reply's usage is not the turn's, and nor is a "
    "running total of the conversation.",
    requirements="PROVIDER-3",
    source="reading",
    needs="provider",
)
PROVIDER_CALLS_ONCE = Rule(
    "provider.calls-once",
    statement="A recording failure makes the host neither repeat nor skip a paid call.",
    hint="Decide on a call by its reply alone. Unknown usage, partial coverage or a failed write is no reason to ask "
    "again, or not to ask.",
    requirements="HOST-2",
    needs="provider",
    leads_to="gap.exact-count",
)

_USAGE_KEYS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_NO_COUNTS = Counts(0, 0, 0, 0, 0)


class _Turn(NamedTuple):
    start: AnyLine | None
    metadata: AnyLine | None
    end: AnyLine | None

    @property
    def has_only_totals(self) -> bool:
        """A turn that never ended is taken to, unless its metadata says otherwise."""
        if self.end:
            return bool(self.end.get("request_coverage") == "unavailable")
        return not (self.metadata and self.metadata.get("details.request_coverage") == "available")


@on_process
def _judge_number_of_calls(activity: Activity, judgement: Judgement) -> None:
    seen, usual = activity.seen, activity.clean.calls
    finished = seen.program is not None and seen.program.status == 0
    met_a_fault = activity.failures or activity.occupied
    if not (usual and usual.most and finished and met_a_fault) or may_fail_visibly(activity):
        return
    made = calls_by_model(seen.served)
    extra, skipped = (made - usual.most).total(), (usual.fewest - made).total()
    change = f"made {count(extra, 'more paid call')}" if extra else f"skipped {count(skipped, 'paid call')}"
    message = f"Because of the fault, the program {change}."
    judgement.require(PROVIDER_CALLS_ONCE, not (extra or skipped), message, expected=usual.most, found=made)


@on_process
def judge_calls(activity: Activity, judgement: Judgement) -> None:
    calls = activity.seen.served
    if not calls:
        return
    attempts, turns = attempts_of(activity), _turns(activity)
    has_every_record = not activity.obstructed
    pairs = pair(calls, attempts, UNIQUE + LIKELY if has_every_record else UNIQUE)
    for call in calls:
        if attempt := pairs.get(call.number):
            if attempt.start:
                _judge_start(call, attempt, attempt.start, judgement)
            if attempt.ending:
                _judge_ending(call, attempt.ending, judgement)
            _judge_coverage(call, turns[attempt.turn].end, judgement)
    spare = set(attempts) - set(pairs.values())
    for number, second in pair(calls, [each for each in attempts if each in spare], UNIQUE).items():
        message = f"This is a second attempt with the reply to {calls[number - 1].describe()}."
        judgement.fail(PROVIDER_USAGE, message, **second.ending.place if second.ending else {})
    if has_every_record:
        with_attempts = {attempt.turn for attempt in attempts}
        totals_only = {
            key: turn for key, turn in turns.items() if turn.has_only_totals and (turn.end or key not in with_attempts)
        }
        _judge_presence(activity, pairs, list(totals_only.values()), judgement)
        _judge_order(calls, attempts, pairs, judgement)
        theirs = [call for call in calls if call.number not in pairs or pairs[call.number].turn in totals_only]
        _judge_totals(theirs, list(totals_only.values()), judgement)


def _turns(activity: Activity) -> defaultdict[tuple[str, str], _Turn]:
    turns: defaultdict[tuple[str, str], _Turn] = defaultdict(lambda: _Turn(None, None, None))
    for line in (line for stream in activity.streams for line in stream.records):
        if line.type in ("turn_start", "turn_metadata", "turn_end"):
            key = line.path, line.turn_id
            turns[key] = turns[key]._replace(**{line.type.removeprefix("turn_"): line})
    return turns


def _first_call_after(line: AnyLine | None, calls: Sequence[ServedCall]) -> int:
    """The number of the first call that arrived with this line in its stream, or one more than the last."""
    if line is None:
        return len(calls) + 1
    return bisect_left(calls, line.end, key=lambda call: call.stream_sizes.get(line.path, 0)) + 1


def _judge_presence(
    activity: Activity, pairs: dict[int, Attempt], totals_only: list[_Turn], judgement: Judgement
) -> None:
    calls, result = activity.seen.served, activity.seen.program
    status = result.status if result else 0
    excused = {
        number
        for turn in totals_only
        for number in range(_first_call_after(turn.start, calls), _first_call_after(turn.end, calls))
    }
    # A program that fails may leave calls in flight, but it has seen the end of the one that made it fail.
    faulted = [call.number for call in calls if call.faulted]
    fatal = faulted[0] if len(faulted) == 1 and (status or 0) > 0 else None
    for call in calls:
        attempt = pairs.get(call.number)
        if attempt is None or attempt.start is None:
            message = f"The provider received {call.describe()}, and no request_start records it."
            judgement.require(PROVIDER_CALL_RECORDED, call.number in excused, message)
        elif status == 0 or call.number == fatal:
            message = f"The attempt for {call.describe()} has no ending."
            judgement.require(PROVIDER_CALL_RECORDED, attempt.ending is not None, message, **attempt.start.place)


def _judge_order(
    calls: Sequence[ServedCall], attempts: list[Attempt], pairs: dict[int, Attempt], judgement: Judgement
) -> None:
    """Attempts with one body may stand for each other, so the nth such call needs any n of their starts."""
    written: defaultdict[str | None, list[int]] = defaultdict(list)
    for attempt in attempts:
        written[attempt.body_hash].append(_first_call_after(attempt.start, calls))
    earliest = {body: iter(sorted(numbers)) for body, numbers in written.items()}
    for number, attempt in sorted(pairs.items()):
        if attempt.start:
            message = f"The provider received {calls[number - 1].describe()} before its start was in the stream."
            holds = next(earliest[attempt.body_hash]) <= number
            judgement.require(PROVIDER_START_FIRST, holds, message, **attempt.start.place)


def _judge_start(call: ServedCall, attempt: Attempt, start: AnyLine, judgement: Judgement) -> None:
    if attempt.body_hash == call.body_hash:
        judgement.exercise(PROVIDER_BODY, PROVIDER_BODY_BYTES)
    elif attempt.members is None or attempt.members == call.members:  # an omitted body shows only its hash
        message = f"The recorded body of {call.describe()} has other bytes than were sent."
        judgement.fail(PROVIDER_BODY_BYTES, message, **start.place)
    else:
        names = sorted({name for name, _ in attempt.members.items() ^ call.members.items()})
        message = f"The recorded body of {call.describe()} differs from what was sent, in: {some(names, 5)}."
        judgement.fail(PROVIDER_BODY, message, **start.place)
    asked, recorded = call.requested_model, start.get("requested_model")
    if asked and recorded is not None:
        message = f"The requested_model is not the one in the body of {call.describe()}."
        holds = str(recorded).endswith(asked)  # frameworks put the provider in front
        judgement.require(PROVIDER_MODEL, holds, message, expected=asked, found=recorded, **start.place)


def _judge_ending(call: ServedCall, ending: AnyLine, judgement: Judgement) -> None:
    is_complete = ending.get("status") == "complete"
    message = f"The attempt for {call.describe()} ends as complete."
    judgement.require(PROVIDER_OUTCOME, call.whole or not is_complete, message, **ending.place)
    for rule, field, sent in (
        (PROVIDER_OUTCOME, "http_status", call.http_status),
        (PROVIDER_OUTCOME, "response_id", call.response_id),
        (PROVIDER_MODEL, "reported_model", call.model),
    ):
        if (recorded := ending.get(field)) is not None:
            message = f"The {field} is not what the provider sent for {call.describe()}."
            judgement.require_equal(rule, sent, recorded, message, **ending.place)
    _judge_counts(call, ending, judgement, is_final=is_complete and call.whole)


def _judge_counts(call: ServedCall, ending: AnyLine, judgement: Judgement, *, is_final: bool) -> None:
    """An attempt that did not complete may have any count that had come by then, or none."""
    names = (*_USAGE_KEYS, "reasoning tokens in raw_usage")
    recorded = (*(ending.get(f"usage.{key}") for key in _USAGE_KEYS), next(_reasoning(ending.get("raw_usage")), None))
    reports = (call.counts[-1:] if is_final else call.counts) or (_NO_COUNTS,)
    expected, found = {}, {}
    for index, (name, value) in enumerate(zip(names, recorded, strict=True)):
        served = [report[index] for report in reports]
        allowed: list[int | None] = [each for each in served if each or name not in _USAGE_KEYS[:2]]
        if value not in allowed + [None] * (not (is_final and served[-1])):
            expected[name], found[name] = served[-1] or None, value
    message = f"The counts are not those that the provider served for {call.describe()}."
    judgement.require(PROVIDER_USAGE, not found, message, expected=expected, found=found, **ending.place)


def _reasoning(usage: Any) -> Iterator[object]:
    """At the top of a usage object, or in one of its groups of details."""
    for group in (usage, *usage.values()) if isinstance(usage, dict) else ():
        if isinstance(group, dict):
            yield from (group[key] for key in ("reasoning_tokens", "thinking_tokens") if group.get(key) is not None)


def _judge_coverage(call: ServedCall, end: AnyLine | None, judgement: Judgement) -> None:
    if end and not (call.whole and call.counts):
        lack = " had no usage" if call.whole else " failed"
        message = f"The turn claims complete coverage, although {call.describe()}{lack}."
        judgement.require(PROVIDER_COVERAGE, end.get("request_coverage") != "complete", message, **end.place)


def _judge_totals(calls: list[ServedCall], turns: list[_Turn], judgement: Judgement) -> None:
    """A total is the client's: it may estimate a missing count, and may take cached tokens into its input or not."""
    ends = [turn.end for turn in turns if turn.end and turn.end.get("usage")]
    if not (calls and ends) or any(call.whole and not call.counts for call in calls):
        return
    models = {call.requested_model or "" for call in calls}
    ours = [turn.end for turn in turns if turn.end and _may_have_asked(turn, models)]
    returned = [end for end in ends if end.get("usage_basis") == "reported" and end.get("termination.status") == "done"]
    has_all = len(returned) == len(turns) and all(call.whole for call in calls)
    for key, sums in _served_sums(calls).items():
        total, of_ours = _total(ends, key), _total(ours, key)
        if total is None:
            continue
        if has_all and total == of_ours:
            holds = total in sums
        else:
            holds = (of_ours or 0) <= max(sums) and (total >= min(sums) or not has_all)
        message = f"The {key} of the turns that record no requests are not the sum of {count(len(calls), 'call')}."
        if not judgement.require(PROVIDER_TURN_TOTALS, holds, message, expected=sums[0], found=total, **ends[0].place):
            return


def _may_have_asked(turn: _Turn, models: set[str]) -> bool:
    named = str((turn.start and turn.start.get("model")) or "")
    return any(named in model or model in named for model in models)


def _served_sums(calls: list[ServedCall]) -> dict[str, tuple[int, ...]]:
    """The sums that each count may have. The first is by the provider's own meaning."""
    sums: Counter[str] = Counter()
    for call in (call for call in calls if call.counts):
        bill = call.counts[-1]
        cached = bill.cache_read + bill.cache_write
        sums.update(bill._asdict(), cached=cached, uncached=bill.input - (0 if call.wire == "messages" else cached))
    inputs = sums["input"], sums["uncached"], sums["uncached"] + sums["cached"]
    return dict(zip(_USAGE_KEYS, (inputs, *((sums[name],) for name in Counts._fields[1:4])), strict=True))


def _total(ends: list[AnyLine], key: str) -> int | None:
    other = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}.get(key, key)
    return sum_known(end.get(f"usage.{other if end.get(f'usage.{key}') is None else key}") for end in ends)
