import pytest

from tests.pages import DOCS, code_blocks, run_commands

GUIDE = DOCS / "guides" / "host-owners.md"


@pytest.mark.full
def test_a_host_goes_green_then_red_at_its_bug_then_green_with_a_baseline(tmp_path, seccomp):
    [host] = code_blocks(GUIDE, "python")
    (tmp_path / "host.py").write_text(host)
    output = run_commands(GUIDE, tmp_path)

    verdicts = [line.split()[0] for line in output.splitlines() if line.startswith(("CONFORMS", "FAILS"))]
    assert verdicts == ["CONFORMS", "FAILS", "CONFORMS", "CONFORMS"]
    assert "exit status 1" in output
    lines = (tmp_path / "host.py").read_text().splitlines()
    planted = next(number for number, line in enumerate(lines, 1) if line.startswith("spent = "))
    assert f'host.py", line {planted}' in output
    assert (tmp_path / "report" / "report.html").is_file()
