"""Deliveries that are recorded wrongly, late, or at the room's expense."""

from __future__ import annotations

from typing import Any

from corteza_ref.audit.deliveries import Delivery

from ..patching import Unswept, amend, mutant, wrap, wraps

_UNSWEPT = Unswept("The workload makes no delivery.")


@mutant("delivery.message", "delivery.sends-and-edits", _UNSWEPT)
def unfiltered_text_hashed() -> None:
    """`text_hash` is that of the text before the filter, which nobody saw."""
    for event_type in ("delivery_start", "delivery_end"):
        amend(event_type, lambda fields: {"text_hash": fields["generated_hash"]})


@mutant("delivery.message", "delivery.sends-and-edits", _UNSWEPT)
def plain_text_hashed_as_rich() -> None:
    """`rich_hash` is that of the plain text, and not of the formatted version."""
    for event_type in ("delivery_start", "delivery_end"):
        amend(event_type, lambda fields: {"rich_hash": fields["rich_hash"] and fields["text_hash"]})


@mutant("delivery.outcome", "delivery.sends-and-edits", _UNSWEPT)
def only_last_event_id() -> None:
    """A message in several parts lists the id of its last part alone."""
    amend("delivery_end", lambda fields: {"event_ids": fields["event_ids"][-1:]} if "event_ids" in fields else {})


@mutant("delivery.outcome", "delivery.bad-endings", _UNSWEPT)
def unacknowledged_called_confirmed() -> None:
    """Any send that returns is confirmed."""
    wrap(Delivery, "end", lambda original, delivery, **options: original(delivery, acknowledged=True))


@mutant("host.effects-once", "delivery.torn-ending", _UNSWEPT)
def resent_when_unrecorded() -> None:
    """A message whose ending could not be recorded is sent again."""
    from ...adapter.reference import deliveries

    @wraps(deliveries, "deliver")
    def deliver(original: Any, host: Any, command: Any) -> None:
        original(host, command)
        if not host.writers[command["writer"]].stream.path.read_bytes().endswith(b"\n"):
            host.perform("room")


@mutant("effect.announced", "delivery.sends-and-edits", _UNSWEPT)
def delivery_announced_afterwards() -> None:
    """`delivery_start` is written only once the send has returned."""
    from corteza_ref.audit.writer import Writer

    held: list[Any] = []

    @wraps(Writer, "record")
    def record(original: Any, writer: Writer, event_type: str, build: Any, note: Any = None) -> Any:
        if event_type == "delivery_start":
            held.append(build)
            return True
        if event_type == "delivery_end":
            original(writer, "delivery_start", held.pop())
        return original(writer, event_type, build, note)
