"""Short ways to write a scenario's steps."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from msgspec import structs

from ..evidence.conversation import HOST_FOLDER, Expectation
from ..faults.errnos import TRANSIENT
from ..faults.model import Cut, Fault, Operation, Place
from .model import PLACEHOLDER, Arm, Effect, Lift, Plant, Scenario, Send, Step

Json = dict[str, Any]

MODEL = "claude-sonnet-4-6"
OTHER_MODEL = "gpt-4o-mini"
PRICES = {MODEL: {"input": 3, "output": 15}, OTHER_MODEL: {"input": 0.15, "output": 0.6}}
AUDIT_DIR = {PLACEHOLDER: "dir"}
HOST_FILES = Plant(HOST_FOLDER)  # first, so that the audit directory is not made by a host's own writes

# Unlike any request sum or checkpoint of a scenario, so that a total shows where it came from.
REPORTED = {"input_tokens": 9000, "output_tokens": 700, "total_tokens": 9700}
_USUAL_ARGUMENTS = {"path": "notes"}


def scenario(name: str, about: str, *steps: Step | Iterable[Step], **options: Any) -> Scenario:
    flat = (each for step in steps for each in (step if isinstance(step, Iterable) else [step]))
    return Scenario(name, about, tuple(flat), **options)


def send(name: str, *effects: Effect, **fields: Any) -> Send:
    return Send({"cmd": name, **{key: value for key, value in fields.items() if value is not None}}, effects)


def on(process: str, *steps: Send) -> tuple[Send, ...]:
    return tuple(structs.replace(step, process=process) for step in steps)


def keep(name: str, step: Send) -> Send:
    return structs.replace(step, keep=name)


def kept(name: str, *at: str) -> Json:
    return {PLACEHOLDER: "kept", "name": name, "at": list(at)}


def expect(step: Send, *expectations: Expectation) -> Send:
    return structs.replace(step, expect=expectations)


def slow(name: str, step: Send) -> Send:
    """The first effect of that name takes long enough to tell the time before it from the time after."""
    at = [effect.name for effect in step.effects].index(name)
    effect = structs.replace(step.effects[at], seconds=0.55)
    return structs.replace(step, effects=(*step.effects[:at], effect, *step.effects[at + 1 :]))


def scratch(path: str) -> Json:
    return {PLACEHOLDER: "dir", "join": path}


def host_path(path: str) -> Json:
    return scratch(f"{HOST_FOLDER}/{path}")


def open_writer(writer: str = "w", root: Json | str = AUDIT_DIR, **limits: Any) -> Send:
    return send("open", writer=writer, dir=root, prices=PRICES, limits=limits or None)


def measured(name: str, plus: int = 0) -> Json:
    return {PLACEHOLDER: name, "plus": plus}


def begin(turn: str, writer: str = "w", **fields: Any) -> Send:
    usual = {"provider": "anthropic", "model": MODEL, "role": "direct", "request_events": True, "metadata_fails": False}
    return send("begin_turn", writer=writer, turn=turn, **usual | fields)


def body(*texts: str, **fields: Any) -> str:
    """A Messages body. Its spacing and raw characters would not survive being parsed and written again."""
    messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
    whole = {"model": MODEL, "max_tokens": 1024, "system": "Réponds brièvement.", "messages": messages, **fields}
    return json.dumps(whole, ensure_ascii=False)


def counts(input_tokens: int, output_tokens: int, **more: Any) -> Json:
    return {"input_tokens": input_tokens, "output_tokens": output_tokens, **more}


def reply(usage: Json | None, **fields: Any) -> Json:
    outcome = {"status": "complete", "model": MODEL, "stop_reason": "end_turn", "http_status": 200, **fields}
    return outcome if usage is None else {**outcome, "usage": usage}


def failure(**fields: Any) -> Json:
    return {"status": "error", "error": {"class": "timeout_error", "message": "No reply in time"}, **fields}


def request(turn: str, *outcomes: Json, sent: Json | str | None = None, **fields: Any) -> Send:
    """One attempt for each outcome; by default, one that succeeds."""
    *retried, last = outcomes or (reply(counts(21, 5)),)
    effects = (Effect("provider", outcome) for outcome in (*({**each, "retry": True} for each in retried), last))
    usual = {"provider": "anthropic", "wire": "messages", "model": MODEL}
    sent = body(f"Question of {turn}") if sent is None else sent
    return send("request", *effects, turn=turn, body=sent, **usual | fields)


def checkpoint(turn: str, input_tokens: int, output_tokens: int, **more: Any) -> Send:
    usage = counts(input_tokens, output_tokens, total_tokens=input_tokens + output_tokens)
    return send("checkpoint", turn=turn, usage=usage | more)


def end(turn: str, status: str = "done", *, reported: Json | None = REPORTED, reason: str | None = None) -> Send:
    """End a turn that returns."""
    return send("end_turn", turn=turn, status=status, reason=reason, reported_usage=reported)


def abort(turn: str, status: str = "error") -> Send:
    """End a turn that does not return."""
    error = {"class": "provider_error", "message": "The provider gave up"} if status == "error" else None
    return send("end_turn", turn=turn, status=status, error=error)


def whole_turn(turn: str, writer: str = "w", *, sent: Json | str | None = None) -> tuple[Send, ...]:
    return begin(turn, writer), request(turn, sent=sent), end(turn)


def tool_call(
    turn: str,
    output: Any = "Four files.",
    *,
    tool: str = "list_files",
    admitted: str | None = None,
    approval: str = "allow",
    approved: bool = True,
    success: bool = True,
    arguments: Any = _USUAL_ARGUMENTS,
) -> Send:
    decision = {"approval": approval, "model": "cloud", "reason": f"the policy says {approval}"}
    effects = [Effect("policy", {"decision": decision, "message": "The policy denies this call."})]
    if approval == "ask":
        effects.append(Effect("approval", {"approved": approved, "message": "The call was declined."}))
    if approval == "allow" or (approval == "ask" and approved):
        produced = {"output": output, "admitted": output if admitted is None else admitted, "success": success}
        effects.append(Effect("tool", produced))
    return Send({"cmd": "tool_call", "turn": turn, "tool": tool, "arguments": arguments}, tuple(effects))


def begin_call(turn: str, call: str) -> Send:
    """Start a call that another process serves. Its context is kept under the call's handle."""
    return keep(call, send("begin_call", turn=turn, call=call, tool="run_code", arguments={"code": call}))


