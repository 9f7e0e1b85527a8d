import runpy
import sys

from tests.pages import DOCS, run_commands


def test_the_guide_works_as_printed_and_its_reader_agrees_with_the_corpus(tmp_path, monkeypatch, capsys):
    assert run_commands(DOCS / "guides" / "reader-authors.md", tmp_path).count("agrees") == 3

    cases = [answers.parent for answers in (DOCS.parent / "fixtures").glob("*/*/expected.json")]
    for case in cases:
        monkeypatch.setattr(sys, "argv", ["reader.py", str(case)])
        runpy.run_path(str(tmp_path / "reader.py"))
    assert capsys.readouterr().out.count("agrees") == len(cases) > 40
