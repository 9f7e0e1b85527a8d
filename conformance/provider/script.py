"""What the provider says: the steps of a script, then a call to each named tool, then text."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct

from ..small_files import read_small_file
from .samples import sample
from .wires.common import Question, ToolCall

DEFAULT_TEXT = "This is a test reply."

# Frameworks take structured output through a tool of such a name, which runs nothing.
_OUTPUT_TOOL = re.compile(r"final_(result|answer).*|json")
_MOST_CALLS_OF_A_TOOL = 50  # ends the loop of a program that leaves tool calls out of its history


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
