"""Which recorded attempt stands for which call in the provider's log.

A record need not say. So pairs are made by one likeness after another, the surest first, each in order of arrival.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence

from msgspec import Struct

from .activity import ATTEMPT_TYPES, Activity
from .served import ServedCall, member_digests
from .streams import AnyLine


class Attempt(Struct, eq=False):
    turn: tuple[str, str]  # the stream's path, and the turn's id
    start: AnyLine | None = None
    ending: AnyLine | None = None
    members: dict[str, str] | None = None  # of the body, if that is stored

    @property
    def body_hash(self) -> str | None:
        return str(self.start.get("manifest.request.hash")) if self.start else None

    def ended_with(self, field: str) -> object:
        return self.ending and self.ending.get(field)


class Likeness(Struct, frozen=True):
    of_call: Callable[[ServedCall], Hashable]  # None is like nothing
    of_attempt: Callable[[Attempt], object]


def _body(members: dict[str, str] | None) -> Hashable:
    return tuple(sorted(members.items())) if members else None


def _is_complete(attempt: Attempt) -> bool:
    return attempt.ended_with("status") == "complete"


# No two replies share either of these.
UNIQUE = (
    Likeness(lambda call: call.response_id, lambda attempt: attempt.ended_with("response_id")),
    Likeness(
        lambda call: (call.counts[-1].input, call.counts[-1].output) if call.counts else None,
        lambda attempt: (attempt.ended_with("usage.input_tokens"), attempt.ended_with("usage.output_tokens")),
    ),
)
LIKELY = (
    Likeness(
        lambda call: (call.body_hash, call.whole, call.model),
        lambda attempt: (attempt.body_hash, _is_complete(attempt), attempt.ended_with("reported_model")),
    ),
    Likeness(lambda call: (call.body_hash, call.whole), lambda attempt: (attempt.body_hash, _is_complete(attempt))),
    Likeness(lambda call: call.body_hash, lambda attempt: attempt.body_hash),
    Likeness(
        lambda call: (_body(call.members), call.whole), lambda attempt: (_body(attempt.members), _is_complete(attempt))
    ),
    Likeness(lambda call: _body(call.members), lambda attempt: _body(attempt.members)),
    Likeness(lambda call: call.requested_model, lambda attempt: attempt.start and attempt.start.get("requested_model")),
)


def attempts_of(activity: Activity) -> list[Attempt]:
    payloads = {path.rpartition("/")[2]: entry.content for path, entry in activity.seen.after.items()}
    attempts: dict[tuple[str, ...], Attempt] = {}
    for line in (line for stream in activity.streams for line in stream.records if line.type in ATTEMPT_TYPES):
        turn = line.path, line.turn_id
        attempt = attempts.setdefault((*turn, str(line.get("attempt_id"))), Attempt(turn))
        if line.type != "request_start":
            attempt.ending = attempt.ending or line
        elif attempt.start is None:
            attempt.start = line
            body = payloads.get(attempt.body_hash or "")
            attempt.members = None if body is None else member_digests(body)
    return list(attempts.values())


def pair(calls: Sequence[ServedCall], attempts: Sequence[Attempt], by: Iterable[Likeness]) -> dict[int, Attempt]:
    """By the number of the call."""
    pairs: dict[int, Attempt] = {}
    for likeness in by:
        taken = set(pairs.values())
        waiting: defaultdict[str, deque[Attempt]] = defaultdict(deque)  # by repr, since a record may hold anything
        for attempt in (each for each in attempts if each not in taken):
            waiting[repr(likeness.of_attempt(attempt))].append(attempt)
        for call in (each for each in calls if each.number not in pairs):
            if (key := likeness.of_call(call)) is not None and (alike := waiting[repr(key)]):
                pairs[call.number] = alike.popleft()
    return pairs
