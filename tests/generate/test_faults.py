"""The script's answers and `check` are worked out apart, and must agree."""

import os
import random
import shutil
import stat
from collections import Counter

import pytest

from corteza_conformance.generate import FAULTS, GenerateError, Shape, generate
from tests.generate.support import answers, assert_right_answers, contents
from tests.pages import DOCS

LISTED = [name for name, fault in FAULTS.items() if not fault.hazard]
SMALL = [name for name in LISTED if name != "oversized-line"]
MANUAL = (DOCS.parent / "fixtures" / "faults.md").read_text(encoding="utf-8")


def assert_exact_alone(folder, name, seed, turns, shape=None):
    generate(folder, seed=seed, turns=turns, faults=[name], shape=shape)
    expected = assert_right_answers(folder)
    assert expected["permitted_findings"] == []
    assert expected["summary"]["turns"] == turns
    (fault,) = expected["faults"]
    assert fault["name"] == name
    assert (folder / fault["path"]).exists() != (name == "missing-payload")
    return expected


@pytest.mark.parametrize("name", LISTED)
def test_each_fault_alone_gives_the_findings_that_the_manual_lists(tmp_path, name):
    for turns in (1, 6):
        expected = assert_exact_alone(tmp_path / str(turns), name, seed=LISTED.index(name), turns=turns)
        rules = ", ".join(sorted({f"`{finding['rule']}`" for finding in expected["findings"]})) or "none"
        assert f"| `{name}` | {FAULTS[name].kind} | {FAULTS[name].about} | {rules} |" in MANUAL


@pytest.mark.full
@pytest.mark.parametrize("name", SMALL)
def test_each_fault_alone_over_many_seeds_and_shapes(tmp_path, name):
    shapes = (None, None, Shape(minimal=True), Shape(turns_per_stream=1), Shape(output_bytes=70_000))
    for seed in range(20):
        assert_exact_alone(tmp_path / "out", name, 1000 + seed, (1, 2, 9, 30)[seed % 4], shapes[seed % 5])
        shutil.rmtree(tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("crlf", b"}\r\n"),
        ("byte-order-mark", b"\xef\xbb\xbf{"),
        ("lone-surrogate", b"\\ud83d"),
        ("line-separators", "\u2028".encode()),
        ("markup-in-text", b"\\u001b[31m"),
        ("redaction-bait", b"secret_" * 500),
    ],
)
def test_faults_with_no_findings_still_occur(tmp_path, name, mark):
    generate(tmp_path, turns=3, faults=[name])
    (fault,) = answers(tmp_path)["faults"]
    assert mark in (tmp_path / fault["path"]).read_bytes().splitlines(keepends=True)[fault["line"] - 1]


def test_a_missing_final_newline_is_missing(tmp_path):
    generate(tmp_path, turns=3, faults=["missing-final-newline"])
    assert (tmp_path / answers(tmp_path)["faults"][0]["path"]).read_bytes().endswith(b"}")


def mixture(seed):
    chance = random.Random(seed)
    return {name: chance.choice([None, 0.03, 0.1]) for name in chance.sample(SMALL, chance.randint(2, 30))}


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(8, 200))])
def test_mixtures(tmp_path, seed):
    shape = Shape(turns_per_stream=500) if seed % 2 else None
    generate(tmp_path, seed=seed, turns=60, faults=mixture(seed), secrets=seed % 3 == 0, shape=shape)
    assert {fault["name"] for fault in assert_right_answers(tmp_path)["faults"]} == set(mixture(seed))


def test_a_run_of_nuls_may_stand_for_a_start_that_is_missed_later(tmp_path):
    faults = {"nul-run": 0.2, "missing-turn-start": 0.2}
    generate(tmp_path, turns=30, faults=faults, shape=Shape(turns_per_stream=500))
    assert "turn.start-first" in {each["rule"] for each in assert_right_answers(tmp_path)["permitted_findings"]}


def test_every_fault_at_once_gets_the_turns_that_it_needs(tmp_path):
    summary = generate(tmp_path, turns=1, faults=SMALL)
    assert Counter(fault["name"] for fault in assert_right_answers(tmp_path)["faults"]) == Counter(SMALL)
    assert summary.turns == sum(FAULTS[name].turns for name in SMALL)


def test_a_finding_that_an_earlier_hole_may_excuse_is_only_permitted(tmp_path):
    faults = {"blank-line": 0.3, "missing-turn-start": 0.3}
    generate(tmp_path, turns=20, faults=faults, shape=Shape(turns_per_stream=20))
    assert "turn.start-first" in {finding["rule"] for finding in assert_right_answers(tmp_path)["permitted_findings"]}


def test_a_rate_is_a_share_of_the_turns(tmp_path):
    assert generate(tmp_path, turns=50, faults=["gap=0.2", "torn-tail=0.001"]).turns == 50
    assert Counter(fault["name"] for fault in answers(tmp_path)["faults"]) == {"gap": 10, "torn-tail": 1}


def test_a_fifo(tmp_path):
    expected = assert_exact_alone(tmp_path, "fifo", seed=0, turns=1)
    assert stat.S_ISFIFO((tmp_path / expected["faults"][0]["path"]).stat().st_mode)


def test_an_unreadable_payload_occurs_or_is_refused(tmp_path):
    if os.geteuid():
        expected = assert_exact_alone(tmp_path, "unreadable-payload", seed=0, turns=1)
        assert [finding["rule"] for finding in expected["findings"]] == ["layout.unreadable"]
    else:
        with pytest.raises(GenerateError, match="cannot occur for this user"):
            generate(tmp_path, turns=1, faults=["unreadable-payload"])
        assert contents(tmp_path) == {}
