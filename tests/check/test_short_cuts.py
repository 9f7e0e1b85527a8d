"""The short cuts that make `check` quick give the same answers as the long way round."""

import os
import random
import re
import shutil

from corteza_conformance.check import check_paths, stores
from corteza_conformance.check.workers import Workers
from corteza_conformance.evidence.patterns import MATCHERS, are_timestamps
from corteza_conformance.generate import generate
from corteza_conformance.rules import payload
from corteza_conformance.rules.usage import totals
from tests.check.build import end, failure, gap, judged, reply, request, rules_of, start, usage


def test_timestamps_in_bulk_agree_with_their_pattern():
    pattern = next(pattern for pattern, matcher in MATCHERS.items() if matcher is are_timestamps)
    good = "2027-01-02T03:04:05Z"
    texts = [good, "2027-11-12T13:14:15Z", "2027-01-02T03:04:05.678Z", "", "x", f"{good}\n", f"{good}\n{good}"]
    lists = [[], *([a] for a in texts), *([a, b, c] for a in texts for b in texts for c in texts)]
    lists += [[good, good[:at] + other + good[at + 1 :]] for at in range(21) for other in ("", *"012369.\n\0\u0660")]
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


def test_payloads_that_are_accepted_quickly_would_pass_the_full_judgement(tmp_path, monkeypatch):
    generate(tmp_path, seed=2, turns=40, faults=["missing-payload"])
    files = random.Random(1).sample(sorted(tmp_path.glob("audit/payloads/*/*")), 40)
    for file in files[:20]:
        file.chmod(0o644)
    files[20].write_bytes(b"")
    files[21].write_bytes(files[21].read_bytes() + b"x")
    files[22].with_suffix(".pin").touch()
    files[23].rename(files[23].with_suffix(".tmp"))
    files[24].symlink_to(files[24].rename(tmp_path / "moved"))
    for file, make in zip(files[25:], (os.mkfifo, os.mkdir), strict=False):
        file.unlink()
        make(file)
    shutil.copytree(files[30].parent, tmp_path / "audit/copy/payloads" / files[30].parent.name, ignore=lambda *_: [
        file.name for file in files[24:27]
    ])  # fmt: skip
    monkeypatch.setattr(stores, "FILES_PER_PART", 7)
    monkeypatch.setattr(stores, "MAX_SMALL_BYTES", 500)
    quick = check_paths([tmp_path / "audit"], jobs=2)
    monkeypatch.setattr(Workers, "doubtful_entries", staticmethod(stores.all_entries))
    monkeypatch.setattr(payload, "_cited_once", lambda group: None)
    assert check_paths([tmp_path / "audit"], jobs=1).cases == quick.cases
    assert {"payload.hash", "payload.missing", "payload.leftover", "privacy.loose-mode"} <= rules_of(quick)
