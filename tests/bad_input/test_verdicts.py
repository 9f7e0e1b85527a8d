"""Corteza's own directories, changed in ways that the rules allow, and in single ways that they do not."""

import hashlib
import json
import re

import msgspec
import pytest

from corteza_conformance.evidence.snapshot import Entry, take_snapshot
from tests.bad_input.rewriting import each_object, each_record, each_stream, each_value
from tests.check.build import end, errors, judged, reply, turn, usage

IDS = {"turn_id", "call_id", "request_id", "request_ids", "attempt_id", "attempt_ids", "delivery_id", "dispatch_id"}
HOST_DETAILS = {"owner", "session_key", "session_id", "journal", "route", "corteza_version", "channel"}
TOTALS = ("turns", "unresolved_turns", "lost_records", "input_tokens", "output_tokens")


def replacing(pattern, replacement):
    return each_stream(lambda content: re.sub(pattern, replacement, content))


def opaque(key, value):
    return hashlib.sha256(value.encode()).hexdigest() if key in IDS and value else value


def on_windows(key, value):
    return "C:\\é x" + value.replace("/", "\\") if key in ("store", "stream") else value


def heartbeat(record):
    return {key: record[key] for key in ("version", "ts", "stream_id")} | {"type": "heartbeat"}


def with_copies(share):
    return lambda snapshot: (
        snapshot
        | {
            f"{path[:-6]} (copy).jsonl": Entry(entry.content[: int(len(entry.content) * share)], entry.mode)
            for path, entry in snapshot.items()
            if path.endswith(".jsonl")
        }
    )


HARMLESS = {
    "another root": each_value(on_windows),
    "opaque ids": each_value(opaque),
    "keys reversed": each_object(lambda fields: dict(reversed(fields.items()))),
    "extra fields": each_object(lambda fields: fields | {"x": {"y": [None, "\ud800\u2028"]}, "z": 7}),
    "extra types": each_record(lambda record: [record, heartbeat(record)]),
    "no nulls": each_object(lambda fields: {key: value for key, value in fields.items() if value is not None}),
    "no host details": each_object(lambda fields: {key: fields[key] for key in fields if key not in HOST_DETAILS}),
    "no metadata": each_record(lambda record: [] if record["type"] in ("turn_metadata", "turn_config") else [record]),
    "CRLF": replacing(b"\n", b"\r\n"),
    "BOM": replacing(rb"\A", b"\xef\xbb\xbf"),
    "exponents": replacing(rb'(?<=":)(\d+)(?=[,}])', rb"\1e+00"),
    "empty lists": replacing(rb":\{\}", b":[]"),
    "no fractions": replacing(rb"\.\d+Z", b"Z"),
    "long fractions": replacing(rb"\.\d+Z", b".123456789012Z"),
    "NULs at the end": replacing(rb"\Z", b"\0" * 300),
    "copies": with_copies(1),
    "copies taken midway": with_copies(0.5),
}

# A pattern, what replaces it once, and the rule that must then fail.
VIOLATIONS = {
    "no timestamp": (rb'"ts":"[^"]*",', b"", "record.schema"),
    "local time": (rb'Z"', b'+01:00"', "record.schema"),
    "count as text": (rb'"input_tokens":(\d+)(?=.*"usage_basis")', rb'"input_tokens":"\1"', "record.schema"),
    "closed enum": (rb'"usage_basis":"', b'"usage_basis":"x', "record.schema"),
    "another stream id": (rb'(\n[^\n]*?"stream_id":")', rb"\1x", "stream.one-id"),
    "ended twice": (rb'(.*"type":"turn_end".*elapsed_ms.*\n)', rb"\1\1", "turn.ended-once"),
    "wrong total": (rb'("type":"turn_end".*?"usage":\{"input_tokens":)(?=.*"requests")', rb"\g<1>1", "usage.canonical"),
    "fragment without a gap": (rb"\n(?=.*turn_metadata)", b'\n{"version":1,"type":"policy\n', "gap.after-torn-line"),
    "glued": (rb"\n(?=.*turn_metadata)", b"", "tail.glued"),
    "complete without a start": (
        rb'(?s)[^\n]*"type":"request_start"[^\n]*\n(?=[^\n]*\n[^\n]*"request_coverage":"complete")',
        b"",
        "usage.coverage",
    ),
}


@pytest.fixture(scope="module")
def trees(shared_data, corteza_trees):
    labels = json.loads((shared_data / "corteza-trees.json").read_bytes())
    return [(name, take_snapshot(corteza_trees / name), label) for name, label in labels.items()]


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_change_alters_neither_verdict_nor_totals(trees, change):
    assert any(change(snapshot) != snapshot for _, snapshot, _ in trees)
    for name, snapshot, label in trees:
        judgement, summary = judged(change(snapshot))
        assert {finding.rule for finding in judgement.findings if finding.level == "error"} == errors(snapshot), name
        assert [msgspec.to_builtins(summary)[key] for key in TOTALS] == [label["summary"][key] for key in TOTALS], name


@pytest.mark.parametrize(("pattern", "replacement", "rule"), VIOLATIONS.values(), ids=VIOLATIONS)
def test_a_single_violation_is_an_error(trees, pattern, replacement, rule):
    change = each_stream(lambda content: re.sub(pattern, replacement, content, count=1))
    changed = [(name, change(snapshot)) for name, snapshot, label in trees if change(snapshot) != snapshot]
    assert len(changed) >= 5
    assert [name for name, snapshot in changed if rule not in errors(snapshot)] == []


def test_a_turn_started_in_two_streams_is_an_error(trees):
    for name, snapshot, _ in trees:
        for path, entry in snapshot.items():
            if start := re.search(rb'.*"type":"turn_start".*\n', entry.content or b""):
                other = re.sub(rb'"stream_id":"[^"]*"', b'"stream_id":"other"', start[0])
                assert "turn.started-once" in errors(snapshot | {"other.jsonl": Entry(other, entry.mode)}), (name, path)


def test_a_canonical_cost_that_is_not_the_request_sums_is_reported():
    priced = usage(cost=2.0)
    judgement, _ = judged([*turn()[:2], reply(usage=priced), end(usage=usage(cost=1.0), request_usage=priced)])
    assert [finding.rule for finding in judgement.findings] == ["usage.cost-sum"]


@pytest.mark.full
def test_a_cut_at_any_byte_adds_no_error(trees):
    for name, snapshot, _ in trees:
        allowed = errors(snapshot)
        for path, entry in snapshot.items():
            for size in range(len(entry.content) if path.endswith(".jsonl") else 0):
                alone = {path.rpartition("/")[2]: Entry(entry.content[:size], entry.mode)}
                assert errors(alone) <= allowed, (name, path, size)
