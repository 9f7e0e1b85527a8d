"""What a healthy deployment does. None of it gives `check` anything to find."""

from __future__ import annotations

from typing import Any, NoReturn

from corteza_ref.audit.conditions import Condition
from corteza_ref.audit.deliveries import Delivery
from corteza_ref.audit.dispatch import Dispatch
from corteza_ref.audit.evaluator import Evaluation
from corteza_ref.audit.lineage import TurnResult
from corteza_ref.format.layout import TOOL_WORKERS

from .generator import Generator, Session
from .host_turn import ALLOW, INTERRUPT, PREVIEW_CHARS, Call, HostTurn, error
from .models import MODELS, Work, fallbacks

_ASK = {**ALLOW, "approval": "ask", "reason": "writes outside the project"}
_DENY = {**ALLOW, "approval": "deny", "reason": "path is not permitted"}
_SETBACKS: tuple[int | Condition, ...] = (429, 500, 529, error("Timeout was reached"))


def begin(session: Session, **labels: Any) -> HostTurn:
    """Start a user's turn in a host process."""
    defaults: dict[str, Any] = {"role": "talker", "origin": {"kind": session.channel}, "channel": session.channel}
    turn = HostTurn(session, session_id=session.name, **(defaults | labels))
    turn.configure()
    turn.prompt()
    return turn


def answer_once(turn: HostTurn) -> TurnResult:
    """Play an auxiliary turn, which has no tools."""
    turn.prompt()
    turn.ask()
    return turn.end(reason="reply")


def send_message(turn: HostTurn) -> Delivery:
    session = turn.session
    delivery = session.writer.deliver(f"!{session.name}:example.org", session.voice.sentences(2), turn=turn.span)
    turn.generator.clock.wait(20, 600)
    return delivery


def deliver(turn: HostTurn) -> None:
    send_message(turn).end([f"${turn.generator.rng.hex(12)}"])


def dispatch_archival(turn: HostTurn, dispatcher: Session) -> Dispatch:
    return dispatcher.writer.dispatch("archival", timeout_seconds=30, parent=turn.span.context())


def start_evaluation(turn: HostTurn, evaluator: Session) -> tuple[Call, Evaluation]:
    call = turn.call("run_r")
    call.span.policy(ALLOW)
    call.span.start()
    evaluator.turns_left -= 1
    return call, evaluator.writer.evaluate(call.span.context())


def evaluate(turn: HostTurn, evaluator: Session) -> None:
    call, evaluation = start_evaluation(turn, evaluator)
    turn.generator.clock.wait(30, 4000)
    output = call.errand.output
    evaluation.output(output, output[:PREVIEW_CHARS])
    call.span.adopt(evaluation.end())
    turn.conclude(call, output[:PREVIEW_CHARS])


def _no_journal() -> NoReturn:
    raise OSError("the journal is unavailable")


