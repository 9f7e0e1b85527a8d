"""Changing every stream of a snapshot, as bytes, as records or value by value."""

import json

from corteza_conformance.evidence.snapshot import Entry
from corteza_ref.format.lines import record_or_none
from tests.check.build import encode


def each_stream(change):
    return lambda snapshot: {
        path: Entry(change(entry.content), entry.mode) if path.endswith(".jsonl") else entry
        for path, entry in snapshot.items()
    }


def each_record(change):
    """`change` gives the records that take a record's place. Damaged lines stay as they are."""

    def rewritten(line):
        return encode(change(json.loads(line))) if record_or_none(line) else line

    return each_stream(lambda content: b"".join(map(rewritten, content.splitlines(keepends=True))))


def each_value(change):
    """`change` takes a key and its value, innermost first. An array's items have the array's key."""

    def walk(key, value):
        if isinstance(value, dict):
            value = {name: walk(name, member) for name, member in value.items()}
        return [walk(key, item) for item in value] if isinstance(value, list) else change(key, value)

    return each_record(lambda record: [walk(None, record)])


def each_object(change):
    return each_value(lambda key, value: change(value) if value and isinstance(value, dict) else value)
