"""The `reader` profile."""

from dataclasses import asdict

import corteza_ref
from corteza_ref import InvalidReferenceError, PayloadDamagedError, PayloadMissingError, PayloadOmittedError

from .host import Host, Message, given, may_fail

_KINDS = {
    PayloadOmittedError: "omitted",
    InvalidReferenceError: "invalid",
    PayloadMissingError: "missing",
    PayloadDamagedError: "damaged",
}


@may_fail(OSError)
def read_stream(host: Host, command: Message) -> Message:
    read = corteza_ref.audit_read(command["path"], **given(command, "redact", "secrets"))
    return asdict(read) | {"n_malformed": read.n_malformed}


def read_payload(host: Host, command: Message) -> Message:
    try:
        return {"value": corteza_ref.audit_payload_read(command["ref"], **given(command, "redact", "secrets"))}
    except tuple(_KINDS) as error:
        return {"failed": str(error), "kind": next(kind for cause, kind in _KINDS.items() if isinstance(error, cause))}
