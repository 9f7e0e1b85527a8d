"""The `model_provider` and `audit_dir` fixtures in a host's project, under a pytest of its own."""

from corteza_conformance.provider.script import read_steps
from tests.gate.test_plugin import run_pytest
from tests.pages import DOCS, code_blocks

PAGE = DOCS / "provider.md"
TESTS = """
import pytest
from corteza_ref import Writer
from corteza_conformance.testing import assert_turns

at_import, elsewhere, left_open = Writer(), Writer("elsewhere"), []

def test_unrecorded(model_provider, audit_dir):
    with at_import.turn():
        openai.OpenAI().responses.create(model="m", input="Tide?")

@pytest.mark.corteza(expect="provider.call-recorded")
def test_unrecorded_on_purpose(audit_dir, model_provider):
    test_unrecorded(model_provider, audit_dir)

def test_writer_made_at_import(audit_dir):
    at_import.turn().end()
    elsewhere.turn().end()
    left_open.append(at_import.turn())
    assert_turns(audit_dir, ["done", "unresolved"])

def test_each_test_has_only_its_own_turns(audit_dir):
    left_open.pop().end()
    at_import.turn().end()
    assert_turns(audit_dir, ["done"])

def test_afterwards_the_writer_is_as_it_was():
    assert not at_import.root.exists()
    at_import.turn().end()
    assert_turns(at_import.root, ["done"])
"""


def test_the_fixtures_judge_what_was_served_and_what_a_writer_made_at_import_wrote(tmp_path, monkeypatch):
    monkeypatch.setenv("CORTEZA_AUDIT_DIR", str(tmp_path / "usual"))
    (tmp_path / "test_host.py").write_text(code_blocks(PAGE, "python")[0] + TESTS)
    results = run_pytest(tmp_path)
    assert "provider.call-recorded" in results.pop("test_unrecorded")["failure"]
    assert list(results.values()) == [{}] * 5


def test_the_documented_script_is_valid(tmp_path):
    (tmp_path / "steps.json").write_text(code_blocks(PAGE, "json")[0])
    assert [step.tool or step.text for step in read_steps(tmp_path / "steps.json")] == [
        "high_water",
        "At 06:12.",
        "Tides",
    ]
