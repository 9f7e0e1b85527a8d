"""The published schemas, loaded offline, and plain words for what breaks them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

BASE_URI = "https://corteza-conformance.invalid/schemas/"

_DEMANDS = {
    "type": "of type {}",
    "enum": "one of {}",
    "const": "{}",
    "pattern": "text that matches {}",
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "text of at least {} characters",
    "maxLength": "text of at most {} characters",
    "minItems": "an array of at least {} items",
    "maxItems": "an array of at most {} items",
}


class Violation(Struct, frozen=True):
    """One way in which a value breaks a schema. `where` is a path such as `manifest.messages[2].hash`."""

    where: str
    message: str
    expected: str
    found: str

    def sentence(self, subject: str) -> str:
        return f"In this {subject}, {self.message}."


@cache
def load_schema(name: str) -> dict[str, Any]:
    """Read a file under `schemas/`, such as `events/gap.json`. The result is shared: do not change it."""
    from importlib.resources import files

    schema: dict[str, Any] = json.loads(files("corteza_conformance.schemas").joinpath(name).read_bytes())
    return schema


@cache
def validator(name: str) -> Validator:
    """Give a validator for a schema file, or for a part of one: `common.json#/$defs/usage`."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    kind = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    made: Validator = kind({"$ref": BASE_URI + name}, registry=Registry(retrieve=_retrieve))  # type: ignore[call-arg]
    return made


@cache
def _retrieve(uri: str) -> Any:
    from referencing.jsonschema import DRAFT202012

    schema = load_schema(uri.removeprefix(BASE_URI))
    # On meeting `$schema`, jsonschema would go back to its stock validator.
    return DRAFT202012.create_resource({key: value for key, value in schema.items() if key != "$schema"})


def _pattern(_: Validator, pattern: str, instance: object, schema: object) -> Iterator[ValidationError]:
    """JSON Schema's `$` is ECMA-262's, which unlike Python's does not match before a final newline."""
    from jsonschema import ValidationError

    if isinstance(instance, str) and not re.search(re.sub(r"(?<!\\)\$$", r"\\Z", pattern), instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def violation(name: str, instance: Any) -> Violation | None:
    """Explain the first way in which a value breaks the named schema."""
    error = next(validator(name).iter_errors(instance), None)
    return None if error is None else _explain(error)


def _explain(error: ValidationError) -> Violation:
    keyword: Any = error.validator
    demand: Any = error.validator_value
    path = list(error.absolute_path)
    if keyword == "required":
        where = _dotted([*path, next(key for key in demand if key not in error.instance)])  # type: ignore[operator]
        return Violation(where, f"`{where}` is missing", "a value", "no such key")
    if keyword in ("anyOf", "oneOf") and error.context:
        mistyped = [cause for cause in error.context if cause.validator == "type" and not cause.relative_path]
        ruled_out = {cause.relative_schema_path[0] for cause in mistyped}
        for cause in error.context:
            if cause.relative_schema_path[0] not in ruled_out:
                return _explain(cause)
        keyword, demand = "type", list(dict.fromkeys(str(cause.validator_value) for cause in mistyped))
    where = _dotted(path)
    subject = f"`{where}`" if where else "the value"
    # The value keeps its key, by which redaction knows a secret.
    found = json.dumps({path[-1]: error.instance} if path else error.instance, ensure_ascii=False)
    if keyword not in _DEMANDS:
        return Violation(where, f"{subject} is invalid: {error.message}", f"{keyword}: {json.dumps(demand)}", found)
    expected = _DEMANDS[keyword].format(_spelt(keyword, demand))
    examples = error.schema.get("examples") if keyword == "pattern" and isinstance(error.schema, dict) else None
    demanded = f"written like {examples[0]}" if examples else expected
    return Violation(where, f"{subject} must be {demanded}", expected, found[1:-1] if path else found)


def _spelt(keyword: str, demand: Any) -> str:
    if keyword in ("type", "pattern"):
        return demand if isinstance(demand, str) else " or ".join(demand)
    return ", ".join(map(json.dumps, demand)) if keyword == "enum" else json.dumps(demand)


def _dotted(path: list[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
