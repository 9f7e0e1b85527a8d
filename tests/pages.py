"""Running the commands that a page of the docs prints."""

import re
from pathlib import Path

from tests.commands import shell

DOCS = Path(__file__).resolve().parents[1] / "docs"


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run_commands(page, folder):
    """Run a page's `sh` blocks in order in one shell, and give their stdout."""
    blocks = code_blocks(page, "sh")
    assert blocks, f"{page} has no sh block"
    done = shell("\n".join(blocks), folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
