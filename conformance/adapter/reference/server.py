"""Reads commands and hands each to the profile that knows it."""

import gc
from importlib import import_module

from corteza_ref import __version__

from .host import Handler, Host, Message

PROFILES = (
    "core",
    "tools",
    "overlap",
    "deliveries",
    "auxiliary",
    "evaluators",
    "jobs",
    "journal",
    "settings",
    "reader",
    "maintenance",
    "telemetry",
)
NOTICES = {"write_failure": "audit recording is failing", "quota": "audit payload quota reached"}


def hello(host: Host, command: Message) -> Message:
    return {
        "protocol": 1,
        "name": "corteza_ref",
        "version": __version__,
        "profiles": PROFILES,
        "notices": NOTICES,
        "can_limit_file_size": True,
    }


def handler_for(name: str) -> Handler:
    """Profiles are imported on demand, because the runner starts hundreds of these processes."""
    if name == "hello":
        return hello
    for profile in PROFILES:
        handler: Handler | None = getattr(import_module(f"{__package__}.{profile}"), name, None)
        if handler:
            return handler
    raise LookupError(f"unknown command {name}")


def serve() -> None:
    gc.freeze()  # spares each process a sweep of its modules at exit
    host = Host()
    while (command := host.next_command()) is not None:
        try:
            result = handler_for(command["cmd"])(host, command)
        except Exception as error:
            host.send(error=f"{type(error).__name__}: {error}")
        else:
            host.send(result=result or {})
    for writer in host.writers.values():
        writer.close()
