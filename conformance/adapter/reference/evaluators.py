"""The `evaluators` profile: both sides of a tool call that another process serves."""

from corteza_ref import CaptureReceipt, Context, Writer

from .core import runtime_for
from .host import Host, Message, scripted_condition


def begin_call(host: Host, command: Message) -> Message:
    host.calls[command["call"]] = call = host.turns[command["turn"]].tool_call(command["tool"], command["arguments"])
    call.policy({"approval": "allow"})
    call.start()
    return {"context": call.context().to_json()}


def end_call(host: Host, command: Message) -> None:
    call = host.calls[command["call"]]
    if "receipt" in command:
        call.adopt(CaptureReceipt.from_json(command["receipt"]))
    call.output(command["result"])
    call.end(command["result"], success=command["success"])


def evaluate(host: Host, command: Message) -> Message | None:
    context = Context.from_json(command["context"])
    if command["writer"] not in host.writers:
        host.writers[command["writer"]] = Writer.for_evaluator(context, runtime=runtime_for(command))
    evaluation = host.writers[command["writer"]].evaluate(context)
    outcome = host.perform("code")
    if outcome["status"] != "complete":
        evaluation.fail(scripted_condition(outcome))
        return None
    evaluation.output(outcome["output"], outcome["admitted"])
    return {"receipt": evaluation.end().to_json()}
