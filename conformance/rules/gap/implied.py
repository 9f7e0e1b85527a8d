"""What a stream must have held, for a host that does more or less work from one run to the next.

Its clean runs cannot say how many records are due, but the faulted run itself can, turn by turn. A failed write shows
the record that it carried, a turn has the records that every turn has, and an attempt has a start and an ending.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from ...evidence.activity import ATTEMPT_TYPES, ExpectedRecords, ExpectedStream
from ...evidence.streams import AnyLine
from ...evidence.written import WrittenStream


def implied_stream(stream: WrittenStream, expected: ExpectedRecords) -> ExpectedStream:
    lines = _known_records(stream)
    types = [line.type for line in lines]
    by_turn: defaultdict[str, set[str]] = defaultdict(set)
    by_attempt: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
    for line in lines:
        if line.type in expected.in_every_turn or line.type in ATTEMPT_TYPES:
            by_turn[line.turn_id].add(line.type)
        if line.type in ATTEMPT_TYPES:
            by_attempt[line.turn_id, line.get("attempt_id")].add(line.type == "request_start")
    types += [kind for seen in by_turn.values() for kind in sorted(expected.in_every_turn - seen)]
    types += ["request_end" if True in seen else "request_start" for seen in by_attempt.values() if len(seen) == 1]
    return ExpectedStream(tuple(types), requests=(), overlapping=True, is_ordered=False, is_exact=False)


def has_other_failures(streams: list[WrittenStream], expected: ExpectedRecords) -> bool:
    """Whether more attempts failed than in a clean run. That is the provider's doing, and never the disk's."""
    found = Counter(line.type for stream in streams for line in _known_records(stream))
    return found["request_error"] > sum(each.types.count("request_error") for each in expected.streams)


def _known_records(stream: WrittenStream) -> list[AnyLine]:
    lost = {line.identity: line for failure in stream.failures for line in stream.lost_in(failure)}
    return [line for line in (*stream.records, *lost.values()) if line.type != "gap"]
