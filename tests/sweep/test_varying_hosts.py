"""A host's own variation neither hides a bug nor looks like one."""

import json
import sys
from pathlib import Path

import pytest

from corteza_conformance.evidence.printed import learn_printed
from tests.commands import invoke

HOST = Path(__file__).with_name("varying_host.py")


def swept(tmp_path, *habits, runs=6):
    options = ["--format=json", "--jobs=1", "--scenario=error-twice", "--point=stream:write:3"]
    options = options if runs == 1 else [*options[:-1], f"--max-runs={runs}"]
    report = json.loads(invoke("sweep", *options, "--", sys.executable, HOST, tmp_path / "runs", *habits).stdout)
    outcomes = {rule["id"]: rule["outcome"] for rule in report["rules"]}
    return report["exit_status"], outcomes


@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize("runs", [8, pytest.param(60, marks=pytest.mark.full)])
@pytest.mark.parametrize("habit", ["threads", "polls", "retries", "own-events"])
def test_a_correct_host_passes_with_its_counts_compared(habit, runs, tmp_path):
    status, outcomes = swept(tmp_path, habit, runs=runs)
    assert (status, outcomes["host.output"]) == (0, "pass")
    assert swept(tmp_path, habit, runs=1)[1]["gap.exact-count"] == "pass"


@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize("habit", ["threads", "polls", "retries", "own-events"])
def test_a_wrong_count_is_still_caught(habit, tmp_path):
    status, outcomes = swept(tmp_path, habit, "count-lost-when-gap-fails", runs=1)
    assert (status, outcomes["gap.exact-count"]) == (1, "fail")


@pytest.mark.usefixtures("seccomp")
def test_a_time_and_an_id_do_not_hide_a_changed_answer(tmp_path):
    status, outcomes = swept(tmp_path, "apologises", runs=1)
    assert (status, outcomes["host.output"]) == (1, "fail")


@pytest.mark.usefixtures("seccomp")
def test_a_host_that_asks_again_after_a_loss_is_told_so(tmp_path):
    aim = ("--scenario=error-once", "--point=stream:write:request_start:1")
    result = invoke("sweep", "--format=json", *aim, "--", sys.executable, HOST, tmp_path / "runs", "asks-again")
    [finding] = json.loads(result.stdout)["findings"]
    assert (result.exit_code, "the host asked again" in finding["message"]) == (1, True)


@pytest.mark.parametrize(
    ("clean", "same", "changed"),
    [
        (["a\nb\n", "a\nb\n"], "b\na\n", "a\n"),
        (["", ""], "", "Corteza audit recording is failing\n"),
        (["12:00:01 got 42\n", "12:00:01 got 42\n"], "13:59:59 got 42\n", "12:00:01 got 43\n"),
        (['{"id":"r1","sum":7}', '{"id":"r2","sum":7}'], '{"id":"zz","sum":7}', '{"id":"r1","sum":null}'),
        (["in /tmp/abc ok\n", "in /tmp/xyz ok\n"], "in /tmp/q ok\n", "in /tmp/q failed\n"),
        (["A took 3ms\nB took 4ms\n", "B took 5ms\nA took 6ms\n"], "B took 1s\nA took 2s\n", "B took 1s\nB took 2s\n"),
        (["retrying\ndone\n", "done\n"], "retrying\nretrying\ndone\n", "done\ndone\n"),
        (["poll 1\nok\n", "poll 1\npoll 2\npoll 3\nok\n"], "poll 1\npoll 9\nok\n", "poll 1\n"),
        (["\xe9 1\r\n", "\xe9 2\r\n"], "\xe9 3\r\n", "e 3\r\n"),
    ],
)
def test_what_varies_in_stdout_is_learnt_and_the_rest_compared(clean, same, changed):
    printed = learn_printed([text.encode("latin-1") for text in clean])
    assert printed.difference(same.encode("latin-1")) is None
    assert printed.difference(changed.encode("latin-1")) is not None


def test_stdout_with_no_pattern_cannot_be_compared():
    assert learn_printed([b"The tide is low today\n", b"No idea\n"]) is None
