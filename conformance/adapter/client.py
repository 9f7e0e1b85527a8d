"""The runner's side of the protocol: one command at a time, and a diagnosis for every way that it can go wrong."""

from __future__ import annotations

import codecs
import json
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn, TypeVar

import msgspec
from msgspec import structs

from corteza_ref.format.lines import LimitError, MalformedError, parse_json

from ..evidence.fragments import object_or_none
from ..faults.subject import Subject
from ..model.results import Problem
from ..wording import clip, ending
from . import protocol
from .pipes import FloodError, Pipes
from .protocol import Hello, Message
from .watchers import watcher

_MAX_EFFECTS = 100
_GRACE_SECONDS = 2.0
_QUOTED_CHARS = 300
_STDERR_LINES = 20
_NOISE_LINES = 5
_SHOWN_BYTES = 2000
_POLL_SECONDS = 0.25

T = TypeVar("T")

# The ways in which an adapter can be broken, each with a next step.
HINTS = {
    "adapter-not-started": "Give the adapter's command after `--`, as you would type it in this folder.",
    "adapter-exited": "Keep answering until stdin ends, and then exit with status 0. Its stderr may say why it left.",
    "adapter-no-flush": "Flush stdout after every message, and read stdin a line at a time rather than to its end.",
    "adapter-no-newline": "End every message with LF.",
    "adapter-hang": "Answer every command with a flushed line. If it is only slow, raise --start-timeout or "
    "--step-timeout.",
    "adapter-noise": "Stdout is for messages alone, one JSON object a line. Send logs and notices to stderr.",
    "adapter-flood": "Send one message for each command or effect, and keep logging short.",
    "adapter-wrong-id": "Copy the command's `id` into its answer and its effects, and answer each command once.",
    "adapter-bad-message": "Compare the message with docs/adapter-protocol.md and schemas/adapter/.",
}

_BANNER_HINT = (
    "That is the launcher's banner, and not the adapter's. Silence it with -s (--silent), as in `npm run -s adapter`, "
    "or start the adapter directly."
)
_BANNER = re.compile(rb"> \S|yarn run v")  # npm and pnpm echo the script's name and command after a `>`


