"""What a healthy deployment does. None of it gives `check` anything to find."""

from __future__ import annotations

from typing import Any, NoReturn

from corteza_ref.audit.conditions import Condition
from corteza_ref.audit.deliveries import Delivery
from corteza_ref.audit.dispatch import Dispatch
from corteza_ref.audit.evaluator import Evaluation
from corteza_ref.audit.lineage import TurnResult
from corteza_ref.format.layout import TOOL_WORKERS

from .acts import ALLOW, INTERRUPT, PREVIEW_CHARS, Act, Call, error
from .generator import Generator, Session
from .models import MODELS, Work, fallbacks

_ASK = {**ALLOW, "approval": "ask", "reason": "writes outside the project"}
_DENY = {**ALLOW, "approval": "deny", "reason": "path is not permitted"}
_SETBACKS: tuple[int | Condition, ...] = (429, 500, 529, error("Timeout was reached"))


def begin(session: Session, **labels: Any) -> Act:
    """Start a user's turn in a host process."""
    defaults: dict[str, Any] = {"role": "talker", "origin": {"kind": session.channel}, "channel": session.channel}
    act = Act(session, session_id=session.name, **(defaults | labels))
    act.configure()
    act.prompt()
    return act


def answer_once(act: Act) -> TurnResult:
    """Play an auxiliary turn, which has no tools."""
    act.prompt()
    act.ask()
    return act.end(reason="reply")


def send_message(act: Act) -> Delivery:
    session = act.session
    delivery = session.writer.deliver(f"!{session.name}:example.org", session.voice.sentences(2), turn=act.turn)
    act.generator.clock.wait(20, 600)
    return delivery


def deliver(act: Act) -> None:
    send_message(act).end([f"${act.generator.rng.hex(12)}"])


def dispatch_archival(act: Act, dispatcher: Session) -> Dispatch:
    return dispatcher.writer.dispatch("archival", timeout_seconds=30, parent=act.turn.context())


def start_evaluation(act: Act, evaluator: Session) -> tuple[Call, Evaluation]:
    call = act.call("run_r")
    call.span.policy(ALLOW)
    call.span.start()
    evaluator.turns_left -= 1
    return call, evaluator.writer.evaluate(call.span.context())


def evaluate(act: Act, evaluator: Session) -> None:
    call, evaluation = start_evaluation(act, evaluator)
    act.generator.clock.wait(30, 4000)
    output = call.errand.output
    evaluation.output(output, output[:PREVIEW_CHARS])
    call.span.adopt(evaluation.end())
    act.conclude(call, output[:PREVIEW_CHARS])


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
            act = begin(self._host)
            act.ask()
            self._bulk_output(act)
            act.end()
            return
        act = begin(self._host, observed=rng.chance(0.96), metadata=_no_journal if rng.chance(0.01) else None)
        self._work(act)
        if self._host.channel == "matrix":
            self._post(act)
        if shape.children and self._adds_turn(0.08):
            self._job(act)
        if shape.children and self._adds_turn(0.05):
            self._archive(act)

    def _bulk_output(self, act: Act) -> None:
        if size := self._generator.shape.output_bytes:
            act.use_tool(act.session.voice.document(act.turn.id, size))

    def _work(self, act: Act) -> None:
        rng = self._rng
        if self._adds_turn(0.06):
            answer_once(Act(act.session, parent=act.turn, role=rng.pick(("summary", "review", "memory_flush"))))
        for _ in range(rng.pick((0, 0, 1, 1, 1, 2))):
            self._request(act, final=False)
            for _ in range(rng.pick((1, 1, 2, 3))):
                self._tool(act)
        self._bulk_output(act)
        self._finish(act)

    def _request(self, act: Act, *, final: bool) -> None:
        request, roll = act.request(), self._rng.random()
        if roll < 0.05:
            act.no_usage(act.send(request), self._rng.pick(_SETBACKS))
        if roll < 0.015:
            act.model = self._rng.pick(fallbacks(act.model))
            request = act.request()
        act.reply(act.send(request), final=final)

    def _finish(self, act: Act) -> None:
        roll = self._rng.random()
        if roll < 0.03:
            condition = INTERRUPT if roll < 0.01 else error("Could not resolve host")
            act.no_usage(act.send(), condition)
            act.fail(condition)
        elif roll < 0.04:
            act.no_usage(act.send(), 200, cancelled=True)
            act.end("cancelled", "cancelled")
        elif roll < 0.055:
            act.no_usage(act.send(), 200)
            act.end()
        elif roll < 0.07 and act.written:
            act.reply(act.send(), work=Work(0, 0, 0, 0))  # a gateway's cached answer: zeros that are real
            act.end()
        elif roll < 0.09:
            self._request(act, final=True)
            act.end("incomplete", "max_tokens")
        else:
            self._request(act, final=True)
            act.end(reported=roll < 0.97)

    def _tool(self, act: Act) -> None:
        rng, roll = self._rng, self._rng.random()
        if roll < 0.08 and self._generator.shape.children:
            evaluate(act, self._generator.warm("evaluator", TOOL_WORKERS))
            return
        call = act.call()
        decision = ALLOW if roll < 0.75 else _ASK if roll < 0.93 else _DENY
        call.span.policy(decision)
        if decision is ALLOW or (decision is _ASK and self._approval(act, call)):
            act.run(call, success=rng.chance(0.93))
        else:
            call.span.end("The call was not permitted.")
            act.tell_model(call, "The call was not permitted.")

    def _approval(self, act: Act, call: Call) -> bool:
        """A person answers for a user's turn, and a monitor or a standing rule for a job."""
        approved, job_id = self._rng.chance(0.75), act.turn.job_id
        if job_id is None:
            self._generator.clock.wait(800, 20_000)
            call.span.approval(approved)
            return approved
        if self._adds_turn(0.9):
            request_id = f"r{self._rng.hex(12)}"
            origin = {"kind": "approval", "role": "monitor", "job_id": job_id, "approval_request_id": request_id}
            verdict = answer_once(Act(self._host, parent=act.turn.context(), origin=origin))
            self._host.writer.monitor_verdict(
                request_id, "approve" if approved else "refuse", turns=[verdict], job_id=job_id
            )
        call.span.gate({"action": "proceed" if approved else "refuse"})
        return approved

    def _post(self, act: Act) -> None:
        roll = self._rng.random()
        if roll < 0.04:
            send_message(act).fail(error("HTTP 502 Bad Gateway"))
        elif roll < 0.08:
            send_message(act).end()
        elif roll < 0.16:
            first, second = f"${self._rng.hex(12)}", f"${self._rng.hex(12)}"
            send_message(act).end([first, second])
            room, text = f"!{act.session.name}:example.org", act.session.voice.sentences(1)
            act.session.writer.deliver(room, text, turn=act.turn, replaces=first).end(acknowledged=True)
        else:
            deliver(act)

    def _job(self, parent: Act) -> None:
        origin = {"kind": "job", "job_id": self._generator.clock.new_id(), "role": "doer", "requester": "talker"}
        act = Act(self._generator.warm("worker"), parent=parent.turn.context(), origin=origin)
        act.configure()
        act.prompt()
        self._request(act, final=False)
        self._tool(act)
        self._work(act)

    def _archive(self, act: Act) -> None:
        is_async = self._rng.chance(0.5)
        dispatch = dispatch_archival(act, self._generator.spawn() if is_async else act.session)
        if self._rng.chance(0.1):
            dispatch.fail(error("the subprocess could not be started"))
        else:
            dispatch.end(answer_once(Act(self._generator.spawn(), self._rng.pick(MODELS), parent=dispatch.context())))
