"""--last-failed, --verbose, --pause and progress lines, with real adapters."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from corteza_conformance.adapter.protocol import REFERENCE_ADAPTER
from corteza_conformance.cli import progress
from corteza_conformance.mutants.registry import adapter_command
from tests.commands import CLI, invoke

BROKEN, SOUND = "gap.gap-fails", "tool.capped-output"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def adapter(command, before=""):
    """The same command line, whatever stands behind it."""
    Path("adapter.sh").write_text(f"{before}\nexec {shlex.join(command)}\n")
    return "--", "sh", "adapter.sh"


def played(*arguments):
    result = invoke("run", "--scenario", BROKEN, "--scenario", SOUND, "--format", "json", *arguments)
    return {case["name"]: case["outcome"] for case in json.loads(result.stdout)["cases"]}


def test_what_failed_is_tried_until_it_passes(seccomp):
    broken = adapter(adapter_command("count-lost-when-gap-fails"))
    assert played(*broken) == {BROKEN: "fail", SOUND: "pass"}
    assert played("--last-failed", "--area", "notice", *broken) == {BROKEN: "pass"}
    mended = adapter(REFERENCE_ADAPTER)
    assert played("--last-failed", *mended) == {BROKEN: "pass"}
    listed = invoke("run", "--last-failed", "--list-scenarios", *mended)
    assert SOUND in listed.stdout
    assert "No failure of this command is on record" in listed.stderr


def test_verbose_shows_all_three_pipes_and_the_faults_and_hides_secrets(seccomp):
    body, edge = "MIIE" + "q7Z" * 20, "-----{} PRIVATE" + " KEY-----"
    noise = ["says swordfish", edge.format("BEGIN"), body, edge.format("END"), "\x1b[2J"]
    noisy = adapter(REFERENCE_ADAPTER, "".join(f"echo '{line}' >&2; sleep 0.02\n" for line in noise))
    result = invoke("run", "--verbose", "--secret", "swordfish", "--scenario", BROKEN, "--format", "json", *noisy)
    assert json.loads(result.stdout)["verdict"] == "pass"
    for line in (r'\d+ > .*"begin_turn"', r'\d+ < .*"turn_id"', r"\d+ ! says \*+$", r"\d+ \* armed: ", f"== {BROKEN}$"):
        assert re.search(f"(?m)^{line}", result.stderr), line
    assert [text for text in ("swordfish", body, "\x1b") if text in result.stderr] == []


def test_verbose_refuses_other_processes():
    assert "leave out --jobs" in invoke("run", "--verbose", "--jobs", 2).stderr


def test_pause_holds_the_faulted_process_and_not_the_clean_runs(seccomp):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*CLI, "run", "--pause", "--scenario", BROKEN], text=True, **pipes) as process:
        pid = re.match(r"Process (\d+) is waiting", process.stderr.readline())[1]
        assert Path(sys.executable).name in Path(f"/proc/{pid}/cmdline").read_text()
        stdout, stderr = process.communicate("\n", timeout=300)
    assert (stdout.startswith("CONFORMS"), stderr) == (True, "")


def test_long_work_prints_lines_where_stderr_is_no_terminal(monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    assert re.fullmatch(rf"Running: 100% after \d+ s, at {SOUND}\n", invoke("run", "--scenario", SOUND).stderr)
