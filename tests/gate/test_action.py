"""The Action's own scripts, run as a runner would run them."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.gate import hosts

ROOT = Path(__file__).resolve().parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


def run_step(name, context, **variables):
    """Returns the finished process and the step's outputs."""
    step = STEPS[name]
    environment = {key: context[value.strip("${ }")] for key, value in step["env"].items()}
    files = {"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary", "RUNNER_TEMP": "."}
    environment |= {key: os.path.abspath(value) for key, value in files.items()} | variables
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert Path("outputs").exists(), process.stderr
    return process, dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())


def run_gate(python=sys.executable, **inputs):
    defaults = {name: about.get("default", "") for name, about in ACTION["inputs"].items()}
    context = {f"inputs.{name}": value for name, value in (defaults | inputs).items()}
    return run_step("gate", context | {"steps.install.outputs.python": python})


@pytest.fixture
def host():
    hosts.install()
    functions = runpy.run_path("host.py")
    functions["serve"]("my audit").close()
    return functions


def test_the_gate_passes_then_fails_and_writes_the_summary_both_times(host):
    process, outputs = run_gate(command="check", target="'my audit'")
    assert (process.returncode, outputs["exit-status"]) == (0, "0")
    assert Path(outputs["report-dir"], "report.sarif").is_file()
    host["glue"](Path("my audit"))
    process, outputs = run_gate(command="check", target="'my audit'", args="--area tail \\\n --fail-on warning")
    assert (process.returncode, outputs["exit-status"]) == (1, "1")
    assert all(text in Path("summary").read_text() for text in ("conforms", "fails", "tail.glued"))


@pytest.mark.parametrize(
    "inputs",
    [
        {"command": "check", "target": "$(touch ran) `touch ran`; touch ran"},
        {"command": "check", "target": ".", "args": '"; touch ran #'},
        {"command": "check; touch ran", "target": "."},
        {"command": "run", "target": " "},
    ],
)
def test_bad_inputs_are_refused_and_never_run(inputs):
    process, _ = run_gate(**inputs)
    assert (process.returncode, Path("ran").exists()) == (2, False)
    assert "Traceback" not in process.stderr
    assert "could not" in Path("summary").read_text()


def test_no_expression_is_pasted_into_a_script():
    assert [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_action_and_its_steps():
    """actionlint reads only an action's metadata, so the steps are also given to it as a reusable workflow."""
    workflows = Path(".github/workflows")
    workflows.mkdir(parents=True)
    Path(".git").mkdir()
    shutil.copy(ROOT / "action.yml", ".")
    inputs = {name: about | {"type": "string"} for name, about in ACTION["inputs"].items()}
    outputs = {name: about["value"] for name, about in ACTION["outputs"].items()}
    jobs = {
        "caller": {"runs-on": "ubuntu-latest", "steps": [{"uses": "./", "with": {"target": "node adapter.js"}}]},
        "inlined": {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]},
    }
    (workflows / "gate.yml").write_text(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}))
    process = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
    assert (process.stdout + process.stderr, process.returncode) == ("", 0)


@pytest.mark.full
def test_the_action_installs_the_suite_from_its_own_path(host):
    checkout = shutil.copytree(ROOT, "action", ignore=shutil.ignore_patterns(".git", ".tox", ".venv", "build"))
    context = {"steps.python.outputs.python-path": sys.executable}
    _, outputs = run_step("install", context, GITHUB_ACTION_PATH=os.path.abspath(checkout))
    process, outputs = run_gate(outputs["python"], command="check", target="'my audit'")
    assert process.returncode == 0, process.stderr
    assert Path(outputs["report-dir"], "report.html").is_file()
