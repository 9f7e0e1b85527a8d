"""The adapter's side of the pipe, and the writers and turns that it has handles to."""

import json
import sys
from typing import Any

from corteza_ref import Condition, Turn, Writer

Message = dict[str, Any]


class Host:
    def __init__(self) -> None:
        self.writers: dict[str, Writer] = {}
        self.turns: dict[str, Turn] = {}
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


def scripted_condition(message: Message) -> Condition:
    """The error or interrupt that a command or an outcome describes."""
    interrupted = message["status"] == "interrupted"
    error = message.get("error", {"class": "interrupt" if interrupted else "error"})
    return Condition((error["class"],), error.get("message"), interrupted)
