import json
import os
from pathlib import Path

import pytest

from tests.gate.samples import case, checked, finding, gate, ran

OUT = Path("out")


def keeping(files, name="one"):
    return ran(case(name, finding(), evidence=files))


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def test_every_format_and_the_exact_evidence_are_written_privately():
    previous = os.umask(0)
    try:
        result = gate(keeping({"audit/a.jsonl": b"\xff password=x"}), "--report-dir", OUT)
    finally:
        os.umask(previous)
    reports = {"report.txt", "report.json", "report.html", "report.sarif", "junit.xml", "summary.md", "badge.svg"}
    assert files_under(OUT) == reports | {
        "evidence/.gitignore",
        "evidence/one/audit/a.jsonl",
        "evidence/one/index.html",
    }
    assert (OUT / "evidence/one/audit/a.jsonl").read_bytes() == b"\xff password=x"
    assert [path for path in (OUT, *OUT.rglob("*")) if path.stat().st_mode & 0o077] == []
    assert json.loads((OUT / "report.json").read_text())["cases"][0]["evidence"] == "evidence/one"
    assert "out/report.html" in result.stdout


@pytest.mark.parametrize("name", ["..", "../../escaped", "/", ".gitignore", "é" * 300])
def test_no_name_leads_out_of_the_evidence_folder(name, tmp_path):
    files = {"../../../escaped": b"1", f"{tmp_path}/absolute": b"2", "a/../..": b"3", ".": b"4"}
    assert gate(keeping(files, name), "--report-dir", OUT).exit_code == 1
    [folder] = [path for path in (OUT / "evidence").iterdir() if path.is_dir()]
    assert len(files_under(folder)) == 5  # with the index
    assert sorted(os.listdir(tmp_path)) == ["out", "pyproject.toml"]


def test_cases_with_like_names_keep_their_own_evidence():
    gate(ran(case("a/b", evidence={"f": b"1"}), case("a b", evidence={"f": b"2"})), "--report-dir", OUT)
    assert [path.read_bytes() for path in sorted(OUT.glob("evidence/*/f"))] == [b"1", b"2"]


def test_a_new_report_leaves_no_old_evidence_and_spares_other_files():
    gate(keeping({"a": b""}), "--report-dir", OUT)
    (OUT / "notes.txt").write_text("mine")
    gate(ran(), "--report-dir", OUT)
    assert not (OUT / "evidence").exists()
    assert (OUT / "notes.txt").read_text() == "mine"


def test_someone_elses_evidence_folder_is_refused_not_replaced():
    (OUT / "evidence").mkdir(parents=True)
    (OUT / "evidence/photo.jpg").write_bytes(b"mine")
    result = gate(keeping({"a": b""}), "--report-dir", OUT)
    assert (result.exit_code, files_under(OUT)) == (2, {"evidence/photo.jpg"})
    assert "no report made" in result.stderr


def test_symlinks_in_the_directory_are_not_followed(tmp_path):
    gate(keeping({"a": b""}), "--report-dir", "elsewhere")
    before = Path("elsewhere/report.json").read_bytes()
    OUT.mkdir()
    (OUT / "report.json").symlink_to(tmp_path / "elsewhere/report.json")
    assert gate(checked(), "--report-dir", OUT).exit_code == 0
    (OUT / "evidence").symlink_to(tmp_path / "elsewhere/evidence")
    assert gate(keeping({"b": b""}), "--report-dir", OUT).exit_code == 2
    assert Path("elsewhere/report.json").read_bytes() == before
    assert files_under(Path("elsewhere/evidence/one")) == {"a", "index.html"}


def test_a_report_that_cannot_be_written_is_still_printed():
    (OUT / "junit.xml").mkdir(parents=True)
    result = gate(checked(finding()), "--report-dir", OUT)
    assert result.exit_code == 2
    assert "report-not-written" in result.stdout
    assert "It is broken." in result.stdout
