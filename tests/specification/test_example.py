"""The specification's example is what it says it is."""

import hashlib
import json
import re

from corteza_conformance.check import check_paths
from tests.check.build import rules_of
from tests.schemas.corpus import validator
from tests.specification.pages import PAGES

STREAM, _PAYLOAD_TABLE = PAGES["streams.md"].partition("```jsonl\n")[2].split("\n```")
PAYLOADS = {hashlib.sha256(text.encode()).hexdigest(): text for text in re.findall(r"…` \| `(.*)` \|", _PAYLOAD_TABLE)}


def test_its_records_are_valid_and_its_references_match_its_payloads():
    records = [json.loads(line) for line in STREAM.split("\n") if line.endswith("}")]
    for record in records:
        validator("record.json").validate(record)

    (manifest,) = [record["manifest"] for record in records if "manifest" in record]
    refs = [*manifest.pop("messages"), *manifest.values()]
    assert {(ref["hash"], ref["bytes"]) for ref in refs} == {(name, len(text)) for name, text in PAYLOADS.items()}


def test_check_finds_only_the_trouble_that_the_text_describes(tmp_path):
    store = tmp_path / "payloads" / "w1"
    store.mkdir(0o700, parents=True)
    files = {tmp_path / "w1.jsonl": f"{STREAM}\n"} | {store / name: text for name, text in PAYLOADS.items()}
    for path, text in files.items():
        path.touch(0o600)
        path.write_bytes(text.encode())

    assert rules_of(check_paths([tmp_path])) == {"tail.fragment", "gap.recorded", "turn.unresolved"}
