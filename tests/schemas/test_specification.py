"""The specification's example is true, and its requirement ids hold together."""

import hashlib
import json
import re
from collections import Counter

from tests.schemas.corpus import FOLDER, validator

PAGES = {page.name: page.read_text("utf-8") for page in (FOLDER.parent / "docs" / "specification").glob("*.md")}
TEXT = "\n".join(PAGES.values())


def test_requirement_ids_are_unique_and_every_mention_names_one():
    defined = Counter(re.findall(r"^- \*\*([A-Z]+-[0-9]+)\*\* ", TEXT, re.MULTILINE))
    topics = "|".join({name.partition("-")[0] for name in defined})
    assert set(defined.values()) == {1}
    assert set(re.findall(rf"\b(?:{topics})-[0-9]+", TEXT)) == set(defined)


def test_the_example_stream_is_valid_and_its_references_match_its_payloads():
    stream, payload_table = PAGES["streams.md"].partition("```jsonl\n")[2].split("\n```")
    records = [json.loads(line) for line in stream.split("\n") if line.endswith("}")]
    for record in records:
        validator("record.json").validate(record)

    (manifest,) = [record["manifest"] for record in records if "manifest" in record]
    refs = [*manifest.pop("messages"), *manifest.values()]
    payloads = [text.encode() for text in re.findall(r"…` \| `(.*)` \|", payload_table)]
    assert {(ref["hash"], ref["bytes"]) for ref in refs} == {
        (hashlib.sha256(payload).hexdigest(), len(payload)) for payload in payloads
    }
