"""One stream that is spread over processes gets the findings that it gets in one, wherever the cuts fall."""

import json
import pickle
import random
from collections import Counter

import msgspec
import pytest

from corteza_conformance.check import check_paths, pieces, stream, workers
from corteza_conformance.generate import Shape, generate
from corteza_conformance.rules import scan
from corteza_ref.format import lines
from tests.check import build
from tests.check.build import encode, gap, rules_of


class InProcess:
    """A pool that is quick to start, and hands over copies as a real one does."""

    jobs = 2

    def map(self, function, items, ahead=0):
        return ((item, pickle.loads(pickle.dumps(function(item)))) for item in items)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    out = tmp_path_factory.mktemp("generated")
    generate(out, seed=3, turns=40, shape=Shape(turns_per_stream=40, children=False))
    (path,) = (out / "audit").glob("*.jsonl")
    return path, path.read_bytes().splitlines(keepends=True)


@pytest.fixture
def verdicts(monkeypatch):
    """Makes every stream a large one, and counts the reports that were taken and refused."""
    counts, holds = Counter(), pieces._holds

    def counting(*arguments):
        counts[verdict := holds(*arguments)] += 1
        return verdict

    monkeypatch.setattr(pieces, "_holds", counting)
    monkeypatch.setattr(workers, "MIN_SHARED_BYTES", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 60_000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 2000)
    return counts


def result(path, **options):
    return msgspec.structs.replace(check_paths([path.parent], **options), seconds=0)


def damaged(dice, sound):
    """Each kind of damage changes what some later record means."""
    found, own = list(sound), {"stream_id": json.loads(sound[0])["stream_id"]}
    for _ in range(dice.randint(0, 6)):
        at, other = dice.randrange(len(found)), dice.randrange(len(sound))
        line, lost = found[at], encode([gap(**own, lost_records=dice.randint(1, 3))])
        cited = build.turn_ref(json.loads(sound[other]).get("turn_id", "t0"), own["stream_id"])
        torn = line[: dice.randrange(len(line))]
        found[at : at + 1] = dice.choice(
            [
                [],
                [lost],
                [line, lost],
                [line, line],
                [torn],
                [torn + b"\n"],
                [torn + b"\n", line],
                [torn + b"\n", lost],
                [b"\n" * 3000, line],
                [line, sound[other]],
                [line, *sound[other : other + 30]],
                [line, encode([build.send(**own, turn=cited)])],
                [line, encode([build.omitted(build.ref(b"x", "quota"), **own, turn_id=cited["turn_id"])])],
                [line.replace(b'"stream_id":"', b'"stream_id":"x')],
                [line.replace(b"/payloads/", b"/payloads/x")],
                [line.replace(b'"bytes":', b'"bytes":1')],
                [line.replace(b'"hash":"a', b'"hash":"b')],
                [line.replace(b'"input_tokens":', b'"input_tokens":1')],
                [line.replace(b'"version":1', b'"version":2')],
            ]
        )
        if dice.random() < 0.3:  # a record that comes late, so that turns overlap
            found.insert(at + dice.randrange(100), found.pop(at - 1))
    return found


def test_damaged_streams_get_the_same_result(generated, verdicts, monkeypatch):
    (path, sound), dice, rules = generated, random.Random(1), set()
    monkeypatch.setattr(workers.Workers, "_pool", InProcess())
    for _ in range(60):
        path.write_bytes(b"".join(damaged(dice, sound)))
        monkeypatch.setattr(lines, "BLOCK_BYTES", dice.choice([300, 2000, 9000]))
        monkeypatch.setattr(pieces, "PIECE_BYTES", dice.randrange(10_000, 150_000))
        monkeypatch.setattr(scan, "MAX_REMEMBERED", dice.choice([24, 40_000, 40_000]))
        monkeypatch.setattr(stream, "MAX_OPEN", dice.choice([2, *[20_000] * 9]))
        fail_fast = dice.random() < 0.2
        expected = result(path, jobs=1, fail_fast=fail_fast)
        assert result(path, jobs=2, fail_fast=fail_fast) == expected
        rules |= rules_of(expected)
    assert {"gap.after-torn-line", "turn.start-first", "turn.started-once", "payload.size"} <= rules
    assert verdicts[True] > verdicts[False] > 10


def test_a_cut_at_each_line_of_a_tear_and_its_gap(tmp_path, verdicts, monkeypatch):
    def turn(number):
        return build.turn(turn_id=f"t{number}")

    start, request, reply, end = turn(3)
    hurt = [start, request, build.torn(reply), b"\n", gap(), end, *turn(4)[1:], *turn(5)[:2], gap(), *turn(5)[2:]]
    records = [*turn(1), *turn(2), *hurt, *turn(6), *turn(7), turn(2)[2], *turn(8), *turn(9)]
    path = build.written(tmp_path, records) / "w1.jsonl"
    monkeypatch.setattr(workers.Workers, "_pool", InProcess())
    monkeypatch.setattr(lines, "BLOCK_BYTES", 50)
    expected = result(path, jobs=1)
    for count in range(2, len(records)):
        monkeypatch.setattr(pieces, "PIECE_BYTES", len(encode(records[:count])))
        assert result(path, jobs=2) == expected, count
    assert verdicts[True] > 10


@pytest.mark.parametrize("opening", [b"", b"\xef\xbb\xbf"])
def test_real_processes_give_the_same_result(generated, verdicts, opening):
    path, sound = generated
    path.write_bytes(opening + b"".join(sound[:200] + sound[201:])[:-20])
    assert result(path, jobs=2) == result(path, jobs=1)
    assert opening or verdicts[True] > 3
