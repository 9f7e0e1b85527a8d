import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from tests.commands import invoke
from tests.sweep.hosts import broken, examine, passed, report_on, toy

pytestmark = pytest.mark.usefixtures("seccomp")

ONE_FAULT = ("--scenario", "error-once", "--point", "stream:write:3")


def sweep(*arguments):
    return invoke("sweep", *arguments)


def sweep_json(*arguments):
    result = sweep("--format", "json", *arguments)
    return result.exit_code, json.loads(result.stdout)


def test_it_warns_up_front_and_passes_a_correct_program():
    result = sweep("--max-runs", 5, "--", *toy())
    assert result.exit_code == 0
    assert "will run many times" in result.stderr
    assert "sample, with seed 0: 5 of" in " ".join(result.stdout.split())


def test_one_cause_is_shown_once_with_a_command_that_repeats_it():
    status, report = sweep_json(
        "--scenario", "error-t*", "-j", 2, "--rule", "gap.exact-count", "--", *toy("forgets-count")
    )
    [finding] = report["findings"]
    assert status == 1
    assert finding["occurrences"] > 10
    assert finding["fault"].endswith("write to the stream fails with ENOSPC, then again once")
    assert {case["name"] for case in report["cases"] if case["outcome"] == "fail"} == {"error-twice", "error-thrice"}

    _, again = sweep_json(*shlex.split(finding["replay"])[2:])
    assert [
        (each["fault"], each.get("occurrences", 1)) for each in again["findings"] if each["rule"] == finding["rule"]
    ] == [(finding["fault"], 1)]


def test_a_crash_finding_can_be_repeated():
    findings = sweep_json("--scenario", "crash", "--rule", "payload.hash", "--", *toy("no-staging"))[1]["findings"]
    [finding] = [each for each in findings if each["case"] == "crash"]
    assert finding["fault"] == "killed before the first write in the payload store"
    assert sweep(*shlex.split(finding["replay"])[2:]).exit_code == 1


def test_what_is_wrong_without_a_fault_is_not_laid_on_the_faults():
    examination = examine(toy("loose-modes"), "error-once", point="stream:write:3")
    assert {case.name for case in examination.cases if case.findings} == {"clean"}


def test_the_map_has_a_cell_for_each_fault_tried():
    found = examine(toy("no-gaps"), "error-once", "crash").sweep
    cells = {(found.points[cell.point], cell.fault): cell.outcome for cell in found.cells}
    assert cells["stream:write:1 (turn_start)", "error-once"] == "fail"
    assert cells["stream:write:12 (turn_end)", "error-once"] == "pass"  # nothing falls due after it
    assert cells["stream:write:1 (turn_start)", "crash"] == "pass"
    assert not found.sampled


def test_the_evidence_of_a_failure_is_kept(tmp_path):
    assert sweep(*ONE_FAULT, "--report-dir", tmp_path, "--", *toy("no-gaps")).exit_code == 1
    [trace] = tmp_path.glob("evidence/error-once/*/trace.txt")
    assert trace.read_text().count(": failed") == 1
    assert list(trace.parent.glob("audit/*.jsonl"))


def test_a_baseline_excuses_only_the_kinds_that_it_names(tmp_path):
    baseline = tmp_path / "baseline.toml"
    command = ("--point", "stream:write:3", "--", *toy("silent"))
    assert sweep("--scenario", "error-once", "--write-baseline", baseline, *command).exit_code == 0
    status, report = sweep_json("--scenario", "error-once", "--scenario", "tear-once", "--baseline", baseline, *command)
    assert status == 1
    assert [finding["scenario"] for finding in report["findings"] if finding["blocking"]] == ["tear-once"]


def test_fail_fast_stops_early():
    status, report = sweep_json("--fail-fast", "-j", 2, "--", *toy("no-gaps"))
    assert status == 1
    assert {case["outcome"] for case in report["cases"] if case["name"].startswith("tear")} == {"skipped"}


def test_it_follows_a_launcher_into_the_background_and_sets_the_variable():
    script = shlex.join(toy("no-gaps")).replace("'{dir}'", '"$CORTEZA_AUDIT_DIR"') + " >/dev/null &"
    assert "gap.exact-count" in broken(report_on(["sh", "-c", script], "error-once", point="stream:write:3"))


def test_stdout_is_compared_although_it_has_the_time():
    report = report_on(toy("prints-time"), "error-once", point="stream:write:3")
    assert report.findings == []
    assert "host.output" in passed(report)


def test_clean_runs_that_agree_by_chance_accuse_nobody(tmp_path):
    script = f"echo >> {tmp_path}/runs; test $(wc -l < {tmp_path}/runs) -gt 2 && echo later; {shlex.join(toy())}"
    report = report_on(["sh", "-c", script], "error-once", point="stream:write:3")
    assert (report.findings, [problem.code for problem in report.problems]) == ([], [])


