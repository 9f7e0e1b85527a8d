import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import CLI
from tests.transport.checking import checked_totals

pytest.importorskip("anthropic")

AGENT = [sys.executable, "-B", str(Path(__file__).parents[2] / "examples" / "python-host" / "agent.py")]


def test_the_example_runs_offline_and_leaves_conforming_records(tmp_path):
    audit = tmp_path / "audit"
    done = subprocess.run([*AGENT, "--audit-dir", audit], capture_output=True, text=True, check=True)
    assert done.stdout == "High water: 06:12 and 18:31\n"
    assert checked_totals(audit) == (1, 400, 40)


@pytest.mark.full
def test_the_example_survives_a_sweep():
    sweep = [*CLI, "sweep", "--format", "json", "--max-runs", "12"]
    done = subprocess.run([*sweep, "--", *AGENT, "--audit-dir", "{dir}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    outcomes = {rule["id"]: rule["outcome"] for rule in json.loads(done.stdout)["rules"]}
    assert outcomes["host.output"] == outcomes["notice.write-failure"] == "pass"
