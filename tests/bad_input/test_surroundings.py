"""Steering files that are no files, output that goes nowhere, signals, live writers and adapters that send too much."""

import hashlib
import os
import signal
import subprocess
import sys

import pytest

from corteza_conformance.adapter.protocol import Hello, flaw_in_hello
from corteza_conformance.check import check_paths
from corteza_conformance.evidence.observation import Notices
from corteza_conformance.explore.replays import ReplayError, load_replay
from corteza_conformance.faults.tiers import best_tier
from corteza_conformance.gate.baseline import read_baseline
from corteza_conformance.gate.selection import SettingsError
from corteza_conformance.gate.settings import read_project_settings
from tests.bad_input.commands import reference, suite
from tests.check.build import ref, request, start, turn, written
from tests.commands import CLI
from tests.run.test_broken_adapters import problems_with, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, RLIMIT_AS and seccomp")

SIGNALLED_IN_A_FINALISER = """
import signal, time, weakref
from corteza_ref.command_signals import stoppable
with stoppable():
    try:
        weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
        time.sleep(600)
    except KeyboardInterrupt:
        print("interrupted")
"""
BUSY_WRITER = """
import itertools, sys
from corteza_ref import Writer
from tests.reading.support import RUNTIME, ask
for number in itertools.count():
    writer = Writer(sys.argv[1], runtime=RUNTIME)
    for step in range(5):
        with writer.turn(role="direct", model="m") as turn:
            ask(turn, f"{number} {step}" * 2000)
    writer.close()
    print(flush=True)
"""


def sparse(path, size=1 << 30):
    with open(path, "wb") as file:
        file.truncate(size)


@pytest.mark.parametrize("read", [lambda path: read_baseline(str(path)), load_replay], ids=["baseline", "replay"])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "Not a regular file"),
        (os.mkdir, "directory"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (sparse, "larger than 16 MiB"),
        (lambda path: path.write_text("[" * 100_000), "recursion"),
        (lambda path: path.write_text("9" * 5000), "4300 digits"),
    ],
    ids=["FIFO", "directory", "loop", "1 GB", "deep", "digits"],
)
def test_a_steering_file_that_cannot_be_one_is_refused_with_the_cause(tmp_path, read, make, cause):
    make(tmp_path / "file.json")
    with pytest.raises((SettingsError, ReplayError), match=cause):
        read(tmp_path / "file.json")


@pytest.mark.parametrize(
    ("make", "cause"),
    [(sparse, "larger than 16 MiB"), (lambda path: path.write_text("corteza = " + "[" * 100_000), "recursion")],
    ids=["1 GB", "deep"],
)
def test_so_is_a_project_file(tmp_path, make, cause):
    make(tmp_path / "pyproject.toml")
    with pytest.raises(SettingsError, match=cause):
        read_project_settings(tmp_path, "check")


@pytest.mark.parametrize("pattern", ["a{99999999999}", "(" * 100_000])
def test_a_notice_pattern_that_python_cannot_compile_is_named(pattern):
    assert "no regular expression" in flaw_in_hello(Hello("a", ("core",), Notices(write_failure=pattern, quota="q")))


@pytest.mark.parametrize(("value", "limit"), [("'[' * 100_000", "256 levels"), ("'[' + '1,' * 2_000_000", "values")])
def test_an_answer_past_a_limit_names_the_limit(value, limit):
    [problem] = problems_with((sys.executable, "-c", f"""input(); print('{{"id":1,"result":' + {value})"""))
    assert problem.code == "adapter-flood"
    assert limit in problem.message


@pytest.mark.parametrize(
    ("run", "arguments"),
    [
        (reference, ["usage", "."]),
        *(
            pytest.param(run, line.split(), marks=pytest.mark.full, id=line)
            for run, lines in (
                (suite, ["check .", "rules", "doctor", "check --help", "--version"]),
                (reference, ["read .", "models .", f"payload show . {ref()['hash']}", "read --help"]),
                (reference, ["expire . --days 0", "archive . --days 0", "cleanup ."]),
            )
            for line in lines
        ),
    ],
)
def test_lost_output_is_never_success_on_a_full_disk_and_is_quiet_in_a_closed_pipe(tmp_path, run, arguments):
    root = written(tmp_path, turn())
    with open("/dev/full", "w") as full:
        done = run(*arguments, cwd=root, stdout=full)
    assert done.returncode != 0
    assert "No space left" in done.stderr
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed:
        assert run(*arguments, cwd=root, stdout=closed).stderr == ""


@pytest.mark.full
def test_a_payload_too_large_to_hold_is_refused(tmp_path):
    root, size = written(tmp_path, []), 1 << 30
    sparse(tmp_path / "zeros", size)
    with open(tmp_path / "zeros", "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    written(root, [start(), request(ref(hash=digest, bytes=size))])
    (tmp_path / "zeros").rename(root / "payloads" / "w1" / digest)
    done = reference("payload", "show", root, digest)
    assert (done.returncode, done.stderr) == (1, "Error: out of memory\n")
    assert suite("check", root).returncode == 0


def test_sigterm_leaves_no_scratch_folder(tmp_path):
    scratch, started = tmp_path / "scratch", tmp_path / "started"
    scratch.mkdir()
    command = [*CLI, "run", "--start-timeout=600", "--", "sh", "-c", f"touch '{started}'; exec sleep 600"]
    _require_clean_ending(command, scratch, started.exists)


@pytest.mark.full
def test_nor_does_it_in_a_large_check_or_a_sweep(tmp_path):
    scratch, root = tmp_path / "scratch", written(tmp_path / "audit", turn())
    scratch.mkdir()
    for number in range(40):
        sparse(root / f"{number}.jsonl")
    _require_clean_ending([*CLI, "check", "-j2", root], scratch, lambda: any(scratch.glob("*/corteza-check-*")))
    if best_tier() == "seccomp":
        command = [*CLI, "sweep", "--", "sh", "-c", f"touch '{tmp_path}/started'; exec sleep 600"]
        _require_clean_ending(command, scratch, (tmp_path / "started").exists)


def test_a_signal_that_lands_in_a_finaliser_is_not_lost():
    done = subprocess.run([sys.executable, "-c", SIGNALLED_IN_A_FINALISER], capture_output=True, text=True, timeout=900)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")


def _require_clean_ending(command, scratch, is_under_way):
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        wait_until(is_under_way)
        process.send_signal(signal.SIGTERM)
        output = process.communicate(timeout=300)[0]
    assert (process.returncode, list(scratch.iterdir())) == (2, []), output
    assert b"nterrupted" in output


@pytest.mark.parametrize("rounds", [5, pytest.param(60, marks=pytest.mark.full)])
def test_a_directory_that_is_being_written_shows_no_error(tmp_path, rounds, pytestconfig):
    for round_ in range(rounds // 5):
        root = tmp_path / str(round_)
        command = [sys.executable, "-c", BUSY_WRITER, root]
        with subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as writer:
            try:
                for _ in range(5):
                    assert writer.stdout.readline()
                    examination = check_paths([root], jobs=1)
                    assert examination.problems == []
                    assert [finding for finding in examination.cases[0].findings if finding.level == "error"] == []
            finally:
                writer.kill()
