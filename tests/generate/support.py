import json
import os
from collections import Counter
from importlib.resources import files

import msgspec

from corteza_conformance.check import check_paths
from corteza_ref import audit_read

EVENT_TYPES = {path.name.removesuffix(".json") for path in (files("corteza_conformance.schemas") / "events").iterdir()}
READER_FIELDS = ("n_malformed", "malformed_lines", "torn_tail", "malformed_tail", "interior_damage")


def answers(folder):
    return json.loads((folder / "expected.json").read_bytes())


def places(findings):
    return Counter((finding["rule"], finding["level"], finding["path"], finding["line"]) for finding in findings)


def reader_result(path):
    result = audit_read(path, redact=False)
    return {
        "records": len(result.records),
        **{name: msgspec.to_builtins(getattr(result, name)) for name in READER_FIELDS},
    }


def assert_right_answers(folder):
    """`check` gives every required finding and nothing unlisted, and it and the reader agree with the answers."""
    expected, examination = answers(folder), check_paths([folder / "audit"], jobs=1)
    found = Counter(
        (finding.rule, finding.level, os.path.relpath(finding.path, folder), finding.line)
        for finding in examination.cases[0].findings
    )
    required, permitted = places(expected["findings"]), places(expected["permitted_findings"])
    anywhere = {rule for rule, _, path, _ in permitted if path is None}
    assert list(required - found) == []
    assert [place for place in found - required - permitted if place[0] not in anywhere] == []
    assert msgspec.to_builtins(examination.summary) == expected["summary"]
    for stream in expected["streams"]:
        assert {"path": stream["path"], **reader_result(folder / stream["path"])} == stream
    return expected


def contents(folder):
    """Map each path in a tree to its bytes, or to None for a directory."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def records_of(folder, expected):
    for stream in expected["streams"]:
        yield from audit_read(folder / stream["path"], redact=False).records
