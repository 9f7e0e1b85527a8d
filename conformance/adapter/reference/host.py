"""The adapter's side of the pipe, and all that it has handles to."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from corteza_ref import Condition, Turn, Writer

if TYPE_CHECKING:
    from corteza_ref import Attempt, Dispatch, Job, Journal, ToolCall

Message = dict[str, Any]
Handler = Callable[["Host", Message], Message | None]


class Host:
    def __init__(self) -> None:
        self.writers: dict[str, Writer] = {}
        self.turns: dict[str, Turn] = {}
        self.attempts: dict[str, Attempt] = {}
        self.calls: dict[str, ToolCall] = {}
        self.dispatches: dict[str, Dispatch] = {}
        self.jobs: dict[str, Job] = {}
        self.journals: dict[str, Journal] = {}
        self._command_id = 0

    def next_command(self) -> Message | None:
        line = sys.stdin.buffer.readline()
        if not line:
            return None
        command: Message = json.loads(line)
        self._command_id = command["id"]
        return command

    def send(self, **message: object) -> None:
        print(json.dumps({"id": self._command_id, **message}), flush=True)

    def perform(self, effect: str) -> Message:
        """Have the runner perform an effect, and wait for its outcome."""
        self.send(effect=effect)
        outcome: Message = json.loads(sys.stdin.buffer.readline())["outcome"]
        return outcome


def given(command: Message, *names: str) -> Message:
    """The options that a command sets. The library's own defaults are under test for the rest."""
    return {name: command[name] for name in names if name in command}


def may_fail(*errors: type[Exception]) -> Callable[[Handler], Handler]:
    """For a command whose failure the host is meant to see, and so is a result."""

    def decorate(handler: Handler) -> Handler:
        def guarded(host: Host, command: Message) -> Message | None:
            try:
                return handler(host, command)
            except errors as error:
                return {"failed": str(error)}

        return guarded

    return decorate


def scripted_condition(message: Message) -> Condition:
    """The error or interrupt that a command or an outcome describes."""
    interrupted = message["status"] == "interrupted"
    error = message.get("error", {"class": "interrupt" if interrupted else "error"})
    return Condition((error["class"],), error.get("message"), interrupted)
