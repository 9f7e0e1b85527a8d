"""A delivery's records tell what was posted where, and what the room answered."""

from __future__ import annotations

from hashlib import sha256

from ...evidence.conversation import Exchange
from ..judgement import Judgement
from .demands import require_fields, require_link, require_value, require_written
from .script import Script, Written


def judge_deliveries(script: Script, judgement: Judgement) -> None:
    for exchange in script.commands("deliver"):
        if exchange.excused or not exchange.performed:
            continue
        # The last ones: a writer may first catch up on records that an earlier fault held back.
        starts, ends = (script.written(kind, during=exchange)[-1:] for kind in ("delivery_start", "delivery_end"))
        if not require_written(judgement, exchange, starts + ends, 2, "delivery"):
            continue
        message = "The message was sent before this delivery_start was in the stream."
        judgement.require("effect.announced", starts[0].is_on(exchange.performed[0].disk), message, **starts[0].place)
        _judge_message(script, exchange, starts[0], judgement)  # the rules at rest hold the end to the start
        _judge_outcome(exchange, ends[0], judgement)


def _judge_message(script: Script, exchange: Exchange, start: Written, judgement: Judgement) -> None:
    command = exchange.command
    expected = {key: command.get(key) for key in ("room", "thread", "replaces")}
    expected["operation"] = "edit" if "replaces" in command else "send"
    expected["text_hash"] = sha256(command["text"].encode()).hexdigest()
    expected["generated_hash"] = sha256(command["generated"].encode()).hexdigest()
    if "turn" not in command:
        expected["turn"] = None
    elif turn := script.turn(exchange, command["turn"]):
        require_link(script, judgement, "delivery.message", "turn", start.record.get("turn"), turn, **start.place)
    for key, value in expected.items():
        require_value(judgement, "delivery.message", start, key, value)
    if rich := command.get("rich"):
        require_fields(judgement, "delivery.message", start, {"rich_hash": sha256(rich.encode()).hexdigest()})


def _judge_outcome(exchange: Exchange, end: Written, judgement: Judgement) -> None:
    last = exchange.performed[-1].outcome
    status = {"acknowledged": "confirmed", "unacknowledged": "unconfirmed"}.get(last["status"], last["status"])
    require_value(judgement, "delivery.outcome", end, "status", status)
    if "error" in last:
        require_value(judgement, "delivery.outcome", end, "condition_message", last["error"]["message"])
    expected = [effect.outcome["event_id"] for effect in exchange.performed if "event_id" in effect.outcome]
    found = end.record.get("event_ids", [])
    message = "`event_ids` are not the events that the room acknowledged."
    holds = sorted(found) == sorted(expected)
    judgement.require("delivery.outcome", holds, message, expected=expected, found=found, **end.place)
