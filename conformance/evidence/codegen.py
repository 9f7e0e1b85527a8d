"""Compiles the event schemas into `records.py`: `python -m corteza_conformance.evidence.codegen`.

The Structs hold all that msgspec can test while decoding. Patterns and conditionals, which it tests slowly or not at
all, go into one function over a batch of records. Whatever this module cannot translate exactly, it refuses.
"""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .patterns import MATCHERS
from .schemas import load_schema

Schema = dict[str, Any]

MAX_INTEGER = 2**63 - 1  # The largest bound that msgspec takes.
_ANNOTATIONS = {"$schema", "$id", "$defs", "$comment", "title", "description", "examples"}
_KEYWORDS = {
    "object": {"properties", "required", "conditions", "name"},
    "array": {"items", "maxItems"},
    "string": {"enum", "const", "minLength", "maxLength", "pattern"},
    "integer": {"enum", "const", "minimum"},
    "number": {"minimum"},
    "boolean": set(),
    "null": set(),
}
_BOUNDS = {"minLength": "min_length", "maxLength": "max_length", "maxItems": "max_length", "minimum": "ge"}
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_HEADER = '''\
# Generated from schemas/ by `python -m corteza_conformance.evidence.codegen`. Do not edit.
# fmt: off
# ruff: noqa: C901, E501, SIM114
"""Typed audit records. A record is valid if it decodes as one of these and `constraints_hold` for it."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from . import patterns
'''


class UnsupportedSchemaError(ValueError):
    """The schemas say something that the generated code would not."""


@dataclass
class Compiler:
    load: Callable[[str], Schema]
    classes: dict[str, str] = field(default_factory=dict)

    def flatten(self, schema: Schema, file: str) -> Schema:
        """Inline every reference and `allOf`, and gather an object's conditionals."""
        own = {key: value for key, value in schema.items() if key not in _ANNOTATIONS}
        parts = [self.flatten(part, file) for part in own.pop("allOf", ())]
        if "$ref" in own:
            parts.append(self._follow(own.pop("$ref"), file))
        if "if" in own:
            own["conditions"] = [(own.pop("if"), own.pop("then"))]
        if "properties" in own:
            own["properties"] = {key: self.flatten(value, file) for key, value in own["properties"].items()}
        if "items" in own:
            own["items"] = self.flatten(own["items"], file)
        if "anyOf" in own:
            own["anyOf"] = [self.flatten(branch, file) for branch in own["anyOf"]]
        merged: Schema = {}
        for part in (*parts, own):
            merged = _merge(merged, part)
        return merged

    def _follow(self, reference: str, file: str) -> Schema:
        target, _, pointer = reference.partition("#")
        file = posixpath.normpath(posixpath.join(posixpath.dirname(file), target)) if target else file
        schema = self.load(file)
        for step in pointer.split("/")[1:]:
            schema = schema[step]
        flat = self.flatten(schema, file)
        return {**flat, "name": posixpath.basename(pointer)} if "properties" in flat else flat

    def annotation(self, schema: Schema) -> str:
        if not schema:
            return "Any"
        if set(schema) == {"anyOf"}:
            kinds = [branch.get("type") for branch in schema["anyOf"]]
            _insist(len(set(kinds)) == len(kinds) and None not in kinds, "anyOf needs branches of distinct types")
            return " | ".join(map(self.annotation, schema["anyOf"]))
        kind = schema.get("type")
        _insist(isinstance(kind, str), f"one `type` is needed beside {sorted(schema)}")
        unknown = set(schema) - {"type"} - _KEYWORDS[str(kind)]
        _insist(not unknown, f"unknown keywords for {kind}: {sorted(unknown)}")
        if kind == "object":
            return self.struct(schema) if len(schema) > 1 else "dict[str, Any]"
        if "enum" in schema or "const" in schema:
            _insist(len(schema) == 2, "enum and const take no other constraint")
            return f"Literal[{json.dumps(_choices(schema))[1:-1]}]"
        base = f"list[{self.annotation(schema.get('items', {}))}]" if kind == "array" else _SCALARS[str(kind)]
        bounds = [f"{name}={schema[keyword]}" for keyword, name in _BOUNDS.items() if keyword in schema]
        if kind == "integer" and bounds:
            bounds.append("le=MAX_INTEGER")
        return f"Annotated[{base}, Meta({', '.join(bounds)})]" if bounds else base

    def struct(self, schema: Schema, tag: str | None = None) -> str:
        _insist("name" in schema, "an object with properties must be a named definition")
        name: str = schema["name"].title().replace("_", "")
        properties, required = schema["properties"], schema.get("required", [])
        _insist(set(required) <= set(properties), f"{name} requires a property that it does not describe")
        options = f', tag_field="type", tag="{tag}"' if tag else ""
        lines = [f"class {name}(Struct, kw_only=True, gc=False, omit_defaults=True{options}):"]
        for key, value in properties.items():
            if not (tag and key == "type"):
                default = "" if key in required else " = None" if _is_nullable(value) else " | UnsetType = UNSET"
                lines.append(f"    {key}: {self.annotation(value)}{default}")
        text = "\n".join(lines)
        _insist(self.classes.setdefault(name, text) == text, f"two different definitions are named {name}")
        return name

    def fine_print(self, schema: Schema, value: str, *, narrow: bool = False) -> Iterator[str]:
        """Yield the statements that test what `value`'s type does not. `narrow` if it may be of another type."""
        for branch in schema.get("anyOf", ()):
            yield from self.fine_print(branch, value, narrow=True)
        body: list[str] = []
        if "pattern" in schema:
            _insist(schema["pattern"] in MATCHERS, f"patterns.py has no matcher for {schema['pattern']}")
            body.append(f"{MATCHERS[schema['pattern']].__name__.removeprefix('are_')}.append({value})")
        if "items" in schema:
            item = f"{value.rpartition('.')[2]}_item"
            body += _block(f"for {item} in {value}:", list(self.fine_print(schema["items"], item)))
        for key, member in schema.get("properties", {}).items():
            body += self.fine_print(member, f"{value}.{key}", narrow=key not in schema.get("required", ()))
        for condition, consequence in schema.get("conditions", ()):
            body += [f"if {_breach(schema, condition, consequence, value)}:", "    return False"]
        if body and narrow:
            kind = self.struct(schema) if "name" in schema else "list" if "items" in schema else "str"
            body = _block(f"if type({value}) is {kind}:", body)
        yield from body


