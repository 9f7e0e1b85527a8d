"""The `core` profile: writers, turns and requests."""

import resource

from corteza_ref import Context, Limits, Runtime, Turn, Writer
from corteza_ref.audit.requests import Attempt, Reply
from corteza_ref.providers.prices import PriceTable, Rate

from .host import Host, Message, scripted_condition


def runtime_for(command: Message) -> Runtime:
    return Runtime(prices=PriceTable({model: Rate(**rate) for model, rate in command.get("prices", {}).items()}))


def open(host: Host, command: Message) -> None:
    limits = Limits(**command.get("limits", {}))
    journal = host.journals[command["journal"]] if "journal" in command else None
    host.writers[command["writer"]] = Writer(
        command["dir"], limits=limits, journal=journal, runtime=runtime_for(command)
    )


def begin_turn(host: Host, command: Message) -> Message:
    def metadata() -> None:
        if command["metadata_fails"]:
            raise LookupError("the settings could not be read")

    host.turns[command["turn"]] = turn = host.writers[command["writer"]].turn(
        role=command["role"],
        provider=command["provider"],
        model=command["model"],
        request_callback=command["request_events"],
        metadata=metadata,
        parent=_parent(host, command),
        origin=_origin(host, command),
    )
    return {"turn_id": turn.id}


def _parent(host: Host, command: Message) -> Turn | Context | None:
    if "context" in command:
        return Context.from_json(command["context"])
    return host.turns[command["parent"]] if "parent" in command else None


def _origin(host: Host, command: Message) -> Message | None:
    if "job" not in command:
        return None
    job = host.jobs[command["job"]]
    if request_id := command.get("approval_request"):
        return {"kind": "approval", "role": command["role"], "job_id": job.id, "approval_request_id": request_id}
    return dict(job.origin)


def request(host: Host, command: Message) -> None:
    turn = host.turns[command["turn"]]
    logical = turn.request(provider=command["provider"], model=command["model"], wire=command["wire"])
    while True:
        attempt = logical.attempt(command["body"], headers=command.get("headers"))
        outcome = host.perform("provider")
        end_attempt(attempt, outcome)
        if not outcome.get("retry"):
            return


def end_attempt(attempt: Attempt, outcome: Message) -> None:
    if outcome.get("unserialisable"):
        outcome["usage"]["itself"] = outcome["usage"]
    reply = Reply(
        raw_usage=outcome.get("usage"),
        reported_model=outcome.get("model"),
        response_id=outcome.get("response_id"),
        stop_reason=outcome.get("stop_reason"),
        http_status=outcome.get("http_status"),
    )
    if outcome["status"] in ("error", "interrupted"):
        attempt.fail(scripted_condition(outcome), **reply)
    else:
        attempt.end(cancelled=outcome["status"] == "cancelled", **reply)


def checkpoint(host: Host, command: Message) -> None:
    host.turns[command["turn"]].checkpoint(command["usage"])


def end_turn(host: Host, command: Message) -> Message:
    turn = host.turns[command["turn"]]
    if command["status"] in ("error", "interrupted"):
        result = turn.fail(scripted_condition(command))
    else:
        result = turn.end(command["status"], reason=command.get("reason"), usage=command.get("reported_usage"))
    audit = result.audit.fields() if result.audit else None
    return {"audit": audit, "usage": result.usage, "usage_coverage": result.usage_coverage}


def limit_file_size(host: Host, command: Message) -> None:
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    resource.setrlimit(resource.RLIMIT_FSIZE, (hard if command["bytes"] is None else command["bytes"], hard))
