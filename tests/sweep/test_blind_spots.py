"""What a sweep could not see, fault or compare is never passed."""

import json
import shlex

import pytest

from tests.commands import invoke
from tests.sweep.hosts import toy

pytestmark = pytest.mark.usefixtures("seccomp")

ONE_FAULT = ("--scenario", "error-once", "--point", "stream:write:3")


def sweep(command, *options):
    result = invoke("sweep", "--format", "json", *ONE_FAULT, *options, "--", *command)
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize("quirk", ["stages-elsewhere", "stages-in-root"])
def test_payloads_staged_outside_the_store_are_exit_2_with_the_remedy(quirk):
    status, report = sweep(toy(quirk))
    [problem] = report["problems"]
    assert (status, problem["code"]) == (2, "not-observable")
    assert problem["hint"].startswith("Stage it in the")


def test_a_violation_outranks_a_blind_spot():
    status, report = sweep(toy("stages-elsewhere", "no-gaps"))
    assert (status, report["problems"], len(report["blind_spots"])) == (1, [], 1)


def test_the_hosts_own_files_may_arrive_unseen():
    script = f"umask 77; {shlex.join(toy())}; echo > {{dir}}.txt; mv {{dir}}.txt {{dir}}/notes.txt"
    assert sweep(["sh", "-c", script])[0] == 0


def test_stdout_that_cannot_be_compared_matters_only_where_it_is_judged(tmp_path):
    script = f"printf 'x ' >> {tmp_path}/runs; cat {tmp_path}/runs; {shlex.join(toy())}"
    status, report = sweep(["sh", "-c", script])
    assert (status, [problem["code"] for problem in report["problems"]]) == (2, ["stdout-not-compared"])
    assert sweep(["sh", "-c", script], "--ignore-stdout")[0] == 0
    assert sweep(["sh", "-c", script], "--area", "gap")[0] == 0


@pytest.mark.parametrize(("option", "status"), [("--no-allow-partial", 2), ("--allow-partial", 0)])
def test_every_format_gives_the_reason_and_says_partial(tmp_path, option, status):
    assert sweep(toy("stages-elsewhere"), option, "--report-dir", tmp_path)[0] == status
    files = {path.suffix: " ".join(path.read_text().split()) for path in tmp_path.iterdir() if path.is_file()}
    assert ("partial" if status == 0 else "not judged") in files.pop(".svg")
    assert files.keys() >= {".txt", ".json", ".xml", ".sarif", ".md", ".html"}
    for suffix in (".txt", ".json", ".xml", ".sarif", ".md", ".html"):
        assert "Stage it in the payload store" in files[suffix], suffix
        assert status or ('"partial":true' if suffix == ".json" else "partial verdict") in files[suffix], suffix