class Episode:
    """A top-level turn, with as many child turns as chance and `turns` allow."""

    def __init__(self, generator: Generator, turns: int) -> None:
        self._generator = generator
        self._rng = generator.rng
        self._host = generator.warm("host")
        room = min(turns, self._host.turns_left) if generator.shape.turns_per_stream else turns
        self._last_turn = generator.turns_begun + room

    def _adds_turn(self, probability: float) -> bool:
        return self._generator.turns_begun < self._last_turn and self._rng.chance(probability)

    def play(self) -> None:
        rng, shape = self._rng, self._generator.shape
        if shape.minimal:
            turn = begin(self._host)
            turn.ask()
            self._bulk_output(turn)
            turn.end()
            return
        turn = begin(self._host, observed=rng.chance(0.96), metadata=_no_journal if rng.chance(0.01) else None)
        self._work(turn)
        if self._host.channel == "matrix":
            self._post(turn)
        if shape.children and self._adds_turn(0.08):
            self._job(turn)
        if shape.children and self._adds_turn(0.05):
            self._archive(turn)

    def _bulk_output(self, turn: HostTurn) -> None:
        if size := self._generator.shape.output_bytes:
            turn.use_tool(turn.session.voice.document(turn.span.id, size))

    def _work(self, turn: HostTurn) -> None:
        rng = self._rng
        if self._adds_turn(0.06):
            answer_once(HostTurn(turn.session, parent=turn.span, role=rng.pick(("summary", "review", "memory_flush"))))
        for _ in range(rng.pick((0, 0, 1, 1, 1, 2))):
            self._request(turn, final=False)
            for _ in range(rng.pick((1, 1, 2, 3))):
                self._tool(turn)
        self._bulk_output(turn)
        self._finish(turn)

    def _request(self, turn: HostTurn, *, final: bool) -> None:
        request, roll = turn.request(), self._rng.random()
        if roll < 0.05:
            turn.no_usage(turn.send(request), self._rng.pick(_SETBACKS))
        if roll < 0.015:
            turn.model = self._rng.pick(fallbacks(turn.model))
            request = turn.request()
        turn.reply(turn.send(request), final=final)

    def _finish(self, turn: HostTurn) -> None:
        roll = self._rng.random()
        if roll < 0.03:
            condition = INTERRUPT if roll < 0.01 else error("Could not resolve host")
            turn.no_usage(turn.send(), condition)
            turn.fail(condition)
        elif roll < 0.04:
            turn.no_usage(turn.send(), 200, cancelled=True)
            turn.end("cancelled", "cancelled")
        elif roll < 0.055:
            turn.no_usage(turn.send(), 200)
            turn.end()
        elif roll < 0.07 and turn.written:
            turn.reply(turn.send(), work=Work(0, 0, 0, 0))  # a gateway's cached answer: zeros that are real
            turn.end()
        elif roll < 0.09:
            self._request(turn, final=True)
            turn.end("incomplete", "max_tokens")
        else:
            self._request(turn, final=True)
            turn.end(reported=roll < 0.97)

    def _tool(self, turn: HostTurn) -> None:
        rng, roll = self._rng, self._rng.random()
        if roll < 0.08 and self._generator.shape.children:
            evaluate(turn, self._generator.warm("evaluator", TOOL_WORKERS))
            return
        call = turn.call()
        decision = ALLOW if roll < 0.75 else _ASK if roll < 0.93 else _DENY
        call.span.policy(decision)
        if decision is ALLOW or (decision is _ASK and self._approval(turn, call)):
            turn.run(call, success=rng.chance(0.93))
        else:
            call.span.end("The call was not permitted.")
            turn.tell_model(call, "The call was not permitted.")

    def _approval(self, turn: HostTurn, call: Call) -> bool:
        """A person answers for a user's turn, and a monitor or a standing rule for a job."""
        approved, job_id = self._rng.chance(0.75), turn.span.job_id
        if job_id is None:
            self._generator.clock.wait(800, 20_000)
            call.span.approval(approved)
            return approved
        if self._adds_turn(0.9):
            request_id = f"r{self._rng.hex(12)}"
            origin = {"kind": "approval", "role": "monitor", "job_id": job_id, "approval_request_id": request_id}
            verdict = answer_once(HostTurn(self._host, parent=turn.span.context(), origin=origin))
            self._host.writer.monitor_verdict(
                request_id, "approve" if approved else "refuse", turns=[verdict], job_id=job_id
            )
        call.span.gate({"action": "proceed" if approved else "refuse"})
        return approved

    def _post(self, turn: HostTurn) -> None:
        roll = self._rng.random()
        if roll < 0.04:
            send_message(turn).fail(error("HTTP 502 Bad Gateway"))
        elif roll < 0.08:
            send_message(turn).end()
        elif roll < 0.16:
            first, second = f"${self._rng.hex(12)}", f"${self._rng.hex(12)}"
            send_message(turn).end([first, second])
            room, text = f"!{turn.session.name}:example.org", turn.session.voice.sentences(1)
            turn.session.writer.deliver(room, text, turn=turn.span, replaces=first).end(acknowledged=True)
        else:
            deliver(turn)

    def _job(self, parent: HostTurn) -> None:
        origin = {"kind": "job", "job_id": self._generator.clock.new_id(), "role": "doer", "requester": "talker"}
        turn = HostTurn(self._generator.warm("worker"), parent=parent.span.context(), origin=origin)
        turn.configure()
        turn.prompt()
        self._request(turn, final=False)
        self._tool(turn)
        self._work(turn)

    def _archive(self, turn: HostTurn) -> None:
        is_async = self._rng.chance(0.5)
        dispatch = dispatch_archival(turn, self._generator.spawn() if is_async else turn.session)
        if self._rng.chance(0.1):
            dispatch.fail(error("the subprocess could not be started"))
        else:
            dispatch.end(
                answer_once(HostTurn(self._generator.spawn(), self._rng.pick(MODELS), parent=dispatch.context()))
            )
