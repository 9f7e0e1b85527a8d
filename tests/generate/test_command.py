import json
import os
import resource
import subprocess

import pytest

from corteza_conformance.generate import FAULTS, GenerateError, Shape, generate
from tests.commands import CLI, invoke
from tests.generate.support import answers, assert_right_answers, contents, places
from tests.pages import DOCS, code_blocks, run_commands

COMMAND = [*CLI, "generate"]


def test_the_answers_match_the_json_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke("generate", ".", "--seed", 4, "--turns", 12, "--fault", "gap=0.25", "--fault", "wrong-basis")
    assert (result.exit_code, result.stderr) == (0, "")

    report = json.loads(invoke("check", "--format", "json", "audit").stdout)

    assert report["summary"] == answers(tmp_path)["summary"]
    assert places(report["findings"]) == places(answers(tmp_path)["findings"])
    assert len(report["findings"]) == 4


def test_list_faults_gives_a_bare_name_a_line():
    assert invoke("generate", "--list-faults").stdout.splitlines() == [
        name for name in FAULTS if name not in ("fifo", "unreadable-payload")
    ]


def test_it_says_when_the_faults_need_more_turns(tmp_path):
    assert "need 2 turns" in invoke("generate", tmp_path, "--turns", 1, "--fault", "gap", "--fault", "crlf").stderr


def test_the_same_arguments_give_the_same_bytes_anywhere(tmp_path):
    names = [name for name, fault in FAULTS.items() if fault.portable]
    generate(tmp_path / "here", seed=-5, turns=150, faults=names, secrets=True)
    (tmp_path / "dé là").mkdir()
    (tmp_path / "link").symlink_to("dé là")
    arguments = ["link", "--seed=-5", "--turns=150", "--secrets", *(f"--fault={name}" for name in reversed(names))]
    elsewhere = {
        "TZ": "Asia/Kathmandu",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONHASHSEED": "7",
        "CORTEZA_AUDIT_DIR": "x",
    }

    subprocess.run([*COMMAND, *arguments], cwd=tmp_path, env=os.environ | elsewhere, umask=0o277, check=True)

    assert contents(tmp_path / "dé là") == contents(tmp_path / "here")
    modes = [sorted(path.stat().st_mode for path in (tmp_path / name).rglob("*")) for name in ("here", "dé là")]
    assert modes[0] == modes[1]


def test_seeds_differ(tmp_path):
    assert len({generate(tmp_path / str(seed), seed=seed, turns=3).output_tokens for seed in (-1, 0, 1, 2**80)}) == 4


def test_records_give_the_root_that_was_asked_for(tmp_path):
    generate(tmp_path, turns=30, root='/srv/"é"/', faults=["expired-payload", "broken-link"])
    streams = b"".join((tmp_path / stream["path"]).read_bytes() for stream in assert_right_answers(tmp_path)["streams"])
    assert '"store":"/srv/\\"é\\"/payloads/'.encode() in streams
    assert str(tmp_path).encode() not in streams
    assert b"/var/lib" not in streams


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fault", "torn-tale"], "Did you mean torn-tail?"),
        (["--fault", "gap=often"], "must be a number"),
        (["--fault", "gap=5"], "at most 1"),
        (["--fault", "gap=nan"], "above 0"),
        (["--fault", "gap=0.1", "--fault", "gap=0.2"], "given twice"),
        (["--turns", "0"], "--turns"),
        (["--root", "audit"], "absolute path"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(tmp_path, arguments, message):
    result = invoke("generate", tmp_path / "out", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert contents(tmp_path) == {}


def test_bad_python_arguments_are_refused(tmp_path):
    with pytest.raises(GenerateError, match="turns must be"):
        generate(tmp_path, turns=1.5)
    with pytest.raises(GenerateError, match="turns_per_stream must be"):
        Shape(turns_per_stream=0)


@pytest.mark.parametrize(
    ("name", "message"), [(".", "is not empty"), (".hidden", "Not a directory"), (".hidden/x", "")]
)
def test_what_is_there_is_left_alone(tmp_path, name, message):
    (tmp_path / ".hidden").write_bytes(b"mine")
    result = invoke("generate", tmp_path / name)
    assert result.exit_code == 2
    assert message in result.stderr
    assert contents(tmp_path) == {".hidden": b"mine"}


@pytest.mark.parametrize("limit", [300, 20_000], ids=["a payload", "a stream"])
def test_a_real_write_failure_is_an_error_and_leaves_nothing(tmp_path, limit):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    child = subprocess.run(
        [*COMMAND, tmp_path], preexec_fn=limit_file_size, env=environment, capture_output=True, text=True
    )
    assert (child.returncode, child.stderr) == (2, f"Error: cannot write to {tmp_path}: File too large\n")
    assert contents(tmp_path) == {}


def test_an_interrupt_leaves_nothing(tmp_path):
    def interrupt(done, total):
        if done >= total // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate(tmp_path, turns=10, progress=interrupt)
    assert contents(tmp_path) == {}


def test_an_interrupt_just_after_a_removal_is_not_taken_for_a_failing_disk(tmp_path, monkeypatch):
    def remove_and_interrupt(path):
        monkeypatch.undo()
        os.rmdir(path)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "rmdir", remove_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        generate(tmp_path, turns=10)
    assert contents(tmp_path) == {}


def test_the_manual_works_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "turns 200" in run_commands(DOCS / "fixtures.md", tmp_path)
    for example in code_blocks(DOCS / "fixtures.md", "python"):
        exec(example, {})
    assert answers(tmp_path / "one-stream")["summary"]["streams"] == 1
