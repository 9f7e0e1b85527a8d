"""Toy writers, and ways to drive them."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from corteza_conformance.faults.subject import Subject
from corteza_conformance.faults.tiers import probe

PATIENCE = 120
PYTHON = [sys.executable, "-I", "-S"]
HERE = Path(__file__).parent
RECORD = '{"text":"héllo"}\n'.encode()


def needs(tier):
    status = next(status for status in probe() if status.tier == tier)
    if not status.available:
        pytest.skip(f"tier {tier}: {status.reason}")


def toy_command(style, root):
    if style.startswith("node-"):
        if not shutil.which("node"):
            pytest.skip("Node is not installed")
        return ["node", str(HERE / "toy_writer.js"), str(root), style.removeprefix("node-")]
    if style == "launcher":
        return ["sh", "-c", '"$@"; exit', "sh", *toy_command("append", root)]
    return [*PYTHON, str(HERE / "toy_writer.py"), str(root), style]


@contextmanager
def toy(root, tier="seccomp", style="append", **options):
    needs(tier)
    with Subject(toy_command(style, root), root, tier, **options) as subject:
        assert subject.stdout.readline() == b"ready\n"
        yield subject


def say(subject, line=RECORD):
    subject.stdin.write(line)
    subject.stdin.flush()
    return subject.stdout.readline().decode().strip()


def run(root, command, *faults, tier="seccomp", **options):
    """Run to the end, with the audit directory as the last argument. Gives the subject and its stdout."""
    needs(tier)
    with Subject([*command, str(root)], root, tier, faults=faults, **options) as subject:
        stdout, _ = subject.communicate(timeout=PATIENCE)
    return subject, stdout.decode()


def shell(script):
    return ["sh", "-c", script]


def python(script):
    prelude = """
import errno, os, sys
root = sys.argv[1]
def attempt(function, *arguments):
    try: function(*arguments)
    except OSError as error: return errno.errorcode[error.errno]
    return 'ok'
"""
    return [*PYTHON, "-c", prelude + script]


def node(script):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    attempt = "const attempt = (work) => { try { work(); return 'ok'; } catch (error) { return error.code; } };"
    return ["node", "-e", f"const root = process.argv[1]; {attempt} {script}"]
