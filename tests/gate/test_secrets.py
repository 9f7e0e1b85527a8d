"""Secrets that no pattern would find stay out of everything that the suite prints or writes."""

import secrets
import sys
from pathlib import Path

import pytest

from corteza_conformance.gate.redaction import redact
from corteza_conformance.testing import assert_conforms
from corteza_conformance.wording import clip
from tests.commands import cli, invoke
from tests.gate.samples import case, finding, gate, ran, saturated

HOST = """
import sys
from corteza_ref import Writer
with Writer() as writer, writer.turn() as turn:
    attempt = turn.request(provider="openai", model="m", wire="chat").attempt("I know " + sys.argv[1])
    attempt.end(raw_usage={"prompt_tokens": 1, "completion_tokens": 1})
if turn.result.usage is None:
    raise RuntimeError("the gateway refused " + sys.argv[1])
"""


@pytest.fixture
def secret():
    return secrets.token_hex(12)


@pytest.fixture(params=["variable", "flag", "file", "project"])
def options(request, secret, monkeypatch):
    """Make the secret known in one way, and give the options that this takes."""
    Path("hide.txt").write_bytes(f"\ufeffunused-one\r\n {secret}\r\n".encode())
    if request.param == "variable":
        monkeypatch.setenv("GATEWAY_API_KEY", secret)
    if request.param == "project":
        Path("pyproject.toml").write_text('[tool.corteza-conformance]\nsecrets-file = "hide.txt"\n')
    return {"flag": ["--secret", secret], "file": ["--secrets-file", "hide.txt"]}.get(request.param, [])


def holding(secret, folder="out"):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return [str(path) for path in files if secret in str(path) or secret.encode() in path.read_bytes()]


def test_no_field_of_any_format_holds_it(secret, options):
    result = gate(saturated(f"said {secret}"), "--report-dir", "out", *options)
    assert "said [REDACTED]" in result.output
    assert (secret in result.output, holding(secret)) == (False, [])


@pytest.mark.usefixtures("seccomp")
def test_a_sweep_keeps_it_out_of_replay_commands_and_evidence(secret, monkeypatch):
    monkeypatch.setenv("GATEWAY_API_KEY", secret)
    Path("host.py").write_text(HOST)
    fault = ("--scenario", "error-lasting", "--point", "stream:write:3")
    done = cli("sweep", *fault, "--report-dir", "out", "--", sys.executable, "host.py", secret)
    assert (done.returncode, secret in done.stdout + done.stderr, holding(secret)) == (1, False, [])
    assert holding("refused " + "*" * len(secret), "out/evidence")
    assert holding("I know " + "*" * len(secret), "out/evidence")


def test_evidence_keeps_its_offsets_and_audit_files_lose_only_known_secrets(secret):
    content = f"\xff password=hunter2\n{secret}\n".encode("latin-1")
    files = {"stderr.txt": content, f"audit/{secret}.jsonl": content}
    gate(ran(case("one", finding(), evidence=files)), "--report-dir", "out", "--secret", secret)
    known = content.replace(secret.encode(), b"*" * len(secret))
    assert Path("out/evidence/one/audit/[REDACTED].jsonl").read_bytes() == known
    assert Path("out/evidence/one/stderr.txt").read_bytes() == known.replace(b"hunter2", b"*******")


@pytest.mark.parametrize("mistake", ["--baseline", "--rule"])
def test_a_refusal_hides_it(secret, options, mistake):
    result = invoke("check", mistake, secret, *options, ".")
    assert (result.exit_code, "[REDACTED]" in result.output, secret in result.output) == (2, True, False)


def test_a_usage_error_hides_it(secret):
    result = invoke("check", "--jobs", secret, "--secret", secret, ".")
    assert (result.exit_code, "[REDACTED]" in result.output, secret in result.output) == (2, True, False)


def test_smoke_hides_it(secret):
    done = cli("smoke", "--secret", secret, "--", "sh", "-c", f"echo got {secret} >&2")
    assert ("got [REDACTED]" in done.stdout, secret in done.stdout) == (True, False)


def test_an_assertion_hides_what_the_project_names(secret):
    Path("hide.txt").write_text(secret)
    Path("pyproject.toml").write_text('[tool.corteza-conformance]\nsecrets-file = "hide.txt"\n')
    Path("audit").mkdir()
    Path(f"audit/{secret}.jsonl").write_text('{"version":1,"type":"turn_end"}\n')
    with pytest.raises(AssertionError, match="REDACTED") as failure:
        assert_conforms("audit")
    assert secret not in str(failure.value)


def test_a_secrets_file_that_cannot_be_read_stops_the_command():
    Path("pyproject.toml").write_text('[tool.corteza-conformance]\nsecrets-file = "absent.txt"\n')
    result = invoke("check", ".")
    assert (result.exit_code, "absent.txt" in result.output) == (2, True)


def test_clipping_leaves_no_part_of_a_secret_of_several_words(secret, monkeypatch):
    monkeypatch.setenv("VAULT_PASSPHRASE", phrase := f"{secret} horse battery")
    assert {secret in redact(clip(f"said {phrase} twice", limit)) for limit in range(60)} == {False}


@pytest.mark.parametrize("word", ["stream", "seccomp", "warning", "inconclusive"])
def test_a_secret_that_is_one_of_our_own_words_breaks_no_format(word, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", word)
    assert gate(saturated(word), "--report-dir", "out").exit_code == 2
    assert "[REDACTED]" in Path("out/report.html").read_text()
