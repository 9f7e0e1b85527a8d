import os
import select
import signal
import subprocess
import sys

import pytest

from corteza_conformance.faults.model import LaunchError
from corteza_conformance.faults.subject import Subject
from corteza_conformance.faults.tiers import TIERS
from corteza_conformance.faults.watchdog import WATCHDOG
from tests.faults.toys import PATIENCE, needs, python, run, say, shell

# A child, a grandchild in another group and one in another session all hold the FIFO open for as long as they live.
FAMILY = """
import time
fifo = os.open(root + '/alive', os.O_WRONLY)
for leave in (os.setpgrp, os.setsid):
    if not os.fork():
        leave()
        break
os.write(fifo, b'.')
time.sleep(600)
"""
RUNNER = """
import sys
from corteza_conformance.faults.subject import Subject
with Subject(sys.argv[3:], sys.argv[1], sys.argv[2]):
    assert sys.stdin.readline() == "finish\\n"
"""


@pytest.fixture
def lifeline(tmp_path):
    if sys.platform != "linux":
        pytest.skip("processes that leave the group are only found on Linux")
    os.mkfifo(tmp_path / "alive")
    fd = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        """One byte from a process that has started, or none once all are dead."""
        assert select.select([fd], [], [], PATIENCE)[0]
        return os.read(fd, 1)

    yield read
    os.close(fd)


@pytest.mark.parametrize("ending", ["finish", "error", signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("tier", ["seccomp", "limit"])
def test_no_child_outlives_the_runner(tmp_path, lifeline, tier, ending):
    needs(tier)
    runner = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + RUNNER
    command = [sys.executable, "-c", runner, tmp_path, tier, *python(FAMILY), tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert [lifeline(), lifeline(), lifeline()] == [b"."] * 3
        if isinstance(ending, str):
            process.communicate(f"{ending}\n".encode(), PATIENCE)
        else:
            process.send_signal(ending)
        assert (process.wait(PATIENCE) == 0) == (ending == "finish")
    assert lifeline() == b""


def test_a_daemon_is_ended_after_its_parent_has_gone(tmp_path, lifeline):
    needs("seccomp")
    daemon = "if os.fork(): os._exit(0)\nos.setsid()\nif os.fork(): os._exit(0)" + FAMILY
    with Subject([*python(daemon), str(tmp_path)], tmp_path, "seccomp") as subject:
        assert [lifeline(), lifeline(), lifeline()] == [b"."] * 3
        assert subject.wait(PATIENCE) == 0
        assert not subject.wait_for_descendants(0)
    assert lifeline() == b""


def test_background_work_can_be_waited_for(tmp_path):
    needs("seccomp")
    script = '(sleep 0.1; echo late >"$0/s.jsonl") >/dev/null 2>&1 &'
    with Subject([*shell(script), str(tmp_path)], tmp_path, "seccomp") as subject:
        subject.wait(PATIENCE)
        assert subject.wait_for_descendants(PATIENCE)
    assert subject.trace[-1].data == b"late\n"


@pytest.mark.parametrize("tier", TIERS)
def test_the_command_gets_its_surroundings_unchanged(tmp_path, tier):
    needs(tier)
    script = "print(os.environ['odd-name'], os.getcwd(), os.umask(0), sys.stdin.read(), root, sep='|')"
    env = {**os.environ, "odd-name": "a b"}
    with Subject([*python(script), "$x *"], tmp_path, tier, env=env, cwd=tmp_path, umask=0o027) as subject:
        stdout, _ = subject.communicate(b"input", PATIENCE)
    assert stdout.decode() == f"a b|{tmp_path.resolve()}|{0o027}|input|$x *\n"


def test_a_parent_death_signal_is_not_sent_while_the_runner_lives(tmp_path, c_toy):
    assert {run(tmp_path, c_toy("parent-death"))[1] for _ in range(3)} == {"ok\n"}


@pytest.mark.parametrize("tier", ["seccomp", "limit"])
def test_descriptors_are_counted_in_every_process(tmp_path, tier):
    needs(tier)
    script = """
if os.fork(): os.wait(); sys.exit()
for line in sys.stdin:
    os.open(root + '/gone', os.O_WRONLY | os.O_CREAT); os.unlink(root + '/gone'); os.open(root, 0); os.open('/', 0)
    print(flush=True)
"""
    with Subject([*python(script), str(tmp_path)], tmp_path, tier) as subject:
        counts = [say(subject) or subject.descriptors() for _ in range(2)]
    assert counts == [(2, 9), (4, 12)]


def test_sigpipe_is_not_left_ignored(tmp_path):
    subject, _ = run(tmp_path, shell("kill -PIPE $$"))
    assert subject.returncode == -signal.SIGPIPE


@pytest.mark.parametrize("tier", TIERS)
def test_a_wait_times_out_and_a_kill_ends_it(tmp_path, tier):
    needs(tier)
    with Subject(["sleep", "600"], tmp_path, tier) as subject:
        with pytest.raises(subprocess.TimeoutExpired):
            subject.wait(0.01)
        subject.kill()
        assert (subject.wait(PATIENCE), subject.killed) == (-signal.SIGKILL, True)


def test_launches_leak_no_descriptors(tmp_path):
    run(tmp_path, ["true"])
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(5):
        run(tmp_path, ["true"])
        with pytest.raises(LaunchError, match="null byte"):
            run(tmp_path, ["true", "\0"])
        with pytest.raises(LaunchError, match="too long"):
            run(tmp_path, ["true", "x" * 4_000_000])
    assert len(os.listdir("/proc/self/fd")) <= before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ([], "no command"),
        (["corteza-no-such-program"], "on PATH"),
        (["plain"], "write ./plain"),
        (["./absent"], "no such file"),
        (["./plain"], "not an executable file"),
        (["./crlf"], "CRLF"),
    ],
)
def test_a_command_that_cannot_start_says_why(tmp_path, command, cause):
    (tmp_path / "plain").touch()
    (tmp_path / "crlf").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "crlf").chmod(0o700)
    with pytest.raises(LaunchError, match=cause):
        Subject(command, tmp_path, "paths", cwd=tmp_path)


def test_the_launch_does_not_wait_for_the_supervisor_before_its_exec(tmp_path, monkeypatch):
    """Paused there, it would hold the watchdog's pipe open for ever if the runner were killed."""
    watched = []
    monkeypatch.setattr(WATCHDOG, "watch", lambda leader, _: watched.append(leader))
    subject, _ = run(tmp_path, ["true"])
    assert watched == [subject.pid]  # a paused setsid would have named it a second time