def _insist(holds: bool, message: str) -> None:
    if not holds:
        raise UnsupportedSchemaError(message)


def _merge(first: Schema, second: Schema) -> Schema:
    merged = {**first, **second}
    for key in first.keys() & second.keys():
        if key == "properties":
            merged[key] = {
                name: _merge(first[key].get(name, {}), second[key].get(name, {})) for name in first[key] | second[key]
            }
        elif key in ("required", "conditions"):
            merged[key] = first[key] + second[key]
        else:
            _insist(key == "name" or first[key] == second[key], f"two parts of one schema disagree on {key}")
    return merged


def _choices(schema: Schema) -> list[Any]:
    return list(schema["enum"]) if "enum" in schema else [schema["const"]]


def _is_nullable(schema: Schema) -> bool:
    return not schema or {"type": "null"} in schema.get("anyOf", ())


def _block(head: str, body: list[str]) -> list[str]:
    return [head, *(f"    {line}" for line in body)] if body else []


def _breach(schema: Schema, condition: Schema, consequence: Schema, value: str) -> str:
    """Translate "if this field has one of these values, those fields are present, or null" into its negation."""
    _insist(set(condition) == {"required", "properties"} == set(consequence) | {"required"}, "unknown form of `if`")
    _insist(condition["required"] == list(condition["properties"]), "`if` must require what it tests")
    ((key, test),) = condition["properties"].items()
    _insist(set(test) - _ANNOTATIONS in ({"const"}, {"enum"}), "`if` may test only const or enum")
    required = consequence.get("required", [])
    _insist(set(required) <= set(consequence["properties"]), "`then` must describe what it requires")
    breaches = []
    for name, demand in consequence["properties"].items():
        member, kind = schema["properties"][name], demand.get("type")
        _insist(set(demand) - _ANNOTATIONS <= {"type"}, "`then` may only require a field or narrow its type")
        kinds = [branch["type"] for branch in member.get("anyOf", ())]
        if name in required and not kind and not _is_nullable(member):
            breaches.append(f"{value}.{name} is UNSET")
        else:
            _insist(kinds == [kind, "null"] if name in required else kind == "null" and kind in kinds, "unknown `then`")
            breaches.append(f"{value}.{name} is {'' if name in required else 'not '}None")
    choices = [json.dumps(choice) if isinstance(choice, str) else repr(choice) for choice in _choices(test)]
    tested = (
        f"in ({', '.join(choices)})"
        if len(choices) > 1
        else f"{'==' if choices[0][0] == chr(34) else 'is'} {choices[0]}"
    )
    return f"{value}.{key} {tested} and " + (breaches[0] if len(breaches) == 1 else f"({' or '.join(breaches)})")


def generate(load: Callable[[str], Schema] = load_schema) -> str:
    compiler = Compiler(load)
    shared, *branches = load("record.json")["allOf"]
    envelope = compiler.flatten(shared, "record.json")
    compiler.annotation(envelope)
    common = list(compiler.fine_print(envelope, "record"))
    names, body = {}, list(common)
    for branch in branches:
        tag, file = branch["if"]["properties"]["type"]["const"], branch["then"]["$ref"]
        event = {**compiler.flatten(load(file), file), "name": tag}
        _insist(set(event) - _KEYWORDS["object"] == {"type"}, f"unknown keywords in {file}: {sorted(event)}")
        names[tag] = compiler.struct(event, tag)
        own = [line for line in compiler.fine_print(event, "record") if line not in common]
        body += _block(f"{'if' if body == common else 'elif'} type(record) is {names[tag]}:", own)
    lists = [matcher.__name__.removeprefix("are_") for matcher in MATCHERS.values()]
    function = [
        '"""Whether all of these records keep to their schemas\' patterns and conditionals."""',
        *(f"{name}: list[str] = []" for name in lists),
        *_block("for record in records:", body),
        "return " + " and ".join(f"patterns.are_{name}({name})" for name in lists),
    ]
    tags = "\n".join(["TYPES = {", *(f'    "{tag}": {name},' for tag, name in names.items()), "}"])
    sections = [
        f"{_HEADER}\nMAX_INTEGER = {MAX_INTEGER}",
        *compiler.classes.values(),
        f"Record = {' | '.join(names.values())}\n{tags}",
        "\n".join(_block("def constraints_hold(records: Iterable[Record | Envelope]) -> bool:", function)),
    ]
    return "\n\n\n".join(sections) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("records.py").write_text(generate(), encoding="utf-8")
