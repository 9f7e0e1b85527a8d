"""One turn of the script. Each step is played through the writer, and its meaning is kept for the answers."""

from __future__ import annotations

from typing import Any, NamedTuple

from corteza_ref.audit.conditions import Condition
from corteza_ref.audit.lineage import TurnResult
from corteza_ref.audit.requests import Attempt, Request
from corteza_ref.audit.tools import ToolCall
from corteza_ref.audit.turn import Status

from .conversation import TOOLS, Conversation, Errand
from .generator import Session
from .models import Model, Usage, Work, add_up

PREVIEW_CHARS = 400
INTERRUPT = Condition(("interrupt", "condition"), interrupted=True)
ALLOW = {"approval": "allow", "model": "cloud", "reason": "default policy"}

_FIXED_ERRAND = Errand("grep", {"pattern": "TODO"}, "No matches.")
_TOOL_NAMES = tuple(TOOLS)
_STOP_REASONS = {"messages": ("end_turn", "tool_use"), "responses": ("completed", "completed")}


def error(message: str) -> Condition:
    return Condition(("simpleError", "error", "condition"), message)


class Call(NamedTuple):
    span: ToolCall
    errand: Errand


class HostTurn:
    """`status` and `usage` are what the turn's `turn_end` holds. A fault that alters the record alters them too."""

    def __init__(self, session: Session, model: Model | None = None, *, observed: bool = True, **labels: Any) -> None:
        generator = self.generator = session.generator
        self.session = session
        self.model = self._first_model = model or session.model
        self.status: str | None = None
        self.usage: Usage | None = None
        self.billed: list[Usage] = []  # every reply that had usage
        self.written: list[Usage] = []  # those of them that reached the stream
        self._observed = observed
        self._is_complete = observed
        self._rng, self._clock, self._minimal = generator.rng, generator.clock, generator.shape.minimal
        self.conversation = session.conversation
        if labels.get("parent") or self.model.wire != self.conversation.wire:
            self.conversation = Conversation(self.model.wire, self.conversation.system)
        self.span = session.writer.turn(
            provider=self.model.provider, model=self.model.name, request_callback=observed, **labels
        )
        if generator.is_healthy:
            self.span.captures = session.bulk_captures
        session.turns_left -= 1
        generator.turns_begun += 1
        generator.on_settling.append(self._answer)

    def _answer(self) -> None:
        turn, model = self.span, self._first_model
        labels = {"turn_id": turn.id, "stream": self.session.buffer.path, "role": turn.role, "job_id": turn.job_id}
        self.generator.answers.turn(
            {**labels, "provider": model.provider, "model": model.name}, self.status, self.usage
        )

    def configure(self) -> None:
        settings = {"provider": self.model.provider, "model": self.model.name, "max_turns": 20}
        self.span.configure(settings, system=self.conversation.system, tools=self.conversation.tools)

    def prompt(self) -> None:
        if self._minimal or self.conversation.is_long:
            self.conversation.restart()
        self.conversation.say("user", "Hello." if self._minimal else self._words(3))

    def _words(self, most_sentences: int) -> str:
        return self.session.voice.sentences(self._rng.between(1, most_sentences))

    def request(self) -> Request:
        return self.span.request(provider=self.model.provider, model=self.model.name, wire=self.model.wire)

    def send(self, request: Request | None = None) -> Attempt:
        attempt = (request or self.request()).attempt(self.conversation.body(self.model))
        self._clock.wait(300, 9000)
        return attempt

    def reply(self, attempt: Attempt, *, final: bool = True, work: Work | None = None) -> None:
        rng, model = self._rng, self.model
        reasoning = rng.between(0, 900) if model.price and rng.chance(0.4) else 0
        raw, usage = model.bill(work or Work(*self.conversation.consume(), rng.between(12, 700), reasoning))
        attempt.end(
            raw_usage=raw,
            reported_model=model.served_as,
            response_id=f"resp_{rng.hex(12)}",
            stop_reason=_STOP_REASONS.get(model.wire, ("stop", "tool_calls"))[not final],
            http_status=200,
            response_headers={"x-request-id": f"req_{rng.hex(12)}"},
        )
        self.billed.append(usage)
        if self._observed:
            self.written.append(usage)
        else:
            self.span.checkpoint(usage.fields())
        if final and not self._minimal:
            self.conversation.say("assistant", self._words(5))

    def ask(self, *, final: bool = True) -> None:
        self.reply(self.send(), final=final)

    def no_usage(self, attempt: Attempt, outcome: int | Condition, *, cancelled: bool = False) -> None:
        """End an attempt with an HTTP status or a raised condition, and no counts."""
        self._is_complete = False
        if isinstance(outcome, Condition):
            attempt.fail(outcome)
        else:
            attempt.end(http_status=outcome, cancelled=cancelled)

    def lose(self, *, usage: bool) -> None:
        """Note that a record of the last attempt never reached the stream, and whether it held the usage."""
        self._is_complete = False
        if usage:
            self.written.pop()

    def call(self, tool: str | None = None) -> Call:
        errand = _FIXED_ERRAND if self._minimal else self._errand(tool)
        return Call(self.span.tool_call(errand.tool, errand.arguments), errand)

    def _errand(self, tool: str | None) -> Errand:
        """Agents often read the same file, or run the same command, again."""
        recent = self.session.errands
        if recent and tool is None and self._rng.chance(0.4):
            return self._rng.pick(recent)
        tool = tool or self._rng.pick(_TOOL_NAMES)
        recent.append(Errand(tool, {TOOLS[tool]: self.session.voice.word()}, self._words(12)))
        return recent[-1]

    def run(self, call: Call, output: str | None = None, *, success: bool = True) -> None:
        call.span.start()
        self._clock.wait(2, 1500)
        self.conclude(call, output or call.errand.output, success=success)

    def conclude(self, call: Call, output: str, *, success: bool = True) -> None:
        admitted = output[:PREVIEW_CHARS]
        call.span.output(output, admitted)
        result = "Done." if self._minimal else admitted
        call.span.end(result, success=success)
        self.tell_model(call, result)

    def tell_model(self, call: Call, result: str) -> None:
        if not self._minimal:
            self.conversation.report_call(call.errand, result)

    def use_tool(self, output: str | None = None) -> None:
        call = self.call()
        call.span.policy(ALLOW)
        self.run(call, output)

    def end(self, status: Status = "done", reason: str | None = None, *, reported: bool = True) -> TurnResult:
        """Return from the turn. A client that reports a total has counted every reply, on record or not."""
        total = add_up(self.billed) if reported else None
        self._conclude(status, total)
        route = {"model": self.model.name, "provider": self.model.provider, "fallback": self.model != self._first_model}
        return self.span.end(status, reason=reason, usage=total and total.fields(), route=route)

    def fail(self, condition: Condition) -> TurnResult:
        self._conclude("interrupted" if condition.interrupted else "error", None)
        return self.span.fail(condition)

    def _conclude(self, status: str, reported: Usage | None) -> None:
        self._clock.wait(1, 20)
        self.status = status
        if self._observed and (self._is_complete or reported is None):
            self.usage = add_up(self.written)
        else:
            self.usage = reported or add_up(self.billed)  # without a callback, every reply was a checkpoint
