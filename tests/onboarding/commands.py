"""Running the suite as a user does, and editing a skeleton as a user does."""

import os
import re
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from corteza_conformance.cli import main

CHECKOUT = Path(__file__).resolve().parents[2]
PATIENT = ("--start-timeout", "120", "--step-timeout", "120")


def invoke(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def shell(line, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(line, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)


def connect(adapter, code):
    """Add definitions at the end of the user's part, where they replace the skeleton's."""
    text, edits = re.subn(r"(?m)^(?=.* ---- The protocol)", lambda _: f"{code}\n", adapter.read_text())
    assert edits == 1
    adapter.write_text(text)