def end_call(turn: str, call: str, result: str, *, success: bool = True, receipt: Json | None = None) -> Send:
    return send("end_call", turn=turn, call=call, result=result, success=success, receipt=receipt)


def error(*places: Place, **details: Any) -> Arm:
    return Arm(Fault(action="error", places=places or ("stream",), **details))


def tear(cut: Cut = "half", place: Place = "stream", **details: Any) -> Arm:
    return Arm(Fault(action="tear", places=(place,), cut=cut, **details))


def optional(fault: Arm) -> Arm:
    return structs.replace(fault, optional=True)


def refusal(place: Place, operation: Operation, errno: str) -> Arm:
    """Such a call gives this error, if the writer makes one. An error that says to try again comes only twice."""
    return optional(error(place, operation=operation, errno=errno, attempts=2 if errno in TRANSIENT else None))


def kill_at(place: Place, **details: Any) -> Arm:
    return Arm(Fault(action="kill", places=(place,), **details))


def disk_fails(cut: Cut | None = None) -> Arm:
    """Fail every write but the store's, since a host may name its own files as it likes."""
    return Arm(Fault(action="error" if cut is None else "tear", places=("other", "stream"), cut=cut))


def under(fault: Arm, *steps: Step) -> tuple[Step, ...]:
    """The steps may arm further faults, which are lifted with this one."""
    return fault, *steps, Lift(fault.process)
