"""A request and a reply, in terms that every wire shares. A request may hold anything, so reading one never fails."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from ...evidence.served import Counts, WireName

Json = dict[str, Any]

CREATED = 1_750_000_000  # fixed, so that a program that prints it prints the same each time


class Question(Struct, frozen=True, kw_only=True):
    tools: dict[str, Any]  # the schema of each tool that the reply may call
    called: frozenset[str]  # the tools that the model has called since it last answered in text
    forced_tool: str | None  # the reply must call this one
    requires_tool: bool  # the reply must call one, whichever
    output_schema: Any  # of the text, if that must be JSON
    latest: Any  # the last message
    continues: str | None = None  # the id of an earlier reply that stands for the history


class ToolCall(NamedTuple):
    name: str
    arguments: Json


class Reply(Struct, frozen=True, kw_only=True):
    id: str
    model: str
    content: str | ToolCall
    counts: Counts | None

    @property
    def call_id(self) -> str:
        return f"call_{self.id}"

    @property
    def text(self) -> str:
        """What is streamed: the text, or the arguments of the call."""
        return self.content if isinstance(self.content, str) else json.dumps(self.content.arguments)

    @property
    def pieces(self) -> tuple[str, str]:
        half = len(self.text) // 2
        return self.text[:half], self.text[half:]


class Wire(NamedTuple):
    name: WireName
    question: Callable[[Json], Question]
    whole: Callable[[Json, Reply], Json]
    events: Callable[[Json, Reply], Iterator[bytes]]  # the second half holds the end, and the final counts
    counts_reported: Callable[[Json, Counts], tuple[Counts, ...]]  # in order, by a reply to this request


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *keys: str) -> str | None:
    found = at(value, *keys)
    return found if isinstance(found, str) else None


def objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def schemas_of(tools: Iterable[Any], key: str) -> dict[str, Any]:
    return {name: tool.get(key) for tool in tools if (name := text_at(tool, "name"))}


def called_since_text(replies: Iterable[Iterable[Any]]) -> frozenset[str]:
    """Takes the tool calls of each earlier reply."""
    called: set[str] = set()
    for calls in replies:
        names = {name for call in calls if (name := text_at(call, "name"))}
        called = called | names if names else set()
    return frozenset(called)


def output_schema(output_format: Any, *keys: str) -> Any:
    """`keys` lead to the schema."""
    return {"type": "object"} if at(output_format, "type") == "json_object" else at(output_format, *keys)


def event(data: Json) -> bytes:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()
