"""`check`, `usage` and `audit_read` decode in three ways, and must call the same lines records and agree on totals."""

import gzip
from pathlib import Path
from random import Random

import pytest

from corteza_conformance.check import check_paths
from corteza_conformance.generate import generate
from corteza_conformance.testing import read_turns
from corteza_ref import audit_read
from corteza_ref.format.lines import MAX_DEPTH, MAX_INTEGER_DIGITS, MAX_VALUES, LimitError, parse_json
from corteza_ref.reading.sources import Streams
from corteza_ref.reading.totals import sum_usage
from tests.check.build import encode, errors, idle_end, rules_of, start, turn, usage, written

FIXTURES = Path(__file__).parents[2] / "fixtures/directories"
TRANSCRIPT = [{"type": "session", "version": 2, "id": "s"}, {"role": "user", "content": []}]


def nested(levels, opening=b"[", closing=b"]"):
    return opening * levels + b"1" + closing * levels


@pytest.mark.parametrize(
    ("value", "rule"),
    [
        pytest.param(nested(MAX_DEPTH - 1), None, id="deepest"),
        pytest.param(nested(MAX_DEPTH), "record.limit", id="too deep"),
        pytest.param(nested(MAX_DEPTH, b'{"a":', b"}"), "record.limit", id="objects too deep"),
        pytest.param(b'"' + nested(1000) + b'"', None, id="brackets in text"),
        pytest.param(b"9" * MAX_INTEGER_DIGITS, None, id="longest integer"),
        pytest.param(b"9" * (MAX_INTEGER_DIGITS + 1), "record.limit", id="too long"),
        pytest.param(b"0." + b"9" * 5000, None, id="long fraction"),
        pytest.param(b"1e999", None, id="huge exponent"),
        pytest.param(b"[" + b"1," * MAX_VALUES + b"1]", "record.limit", id="too many values"),
        pytest.param(b'"' + b"1," * MAX_VALUES + b'"', None, id="values in text"),
        pytest.param(rb'"\ud800\u0000"', None, id="lone surrogate"),
        pytest.param(b'"\xff"', "record.json", id="not UTF-8"),
        pytest.param(b'"\x00"', "record.json", id="NUL"),
        pytest.param(b"NaN", "record.json", id="NaN"),
    ],
)
def test_a_field_that_nothing_reads_is_held_to_the_same_limits(tmp_path, value, rule):
    line = b'{"x":' + value + b"," + encode([start(turn_id="t0")])[1:]
    root = written(tmp_path, [line, idle_end(turn_id="t0"), *turn()])
    examination, totals = check_paths([root]), sum_usage(Streams([root]))
    assert rules_of(examination) == {rule} - {None}
    malformed = (
        examination.summary.malformed_lines,
        totals.lacks.malformed_lines,
        audit_read(root / "w1.jsonl").n_malformed,
    )
    assert malformed == (bool(rule),) * 3
    assert examination.summary.input_tokens == totals.total.input_tokens == usage()["input_tokens"]


def test_the_limit_on_values_is_exact_and_spares_payloads():
    fullest = b"[" + b"1," * (MAX_VALUES - 2) + b"1]"
    assert len(parse_json(fullest)) == MAX_VALUES - 1
    with pytest.raises(LimitError, match="1,000,000 values"):
        parse_json(b"[" + fullest + b"]")
    assert parse_json(b"[" + fullest + b"]", any_size=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [("._w1.jsonl", b"\0\5\x16\7\0\2\0\0Mac OS X\0\0"), ("chat.jsonl", [b"// saved by hand\n", *TRANSCRIPT])],
    ids=["macOS resource file", "transcript under a stray line"],
)
def test_what_lies_beside_the_streams_is_not_taken_for_one(tmp_path, name, content):
    root = written(tmp_path, turn(), {name: content})
    examination, streams = check_paths([root]), Streams([root])
    assert (examination.summary.streams, examination.problems) == (1, [])
    assert (sum_usage(streams).lacks.malformed_lines, streams.count) == (0, 1)


