"""Writes a sample of each stored format into a new folder, with whichever release this interpreter has installed.

`0.1.0.tar.gz` came from commit 4204449. Samples are never written again: a new release adds an archive of its own.

Example:
  python tests/released/write_samples.py samples && tar -C samples --format=posix -czf tests/released/0.1.0.tar.gz .
"""

import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from corteza_ref import (
    Job,
    Journal,
    PriceTable,
    Rate,
    Runtime,
    Trace,
    Transcript,
    Writer,
    audit_payload_pin,
    audit_read,
)
from corteza_ref.telemetry import TelemetryStore, parse_response

# Records hold absolute paths, so the samples are written here and then moved.
PLACE = Path("/tmp/corteza-samples")
PRICES = PriceTable({"small": Rate(input=1000, output=2000), "large": Rate(input=10_000, output=20_000)}, version="1")
RUNTIME = Runtime(prices=PRICES)
MUTANT = (sys.executable, "-m", "corteza_conformance.mutants")


def command(package, *arguments):
    return subprocess.run([sys.executable, "-m", package, *map(str, arguments)], capture_output=True, text=True).stdout


def ask(turn, text):
    body = {"model": "small", "messages": [{"role": "user", "content": text}]}
    attempt = turn.request(provider="anthropic", model="small", wire="messages").attempt(body)
    attempt.end(raw_usage={"input_tokens": 100, "output_tokens": 10}, http_status=200)


def requests_of(writer):
    records = audit_read(writer.stream.path, redact=False).records
    return [record["manifest"]["request"] for record in records if record["type"] == "request_start"]


def write_host_files():
    journal = Journal("session.journal")
    journal.append({"role": "user", "content": "Tidy the logs"})
    journal.compact([{"role": "user", "content": "Summary: café"}])
    job = Job.create("jobs", "Tidy the logs", requester="operator")
    with Writer("audit", runtime=RUNTIME) as writer, writer.turn(origin=job.origin) as turn:
        ask(turn, "pinned")
        ask(turn, "expired")
        with turn.tool_call("bash", {"command": "ls"}) as call:
            call.policy({"approval": "allow"})
            call.start()
            call.output("a.txt\nb.txt\n", admitted="a.txt\n")
            call.end("a.txt\n")
        with writer.deliver("!room:example.org", "Done.", turn=turn) as delivery:
            delivery.acknowledge("$event1")
    job.commit_approval("r1", approved=True)
    job.settle("done", turns=[turn.result], result="Tidied.")
    Transcript("sessions/s1.jsonl", "s1").assistant("Tidied.", provider="anthropic", model="small", turn=turn.result)
    Trace("sessions/s1.trace").add({"step": "tidy"})
    pinned, expired = requests_of(writer)
    audit_payload_pin(pinned)
    os.utime(Path(expired["store"], expired["hash"]), (time.time() - 100 * 86_400,) * 2)
    command("corteza_ref", "expire", "audit", "--apply")
    command("corteza_ref", "backup", "audit", "backup")


def write_pack():
    with Writer("idle", runtime=RUNTIME) as writer, writer.turn() as turn:
        ask(turn, "packed")
    command("corteza_ref", "archive", "idle", "--days", "0", "--to", "packs", "--apply")
    shutil.rmtree("idle")


def write_telemetry():
    with TelemetryStore("closed.sqlite3", prices=PRICES, clock=lambda: datetime(2027, 1, 2, tzinfo=UTC)) as store:
        for model in ("small", "small", "large"):
            usage = {"input_tokens": 100, "output_tokens": 10}
            store.record(parse_response({"type": "message", "model": model, "content": [], "usage": usage}), "chat")
        for name in Path().glob("closed.sqlite3*"):  # What a host leaves if it is killed now.
            if not name.name.endswith("-shm"):
                shutil.copy(name, name.name.replace("closed", "killed"))


def write_suite_files():
    def suite(*arguments):
        return command("corteza_conformance", *arguments)

    def baseline(name):
        return "--write-baseline", f"baseline-{name}.json"

    faults = ("torn-tail", "gap", "expiry-without-intent", "counted-lost-request")
    suite("generate", "generated", "--seed", 1, "--turns", 1, *(f"--fault={fault}" for fault in faults))
    Path("report.json").write_text(suite("check", "generated/audit", "--format", "json"))
    suite("check", "generated/audit", "--fail-on", "warning", *baseline("check"))
    suite("run", "--scenario", "gap.one-record", *baseline("run"), "--", *MUTANT, "loss-uncounted")
    suite("sweep", "--scenario", "error-once", *baseline("sweep"), "--", *MUTANT, "--host", "loss-uncounted")
    suite("explore", "--seed", 1, "--rule", "gap.exact-count", "--save-to", "replays", "--", *MUTANT, "loss-uncounted")


if __name__ == "__main__":
    destination = Path(sys.argv[1]).absolute()
    PLACE.mkdir()
    os.chdir(PLACE)
    write_host_files()
    write_pack()
    write_telemetry()
    write_suite_files()
    shutil.move(PLACE, destination)
