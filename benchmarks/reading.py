"""Races at reading audit directories: `check`, `usage` and `read`."""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from flat_schemas import event_schemas, first_match_schema
from inputs import Input, Inputs
from msgspec.structs import asdict
from timing import Race, Side, output_of

from corteza_ref import audit_iter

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


def _ajv(given: Input) -> Side:
    command = ("node", PEERS / "with_ajv.js", _saved("ajv.json", event_schemas()), *given.streams)
    return Side(partial(output_of, *command), given.summary.records, int)


def _sha256sum(given: Input) -> Side:
    def intact(sums: str) -> int:
        return sum(line[:64] == line[-64:] for line in sums.splitlines())

    command = ("find", given.audit, "-path", "*/payloads/*", "-type", "f", "-exec", "sha256sum", "{}", "+")
    return Side(partial(output_of, *command), len(given.payloads), intact)


def _in_turn(first: Side, second: Side) -> Side:
    return Side(
        lambda: (first.job(), second.job()),
        (first.expected, second.expected),
        lambda results: (first.proof(results[0]), second.proof(results[1])),
    )


def check_trees(inputs: Inputs) -> Iterator[Race]:
    """What a user runs, against what a user would put together."""
    for given in (inputs[name] for name in ("few", "many", "large")):
        label, theirs = f"{given.label}, {len(given.payloads):,} payloads", _in_turn(_ajv(given), _sha256sum(given))
        yield Race(
            "`check`, wall time", label, "ajv, then `sha256sum`", checking(given), theirs, clock=time.perf_counter
        )


def check_streams(inputs: Inputs) -> Iterator[Race]:
    for given in (inputs[name] for name in ("small", "large", "many")):
        ours = checking(given, "--no-payloads", "--jobs", "1")
        yield Race("`check --no-payloads --jobs 1`", given.label, "ajv", ours, _ajv(given))
    for given in (inputs[name] for name in ("large", "many")):
        ours = checking(given, "--no-payloads")
        yield Race("`check --no-payloads`, wall time", given.label, "ajv", ours, _ajv(given), clock=time.perf_counter)


def check_payloads(inputs: Inputs) -> Iterator[Race]:
    given = inputs["payloads"]
    label = f"{sum(file.stat().st_size for file in given.payloads) / 1e6:.0f} MB in large payloads"
    yield Race("`check`", label, "`sha256sum`", checking(given), _sha256sum(given))


def check_small_stream(inputs: Inputs) -> Iterator[Race]:
    given = inputs["tiny"]
    # check-jsonschema reads no JSON Lines, so it gets the records as an array.
    types = list(dict.fromkeys(record["type"] for record in given.records))
    schema = {"type": "array", "minItems": given.summary.records, "items": first_match_schema(types)}
    files = _saved("array.schema.json", schema), _saved("array.json", given.records)
    theirs = Side(partial(output_of, "check-jsonschema", "--schemafile", *files), "ok -- validation done")
    yield Race("`check`, start-up included", given.label, "check-jsonschema", checking(given), theirs)


def usage(inputs: Inputs) -> Iterator[Race]:
    for name in ("small", "large", "many"):
        given = inputs[name]
        ours = totalling(given)
        theirs = Side(partial(output_of, "python", PEERS / "with_duckdb.py", *given.streams), ours.expected, json.loads)
        yield Race("`usage`", given.label, "DuckDB, one thread", ours, theirs)


def redacted_read(inputs: Inputs) -> Iterator[Race]:
    given = inputs["small"]
    label, records = f"{given.label}, with secrets", given.summary.records

    def iterating(redact: bool) -> Side:
        return Side(lambda: sum(1 for _ in audit_iter(given.streams[0], redact)), records)

    def printing(*options: str) -> Side:
        command = ("sh", "-c", 'corteza-ref read --format jsonl "$@" | wc -l', "sh", given.audit, *options)
        return Side(partial(output_of, *command), records, int)

    yield Race("`audit_iter`", label, "`redact=False`", iterating(True), iterating(False))
    yield Race("`read --format jsonl`", label, "`--exact`", printing(), printing("--exact"))
