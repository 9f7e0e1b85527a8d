import shlex
from pathlib import Path

import pytest
import yaml

from corteza_conformance.onboarding.skeleton import LANGUAGES
from tests.commands import invoke


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def gate_command(folder):
    steps = yaml.safe_load(Path(folder, "conformance.yml").read_bytes())["jobs"]["conformance"]["steps"]
    return next(step["run"] for step in steps if step.get("name") == "Judge the writer")


@pytest.mark.parametrize("language", LANGUAGES)
def test_it_writes_an_adapter_and_a_workflow_that_runs_it(language):
    result = invoke("init", "--language", language)
    assert result.exit_code == 0
    assert {path.name for path in Path().iterdir()} == {LANGUAGES[language].source, "conformance.yml"}
    next_command = result.output.splitlines()[-1].strip()
    assert gate_command(".") == next_command.replace(" smoke ", " run --report-dir conformance-report ")


@pytest.mark.parametrize("name", ["adapter.py", "conformance.yml"])
def test_it_writes_nothing_if_either_file_exists(name):
    Path(name).write_text("mine")
    result = invoke("init", "--language", "python")
    assert result.exit_code == 2
    assert f"{name} exists" in result.output
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "mine"}


def test_it_does_not_write_through_a_dangling_link():
    Path("adapter.py").symlink_to("elsewhere")
    assert invoke("init", "--language", "python").exit_code == 2
    assert not Path("elsewhere").exists()


def test_a_folder_that_cannot_be_made_is_named():
    Path("file").touch()
    result = invoke("init", "--language", "python", "file/below")
    assert result.exit_code == 2
    assert "cannot write to file/below: Not a directory" in result.output


@pytest.mark.parametrize("folder", ["a/b", "it's: #1 é", "./-v", "${{ github.token }}"])
def test_the_folders_name_stays_one_argument(folder):
    result = invoke("init", "--language", "node", folder)
    for command in result.output.splitlines()[-1], gate_command(folder):
        assert shlex.split(command)[-2:] == ["node", f"{folder}/adapter.js"]
    assert "${{" not in gate_command(folder)


def test_a_folder_elsewhere_is_taken_for_the_repository(tmp_path):
    invoke("init", "--language", "R", tmp_path / "other")
    assert gate_command(tmp_path / "other").endswith("-- Rscript adapter.R")
