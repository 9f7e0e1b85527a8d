"""The published schemas, in the equivalent forms that suit the peers best."""

from typing import Any

from corteza_conformance.evidence.codegen import Compiler, Schema
from corteza_conformance.evidence.records import TYPES
from corteza_conformance.evidence.schemas import load_schema


def event_schemas() -> dict[str, Schema]:
    """A schema for each event type, with every `$ref` inlined and every `allOf` merged."""
    compiler = Compiler(load_schema)
    files = {name: f"events/{name}.json" for name in TYPES}
    return {name: _standard(compiler.flatten(load_schema(file), file)) for name, file in files.items()}


def first_match_schema(types: list[str]) -> Schema:
    """A record of one of these types, for validators that would try every branch of a `oneOf`."""
    events = event_schemas()
    chain: Any = False
    for name in reversed(types):
        chain = {"if": {"properties": {"type": {"const": name}}}, "then": events[name], "else": chain}
    return chain


def _standard(flat: Schema) -> Schema:
    """Undo the compiler's own keywords."""
    schema = {key: value for key, value in flat.items() if key not in ("name", "conditions")}
    if "conditions" in flat:
        schema["allOf"] = [{"if": test, "then": demand} for test, demand in flat["conditions"]]
    if "required" in flat:
        schema["required"] = list(dict.fromkeys(flat["required"]))
    if "properties" in flat:
        schema["properties"] = {key: _standard(value) for key, value in flat["properties"].items()}
    if "items" in flat:
        schema["items"] = _standard(flat["items"])
    if "anyOf" in flat:
        schema["anyOf"] = [_standard(branch) for branch in flat["anyOf"]]
    return schema
