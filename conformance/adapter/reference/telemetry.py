"""The `telemetry` profile."""

from pathlib import Path

import msgspec

from corteza_ref import PriceTable
from corteza_ref.telemetry import TelemetryStore, parse_response

from .host import Host, Message, given


def parse_reply(host: Host, command: Message) -> Message:
    return {"generation": parse_response(command["body"], **given(command, "provider", "max_len")).as_dict()}


def count_replies(host: Host, command: Message) -> None:
    with _store(command) as store:
        for body in command["bodies"] * command["times"]:
            store.record(parse_response(body, command["provider"]), **given(command, "route"))


def read_counters(host: Host, command: Message) -> Message:
    with _store(command) as store:
        return {"counters": msgspec.to_builtins(store.summary())}


def _store(command: Message) -> TelemetryStore:
    return TelemetryStore(Path(command["dir"], "telemetry.sqlite3"), prices=PriceTable({}))
