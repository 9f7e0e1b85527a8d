"""What the library and `corteza-ref` stored in release 0.1.0 opens whole."""

import json
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from corteza_ref import Job, Journal, PayloadExpiredError, Transcript, audit_payload_read, audit_read
from corteza_ref.telemetry import Tally, TelemetryError, TelemetryStore
from tests.commands import invoke
from tests.reading.support import cli, snapshot
from tests.telemetry.replies import generation


def contents(folder):
    return {path: file[0] for path, file in snapshot(Path(folder)).items() if file}


def records_in(folder):
    (stream,) = Path(folder).glob("*.jsonl")
    return audit_read(stream, redact=False).records


def requests_in(folder):
    return [record["manifest"]["request"] for record in records_in(folder) if record["type"] == "request_start"]


def checked(*paths):
    return json.loads(invoke("check", *paths, "--format", "json").stdout)


def test_audit_records_with_their_payloads_pin_and_expiry():
    (stream,) = Path("audit").glob("*.jsonl")
    assert records_in("audit") == [json.loads(line) for line in stream.read_bytes().splitlines()]
    pinned, expired = requests_in("audit")
    assert (
        audit_payload_read(pinned, root="audit") == '{"model":"small","messages":[{"role":"user","content":"pinned"}]}'
    )
    with pytest.raises(PayloadExpiredError):
        audit_payload_read(expired, root="audit")
    report = checked("audit")
    assert (report["verdict"], [finding["rule"] for finding in report["findings"]]) == ("pass", ["payload.expired"])
    assert (report["summary"]["input_tokens"], report["summary"]["output_tokens"]) == (200, 20)
    total = json.loads(cli("usage", "audit", "--format", "json").stdout)["total"]
    assert (total["turns"], total["input_tokens"], total["cost"]) == (1, 200, 0.24)
    assert cli("expire", "audit", "--days=0", "--apply").exit_code == 0
    assert {path.stem for path in Path("audit/payloads").glob("*/*")} == {pinned["hash"]}


def test_a_journal_is_resumed():
    segment = Path("session.journal/segment-0001.json").read_bytes()
    journal = Journal("session.journal")
    assert (journal.seq, journal.messages) == (2, ({"role": "user", "content": "Summary: café"},))
    journal.compact([])
    assert (Journal("session.journal").seq, Path("session.journal/segment-0001.json").read_bytes()) == (3, segment)


def test_a_job_keeps_its_intent_approval_and_outcome():
    job = Job(*Path("jobs").iterdir())
    assert (job.intent["task"], job.origin["requester"], job.approval("r1")["approved"]) == (
        "Tidy the logs",
        "operator",
        True,
    )
    outcome = job.recover()
    assert (outcome["status"], outcome["result"], outcome["usage"]["total_tokens"]) == ("done", "Tidied.", 220)
    with pytest.raises(FileExistsError):
        job.settle("failed")


def test_a_transcript_is_continued_and_agrees_with_its_turn():
    path = Path("sessions/s1.jsonl")
    before = path.read_bytes()
    Transcript(path, "s1").user("More")
    assert json.loads(path.read_bytes().removeprefix(before))["role"] == "user"
    outcomes = {rule["id"]: rule["outcome"] for rule in checked("audit", "sessions", "jobs")["rules"]}
    assert outcomes["usage.derived"] == "pass"


@pytest.mark.parametrize("name", ["closed.sqlite3", "killed.sqlite3"])
def test_a_telemetry_store_is_read_and_continued(name):
    start = datetime(2027, 1, 2, tzinfo=UTC)
    store = TelemetryStore(name, clock=lambda: start)
    summary = store.summary()
    assert {family: counters.input_tokens for family, counters in summary.families.items()} == {
        "large": Tally(100, 0),
        "small": Tally(200, 0),
    }
    assert [(entry.route, entry.from_model, entry.to_model) for entry in summary.drift] == [("chat", "small", "large")]
    assert [minute.cost for minute in store.spend("chat", start)] == [pytest.approx(1.44)]
    assert store.record(generation("small"), "chat").from_model == "large"
    assert TelemetryStore(shutil.copy(name, "copy")).summary().families["small"].calls == 3


def test_a_telemetry_store_copied_without_its_log_does_not_read_as_empty():
    copy = TelemetryStore(shutil.copy("killed.sqlite3", "copy"))
    for use in (copy.summary, lambda: copy.record(generation())):
        with pytest.raises(TelemetryError, match="incomplete copy"):
            use()


def test_a_backup_is_restored():
    assert cli("restore", "backup", "restored").exit_code == 0
    assert contents("restored") == contents("audit")
    assert snapshot(Path("restored")).keys() == snapshot(Path("audit")).keys()


def test_a_pack_is_restored_and_serves_the_next_archiving():
    (pack,) = Path("packs").iterdir()
    with zipfile.ZipFile(pack) as zipped:
        packed = {name.removeprefix("files/"): zipped.read(name) for name in zipped.namelist() if "/" in name}
    assert cli("restore", pack, "restored").exit_code == 0
    assert contents("restored") == packed
    assert '"packed"' in audit_payload_read(*requests_in("restored"), root="restored")
    assert cli("archive", "restored", "--days=0", "--to=packs", "--apply").exit_code == 0
    assert (list(Path("packs").iterdir()), list(Path("restored").glob("*.jsonl"))) == ([pack], [])
