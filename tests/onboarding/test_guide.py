"""The guide for writer authors, followed in an empty folder."""

import shlex

import pytest

from tests.commands import shell
from tests.onboarding.support import PATIENT, connect
from tests.pages import DOCS, code_blocks

GUIDE = DOCS / "guides" / "writer-authors.md"
INIT, SMOKE, *LATER = (line for block in code_blocks(GUIDE, "sh") for line in block.splitlines())


def succeed(line, folder):
    result = shell(line, folder)
    assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
    return result.stdout


@pytest.fixture
def project(tmp_path):
    assert succeed(INIT, tmp_path).endswith(f"  {SMOKE}\n")
    (functions,) = code_blocks(GUIDE, "python")
    connect(tmp_path / "adapter.py", functions)
    return tmp_path


def test_it_reaches_a_green_smoke(project):
    assert "✓ one turn" in succeed(SMOKE.replace(" -- ", f" {shlex.join(PATIENT)} -- "), project)


@pytest.mark.full
def test_it_reaches_a_green_run_and_explore(project, seccomp):
    lines = [line.replace("--verbose", "--verbose --scenario gap.gap-fails") for line in LATER]  # not all twice
    printed = {line.split()[1]: succeed(line, project) for line in lines}
    assert printed["run"].startswith("CONFORMS")
    assert printed["explore"].startswith("CONFORMS")
    assert (project / "report" / "report.html").is_file()
