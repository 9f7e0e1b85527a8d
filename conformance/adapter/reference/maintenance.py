"""The `maintenance` profile."""

import corteza_ref
from corteza_ref.housekeeping.job import HousekeepingError

from .host import Host, Message, given, may_fail


def pin(host: Host, command: Message) -> None:
    corteza_ref.audit_payload_pin(command["ref"])


@may_fail(HousekeepingError, OSError)
def expire(host: Host, command: Message) -> Message:
    listed = corteza_ref.audit_payload_expire(command["store"], **given(command, "days", "dry_run"))
    return {"hashes": [payload.hash for payload in listed]}
