"""Real processes, on a real terminal and in pipes."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

PROGRAM = """
import atexit, sys, click
from corteza_conformance.cli import options, progress, verdict
from corteza_conformance.model.results import Case, Examination, Finding

@click.command("check")
@options.gate_options
def command(settings):
    progress.QUIET_SECONDS = 0
    with progress.progress("Checking") as bar:
        bar.show(1, 2, "[red]first")
    found = Finding(rule="tail.torn", level="warning", message="Torn.", hint="")
    verdict.conclude(Examination(command="check", subject="é", cases=[Case(name="a", findings=[found])]), settings)

atexit.register(lambda: open("modules", "w").write(" ".join(sys.modules)))
command()
"""


def start(*arguments, env=(), **streams):
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment |= {"TERM": "xterm", **dict(env)}
    return subprocess.Popen([sys.executable, "-c", PROGRAM, *arguments], env=environment, **streams)


def on_terminal(stream, **options):
    ours, theirs = pty.openpty()
    with start(**{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}, **options):
        os.close(theirs)
        seen = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                seen += chunk
    os.close(ours)
    return seen.decode()


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_pipe_gets_plain_utf8_no_progress_and_no_heavy_import(form):
    child = start("--format", form, env={"PYTHONIOENCODING": "ascii"}, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = child.communicate()
    assert (child.returncode, stderr) == (0, b"")
    assert "é" in stdout.decode()
    assert b"\x1b" not in stdout
    assert not {"rich", "jinja2", "jsonschema", "pytest"} & set(Path("modules").read_text().split())


def test_a_terminal_gets_colour_unless_it_declines():
    assert "\x1b[32m" in on_terminal("stdout")
    plain = on_terminal("stdout", env={"NO_COLOR": "1"})
    assert plain.startswith("CONFORMS")
    assert "\x1b" not in plain


def test_progress_goes_to_a_terminal_on_stderr():
    seen = on_terminal("stderr")
    assert all(text in seen for text in ("Checking", "50%", "[red]first"))


def test_a_reader_that_leaves_early_changes_no_exit_status():
    reading, writing = os.pipe()
    os.close(reading)
    child = start(stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (child.communicate()[1], child.returncode) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_report_lost_to_a_full_disk_is_no_pass():
    with open("/dev/full", "wb") as full:
        child = start(stdout=full, stderr=subprocess.PIPE)
    assert b"cannot write to standard output" in child.communicate()[1]
    assert child.returncode == 2
