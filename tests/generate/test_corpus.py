import shutil
import subprocess
import sys
import tarfile
import zipfile

import faker
import pytest
from click.testing import CliRunner

from corteza_conformance.evidence.schemas import validator
from corteza_conformance.generate import FAULTS
from corteza_conformance.generate.corpus import main
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_ref.format.redaction import Redactor
from tests.generate.support import EVENT_TYPES, answers, assert_right_answers, contents, reader_result, records_of
from tests.pages import DOCS

PROJECT = DOCS.parent
CORPUS = PROJECT / "fixtures"
SECTIONS = ("directories", "reader")
DIRECTORIES, READER_CASES = (sorted((CORPUS / section).iterdir()) for section in SECTIONS)
README = (CORPUS / "README.md").read_text(encoding="utf-8")


def cases_in(folder):
    return {section: contents(folder / section) for section in SECTIONS}


def differences(one, other):
    names = [(section, name) for section in SECTIONS for name in one[section] | other[section]]
    return [f"{section}/{name}" for section, name in names if one[section].get(name, 0) != other[section].get(name, 0)]


def test_regenerating_changes_nothing(tmp_path):
    pinned = answers(DIRECTORIES[0])["generator"]["faker"]
    assert f'"faker=={pinned}"' in (PROJECT / "pyproject.toml").read_text()
    if pinned != faker.VERSION:
        pytest.skip(f"the corpus rests on Faker {pinned}")
    shutil.copytree(CORPUS / "reader", tmp_path / "reader")

    assert CliRunner().invoke(main, [str(tmp_path)]).exit_code == 0

    drift = differences(cases_in(tmp_path), cases_in(CORPUS))
    assert drift == [], "run: python -m corteza_conformance.generate.corpus fixtures"


def test_regenerating_removes_nobody_elses_files(tmp_path):
    (tmp_path / "reader" / "mine").mkdir(parents=True)
    assert "is no case of the corpus" in CliRunner().invoke(main, [str(tmp_path)]).stderr
    assert list(contents(tmp_path)) == ["reader", "reader/mine"]


@pytest.mark.parametrize("case", DIRECTORIES, ids=lambda case: case.name)
def test_directories_have_the_right_answers(case):
    expected = assert_right_answers(case)
    validator("expected.json").validate(expected)
    assert [finding["rule"] for finding in expected["permitted_findings"]] == ["privacy.loose-mode"]
    assert f"`{case.name}`" in README


@pytest.mark.parametrize("case", READER_CASES, ids=lambda case: case.name)
def test_reader_cases_have_the_right_answers(case):
    validator("expected.json").validate(answers(case))
    assert answers(case)["streams"] == [{"path": "stream.jsonl", **reader_result(case / "stream.jsonl")}]


def test_it_has_every_event_type():
    assert {record["type"] for case in DIRECTORIES for record in records_of(case, answers(case))} >= EVENT_TYPES
    assert len(EVENT_TYPES) == 23


def test_it_has_every_fault_that_files_can_carry_and_names_the_rest():
    shipped = {fault["name"] for case in DIRECTORIES for fault in answers(case)["faults"]}
    assert shipped == {name for name, fault in FAULTS.items() if fault.portable}
    assert [name for name in FAULTS.keys() - shipped if f"`{name}`" not in README] == []


def test_it_has_every_rule_of_check_but_those_on_modes():
    raised = {finding["rule"] for case in DIRECTORIES for finding in answers(case)["findings"]}
    rules = {name for name, rule in CATALOGUE.items() if "check" in rule.commands}
    assert rules - raised == {"privacy.loose-mode", "layout.unreadable"}


def test_it_takes_under_3_mb_in_whole_blocks():
    sizes = [4096 if data is None else len(data) for cases in cases_in(CORPUS).values() for data in cases.values()]
    assert sum(-(-size // 4096) * 4096 for size in sizes) < 2_950_000


def test_nothing_in_it_looks_like_a_credential():
    redactor = Redactor()
    files = [path for case in DIRECTORIES for path in (case / "audit").rglob("*") if path.is_file()]
    texts = {path.read_bytes().decode(errors="replace") for path in files}
    assert [case for case in DIRECTORIES if answers(case)["secrets"]] == []
    assert [text[:200] for text in texts if redactor.text(text) != text] == []


def test_it_survives_git_with_converted_line_ends(tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, check=True, capture_output=True)

    shutil.copytree(CORPUS, tmp_path / "fixtures")
    shutil.copy(PROJECT / ".gitignore", tmp_path)
    git("init")
    git("add", "fixtures")
    git("checkout-index", "--all", "--prefix=clone/")

    assert differences(cases_in(tmp_path / "clone" / "fixtures"), cases_in(CORPUS)) == []


@pytest.mark.full
def test_it_ships_whole_in_the_sdist_and_the_wheel(tmp_path):
    leftovers = shutil.ignore_patterns(".git", ".tox", ".venv", "node_modules", "build", "*.egg-info", ".*_cache")
    shutil.copytree(PROJECT, tmp_path / "source", ignore=leftovers)
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "source"], check=True)

    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist, zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        sdist.extractall(tmp_path / "sdist", filter="data")
        wheel.extractall(tmp_path / "wheel")

    for shipped in (next(tmp_path.glob("sdist/*/fixtures")), tmp_path / "wheel" / "corteza_conformance" / "fixtures"):
        assert differences(cases_in(shipped), cases_in(CORPUS)) == []
        assert (shipped / "README.md").is_file()
