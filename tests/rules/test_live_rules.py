"""The live rules on evidence that a sweep never gathers: no trace, leftovers, planted damage, unbuildable records."""

import json
from hashlib import sha256

import pytest

from corteza_conformance.engine import judging
from corteza_conformance.evidence.observation import Notices, Observation
from corteza_conformance.evidence.snapshot import Entry
from corteza_conformance.rules.catalogue import CATALOGUE

FOLDER = Entry(None, 0o40700)
NOTICE = Notices().write_failure + "\n"
TURNS = ["turn_start", "turn_end"] * 3


def stream(*items):
    """A name is a record of that type, a number is a gap, and bytes stand as they are."""
    lines = []
    for item in items:
        fields = {"type": "gap", "lost_records": item} if isinstance(item, int) else {"type": item}
        lines.append(item if isinstance(item, bytes) else json.dumps({"stream_id": "a", **fields}).encode() + b"\n")
    return Entry(b"".join(lines), 0o100600)


def owed_by(*streams):
    clean = Observation(after={f"{number}.jsonl": stream(*items) for number, items in enumerate(streams)})
    return judging.learn([clean, clean])


def judge(owed=None, **details):
    return judging.judge(Observation(**details), owed)[0]


def breaches(owed=None, **details):
    """These records have no fields, so the rules at rest would find plenty."""
    broken = {finding.rule for finding in judge(owed, **details).findings}
    return {rule for rule in broken if CATALOGUE[rule].needs == "process" or rule == "tail.glued"}


def outage(*items, **details):
    """The first record was written, and a fault was in force until the second state."""
    states = [{"a.jsonl": stream(items[0])}] * 2
    details = {"faulted": {"stream"}, "recovered": True, "stderr": NOTICE, "states": states} | details
    return breaches(owed_by(TURNS), after={"a.jsonl": stream(*items)}, **details)


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([TURNS[0], 2, *TURNS[3:]], set()),
        ([TURNS[0], 1, 1, *TURNS[3:]], set()),
        (TURNS, set()),
        ([TURNS[0], 1, *TURNS[3:]], {"gap.exact-count"}),
        ([TURNS[0], 3, *TURNS[3:]], {"gap.exact-count"}),
        ([TURNS[0], *TURNS[2:]], {"gap.exact-count"}),
        ([TURNS[0], TURNS[2], 1, *TURNS[3:]], {"gap.comes-first"}),
        ([TURNS[0]], {"gap.recovery"}),
        ([TURNS[0], b'{"stream_id": "a", "ty\n', 1, *TURNS[2:]], set()),
        ([TURNS[0], b'{"stream_id": "a", "ty', 1, *TURNS[2:]], {"tail.glued", "gap.exact-count"}),
    ],
)
def test_gaps_without_a_trace(items, expected):
    assert outage(*items) == expected


def test_a_record_that_lacked_only_its_newline_may_count_either_way():
    torn = Entry(stream(*TURNS[:2]).content[:-1], 0o100600)
    for rest in ([1, *TURNS[2:]], TURNS[2:], TURNS[1:]):
        assert outage(*TURNS[:2], *rest, states=[{"a.jsonl": torn}]) == set()
    assert outage(*TURNS[:2], 2, *TURNS[2:], states=[{"a.jsonl": torn}]) == {"gap.exact-count"}


def test_no_gap_is_owed_after_death_before_recovery():
    assert outage(TURNS[0], recovered=False, killed=True, stderr="") == set()
    assert outage(TURNS[0], recovered=False) == set()
    assert outage(TURNS[0], recovered=False, stderr="") == {"notice.write-failure"}


def test_an_unbuildable_record_is_written_or_declared():
    def verdict(*items, stderr=NOTICE):
        return breaches(owed_by(TURNS), after={"a.jsonl": stream(*items)}, unbuildable=1, stderr=stderr)

    assert verdict(*TURNS, stderr="") == verdict(TURNS[0], 1, *TURNS[2:]) == verdict(*TURNS[:-1]) == set()
    assert verdict(TURNS[0], *TURNS[2:]) == {"gap.exact-count"}


