import json
from pathlib import Path

import pytest

from corteza_conformance.explore.replays import ReplayError, load_replay, save_replay
from tests.commands import cli, judged
from tests.explore.test_explore import THREE_STEPS

STORED = Path(__file__).with_name("stored")
VERSION_1 = STORED / "version-1.json"


def edited(tmp_path, change):
    document = json.loads(VERSION_1.read_text())
    change(document, document["scenario"]["steps"])
    path = tmp_path / "edited.json"
    path.write_text(json.dumps(document))
    return path


def test_a_folder_of_stored_files_still_shows_its_defect():
    status, report = judged("replay", STORED, "--", *THREE_STEPS)
    assert (status, [finding["rule"] for finding in report["findings"]]) == (1, ["usage.basis-table"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_mean_the_same(tmp_path, encoding):
    path = tmp_path / "saved.json"
    path.write_text(VERSION_1.read_text(), encoding=encoding, newline="\r\n")
    assert load_replay(path) == load_replay(VERSION_1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda document, steps: document.update(version=2), "format version 2"),
        (lambda document, steps: document.pop("scenario"), "`scenario` is missing"),
        (lambda document, steps: steps[0]["command"].update(dir="/etc"), "scratch directory"),
        (lambda document, steps: steps.append({"step": "plant", "path": "../x"}), "scenario.steps[5]"),
        (lambda document, steps: steps.pop(1), "is not open"),
        (lambda document, steps: steps.insert(1, steps[1]), "is already open"),
        (lambda document, steps: steps[2]["command"].pop("usage"), "step 3: `usage` is missing"),
        (lambda document, steps: steps[3].pop("effects"), "not the effects"),
        (lambda document, steps: steps[3]["command"].update(arguments={"$runner": "dir"}), "only for `dir`"),
        (lambda document, steps: steps.append({"step": "arm", "fault": {"action": "error", "errno": "X"}}), "errno"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused_rather_than_blamed_on_the_writer(tmp_path, change, words):
    with pytest.raises(ReplayError) as refusal:
        load_replay(edited(tmp_path, change))
    assert words in str(refusal.value)


@pytest.mark.parametrize("content", [b"", b"\xff{", b"[" * 100_000], ids=["empty", "binary", "deep"])
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "other.json").write_bytes(content)
    done = cli("replay", tmp_path / "other.json")
    assert done.returncode == 2
    assert "other.json is not a replay file" in done.stderr


def test_saving_never_overwrites_another_scenario(tmp_path):
    scenario, rule = load_replay(VERSION_1)
    first = save_replay(tmp_path, scenario, rule=rule, seed=1)
    assert save_replay(tmp_path, scenario, rule=rule, seed=1) == first
    assert save_replay(tmp_path, scenario, rule=rule, seed=2) != first
    assert json.loads(first.read_text())["seed"] == 1
