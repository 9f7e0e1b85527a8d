"""Running the commands that a page of the docs prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run_commands(page, folder):
    """Run a page's `sh` blocks in order, in one shell that stops at the first failure, and give their stdout."""
    blocks = code_blocks(page, "sh")
    assert blocks, f"{page} has no sh block"
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    shell = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", "\n".join(blocks)],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert shell.returncode == 0, shell.stdout + shell.stderr
    return shell.stdout