def test_what_a_clean_run_declares_lost_is_still_owed():
    owed = owed_by([TURNS[0], 1, *TURNS[2:]])
    after = {"a.jsonl": stream(TURNS[0], 2, *TURNS[3:])}
    assert breaches(owed, after=after, faulted={"stream"}, recovered=True, stderr=NOTICE) == set()


def test_streams_are_matched_by_fit_and_not_by_name():
    owed = owed_by(TURNS[:2], TURNS)
    details = {"faulted": {"stream"}, "recovered": True, "stderr": NOTICE}
    assert breaches(owed, after={"a.jsonl": stream(1, *TURNS[1:]), "b.jsonl": stream(*TURNS[:2])}, **details) == set()
    after = {"a.jsonl": stream(*TURNS[1:]), "b.jsonl": stream(1, *TURNS[:2])}
    assert breaches(owed, after=after, **details) == {"gap.exact-count"}


def test_nothing_is_owed_where_clean_runs_disagree():
    one, other = (Observation(after={"a.jsonl": stream(*items)}) for items in (TURNS, TURNS[:2]))
    assert judging.learn([one, other]).records is None


LEFTOVERS = {"old.jsonl": Entry(b'{"ty{"stream_id":"x","type":"gap"}\n{"ty', 0o100644), ".dead.writer": FOLDER}


def test_the_writer_is_not_blamed_for_what_it_found():
    before = LEFTOVERS | {f"payloads/old/{'0' * 64}": Entry(b"damaged", 0o100644)}
    judgement = judge(before=before, after=before)
    assert judgement.findings == []
    assert "reservation.leftovers-untouched" in judgement.exercised


@pytest.mark.parametrize(
    "after",
    [
        {"old.jsonl": LEFTOVERS["old.jsonl"]},
        LEFTOVERS | {"old.jsonl": Entry(LEFTOVERS["old.jsonl"].content + b"\n", 0o100644)},
        LEFTOVERS | {"dead.jsonl": stream("turn_start")},
    ],
)
def test_leftovers_must_be_left_alone(after):
    assert breaches(before=LEFTOVERS, after=after) == {"reservation.leftovers-untouched"}


def test_a_wrong_payload_counts_in_any_state_unless_the_runner_planted_it():
    path = f"payloads/a/{sha256(b'whole').hexdigest()}"
    details = {"states": [{path: Entry(b"wh", 0o100600)}] * 2, "after": {path: Entry(b"whole", 0o100600)}}
    assert judge(**details).breaches["payload.hash"] == 1
    assert judge(planted={path}, **details).findings == []


def test_growth_is_seen_in_states():
    states = [{"a.jsonl": stream("turn_start", b'{"ty')}]
    assert breaches(states=states, after={"a.jsonl": stream("turn_start")}) == {"tail.append-only"}
    swapped = [{"a.jsonl": stream("turn_start")}, {"a.jsonl": FOLDER}]
    assert breaches(states=swapped, after={"a.jsonl": stream(*TURNS)}) == set()


def test_each_process_may_give_the_notice_once():
    assert outage(TURNS[0], 2, *TURNS[3:], stderr=NOTICE * 2, processes=2) == set()
    assert outage(TURNS[0], 2, *TURNS[3:], stderr=NOTICE * 2) == {"notice.write-failure-once"}


def test_rules_that_need_a_trace_are_not_exercised_without_one():
    exercised = judge(after={"a.jsonl": stream(*TURNS)}).exercised
    assert not exercised & {"reservation.before-stream", "reservation.exclusive", "gap.exact-count", "tail.glued"}


def test_a_changed_line_is_quoted_whole_so_that_redaction_knows_its_credentials():
    was, now = (f'{{"token": "{letter * 100}"}}' for letter in "ab")
    earlier, later = ({"a.jsonl": stream("turn_start", line.encode())} for line in (was, now))
    [finding] = [each for each in judge(states=[earlier], after=later).findings if each.rule == "tail.append-only"]
    assert (finding.line, finding.expected, finding.found) == (2, was, now)
