"""Every schema in the tree, and altered copies of their examples."""

import json
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

FOLDER = Path(__file__).resolve().parents[2] / "schemas"
BASE = "https://corteza-conformance.invalid/schemas/"
SCHEMAS = {
    path.relative_to(FOLDER).as_posix(): json.loads(path.read_bytes()) for path in sorted(FOLDER.rglob("*.json"))
}
REGISTRY = Registry().with_resources((BASE + name, Resource.from_contents(s)) for name, s in SCHEMAS.items()).crawl()
EVENTS = [Path(name).stem for name in SCHEMAS if name.startswith("events/")]

NODE_MODULES = Path(__file__).with_name("node_modules")
needs_ajv = pytest.mark.skipif(
    not (shutil.which("node") and (NODE_MODULES / "ajv").is_dir()),
    reason="needs node, and `npm install` in tests/schemas",
)


class Alteration(NamedTuple):
    kind: str  # removed, mistyped or respelt
    field: str  # a dotted path, with * for an array's element
    instance: object


@cache
def validator(name):
    """`name` is a path under schemas/, with or without a #/pointer."""
    return Draft202012Validator({"$ref": BASE + name}, registry=REGISTRY)


def subschemas(schema, pointer="#"):
    """Every schema that states something, with its pointer. Conditions only restate fields, and are left out."""
    if not isinstance(schema, dict):
        return
    yield pointer, schema
    for keyword in ("items", "additionalProperties"):
        yield from subschemas(schema.get(keyword), f"{pointer}/{keyword}")
    for keyword in ("allOf", "anyOf", "oneOf", "prefixItems"):
        for index, child in enumerate(schema.get(keyword, ())):
            yield from subschemas(child, f"{pointer}/{keyword}/{index}")
    for keyword in ("properties", "$defs"):
        for key, child in schema.get(keyword, {}).items():
            yield from subschemas(child, f"{pointer}/{keyword}/{key}")


def fields(schema):
    """The pointer and schema of every declared field, at any depth."""
    for pointer, part in subschemas(schema):
        for key, field in part.get("properties", {}).items():
            yield f"{pointer}/properties/{key}", field


def alterations(value):
    """Copies of a value with one thing changed. They are made without a look at any schema."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield Alteration("removed", key, {other: kept for other, kept in value.items() if other != key})
            yield from (Alteration(kind, field, value | {key: new}) for kind, field, new in _changes(key, member))
    elif isinstance(value, list) and value:
        yield from (Alteration(kind, field, [new, *value[1:]]) for kind, field, new in _changes("*", value[0]))


def _changes(name, value):
    yield "mistyped", name, _of_another_type(value)
    if isinstance(value, str):
        yield "respelt", name, "something else"
    for kind, field, new in alterations(value):
        yield kind, f"{name}.{field}", new


def _of_another_type(value):
    return [7] if value is None or isinstance(value, str) else json.dumps(value)


@cache
def verdicts(name):
    """Each alteration of each example of a schema, and whether jsonschema accepts it."""
    altered = [alteration for example in SCHEMAS[name]["examples"] for alteration in alterations(example)]
    return [(alteration, validator(name).is_valid(alteration.instance)) for alteration in altered]


def altered_fields(name, kind, *, accepted):
    return {change.field for change, valid in verdicts(name) if change.kind == kind and valid == accepted}
