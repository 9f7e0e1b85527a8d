"""A command that is stopped as a terminal stops it: by a signal to its whole group, often twice."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from corteza_conformance.faults.subject import Subject
from tests.commands import CLI

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs SIGHUP and seccomp")

FULL = pytest.mark.full
COMMANDS = [
    pytest.param(["run", "-j2"], "*/corteza-run-*/audit", id="run"),
    pytest.param(["run", "-j1"], "*/corteza-run-*/audit", id="run-alone", marks=FULL),
    pytest.param(["explore", "--budget=600"], "*/corteza-run-*/audit", id="explore", marks=FULL),
    pytest.param(["smoke", "--", "sleep", "600"], "*/corteza-smoke-*", id="smoke", marks=FULL),
    pytest.param(["mutants", "--sweep", "count-lost-when-gap-fails"], "*/corteza-sweep-*/*", id="sweep", marks=FULL),
]


def start(command, scratch, sign, **options):
    environment = os.environ | {"TMPDIR": str(scratch)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command, env=environment, start_new_session=True, **pipes, **options)
    while process.poll() is None:
        try:
            if any(scratch.glob(sign)):
                break
        except FileNotFoundError:  # a folder went while it was being listed
            continue
        time.sleep(0.005)
    return process


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.mark.parametrize("name", ["SIGHUP", pytest.param("SIGINT", marks=FULL)])
@pytest.mark.parametrize(("arguments", "sign"), COMMANDS)
def test_no_temporary_folder_is_left(tmp_path, seccomp, arguments, sign, name):
    with start([*CLI, *arguments], tmp_path, sign, preexec_fn=heed_ctrl_c) as process:
        for _ in range(2):
            os.killpg(process.pid, getattr(signal, name))
            time.sleep(0.01)
        output = process.communicate(timeout=300)[0]
    assert list(tmp_path.iterdir()) == [], output
    assert process.returncode in (2, -getattr(signal, name)), output  # the second may come when all is cleaned up
    assert b"Traceback" not in output


@pytest.mark.parametrize("thread", ["fault-supervisor", "fault-launcher"])
def test_an_interrupt_while_a_subject_starts_does_not_hang(tmp_path, seccomp, monkeypatch, thread):
    start_thread = threading.Thread.start

    def interrupted(self):
        if self.name == thread:
            raise KeyboardInterrupt
        start_thread(self)

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt), Subject(["true"], tmp_path, "seccomp"):
        pass


def test_the_librarys_command_cleans_up_and_then_dies_of_the_signal(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / "a.jsonl").write_text('{"type": "gap"}\n')
    command = [
        sys.executable,
        "-c",
        "from corteza_ref.cli import main; main()",
        "read",
        "--follow",
        tmp_path / "a.jsonl",
    ]
    with start(command, scratch, "*", preexec_fn=heed_ctrl_c) as process:
        process.send_signal(signal.SIGHUP)
        output = process.communicate(timeout=300)[0]
    assert (process.returncode, list(scratch.iterdir())) == (-signal.SIGHUP, []), output


def test_under_nohup_the_work_goes_on(tmp_path):
    with start(["nohup", *CLI, "smoke", "--start-timeout=120", "--step-timeout=120"], tmp_path, "*") as process:
        process.send_signal(signal.SIGHUP)
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