class AdapterError(Exception):
    """The adapter broke the protocol, so its writer cannot be judged."""

    def __init__(self, code: str, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.problem = Problem(code, message, HINTS[code], stderr)


class Client:
    """While the adapter is silent, `on_silence` is told for how many seconds. It may raise to end the wait."""

    def __init__(
        self, subject: Subject, step_timeout: float, on_silence: Callable[[float], None] = lambda seconds: None
    ) -> None:
        self._on_silence = on_silence
        self.conversation: list[bytes] = []
        self._subject = subject
        self._pipes = Pipes(subject.stdin, subject.stdout, subject.stderr, partial(watcher().passed, subject.pid))
        self._step_timeout = step_timeout
        self._profiles: tuple[str, ...] = ("core",)
        self._id = 0
        self._command = "hello"

    @property
    def stderr(self) -> str:
        return self._pipes.stderr.decode(errors="replace")

    def greet(self, timeout: float) -> Hello:
        answer = self.call({"cmd": "hello", "protocol": protocol.VERSION}, timeout=timeout)
        if "error" in answer:
            raise self._diagnosis("adapter-bad-message", f"The adapter refused the hello: {answer['error']}")
        hello = msgspec.convert(answer["result"], Hello)
        if flaw := protocol.flaw_in_hello(hello):
            raise self._diagnosis("adapter-bad-message", f"The answer to `hello` is not valid: {flaw}")
        self._profiles = hello.profiles
        return hello

    def call(
        self, command: Message, perform: Callable[[str], Message] | None = None, *, timeout: float | None = None
    ) -> Message:
        """Send a command, perform the effects that it asks for, and return its `result` or `error` message."""
        self._id += 1
        self._command = command["cmd"]
        self._send(command)
        for _ in range(_MAX_EFFECTS):
            message = self._receive(timeout or self._step_timeout)
            if "result" in message and (flaw := protocol.flaw_in_result(command, message["result"], self._profiles)):
                raise self._diagnosis("adapter-bad-message", f"The answer to `{self._command}` is not valid: {flaw}")
            if "effect" not in message:
                return message
            if perform is None:
                raise self._diagnosis(
                    "adapter-bad-message", f"`{self._command}` has no effects, but the adapter asked for one."
                )
            self._send({"outcome": perform(message["effect"])})
        raise self._diagnosis(
            "adapter-flood", f"The adapter asked for over {_MAX_EFFECTS} effects in one `{self._command}`."
        )

    def finish(self) -> None:
        """End stdin, and expect a quiet exit."""
        self._pipes.close_stdin()
        try:
            status = self._wait(self._subject.wait, self._step_timeout)
        except TimeoutError:
            raise self._diagnosis(
                "adapter-hang", f"The adapter still ran {self._step_timeout:g} s after its stdin ended."
            ) from None
        self._subject.wait_for_descendants(_GRACE_SECONDS)
        self.drain()
        if status != 0:
            raise self._diagnosis("adapter-exited", f"The adapter {ending(status)} when its stdin ended.")
        if extra := self._late_line(0) or bytes(self._pipes.unterminated):
            raise self._diagnosis("adapter-noise", f"The adapter printed this after its last answer: {_quoted(extra)}")

    def drain(self) -> None:
        self._pipes.drain(_GRACE_SECONDS)

    def _send(self, message: Message) -> None:
        # A lone surrogate cannot be UTF-8; this spells it as the JSON escape.
        line = json.dumps({"id": self._id, **message}, ensure_ascii=False).encode(errors="backslashreplace")
        self.conversation.append(b"> " + line[:_SHOWN_BYTES])
        self._pipes.write_line(line)

    def _wait(self, get: Callable[[float], T], timeout: float) -> T:
        started = time.monotonic()
        while (left := started + timeout - time.monotonic()) > 0:
            with suppress(TimeoutError, subprocess.TimeoutExpired):
                return get(min(left, _POLL_SECONDS))
            self._on_silence(time.monotonic() - started)
        raise TimeoutError

    def _receive(self, timeout: float) -> Message:
        try:
            line = self._wait(self._pipes.read_line, timeout)
        except TimeoutError:
            self._diagnose_silence(timeout)
        except FloodError as flood:
            raise self._diagnosis("adapter-flood", f"The adapter wrote {flood}.") from None
        if line is None:
            self._diagnose_exit()
        line = line.removeprefix(codecs.BOM_UTF8)
        self.conversation.append(b"< " + line[:_SHOWN_BYTES])
        try:
            message = parse_json(line)
        except LimitError as error:
            raise self._diagnosis("adapter-flood", f"The answer to `{self._command}` was not read: {error}.") from None
        except MalformedError:
            message = None
        if not isinstance(message, dict) or not message.keys() & {"id", "result", "error", "effect"}:
            self._diagnose_noise(line)
        if message.get("id") != self._id:
            raise self._diagnosis(
                "adapter-wrong-id", f"`{self._command}` had the id {self._id}, but then came {_quoted(line)}"
            )
        if flaw := protocol.flaw_in_message(message):
            raise self._diagnosis("adapter-bad-message", f"{_quoted(line)} is no answer to `{self._command}`: {flaw}")
        return message

    def _diagnose_noise(self, line: bytes) -> NoReturn:
        """A launcher's banner may open with a blank line, so what follows is shown too."""
        lines = [line]
        while len(lines) < _NOISE_LINES and (later := self._late_line(_POLL_SECONDS)) is not None:
            if object_or_none(later) is not None:
                break
            lines.append(later)
        self.conversation += [b"< " + each[:_SHOWN_BYTES] for each in lines[1:]]
        shown = ", ".join(_quoted(each) for each in lines if each.strip()) or _quoted(line)
        error = self._diagnosis("adapter-noise", f"Awaiting the answer to `{self._command}`, stdout had {shown}")
        if self._command == "hello" and any(map(_BANNER.match, lines)):
            error.problem = structs.replace(error.problem, hint=_BANNER_HINT)
        raise error

    def _diagnose_silence(self, timeout: float) -> NoReturn:
        self._diagnose_unterminated()
        self._pipes.close_stdin()  # an adapter that buffers its output gives it up when it exits
        if self._late_line(_GRACE_SECONDS):
            raise self._diagnosis(
                "adapter-no-flush", f"The answer to `{self._command}` came only once stdin was closed."
            )
        self._diagnose_unterminated()
        raise self._diagnosis("adapter-hang", f"The adapter gave no answer to `{self._command}` in {timeout:g} s.")

    def _diagnose_exit(self) -> NoReturn:
        try:
            how = ending(self._subject.wait(_GRACE_SECONDS))
        except subprocess.TimeoutExpired:
            how = "closed its stdout"
        self.drain()
        if not self._subject.killed:
            self._diagnose_unterminated()
        raise self._diagnosis("adapter-exited", f"The adapter {how} before it answered `{self._command}`.")

    def _diagnose_unterminated(self) -> None:
        rest = bytes(self._pipes.unterminated).removeprefix(codecs.BOM_UTF8)
        if object_or_none(rest) is not None:
            raise self._diagnosis(
                "adapter-no-newline", f"The answer to `{self._command}` has no LF at its end: {_quoted(rest)}"
            )
        if rest and not rest.startswith(b"{"):
            raise self._diagnosis(
                "adapter-noise", f"Awaiting the answer to `{self._command}`, stdout had {_quoted(rest)}"
            )

    def _late_line(self, timeout: float) -> bytes | None:
        try:
            return self._pipes.read_line(timeout)
        except (TimeoutError, FloodError):
            return None

    def _diagnosis(self, code: str, message: str) -> AdapterError:
        last_lines = self.stderr.splitlines()[-_STDERR_LINES:]
        return AdapterError(code, message, "\n".join(clip(line, _QUOTED_CHARS) for line in last_lines))


def _quoted(line: bytes) -> str:
    return f"`{clip(line.decode(errors='replace'), _QUOTED_CHARS)}`" if line.strip() else "a blank line"
