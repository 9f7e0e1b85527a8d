"""Ways to run `corteza-conformance`: in this process, in a child, and from a shell."""

import json
import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from corteza_conformance.cli import main

CLI = [sys.executable, "-m", "corteza_conformance"]


def invoke(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def cli(*arguments, **options):
    return subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True, timeout=1500, **options)


def judged(command, *arguments, **options):
    """The exit status and the JSON report."""
    done = cli(command, "--format", "json", *arguments, **options)
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def shell(script, folder):
    """Run a script that stops at its first failure, with this environment's programs first on the path."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
