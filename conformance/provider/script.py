"""What the provider says: the steps of a script, then a call to each named tool, then text."""

from __future__ import annotations

import json
import math
import os
import re
from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct

from ..small_files import read_small_file
from .wires.common import Json, Question, ToolCall, at, objects

DEFAULT_TEXT = "This is a test reply."

# Frameworks take structured output through a tool of such a name, which runs nothing.
_OUTPUT_TOOL = re.compile(r"final_(result|answer).*|json")
_MOST_CALLS_OF_A_TOOL = 50  # ends the loop of a program that leaves tool calls out of its history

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


class ScriptError(ValueError):
    """The message is meant for users."""


class Step(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One reply: `text`, or a call to `tool`, whose `arguments` by default are made from its schema."""

    text: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    when: str = ""  # only for a request whose last message holds this

    def __post_init__(self) -> None:
        if (self.text is None) == (not self.tool) or (self.arguments is not None and not self.tool):
            raise ScriptError("a step has either `text`, or `tool` and perhaps `arguments`")


class Script(Struct, frozen=True, kw_only=True):
    steps: tuple[Step, ...] = ()  # each is given once
    tools: tuple[Step, ...] = ()  # each is called once before an answer, wherever it is offered


def read_steps(path: str | os.PathLike[str]) -> tuple[Step, ...]:
    try:
        return msgspec.json.decode(read_small_file(path).decode("utf-8-sig"), type=tuple[Step, ...])
    except OSError as error:
        raise ScriptError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, RecursionError) as error:
        raise ScriptError(f"{path} is not a JSON array of steps: {error}") from None


def named_tool(word: str) -> Step:
    """From `NAME` or `NAME={JSON arguments}`."""
    name, has_arguments, arguments = word.partition("=")
    try:
        return Step(tool=name, arguments=msgspec.json.decode(arguments, type=dict) if has_arguments else None)
    except (ValueError, RecursionError):
        raise ScriptError(f"{word!r} is neither NAME nor NAME=ARGUMENTS, with a JSON object as arguments") from None


class Speaker:
    """Follows a script through one run of a program. `notes` say where the script and the program do not meet."""

    def __init__(self, script: Script) -> None:
        self._steps = list(script.steps)
        self._tools = script.tools
        self._calls: Counter[str | None] = Counter()
        self._offered: set[str] = set()
        self._required: set[str] = set()

    def content_for(self, question: Question, *, arrives: bool) -> str | ToolCall:
        """A reply that never `arrives` uses no step up, so that a retry is given the same."""
        self._offered.update(question.tools)
        step = self._scripted(question, arrives) or self._tool_to_call(question)
        if step is None:
            self._required.update(question.tools if question.requires_tool else ())
            return DEFAULT_TEXT if question.output_schema is None else json.dumps(sample(question.output_schema))
        if step.tool is None:
            return step.text or ""
        self._calls[step.tool] += 1
        arguments = sample(question.tools.get(step.tool)) if step.arguments is None else step.arguments
        return ToolCall(step.tool, arguments if isinstance(arguments, dict) else {})

    @property
    def notes(self) -> list[str]:
        offered = ", ".join(sorted(self._offered)) or "none"
        notes = [
            f"The tool {step.tool} was never called. The program offers: {offered}."
            for step in self._tools
            if not self._calls[step.tool]
        ]
        if self._required:
            notes.append(f"A request required a tool call. Name one with --tool: {', '.join(sorted(self._required))}.")
        if self._steps:
            notes.append(f"No request came for {len(self._steps)} of the script's steps.")
        return notes

    def _scripted(self, question: Question, arrives: bool) -> Step | None:
        latest = json.dumps(question.latest) if self._steps else ""
        step = next((step for step in self._steps if json.dumps(step.when)[1:-1] in latest), None)
        if step and arrives:
            self._steps.remove(step)
        return step

    def _tool_to_call(self, question: Question) -> Step | None:
        """A tool may have side effects, so it is called only if the user or the request itself names it."""
        if forced := question.forced_tool:
            return next((step for step in self._tools if step.tool == forced), Step(tool=forced))
        for step in self._tools:
            if step.tool in question.tools.keys() - question.called and self._calls[step.tool] < _MOST_CALLS_OF_A_TOOL:
                return step
        outputs = filter(_OUTPUT_TOOL.fullmatch, question.tools if question.requires_tool else ())
        return next((Step(tool=name) for name in outputs), None)


def sample(schema: Any) -> Any:
    """A small value that fits a JSON Schema, for tool arguments and structured output. Patterns are not followed."""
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
