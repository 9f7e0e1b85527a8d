"""Fake credentials, planted where real ones leak. They are put together at run time, and open nothing."""

from __future__ import annotations

from .acts import error
from .fault_context import FaultContext

# Each kind's prefix, and the text that gives it away.
_KINDS = {
    "api-key": ("sk" + "-", "Incorrect API key provided: {}"),
    "github-token": ("ghp" + "_", "remote: Invalid credentials {}"),
    "bearer-token": ("", "The header Authorization: Bearer {} was refused"),
    "url-key": ("", "Could not fetch https://api.example.org/v1/models?key={}"),
    "url-password": ("", "Could not connect to postgres://agent:{}@db.example.org/main"),
    "assignment": ("", "The environment holds DATABASE_PASSWORD={}"),
}
_NAMES = tuple(_KINDS)


def plant_secret(context: FaultContext) -> None:
    """Play a turn with one secret in an error message, which is in the stream, and in a tool's output."""
    kind = context.rng.pick(_NAMES)
    prefix, template = _KINDS[kind]
    value = f"{prefix}Fake0{context.rng.hex(12)}{context.rng.hex(12)}{context.rng.hex(7)}"
    leak = template.format(value)
    act = context.begin()
    request = act.request()
    act.no_usage(act.send(request), error(leak))
    act.reply(act.send(request), final=False)
    act.use_tool(leak)
    act.ask()
    act.end()
    payload = context.generator.relative(context.payload_of(leak))
    context.list_under("secrets", context.find("request_error"), kind=kind, value=value, payload=payload)
