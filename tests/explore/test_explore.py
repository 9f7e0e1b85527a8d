import json
import sys
from pathlib import Path

import pytest

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.evidence.schemas import violation
from corteza_conformance.explore import search
from corteza_conformance.explore.examine import explore
from corteza_conformance.explore.search import prune
from corteza_conformance.scenarios import steps
from corteza_conformance.scenarios.model import Restart
from tests.commands import judged
from tests.run.support import broken_adapter

THREE_STEPS = sys.executable, str(Path(__file__).with_name("three_step_adapter.py"))


def commands_in(path):
    document = json.loads(path.read_text())
    assert violation("replay.json", document) is None
    return [step["command"]["cmd"] if "command" in step else step["step"] for step in document["scenario"]["steps"]]


def test_a_failure_is_shrunk_saved_and_replayed(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SHRINK_SECONDS", 0)
    adapter = broken_adapter("keeps-reservations")
    monkeypatch.chdir(tmp_path)
    examination = explore(AdapterConfig(command=adapter), {"reservation.removed"}, seed=3, seconds=600, folder=tmp_path)
    saved = tmp_path / "replay-reservation.removed.json"
    assert commands_in(saved) == ["open", "begin_turn"]
    assert str(saved) in examination.cases[0].findings[0].replay

    status, report = judged("replay", saved, "--", *adapter)
    assert (status, report["findings"][0]["rule"]) == (1, "reservation.removed")
    status, report = judged("replay", saved)
    assert status == 0
    assert any("no longer fails" in note for note in report["notes"])


@pytest.mark.full
def test_a_defect_of_three_steps_is_shrunk_to_those(tmp_path):
    status, _ = judged("explore", "--seed=1", "--budget=600", "--", *THREE_STEPS, cwd=tmp_path)
    assert status == 1
    [saved] = tmp_path.iterdir()
    assert commands_in(saved) == ["open", "begin_turn", "checkpoint", "tool_call", "end_turn"]


@pytest.mark.parametrize("seconds", [3, pytest.param(600, marks=pytest.mark.full)])
def test_nothing_is_found_in_the_reference_and_nothing_is_left_behind(tmp_path, seconds):
    status, report = judged("explore", "--seed=20", f"--budget={seconds}", cwd=tmp_path)
    assert (status, report["findings"]) == (0, [])
    assert list(tmp_path.iterdir()) == []


def test_an_adapter_that_dies_leaves_the_steps_that_killed_it(tmp_path):
    status, report = judged("explore", "--seed=1", "--budget=600", "--", *broken_adapter("dies"), cwd=tmp_path)
    assert (status, report["problems"][0]["code"]) == (2, "adapter-exited")
    assert "request" in commands_in(tmp_path / "replay-adapter-exited.json")


def test_pruning_keeps_only_what_the_failure_needs():
    wanted = steps.under(steps.error(), steps.request("b"))
    moves = [
        (steps.open_writer("old"),),
        (Restart(),),
        (steps.open_writer(),),
        (steps.begin("a"),),
        steps.under(steps.tear(), steps.begin("b")),
        (steps.request("a"),),
        wanted,
        (steps.end("b"),),
    ]
    assert prune(moves, lambda rest: wanted in rest) == [(steps.open_writer(),), (steps.begin("b"),), wanted]
