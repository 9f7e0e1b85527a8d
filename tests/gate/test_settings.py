from pathlib import Path

import click
import msgspec
import pytest
from click.testing import CliRunner

from corteza_conformance.cli.options import gate_options_without
from corteza_conformance.gate.selection import Selection, SettingsError
from corteza_conformance.gate.settings import Settings, load_settings
from tests.gate.samples import BASIS, GAP, WARNING, checked, finding, gate, ran

TABLE = "[tool.corteza-conformance]\n"


def project(text):
    Path("pyproject.toml").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_flags_beat_the_commands_table_which_beats_the_common_one():
    project(TABLE + 'fail-on = "warning"\n')
    assert gate(checked(finding(WARNING))).exit_code == 1
    project(TABLE + 'fail-on = "warning"\n[tool.corteza-conformance.check]\nfail-on = "error"\n')
    assert gate(checked(finding(WARNING))).exit_code == 0
    assert gate(checked(finding(WARNING)), "--fail-on", "warning").exit_code == 1


def test_a_flag_can_switch_a_setting_off():
    project(TABLE + 'allow-partial = true\nrequire = ["gap"]\n')
    assert gate(checked()).exit_code == 0
    assert gate(checked(), "--no-allow-partial").exit_code == 2


def test_paths_are_relative_to_the_project_wherever_the_command_starts(tmp_path, monkeypatch):
    gate(checked(finding()), "--write-baseline", "known.json")
    project(TABLE + 'baseline = "known.json"\n')
    (tmp_path / "src").mkdir()
    monkeypatch.chdir("src")
    assert gate(checked(finding())).exit_code == 0


def test_a_typed_selection_sets_the_stored_selection_and_requirements_aside():
    project(TABLE + 'require = ["gap"]\narea = ["tail"]\n')
    assert gate(checked(), "--rule", BASIS).exit_code == 0


def test_a_project_file_saved_on_windows_is_read():
    project(b"\xef\xbb\xbf" + (TABLE + "jobs = 3\n").replace("\n", "\r\n").encode())
    assert load_settings("run", {}, Path()).jobs == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE + 'fail_on = "warning"', "Did you mean 'fail-on'?"),
        (TABLE + 'fail-on = "notes"', "'notes'"),
        (TABLE + 'require = "gap"', "Expected `array`"),
        (TABLE + "jobs = 0", ">= 1"),
        (TABLE + "run = 3", "must be a table"),
        (TABLE + "jobs = ", "line 2"),
        (TABLE + 'baseline = "none.json"', "none.json does not exist"),
        ("[tool.corteza-conformance.sweep]\nbase = 1", "[tool.corteza-conformance.sweep] has no setting 'base'"),
        ("[tool.corteza_conformance]\njobs = 2", "must be spelled"),
        (TABLE.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(text, cause):
    project(text + "\n" if isinstance(text, str) else text)
    result = gate(checked())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rule", "gap.after-torn"], f"Did you mean '{GAP}'?"),
        (["--rule", GAP, "--rule", "none.*"], "'none.*' matches no rule"),
        (["--area", "gaps"], "Did you mean 'gap'?"),
        (["--area", "notice"], "no area that `check` judges"),
        (["--profile", "all"], "matches no profile"),
        (["--rule", GAP, "--profile", "tools"], "no selected rule"),
        (["--scenario", "one"], "no scenarios"),
        (["--require", "notice"], "cannot require 'notice'"),
        (["--write-baseline", "a.json", "--fail-fast"], "--fail-fast"),
        (["--write-baseline", "a.json", "--baseline", "b.json"], "leave --baseline out"),
        (["--write-baseline", "missing/a.json"], "no folder missing"),
        (["--report-dir", "pyproject.toml"], "not a directory"),
    ],
)
def test_flags_that_cannot_work_are_refused(arguments, cause):
    result = gate(checked(), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_command_can_do_without_some_flags():
    @click.command("replay")
    @gate_options_without("--jobs", "--fail-fast")
    def command(settings):
        click.echo(settings.fail_on)

    assert CliRunner().invoke(command, ["--fail-on", "warning"]).stdout == "warning\n"
    assert [CliRunner().invoke(command, [flag]).exit_code for flag in ("-j2", "--no-fail-fast")] == [2, 2]


def test_scenarios_are_picked_by_pattern_in_their_own_order():
    names = ["tail.b", "gap.a", "tail.a[1]"]
    assert Selection().pick_scenarios(names) == names
    assert Selection(scenarios=("tail.a[1]", "*.b")).pick_scenarios(names) == ["tail.b", "tail.a[1]"]
    with pytest.raises(SettingsError, match="'quota' matches no scenario"):
        Selection(scenarios=("gap.a", "quota")).pick_scenarios(names)


def test_settings_survive_the_trip_to_a_worker():
    gate(ran(), "--write-baseline", "known.json")
    settings = load_settings("run", {"baseline": "known.json", "area": ("gap",), "report_dir": "out"}, Path())
    assert msgspec.json.decode(msgspec.json.encode(settings), type=Settings) == settings
