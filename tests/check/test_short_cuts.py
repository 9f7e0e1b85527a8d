"""The short cuts that make `check` quick give the same answers as the long way round."""

import random
import re

from corteza_conformance.evidence.patterns import MATCHERS, are_timestamps
from corteza_conformance.rules.usage import totals
from tests.check.build import end, failure, gap, judged, reply, request, start, usage


def test_timestamps_in_bulk_agree_with_their_pattern():
    pattern = next(pattern for pattern, matcher in MATCHERS.items() if matcher is are_timestamps)
    good = "2027-01-02T03:04:05Z"
    texts = [good, "2027-11-12T13:14:15Z", "2027-01-02T03:04:05.678Z", "", "x", f"{good}\n", f"{good}\n{good}"]
    lists = [[], *([a] for a in texts), *([a, b, c] for a in texts for b in texts for c in texts)]
    for given in lists:
        assert are_timestamps(given) == all(re.fullmatch(pattern[1:-1], text) for text in given), given


def odd_turn(dice):
    """A turn of up to three attempts that is mostly right, with a few things wrong or missing."""

    def mostly(right, *wrong):
        return right if dice.random() < 0.85 else dice.choice(wrong)

    lines, attempts, requests, replies = [start()], [], {}, 0
    for number in range(dice.randint(0, 3)):
        ids = {"attempt_id": f"a{number}", "request_id": f"r{dice.randint(0, number)}"}
        attempts.append(ids["attempt_id"])
        requests[ids["request_id"]] = None
        counts = mostly(usage(), None, usage(0, 0), usage(cost=0.5), usage(cache_read_input_tokens=3))
        ending = mostly(reply(**ids, raw_usage=counts, usage=counts), failure(**ids), failure(**ids, usage=counts))
        replies += bool(ending.get("usage"))
        lines += mostly([request(**ids), ending], [ending], [request(**ids)], [request(**ids), ending, gap()])
    total = mostly(
        usage(10 * replies, 2 * replies), None, usage(), usage(0, 0), usage(10 * replies, 2 * replies, cost=1)
    )
    claims = {
        "usage": mostly(total, usage(7, 7)),
        "request_usage": total,
        "attempt_ids": mostly(attempts, attempts[1:], attempts[::-1], attempts * 2),
        "request_ids": mostly([*requests], [], [*requests, "r9"], [*requests] * 2),
        "request_coverage": mostly("complete", "partial"),
    }
    return [*lines, end(**claims)]


def test_a_turn_that_is_accepted_quickly_would_pass_the_full_judgement(monkeypatch):
    dice = random.Random(1)
    turns = [odd_turn(dice) for _ in range(1000)]
    quick = [judged(turn)[0].findings for turn in turns]
    for name in ("_has_plain_lists", "_is_plain_sum"):
        monkeypatch.setattr(totals, name, lambda turn, claim: False)
    assert [judged(turn)[0].findings for turn in turns] == quick
    assert 100 < sum(map(bool, quick)) < 900
