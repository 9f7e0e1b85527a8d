"""A delivery's records tell what was posted where, and what the room answered."""

from __future__ import annotations

from hashlib import sha256
from operator import attrgetter

import msgspec

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.script import Script
from ..evidence.streams import AnyLine
from .compare import require_fields, require_link, require_value
from .effect import Pairing, begin_effect, end_effect, require_announced
from .judgement import Judgement
from .rule import Rule, on_record, on_script
from .scan import StreamScan
from .stream import require_written

DELIVERY_PAIRED = Rule(
    "delivery.paired",
    statement="A delivery has one `delivery_start`, then at most one `delivery_end`.",
    hint="Give each send a new id and write its start before sending. Never send again because a write failed.",
    requirements="RECORD-4 DELIVERY-1",
    exercised_by=("delivery_end",),
)
DELIVERY_SAME_MESSAGE = Rule(
    "delivery.same-message",
    statement="A delivery ends with the destination, operation, turn and text hashes that it started with.",
    hint="Build the shared fields once, from the text that is really posted, and write them in both records.",
    requirements="DELIVERY-1 DELIVERY-2 DELIVERY-3",
    exercised_by=("delivery_end",),
)
DELIVERY_ACKNOWLEDGEMENT = Rule(
    "delivery.acknowledgement",
    statement="A `confirmed` delivery was acknowledged. An `unconfirmed` one was not, and has no event ids.",
    hint="Derive `status`, `acknowledged` and `event_ids` from the room's one reply.",
    requirements="DELIVERY-4",
    source="behaviour",
    exercised_by=("delivery_end",),
)
DELIVERY_MESSAGE = Rule(
    "delivery.message",
    statement="A delivery's records give its room, thread, operation and turn, and the hashes of its texts.",
    hint="Hash the UTF-8 of the text as posted for `text_hash`, and as it was before any filter for `generated_hash`. "
    "An edit names the event that it `replaces`.",
    requirements="DELIVERY-2 DELIVERY-3",
    needs="script",
)
DELIVERY_OUTCOME = Rule(
    "delivery.outcome",
    statement="A delivery ends as the send did, and lists every event id that the room acknowledged.",
    hint="Collect the id of each part as it is posted, and keep them if a later part fails. A send that returns with "
    "no acknowledgement is `unconfirmed`.",
    requirements="DELIVERY-4",
    needs="script",
)


_DELIVERY = Pairing("delivery", "delivery_start", DELIVERY_PAIRED)
_MESSAGE_FIELDS = ("room", "thread", "operation", "replaces", "turn", "text_hash", "generated_hash", "rich_hash")
_message = attrgetter(*_MESSAGE_FIELDS)


@on_record[records.DeliveryStart]
def _on_start(stream: StreamScan, record: records.DeliveryStart, line: int) -> None:
    begin_effect(stream, _DELIVERY, record.delivery_id, record, line)
    if record.turn:
        stream.link(line, record.turn)


@on_record[records.DeliveryEnd]
def _on_end(stream: StreamScan, record: records.DeliveryEnd, line: int) -> None:
    start = end_effect(stream, _DELIVERY, record.delivery_id, line)
    if start is None:
        if record.turn:
            stream.link(line, record.turn)
    elif _message(start) != _message(record) and (changed := _changed_fields(start, record)):
        expected, found = (
            {name: msgspec.to_builtins(getattr(end, name)) for name in changed} for end in (start, record)
        )
        message = f"Delivery {record.delivery_id} ends with another {', '.join(changed)} than it started with."
        stream.fail(DELIVERY_SAME_MESSAGE, line, message, expected=expected, found=found)
    # A send that fails partway keeps the ids of its earlier parts, so only these two statuses are judged.
    if record.status == "confirmed" and record.acknowledged is False:
        stream.fail(DELIVERY_ACKNOWLEDGEMENT, line, "A delivery is confirmed, but was not acknowledged.")
    elif record.status == "unconfirmed" and (record.acknowledged or record.event_ids):
        stream.fail(DELIVERY_ACKNOWLEDGEMENT, line, "A delivery is unconfirmed, but was acknowledged.")


def _changed_fields(start: records.DeliveryStart, end: records.DeliveryEnd) -> list[str]:
    fields = zip(_MESSAGE_FIELDS, _message(start), _message(end), strict=True)
    return [name for name, first, second in fields if first != second and msgspec.UNSET not in (first, second)]


@on_script
def _judge_deliveries(script: Script, judgement: Judgement) -> None:
    for exchange in script.commands("deliver"):
        if exchange.excused or not exchange.performed:
            continue
        # The last ones: a writer may first catch up on records that an earlier fault held back.
        starts = script.written(records.DeliveryStart, during=exchange)[-1:]
        ends = script.written(records.DeliveryEnd, during=exchange)[-1:]
        if require_written(judgement, exchange, [*starts, *ends], 2, "delivery"):
            require_announced(judgement, starts[0], exchange.performed[0], "The message was sent")
            _judge_message(script, exchange, starts[0], judgement)  # the end is held to the start above
            _judge_outcome(exchange, ends[0], judgement)


def _judge_message(script: Script, exchange: Exchange, start: AnyLine, judgement: Judgement) -> None:
    command = exchange.command
    expected = {key: command.get(key) for key in ("room", "thread", "replaces")}
    expected["operation"] = "edit" if "replaces" in command else "send"
    expected["text_hash"] = sha256(command["text"].encode()).hexdigest()
    expected["generated_hash"] = sha256(command["generated"].encode()).hexdigest()
    if "turn" not in command:
        expected["turn"] = None
    elif turn := script.turn(exchange, command["turn"]):
        require_link(script, judgement, DELIVERY_MESSAGE, start, "turn", turn)
    for key, value in expected.items():
        require_value(judgement, DELIVERY_MESSAGE, start, key, value)
    if rich := command.get("rich"):
        require_fields(judgement, DELIVERY_MESSAGE, start, {"rich_hash": sha256(rich.encode()).hexdigest()})


def _judge_outcome(exchange: Exchange, end: AnyLine, judgement: Judgement) -> None:
    last = exchange.performed[-1].outcome
    statuses = [effect.outcome["status"] for effect in exchange.performed]
    returned = "confirmed" if "acknowledged" in statuses else "unconfirmed"
    status = returned if last["status"] in ("acknowledged", "unacknowledged") else last["status"]
    require_value(judgement, DELIVERY_OUTCOME, end, "status", status)
    if "error" in last:
        require_value(judgement, DELIVERY_OUTCOME, end, "condition_message", last["error"]["message"])
    expected = [effect.outcome["event_id"] for effect in exchange.performed if "event_id" in effect.outcome]
    found = end.get("event_ids") or []
    message = "`event_ids` are not the events that the room acknowledged."
    holds = sorted(found) == sorted(expected)
    judgement.require(DELIVERY_OUTCOME, holds, message, expected=expected, found=found, **end.place)
