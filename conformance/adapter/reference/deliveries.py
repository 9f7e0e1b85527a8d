"""The `deliveries` profile."""

from .host import Host, Message, scripted_condition


def deliver(host: Host, command: Message) -> None:
    delivery = host.writers[command["writer"]].deliver(
        command["room"],
        command["text"],
        turn=host.turns[command["turn"]] if "turn" in command else None,
        thread=command.get("thread"),
        replaces=command.get("replaces"),
        generated=command["generated"],
        rich=command.get("rich"),
    )
    for _ in range(command["parts"]):
        outcome = host.perform("room")
        if outcome["status"] in ("error", "interrupted"):
            delivery.fail(scripted_condition(outcome))
            return
        if "event_id" in outcome:
            delivery.acknowledge(outcome["event_id"])
    delivery.end(acknowledged=outcome["status"] == "acknowledged")
