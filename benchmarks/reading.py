"""Races at reading audit directories: `check`, `usage` and `read`."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from flat_schemas import event_schemas, first_match_schema, published_schema, record_schema
from inputs import Input, Inputs
from msgspec.structs import asdict
from peers.with_duckdb import usage_totals
from timing import Race, Side, output_of

from corteza_ref import audit_iter
from corteza_ref.reading.sources import Streams
from corteza_ref.reading.totals import sum_usage

PEERS = Path(__file__).with_name("peers")


def _saved(name: str, value: object) -> str:
    Path(name).write_text(json.dumps(value))
    return name


def checking(given: Input, *options: str) -> Side:
    command = partial(output_of, "corteza-conformance", "check", given.audit, "--format", "json", *options)
    return Side(command, asdict(given.summary), lambda report: json.loads(report)["summary"])


def totalling(given: Input) -> Side:
    command = partial(output_of, "corteza-ref", "usage", given.audit, "--format", "json")
    return Side(command, _totals(asdict(given.summary)), lambda report: _totals(json.loads(report)["total"]))


def _totals(fields: dict[str, int]) -> list[int]:
    return [fields["turns"], fields["input_tokens"], fields["output_tokens"]]


def _validating(given: Input, *command: str | Path) -> Side:
    return Side(partial(output_of, *command, *given.streams), given.summary.records, int)


def _ajv(given: Input, schemas: Callable[[], object] = event_schemas) -> Side:
    return _validating(given, "node", PEERS / "with_ajv.js", _saved("ajv.json", schemas()))


def _jsonschema_rs(given: Input, schema: Callable[[], object] = record_schema) -> Side:
    return _validating(given, "python", PEERS / "with_jsonschema_rs.py", _saved("rs.json", schema()))


def check_one_stream(inputs: Inputs) -> Iterator[Race]:
    job = "`check --no-payloads --jobs 1`"
    for name, targets in (("small", (None, None)), ("large", (2, 1))):
        given = inputs[name]
        ours = checking(given, "--no-payloads", "--jobs", "1")
        yield Race(job, given.label, "ajv", targets[0], ours, _ajv(given))
        yield Race(job, given.label, "jsonschema-rs", targets[1], ours, _jsonschema_rs(given))
    for peer, validating in (("ajv", _ajv), ("jsonschema-rs", _jsonschema_rs)):
        yield Race(job, given.label, f"{peer}, schemas not flattened", None, ours, validating(given, published_schema))


def check_many_streams(inputs: Inputs) -> Iterator[Race]:
    job, wall = "`check --no-payloads`, wall time", time.perf_counter
    for name, targets in (("few", (None, None)), ("many", (3, 2))):
        given = inputs[name]
        ours = checking(given, "--no-payloads")
        yield Race(job, given.label, "one ajv", targets[0], ours, _ajv(given), clock=wall)
        yield Race(job, given.label, "one jsonschema-rs", targets[1], ours, _jsonschema_rs(given), clock=wall)


def check_payloads(inputs: Inputs) -> Iterator[Race]:
    for name in ("few-payloads", "payloads"):
        given = inputs[name]
        files = sorted(given.audit.glob("payloads/*/*"))
        label = f"{sum(file.stat().st_size for file in files) / 1e6:.0f} MB of payloads"
        names = [file.name for file in files]
        for peer, target in (("sha256sum", 1), ("openssl sha256 -r", None)):
            theirs = Side(partial(output_of, *peer.split(), *files), names, lambda sums: sums.split()[::2])
            yield Race("`check`", label, f"`{peer}`", target, checking(given), theirs)


def check_small_stream(inputs: Inputs) -> Iterator[Race]:
    given = inputs["tiny"]
    # check-jsonschema reads no JSON Lines, so it gets the records as an array.
    types = list(dict.fromkeys(record["type"] for record in given.records))
    schema = {"type": "array", "minItems": given.summary.records, "items": first_match_schema(types)}
    files = _saved("array.schema.json", schema), _saved("array.json", given.records)
    theirs = Side(partial(output_of, "check-jsonschema", "--schemafile", *files), "ok -- validation done")
    yield Race("`check`, start-up included", given.label, "check-jsonschema", 2, checking(given), theirs)


def usage(inputs: Inputs) -> Iterator[Race]:
    for name in ("small", "large", "many"):
        given = inputs[name]
        ours = totalling(given)
        theirs = Side(partial(output_of, "python", PEERS / "with_duckdb.py", *given.streams), ours.expected, json.loads)
        yield Race("`usage`", given.label, "DuckDB, one thread", 1.2, ours, theirs)
    given = inputs["large"]
    expected = _totals(asdict(given.summary))
    ours = Side(
        lambda: sum_usage(Streams([given.audit]), ["model"]).total,
        expected,
        lambda total: [total.turns, total.input_tokens, total.output_tokens],
    )
    theirs = Side(partial(usage_totals, list(map(str, given.streams))), expected)
    yield Race("`usage`, start-up excluded", given.label, "DuckDB, one thread", 1.2, ours, theirs)


def redacted_read(inputs: Inputs) -> Iterator[Race]:
    given = inputs["secrets"]
    label, records = f"{given.label}, with secrets", given.summary.records

    def iterating(redact: bool) -> Side:
        return Side(lambda: sum(1 for _ in audit_iter(given.streams[0], redact)), records)

    def printing(*options: str) -> Side:
        command = ("sh", "-c", 'corteza-ref read --format jsonl "$@" | wc -l', "sh", given.audit, *options)
        return Side(partial(output_of, *command), records, int)

    yield Race("`audit_iter`", label, "`redact=False`", 0.5, iterating(True), iterating(False))
    yield Race("`read --format jsonl`", label, "`--exact`", 0.5, printing(), printing("--exact"))
