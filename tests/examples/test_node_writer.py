"""The independent writer conforms. A failure here is as likely to be the suite's as the writer's."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.commands import judged

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "node-writer"
ADAPTER = ("--", "node", EXAMPLE / "adapter.js")
HOST = ("--", "node", EXAMPLE / "host.js", "{dir}")

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


@pytest.fixture
def passing(tmp_path, seccomp):
    def report(command, *arguments):
        status, found = judged(command, *arguments, cwd=tmp_path)
        assert status == 0, [found.get(key) for key in ("problems", "findings", "rules")]
        return found

    return report


def test_run_passes_core(passing):
    assert passing("run", *ADAPTER)["profiles"] == ["core", "overlap"]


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
def test_the_host_survives_every_fault_at_every_call(passing):
    notes = " ".join(passing("sweep", "--max-runs", "5000", *HOST)["notes"])
    assert "runs with a fault" in notes
    assert "sample" not in notes


@pytest.mark.full
def test_exploring_finds_nothing(passing):
    assert passing("explore", "--seed", "1", "--budget", "60", *ADAPTER)["verdict"] == "pass"
