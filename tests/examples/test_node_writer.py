"""The independent writer conforms. A failure here is as likely to be the suite's as the writer's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corteza_conformance.faults.tiers import best_tier

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "node-writer"
ADAPTER = ("--", "node", EXAMPLE / "adapter.js")
HOST = ("--", "node", EXAMPLE / "host.js", "{dir}")

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


@pytest.fixture
def judged(tmp_path):
    if best_tier() != "seccomp":
        pytest.skip("a whole verdict needs the seccomp fault tier")

    def report(command, *arguments):
        line = [sys.executable, "-m", "corteza_conformance", command, "--format", "json", *arguments]
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert result.stdout, result.stderr
        found = json.loads(result.stdout)
        assert result.returncode == 0, [found.get(key) for key in ("problems", "findings", "rules")]
        return found

    return report


def test_run_passes_core(judged):
    assert judged("run", *ADAPTER)["profiles"] == ["core"]


@pytest.mark.parametrize(
    ("body", "parts"),
    [
        ("not JSON", {}),
        ("[1]", {}),
        (
            ' {"system": null, "instructions": "a", "input": "b,:]"}',
            {"system": "a", "messages": ["b,:]"], "settings": {}},
        ),
        (r'{"seed": 18446744073709551615, "a\"": "\\"}', {"settings": {"seed": 2**64 - 1, 'a"': "\\"}}),
    ],
)
def test_a_body_is_cut_into_the_specified_parts(body, parts):
    library = json.dumps((EXAMPLE / "src" / "body.js").as_uri())
    script = f"import({library}).then(({{ bodyParts }}) => console.log(JSON.stringify(bodyParts(process.argv[1]))))"
    texts = json.loads(subprocess.check_output(["node", "-e", script, body]))
    found = {"messages": [json.loads(text) for text in texts.pop("messages")]}
    found |= {name: json.loads(text) for name, text in texts.items()}
    assert found == {"system": None, "tools": None, "messages": [], "settings": None} | parts


@pytest.mark.full
def test_the_host_survives_every_fault_at_every_call(judged):
    notes = " ".join(judged("sweep", "--max-runs", "5000", *HOST)["notes"])
    assert "runs with a fault" in notes
    assert "sample" not in notes


@pytest.mark.full
def test_exploring_finds_nothing(judged):
    assert judged("explore", "--seed", "1", "--budget", "60", *ADAPTER)["verdict"] == "pass"
