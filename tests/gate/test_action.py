"""The Action's own scripts, run as a runner would run them."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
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


@pytest.mark.parametrize("args", ["--report-dir 'my reports'", "-j1 --report-dir='my reports' --area tail"])
def test_a_report_dir_in_args_is_used_and_only_its_reports_are_uploaded(host, args):
    _, outputs = run_gate(command="check", target="'my audit'", args=args)
    assert (outputs["report-dir"], outputs["written"]) == (os.path.abspath("my reports"), "true")
    uploaded = re.findall(r"report-dir \}\}/(.+)", STEPS["upload"]["with"]["path"])
    assert sorted(uploaded) == sorted(os.listdir("my reports"))


def test_an_earlier_report_is_not_taken_for_this_one(host):
    Path("kept").mkdir()
    Path("kept/summary.md").write_text("conforms")
    os.utime("kept/summary.md", (0, 0))
    _, outputs = run_gate(command="check", target="'my audit'", args="--report-dir kept --no-such-option")
    assert ("written" in outputs, "conforms" in Path("summary").read_text()) == (False, False)


def test_the_secrets_input_is_hidden_and_not_left_on_disk(host):
    os.rename("my audit", "plum-42")
    process, _ = run_gate(command="check", target="plum-42", secrets="other\nplum-42")
    assert (process.returncode, "[REDACTED]" in process.stdout) == (0, True)
    written = [Path("summary"), *(path for path in Path().glob("corteza.*/**/*") if path.is_file())]
    assert [path for path in written if "plum-42" in path.read_text()] == []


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


def moved_python():
    """A Python that starts only with LD_LIBRARY_PATH, as setup-python's do outside /opt/hostedtoolcache."""
    soname = sysconfig.get_config_var("INSTSONAME")
    program = Path(sys.executable).resolve().read_bytes()
    if soname.encode() not in program or not soname.startswith("libpython3"):
        pytest.skip("this Python has no shared libpython")
    renamed, prefix = soname.replace("python", "nohtyp"), Path("tool").absolute()
    for folder in ("bin", "lib"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "lib" / renamed).symlink_to(Path(sysconfig.get_config_var("LIBDIR"), soname))
    (prefix / "lib" / Path(sysconfig.get_path("stdlib")).name).symlink_to(sysconfig.get_path("stdlib"))
    python = prefix / "bin/python"
    python.write_bytes(program.replace(soname.encode(), renamed.encode()).replace(b"ORIGIN/../lib", b"ORIGIN/../nil"))
    python.chmod(0o755)
    assert subprocess.run([python, "-c", ""], capture_output=True).returncode == 127
    return str(python)


@pytest.mark.full
@pytest.mark.parametrize("python", [lambda: sys.executable, moved_python], ids=["in place", "moved"])
def test_the_action_installs_the_suite_from_its_own_path(host, python):
    checkout = shutil.copytree(ROOT, "action", ignore=shutil.ignore_patterns(".git", ".tox", ".venv", "build"))
    context = {"steps.python.outputs.python-path": python()}
    _, outputs = run_step("install", context, GITHUB_ACTION_PATH=os.path.abspath(checkout))
    process, outputs = run_gate(outputs["python"], command="check", target="'my audit'")
    assert process.returncode == 0, process.stderr
    assert Path(outputs["report-dir"], "report.html").is_file()
