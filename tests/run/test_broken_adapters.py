import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.gate.redaction import redact
from corteza_conformance.gate.selection import Selection
from corteza_conformance.gate.settings import Settings
from corteza_conformance.run.suite import run_suite
from tests.commands import CLI, judged
from tests.run.support import broken_adapter, rules_with

ONE_SCENARIO = Settings(jobs=1, selection=Selection(scenarios=("usage.complete",)))


def problems_with(command, **deadlines):
    examination = run_suite(AdapterConfig(command=command, **deadlines), ONE_SCENARIO)
    return examination.problems + [case.problem for case in examination.cases if case.problem]


@pytest.mark.parametrize(
    ("mistake", "code", "words"),
    [
        ("banner", "adapter-noise", "Starting up"),
        ("json-log", "adapter-noise", "level"),
        ("wrong-id", "adapter-wrong-id", "`open` had the id 2"),
        ("two-answers", "adapter-noise", "after its last answer"),
        ("no-result", "adapter-bad-message", "exactly one of"),
        ("no-notices", "adapter-bad-message", "notices.write_failure"),
        ("other-version", "adapter-bad-message", "`protocol` must be 1"),
        ("unknown-profile", "adapter-bad-message", "toolz"),
        ("bad-pattern", "adapter-bad-message", "no regular expression"),
        ("early-exit", "adapter-exited", "no such library"),
        ("fail-at-exit", "adapter-exited", "status 3"),
        ("dies", "adapter-exited", "before it answered `request`"),
        ("endless-line", "adapter-flood", "64 MiB"),
        ("endless-log", "adapter-flood", "stderr"),
        ("endless-effects", "adapter-flood", "effects"),
    ],
)
def test_each_mistake_is_named(mistake, code, words):
    [problem] = problems_with(broken_adapter(mistake))
    assert problem.code == code
    assert words in problem.message + problem.detail


@pytest.mark.parametrize("mistake", ["no-flush", "no-newline"])
def test_silence_is_explained(mistake):
    [problem] = problems_with(broken_adapter(mistake), start_timeout=3)
    assert problem.code == f"adapter-{mistake}"


def test_a_missing_command_is_named():
    [problem] = problems_with(("./no-such-adapter",))
    assert problem.code == "adapter-not-started"
    assert "no-such-adapter" in problem.message


def test_a_hang_leaves_a_partial_report_and_no_process(tmp_path):
    scenarios = ["--scenario", "turn.every-ending", "--scenario", "usage.*"]
    environment = os.environ | {"PID_FOLDER": str(tmp_path)}
    status, report = judged(
        "run", "-j1", "--step-timeout", 2, *scenarios, "--", *broken_adapter("hangs"), env=environment
    )
    assert status == 2
    assert [problem["code"] for problem in report["problems"]] == ["adapter-hang"]
    assert "turn.as-it-happened" in rules_with(report, "pass")
    assert [case["outcome"] for case in report["cases"][:3]] == ["pass", "inconclusive", "skipped"]
    wait_until(lambda: not survivors(tmp_path))


@pytest.mark.parametrize(
    ("jobs", "how"), [(1, signal.SIGINT), (2, signal.SIGINT), (1, signal.SIGKILL), (2, signal.SIGTERM)]
)
def test_no_child_outlives_the_runner(tmp_path, jobs, how):
    command = [*CLI, "run", f"-j{jobs}", "--step-timeout=600", "--scenario=usage.*", "--", *broken_adapter("hangs")]
    environment = os.environ | {"PID_FOLDER": str(tmp_path)}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as runner:
        wait_until(lambda: len(survivors(tmp_path)) == 2 * jobs)
        # A terminal sends Ctrl-C to the whole group; a CI server may end the first process alone.
        (os.killpg if how == signal.SIGINT else os.kill)(runner.pid, how)
        wait_until(lambda: not survivors(tmp_path))
        output = runner.communicate(timeout=60)[0]
    if how == signal.SIGINT:
        assert runner.returncode == 2
        assert "interrupted" in output
        assert "Traceback" not in output


def survivors(folder):
    return [pid for entry in folder.iterdir() for pid in entry.name.split() if is_running(pid)]


def is_running(pid):
    try:
        return Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    "program",
    ["print('x ' * 141 + KEY)", "print(KEY, 'x ' * 1982, file=sys.stderr)"],
    ids=["cut at its end", "cut at its start"],
)
def test_a_diagnosis_keeps_no_part_of_a_credential(program):
    script = f"import sys; input(); KEY = 'sk-' + 'hunter2' * 5; {program}"
    [problem] = problems_with((sys.executable, "-c", script))
    assert "x" in problem.message + problem.detail
    assert "hunter" not in redact(problem.message + problem.detail)
