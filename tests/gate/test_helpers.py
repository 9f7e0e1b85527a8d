import json
import runpy
import sys
from pathlib import Path

import pytest

from corteza_conformance.faults.tiers import TIER_VARIABLE
from corteza_conformance.testing import (
    assert_conforms,
    assert_survives,
    assert_turns,
    assert_usage,
    read_turns,
    run_under_fault,
)
from tests.gate import hosts

HOST = [sys.executable, Path("host.py")]


@pytest.fixture
def directory():
    hosts.install()
    Path("audit").mkdir(0o700)
    return Path("audit")


@pytest.fixture
def writer(directory):
    writer = runpy.run_path("host.py")["serve"](directory, turns=2)
    yield writer
    writer.close()


def test_turns_are_asserted_in_order_and_by_role(directory, writer):
    writer.turn(role="worker", provider="openai", model="m").fail(ValueError("no"))
    writer.turn(role="worker", provider="openai", model="m")
    first, *_ = assert_turns(directory, ["done", "done", "error", "unresolved"])
    assert (first.role, first.basis, first.records[0]["type"]) == ("chat", "requests", "turn_start")
    assert_turns(directory, ["error", "unresolved"], role="worker")
    with pytest.raises(AssertionError, match="status=unresolved"):
        assert_turns(directory, ["done", "done", "error"])


def test_usage_is_summed_once_for_each_turn(directory, writer):
    (directory / "copy.jsonl").write_bytes(Path(writer.stream.path).read_bytes())
    assert_usage(directory, input_tokens=20, output_tokens=4, cache_read_input_tokens=None, basis="requests")


@pytest.mark.parametrize(
    "claim",
    [{"input_tokens": 10}, {"cache_read_input_tokens": 0}, {"basis": "reported"}, {"role": "x", "input_tokens": None}],
)
def test_a_false_claim_about_usage_fails(directory, writer, claim):
    with pytest.raises(AssertionError):
        assert_usage(directory, **claim)


def test_an_assertion_that_could_not_fail_is_refused(directory, writer):
    for claim in ({}, {"inputs": None}):
        with pytest.raises(TypeError):
            assert_usage(directory, **claim)
    with pytest.raises(NotADirectoryError):
        read_turns("missing")
    with pytest.raises(AssertionError):
        assert_conforms("missing", allow_empty=True)


def test_an_expected_breach_must_happen_and_excuses_no_other(directory, writer):
    with pytest.raises(AssertionError, match="Expected to be broken"):
        assert_conforms(directory, expect=["turn.unresolved"])
    writer.turn(role="chat", provider="openai", model="m")
    assert_conforms(directory, fail_on="warning", expect=["turn.unresolved"])
    runpy.run_path("host.py")["glue"](directory)
    with pytest.raises(AssertionError, match=r"tail\.glued"):
        assert_conforms(directory, expect=["turn.unresolved"])


def test_the_projects_baseline_applies_and_one_test_cannot_make_it_stale(directory, writer):
    entries = [{"rule": rule, "reason": "Known."} for rule in ("turn.unresolved", "record.schema")]
    Path("known.json").write_text(json.dumps({"version": 1, "expected_failures": entries}))
    Path("pyproject.toml").write_text('[tool.corteza-conformance]\nfail-on = "warning"\n')
    writer.turn(role="chat", provider="openai", model="m")
    with pytest.raises(AssertionError, match=r"turn\.unresolved"):
        assert_conforms(directory)
    Path("pyproject.toml").write_text('[tool.corteza-conformance]\nfail-on = "warning"\nbaseline = "known.json"\n')
    assert_conforms(directory)


def test_a_named_fault_really_tears_the_stream(directory, seccomp):
    result = run_under_fault(HOST, "tear-twice", directory, point="stream:write:2")
    assert (result.returncode, result.stdout) == (0, "served\n")
    assert "audit recording is failing" in result.stderr
    assert_turns(directory, ["done"])
    assert_conforms(directory, expect=["gap.recorded", "tail.fragment"])


def test_a_crash_leaves_the_turn_unresolved(directory, seccomp):
    assert run_under_fault(HOST, "crash", directory, point="stream:write:3").returncode == -9
    assert_turns(directory, ["unresolved"])


def test_a_fault_that_cannot_or_does_not_fire_is_an_error(directory, seccomp):
    with pytest.raises(ValueError, match="Did you mean 'tear-once'"):
        run_under_fault(HOST, "tear_once", directory)
    with pytest.raises(ValueError, match="It suits"):
        run_under_fault(HOST, "tear-once", directory, point="stream:write:999")
    only_once = ["sh", "-c", 'test -e ran || { touch ran; exec "$@"; }', "sh", *HOST]
    with pytest.raises(AssertionError, match="did not fire"):
        run_under_fault(only_once, "error-once", directory)


def test_surviving_a_fault_is_judged_as_a_sweep_judges_it(directory, seccomp):
    assert_survives(HOST, "tear-twice", point="stream:write:2")
    with pytest.raises(AssertionError, match=r"host\.exit-status"):
        assert_survives([sys.executable, "fragile.py"], "error-twice", point="stream:write:2")
    with pytest.raises(AssertionError, match="tear-character"):
        assert_survives(HOST, "tear-character", point="stream:write:2")


def test_a_machine_without_the_tier_fails_unless_the_project_accepts_that(directory, monkeypatch):
    monkeypatch.setenv(TIER_VARIABLE, "paths")
    with pytest.raises(AssertionError, match="allow-partial"):
        run_under_fault(HOST, "tear-once", directory)
    Path("pyproject.toml").write_text("[tool.corteza-conformance]\nallow-partial = true\n")
    with pytest.raises(pytest.skip.Exception):
        assert_survives(HOST, "tear-once")