def agreed_totals(root):
    summary, streams = check_paths([root], payloads=False, jobs=1).summary, Streams([root])
    with sum_usage(streams, ["model"]) as report:
        total, lacks = report.total, report.lacks
    found = (streams.count, total.turns, total.unresolved_turns, total.input_tokens, total.output_tokens)
    assert found == (
        summary.streams,
        summary.turns,
        summary.unresolved_turns,
        summary.input_tokens,
        summary.output_tokens,
    )
    assert (lacks.lost_records, lacks.malformed_lines) == (summary.lost_records, summary.malformed_lines)
    assert len(read_turns(root)) == summary.turns
    return found


@pytest.mark.parametrize("tree", sorted(FIXTURES.iterdir()), ids=lambda tree: tree.name)
def test_the_readers_agree_on_each_fixture(tree):
    assert agreed_totals(tree / "audit")


def damage(rng, path):
    """What crashes, copies, editors and rotators do to a stream."""
    lines = path.read_bytes().splitlines(keepends=True) or [b""]
    at = rng.randrange(len(lines))
    before, line, after = b"".join(lines[:at]), lines[at], b"".join(lines[at + 1 :])
    torn = line[: rng.randrange(len(line) + 1)]
    path.write_bytes(
        rng.choice(
            [
                before + torn,
                before + after,
                after,
                before + torn + after,
                before + torn + b"\n" + line + after,
                before + line + line + after,
                before + b"\0" * len(line) + after,
                before + b"\n" + line.replace(b'"version":1', b'"version":2') + after,
            ]
        )
    )
    data = path.read_bytes()
    cut = rng.randrange(len(data) + 1)
    if (fate := rng.randrange(4)) == 0:
        path.with_name(path.name + ".1.gz").write_bytes(gzip.compress(data[:cut]))
        path.write_bytes(data[cut:])
    elif fate == 1:
        path.with_name(f"0 copy of {path.name}").write_bytes(data[:cut])


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 200), marks=pytest.mark.full)], ids=["few", "many"])
def test_the_readers_agree_on_generated_trees_before_and_after_damage(tmp_path, seeds):
    for seed in seeds:
        expected, root, rng = (
            generate(tmp_path / str(seed), seed=seed, turns=12),
            tmp_path / f"{seed}/audit",
            Random(seed),
        )
        assert agreed_totals(root)[3:] == (expected.input_tokens, expected.output_tokens)
        for _ in range(6):
            damage(rng, rng.choice(sorted(root.rglob("*.jsonl"))))
            agreed_totals(root)


def test_a_torn_record_that_is_written_again_later_loses_nothing(tmp_path):
    torn = encode([start(ts="2020-01-01T00:00:00.000Z")])[:90] + b"\n"
    root = written(tmp_path, [torn, *turn()])
    assert rules_of(check_paths([root])) == {"tail.fragment"}
    assert sum_usage(Streams([root])).lacks.streams_with_unknown_loss == 0


def test_a_stream_with_cr_alone_is_refused_with_the_cause(tmp_path):
    (problem,) = check_paths([written(tmp_path, [encode(turn()).replace(b"\n", b"\r")])]).problems
    assert "CR alone" in problem.message


@pytest.mark.parametrize(
    ("ts", "valid"),
    [
        ("2026-12-31T23:59:60.5Z", True),
        ("2026-01-01T00:00:00Z", True),
        *((ts, False) for ts in ("2026-13-01T00:00:00Z", "2026-01-32T00:00:00Z", "2026-01-00T00:00:00Z")),
        *((ts, False) for ts in ("2026-01-01T24:00:00Z", "2026-01-01T00:60:00Z", "2026-01-01T00:00:61Z")),
    ],
)
def test_a_timestamp_names_a_possible_time(ts, valid):
    assert errors(turn(ts=ts)) == (set() if valid else {"record.schema"})
