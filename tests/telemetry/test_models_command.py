import json
import shutil

import msgspec
import pytest
from click.testing import CliRunner

from corteza_conformance.evidence.schemas import violation
from corteza_ref import PriceTable, Rate, Runtime, Writer
from corteza_ref.cli import main
from corteza_ref.telemetry import Generation, TelemetryStore
from tests.telemetry.replies import generation

PRICES = PriceTable({"claude-opus-4-6": Rate(input=100_000, output=0)})
MODELS = ["claude-opus-4-6", "claude-opus-4-6", "gpt-4o-2024-08-06", "claude-opus-4-6"]


def models(*arguments, status=0):
    result = CliRunner().invoke(main, ["models", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else result.stdout


def report(*paths):
    return json.loads(models(*paths, "--format", "json"))


def record_call(writer, model, role="talker"):
    with writer.turn(role=role) as turn:
        attempt = turn.request(provider="acme", model="asked", wire="messages").attempt("{}")
        attempt.end(reported_model=model, raw_usage={"input_tokens": 10, "output_tokens": 3})


@pytest.fixture
def writer(tmp_path):
    with Writer(tmp_path / "audit", runtime=Runtime(prices=PRICES)) as writer:
        for model in MODELS:
            record_call(writer, model)
        yield writer


@pytest.fixture
def store(tmp_path):
    with TelemetryStore(tmp_path / "models.db", prices=PRICES) as store:
        for model in MODELS:
            store.record(generation(model), "talker")
        yield store


def test_a_store_and_an_audit_directory_tell_the_same_story(store, writer):
    for path in (store.path, writer.root, writer.stream.path):
        found = report(path)
        assert violation("telemetry/counters.json", found) is None
        assert {name: (c["calls"], c["input_tokens"]["total"], c["cost"]) for name, c in found["families"].items()} == {
            "gpt-4o": (1, 10, {"total": None, "missing": 1}),
            "opus": (3, 30, {"total": 3.0, "missing": 0}),
        }
        assert [(entry["route"], entry["to_family"]) for entry in found["drift"]] == [
            ("talker", "opus"),
            ("talker", "gpt-4o"),
        ]
        table = [line.split() for line in models(path).splitlines()]
        assert ["gpt-4o", "1", "0", "10", "-", "-", "3", "-", "-"] in table
        assert ["unpriced", "calls:", "1"] in table


def test_generations_and_counters_follow_their_schemas(store):
    for row in (generation(), Generation.failed(OSError())):
        assert violation("telemetry/generation.json", row.as_dict()) is None
        store.record(row)
    assert violation("telemetry/counters.json", msgspec.to_builtins(store.summary())) is None


def test_copies_count_once_and_roles_are_separate_routes(writer):
    record_call(writer, "claude-haiku-4-5", role="review")
    shutil.copy(writer.stream.path, writer.root / "copy.jsonl")
    found = report(writer.root)
    assert (found["families"]["opus"]["calls"], len(found["drift"])) == (3, 2)


def test_it_says_what_the_counts_lack(writer):
    writer.turn(request_callback=False).end(usage={"input_tokens": 5})
    writer.stream.count_lost()
    writer.turn().request(provider="acme", model=None, wire="messages").attempt("{}")
    with writer.stream.path.open("ab") as file:
        file.write(b'{"version":2,"type":"request_end"}\n{"version":1,"ty')
    (writer.root / "old.archived.json").write_text("{}")
    (writer.root / "old.jsonl.bak").write_text("{}")
    found = report(writer.root)
    assert set(found["lacks"].values()) == {1}
    assert found["families"]["unknown"]["input_tokens"] == {"total": None, "missing": 1}


def test_recorded_names_are_redacted_and_stay_text(writer):
    key = "sk-" + "a1" * 12
    for model in (key, "\x1b[2Jm", "\ud800"):
        record_call(writer, model)
    for output in (models(writer.root), models(writer.root, "--format", "json")):
        assert "[REDACTED]" in output
        assert key not in output
        assert "\x1b" not in output


def test_bad_paths_are_named_and_nothing_is_created(store, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    (damaged := tmp_path / "damaged.db").write_bytes(b"SQLite format 3\0" + b"x" * 200)
    assert "no telemetry store at" in models(status=1)
    assert "absent.db" in models(tmp_path / "absent.db", status=1)
    assert "damaged.db" in models(damaged, status=1)
    assert "only path" in models(store.path, tmp_path, status=2)
    assert not (tmp_path / "home").exists()
    assert not (tmp_path / "absent.db").exists()


def test_every_attempt_in_cortezas_own_trees_is_counted(corteza_trees):
    counted = 0
    for tree in {path.parent for path in corteza_trees.rglob("*.jsonl") if b'"request_end"' in path.read_bytes()}:
        attempts = set()
        for path in tree.rglob("*.jsonl"):
            for line in path.read_bytes().split(b"\n"):
                if b'"type":"request_' in line and line.count(b'{"version"') == 1 and line.endswith(b"}"):
                    record = json.loads(line)
                    attempts.add((record["turn_id"], record["attempt_id"]))
        assert sum(counters["calls"] for counters in report(tree)["families"].values()) == len(attempts), tree
        counted += len(attempts)
    assert counted
