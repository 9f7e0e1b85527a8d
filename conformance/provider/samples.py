"""A small value that fits a JSON Schema, for tool arguments and structured output. Patterns are not followed."""

from __future__ import annotations

import math
from typing import Any

from .wires.common import Json, at, objects

_FULL_DEPTH = 6  # below this, arrays are empty and nullable values are null, so that a recursive schema ends
_MOST_VALUES = 10_000
_MOST_DEPTH = 50

_FORMATS = {
    "date": "2026-01-02",
    "date-time": "2026-01-02T03:04:05Z",
    "time": "03:04:05Z",
    "duration": "PT1M",
    "email": "test@example.invalid",
    "hostname": "example.invalid",
    "ipv4": "127.0.0.1",
    "ipv6": "::1",
    "uri": "https://example.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def sample(schema: Any) -> Any:
    return _Sampler(schema).value(schema, 0)


class _Sampler:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._left = _MOST_VALUES

    def value(self, schema: Any, depth: int) -> Any:
        self._left -= 1
        if not isinstance(schema, dict) or self._left < 0 or depth > _MOST_DEPTH:
            return None
        if "const" in schema:
            return schema["const"]
        if choices := _list(schema.get("enum")):
            return choices[0]
        if isinstance(target := schema.get("$ref"), str):
            return self.value(at(self._root, *target.split("/")[1:]), depth + 1)
        if options := objects(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
            return self.value(min(options, key=lambda option: _is_unwanted(option.get("type"), depth)), depth + 1)
        types = _list(schema.get("type")) or [schema.get("type", "object" if "properties" in schema else "string")]
        return self._of_type(min(types, key=lambda kind: _is_unwanted(kind, depth)), schema, depth + 1)

    def _of_type(self, kind: Any, schema: Json, depth: int) -> Any:
        match kind:
            case "object":
                names = [name for name in _list(schema.get("required")) if isinstance(name, str)]
                return {name: self.value(at(schema, "properties", name) or {}, depth) for name in names}
            case "array":
                length = _within(int(depth < _FULL_DEPTH), schema, "minItems", "maxItems")
                items = _list(schema.get("prefixItems")) or [schema.get("items", {})] * min(int(length), self._left)
                return [self.value(item, depth) for item in items]
            case "string":
                length = min(int(_within(4, schema, "minLength", "maxLength")), _MOST_VALUES)
                return _FORMATS.get(str(schema.get("format")), "test".ljust(length, "x")[:length])
            case "integer" | "number":
                return _number(schema, whole=kind == "integer")
        return False if kind == "boolean" else None


def _is_unwanted(kind: Any, depth: int) -> bool:
    return bool(kind == "null") == (depth < _FULL_DEPTH)


def _number(schema: Json, *, whole: bool) -> float:
    above, below = _bound(schema, "exclusiveMinimum", -math.inf), _bound(schema, "exclusiveMaximum", math.inf)
    value = _within(1, schema, "minimum", "maximum")
    if not above < value < below:
        low, high = max(above, _bound(schema, "minimum", above)), min(below, _bound(schema, "maximum", below))
        value = low + 1 if high == math.inf else high - 1 if low == -math.inf else (low + high) / 2
    return math.ceil(value) if whole else value


def _within(value: float, schema: Json, least: str, most: str) -> float:
    return min(max(value, _bound(schema, least, value)), _bound(schema, most, math.inf))


def _bound(schema: Json, key: str, otherwise: float) -> float:
    bound = schema.get(key)
    return bound if isinstance(bound, int | float) and abs(bound) < 2**63 else otherwise


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
