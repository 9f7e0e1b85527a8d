"""What holds for every file under schemas/."""

import json
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.schemas.corpus import (
    BASE,
    REGISTRY,
    SCHEMAS,
    altered_fields,
    fields,
    needs_ajv,
    subschemas,
    validator,
    verdicts,
)

HERE = Path(__file__).parent
every_schema = pytest.mark.parametrize("name", SCHEMAS)


@every_schema
def test_is_a_valid_schema_named_after_its_path(name):
    schema = SCHEMAS[name]
    Draft202012Validator.check_schema(schema)
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert schema["$id"] == BASE + name


@every_schema
def test_is_fully_described(name):
    schema = SCHEMAS[name]
    assert schema["title"]
    assert schema["description"]
    assert [pointer for pointer, field in fields(schema) if not field.get("description")] == []


@every_schema
def test_references_are_relative_and_resolve_offline(name):
    references = [part["$ref"] for _, part in subschemas(SCHEMAS[name]) if "$ref" in part]
    for reference in references:
        assert "://" not in reference
        REGISTRY.resolver(BASE + name).lookup(reference)


@every_schema
def test_patterns_mean_the_same_in_every_language(name):
    patterns = [part["pattern"] for _, part in subschemas(SCHEMAS[name]) if "pattern" in part]
    # Python's \d and \w match beyond ASCII, and RE2 has no look-around.
    assert [pattern for pattern in patterns if any(token in pattern for token in (r"\d", r"\w", "(?=", "(?!"))] == []


@every_schema
def test_accepts_its_examples(name):
    assert SCHEMAS[name]["examples"]
    for pointer, part in subschemas(SCHEMAS[name]):
        for example in part.get("examples", ()):
            validator(name + pointer).validate(example)


@every_schema
def test_rejects_spoilt_examples(name):
    schema = SCHEMAS[name]
    assert altered_fields(name, "mistyped", accepted=False)
    assert altered_fields(name, "removed", accepted=False) >= set(schema.get("required", ()))


@needs_ajv
def test_ajv_in_strict_mode_gives_the_same_verdicts():
    cases = [(name, example, True) for name, schema in SCHEMAS.items() for example in schema["examples"]]
    cases += [(name, change.instance, valid) for name in SCHEMAS for change, valid in verdicts(name)]
    job = {"schemas": list(SCHEMAS.values()), "cases": [[BASE + name, instance] for name, instance, _ in cases]}

    ajv = subprocess.run(["node", HERE / "ajv_verdicts.js"], input=json.dumps(job), capture_output=True, text=True)

    assert ajv.returncode == 0, ajv.stderr
    assert [case for case, theirs in zip(cases, json.loads(ajv.stdout), strict=True) if case[2] != theirs] == []