def test_copies_that_disturb_each_other_are_run_one_at_a_time(tmp_path):
    script = f"mkdir {tmp_path}/lock || exit 3; {shlex.join(toy())}; sleep 0.05; rmdir {tmp_path}/lock"
    assert broken(report_on(["sh", "-c", script], "error-*", point="stream:write:3", jobs=2)) == set()


def after_a_crash(script):
    return report_on(["sh", "-c", script.replace("TOY", shlex.join(toy()))], "crash", point="stream:write:3")


def test_a_program_that_cannot_start_on_a_torn_stream_fails_its_restart():
    report = after_a_crash('for f in {dir}/*.jsonl; do test -z "$(tail -c1 $f)" || exit 3; done; TOY')
    [finding] = report.findings
    assert (finding.rule, finding.fault.endswith("then killed; then a restart")) == ("host.exit-status", True)


def test_a_program_that_needs_an_empty_directory_is_not_accused_of_its_restart():
    report = after_a_crash('test -z "$(ls {dir})" && TOY')
    assert broken(report) == set()
    assert any("restarts were not judged" in note for note in report.notes)


def test_the_hosts_own_lock_is_not_left_over_for_a_restart():
    report = after_a_crash("mkdir -m 700 {dir}/lock && TOY && rmdir {dir}/lock")
    assert broken(report) == set()
    assert "host.exit-status" in passed(report)


def test_stdout_can_be_ignored():
    _, report = sweep_json(*ONE_FAULT, "--ignore-stdout", "--", *toy("notice-on-stdout"))
    assert [finding["rule"] for finding in report["findings"]] == ["notice.write-failure"]
    assert "--notice-file" in report["findings"][0]["hint"]


def test_notices_may_have_other_words_and_go_to_a_file():
    options = (*ONE_FAULT, "--notice-file", "{dir}.log", "--write-notice", "audit write trouble")
    assert sweep(*options, "--", *toy("logs")).exit_code == 0
    assert sweep(*options, "--", *toy("logs", "silent")).exit_code == 1


def test_a_shared_notice_file_is_read_from_where_the_last_run_left_it(tmp_path, monkeypatch):
    log = tmp_path / "host.log"
    log.write_text("WARN audit write trouble, long ago\n")
    monkeypatch.setenv("TOY_LOG", str(log))
    options = ("--scenario", "error-t*", "--point", "stream:write:3", "--write-notice", "audit write trouble")
    assert sweep(*options, "--notice-file", log, "--", *toy("logs")).exit_code == 0
    assert log.read_text().count("\n") == 3


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_no_program_outlives_an_interrupted_sweep(tmp_path, send, number):
    os.mkfifo(tmp_path / "held")
    script = f"{shlex.join(toy('raises'))} || exec sleep 3600 > {tmp_path}/held"
    runner = "import signal; signal.signal(2, signal.default_int_handler); import corteza_conformance.__main__"
    command = [sys.executable, "-c", runner, "sweep", "-j", "2", "--timeout", "3600", "--", "sh", "-c", script]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, start_new_session=True) as process, open(tmp_path / "held") as held:
        send(process.pid, number)
        assert process.wait(300) == (2 if number == signal.SIGINT else -number)
        assert held.read() == ""  # it returns when the last `sleep` is dead


MAPPED = """
import mmap, os, sys
descriptor = os.open(sys.argv[1] + "/a.jsonl", os.O_RDWR | os.O_CREAT, 0o600)
os.ftruncate(descriptor, 3)
mmap.mmap(descriptor, 3)[:] = b"{}\\n"
"""


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["true"], "nothing-written"),
        (["sh", "-c", "echo broken >&2; exit 3"], "clean-run-failed"),
        (["no-such-program-anywhere"], "cannot-start"),
        ([sys.executable, "-I", "-S", "-c", MAPPED, "{dir}"], "not-observable"),
        (["sh", "-c", """echo '{"type":"session"}' > {dir}/transcript.jsonl"""], "not-a-stream"),
        (["--timeout", "0.2", "sleep", "600"], "clean-run-hung"),
    ],
)
def test_what_cannot_be_swept_is_exit_2(command, code):
    status, report = sweep_json(*command)
    assert (status, [problem["code"] for problem in report["problems"]]) == (2, [code])


def test_a_platform_without_the_tier_is_exit_2(monkeypatch):
    monkeypatch.setitem(os.environ, "CORTEZA_FAULT_TIER", "paths")
    status, report = sweep_json("--", *toy())
    assert (status, report["problems"][0]["code"]) == (2, "tier-unavailable")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--point", "stream:write:99"], "stream:write:12"),
        (["--scenario", "tear-onec"], "tear-once"),
        (["--write-notice", "("], "no regular expression"),
        (["--quota-notice", ".*"], "matches every line"),
        (["--timeout", "nan"], "--timeout"),
    ],
)
def test_a_bad_option_is_named(options, words):
    result = sweep(*options, "--", *toy())
    assert result.exit_code == 2
    assert words in result.stderr
