"""The `auxiliary` profile: child processes and archival."""

from corteza_ref import Context, TurnResult, Writer

from .core import runtime_for
from .host import Host, Message, scripted_condition


def hand_over(host: Host, command: Message) -> Message:
    return {"context": host.turns[command["turn"]].context().to_json()}


def open_child(host: Host, command: Message) -> None:
    context = Context.from_json(command["context"])
    host.writers[command["writer"]] = Writer.for_child(context, runtime=runtime_for(command))


def hand_back(host: Host, command: Message) -> Message:
    return {"report": host.turns[command["turn"]].result.to_json()}


def dispatch(host: Host, command: Message) -> Message:
    parent = Context.from_json(command["context"]) if "context" in command else host.turns[command["turn"]]
    writer = host.writers[command["writer"]]
    started = writer.dispatch(command["role"], timeout_seconds=command["timeout_seconds"], parent=parent)
    host.dispatches[command["dispatch"]] = started
    return {"context": started.context().to_json()}


def end_dispatch(host: Host, command: Message) -> None:
    started = host.dispatches[command["dispatch"]]
    if command["status"] == "complete":
        started.end(TurnResult.from_json(command["report"]))
    else:
        started.fail(scripted_condition(command))
