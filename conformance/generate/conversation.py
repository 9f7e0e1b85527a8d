"""A conversation that grows, as request bodies on its model's wire."""

from __future__ import annotations

from typing import Any, NamedTuple

from corteza_ref.audit.encoding import to_json

from .models import Model

TOOLS = {"read_file": "path", "grep": "pattern", "bash": "command", "run_r": "code", "web_search": "query"}
LONG_CONVERSATION = 10

Json = dict[str, Any]


class Errand(NamedTuple):
    """What a model asks of a tool, and what the tool prints."""

    tool: str
    arguments: Json
    output: str


def _tool_schemas(wire: str) -> list[Json]:
    key = "input_schema" if wire == "messages" else "parameters"
    tools: list[Json] = [
        {"name": name, key: {"type": "object", "properties": {argument: {"type": "string"}}}}
        for name, argument in TOOLS.items()
    ]
    if wire == "messages":
        return tools
    return [{"type": "function", **(tool if wire == "responses" else {"function": tool})} for tool in tools]


_SCHEMAS = {wire: _tool_schemas(wire) for wire in ("messages", "responses", "chat_completions")}


class Conversation:
    """With no system prompt it has no tool schemas either."""

    def __init__(self, wire: str, system: str | None) -> None:
        self.wire = wire
        self.system = system
        self.tools = _SCHEMAS[wire] if system else None
        self.restart()

    def restart(self) -> None:
        self._messages: list[Json] = []
        self._results: dict[str, tuple[Errand, str]] = {}  # by call id, until the next request
        self._cached_tokens = 0
        self._fresh_tokens = 600 if self.system else 8

    @property
    def is_long(self) -> bool:
        return len(self._messages) >= LONG_CONVERSATION

    def say(self, role: str, text: str) -> None:
        self._messages.append({"role": role, "content": text})
        self._fresh_tokens += len(text) // 3 + 4

    def report_call(self, errand: Errand, result: str) -> None:
        self._results[f"call_{len(self._messages)}_{len(self._results)}"] = (errand, result)
        self._fresh_tokens += len(result) // 3 + 40

    def consume(self) -> tuple[int, int]:
        """Give the fresh and the cached tokens of a request, after which the provider has cached them all."""
        fresh, cached = self._fresh_tokens, self._cached_tokens
        self._fresh_tokens, self._cached_tokens = 4, fresh + cached
        return fresh, cached

    def body(self, model: Model) -> Json:
        if self._results:
            self._messages += _call_messages(self.wire, self._results)
            self._results = {}
        if self.system is None:
            return {"model": model.name, "input" if self.wire == "responses" else "messages": self._messages}
        shared = {"model": model.name, "tools": self.tools, "stream": True}
        if self.wire == "messages":
            return {**shared, "max_tokens": 4096, "system": self.system, "messages": self._messages}
        if self.wire == "responses":
            return {**shared, "instructions": self.system, "input": self._messages}
        return {**shared, "messages": [{"role": "system", "content": self.system}, *self._messages]}


def _call_messages(wire: str, results: dict[str, tuple[Errand, str]]) -> list[Json]:
    """Give the calls that one reply made, and their results."""
    if wire == "messages":
        uses = [
            {"type": "tool_use", "id": key, "name": it.tool, "input": it.arguments} for key, (it, _) in results.items()
        ]
        replies = [{"type": "tool_result", "tool_use_id": key, "content": text} for key, (_, text) in results.items()]
        return [{"role": "assistant", "content": uses}, {"role": "user", "content": replies}]
    functions = {
        key: {"name": it.tool, "arguments": to_json(it.arguments).decode()} for key, (it, _) in results.items()
    }
    if wire == "responses":
        return [
            *({"type": "function_call", "call_id": key, **function} for key, function in functions.items()),
            *({"type": "function_call_output", "call_id": key, "output": text} for key, (_, text) in results.items()),
        ]
    calls = [{"id": key, "type": "function", "function": function} for key, function in functions.items()]
    return [
        {"role": "assistant", "tool_calls": calls},
        *({"role": "tool", "tool_call_id": key, "content": text} for key, (_, text) in results.items()),
    ]
