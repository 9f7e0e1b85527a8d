"""Payloads that are omitted, expired, damaged or wrongly described."""

from __future__ import annotations

from pathlib import Path

from corteza_ref.audit.settings import Limits
from corteza_ref.format import layout
from corteza_ref.private_files import make_directory

from ..disk import write_file
from ..fault_context import FaultContext, Place, fault
from ..line_buffer import Line

LIMIT = 60_000  # more than all else that a first turn captures


def _omit_by_limit(context: FaultContext, limits: Limits) -> Line:
    context.own_process(limits)
    context.tool_turn(context.unique_output(LIMIT + 100))
    return context.expect("quota.omitted", context.find("payload_omitted"))


def _fail_capture(context: FaultContext) -> Line:
    output = context.unique_output(2000)  # long enough for its preview to be another payload
    context.session.disk.refused_payload = output.encode()
    context.tool_turn(output)
    return context.find("payload_omitted")


@fault("honest", "A tool's output is larger than `result_bytes`.")
def omitted_per_result(context: FaultContext) -> Place:
    return _omit_by_limit(context, Limits(result_bytes=LIMIT))


@fault("honest", "A tool's output would take its turn past `turn_bytes`.")
def omitted_per_turn(context: FaultContext) -> Place:
    return _omit_by_limit(context, Limits(turn_bytes=LIMIT))


@fault("honest", "A tool's output would take the store past `quota_bytes`.")
def omitted_quota(context: FaultContext) -> Place:
    return _omit_by_limit(context, Limits(quota_bytes=LIMIT))


@fault("honest", "The disk refuses a tool's output.")
def omitted_capture_failure(context: FaultContext) -> Place:
    return context.expect("quota.omitted", _fail_capture(context))


@fault("violation", "A reference is omitted, with no `payload_omitted` before it.")
def unrecorded_omission(context: FaultContext) -> Place:
    return context.expect("quota.omission-recorded", context.buffer.drop(_fail_capture(context)))


@fault("violation", "An omitted reference gives another size than its `payload_omitted`.")
def omission_disagrees(context: FaultContext) -> Place:
    context.expect("quota.omitted", _fail_capture(context))
    return context.expect("quota.omission-agrees", context.find("tool_payload").edit(full__bytes=0))


@fault("violation", "A small output is omitted as `per_result`.")
def needless_omission(context: FaultContext) -> Place:
    line = context.expect(
        "quota.omitted", _fail_capture(context).edit(reason="per_result", payload__reason="per_result")
    )
    context.find("tool_payload").edit(full__reason="per_result")
    return context.expect("quota.reason-justified", line)


@fault("violation", "An output is stored although it passes the turn's declared `result_bytes`.")
def ignored_limit(context: FaultContext) -> Place:
    context.tool_turn()
    context.find("turn_metadata").edit(details__audit_limits__result_bytes=1)
    return context.expect("quota.within-limits", context.find("tool_payload"))


@fault("damage", "One bit of a payload is flipped.")
def damaged_payload(context: FaultContext) -> Place:
    payload = context.unique_payload()
    data = bytearray(payload.read_bytes())
    data[context.rng.between(0, len(data) - 1)] ^= 1
    payload.write_bytes(data)
    return context.expect("payload.hash", payload)


@fault("damage", "Part of a payload stands under the hash of the whole.")
def truncated_payload(context: FaultContext) -> Place:
    payload = context.unique_payload()
    payload.write_bytes(context.tear(payload.read_bytes()))
    return context.expect("payload.hash", payload)


@fault("damage", "A payload is gone, with no expiry on record.")
def missing_payload(context: FaultContext) -> Place:
    payload = context.unique_payload()
    payload.unlink()
    context.expect("payload.missing", context.find("tool_payload"))
    return payload


@fault("damage", "A directory stands in a payload's place.")
def directory_as_payload(context: FaultContext) -> Place:
    payload = context.unique_payload()
    payload.unlink()
    make_directory(payload)
    return context.expect("layout.irregular-file", payload)


@fault("violation", "A reference gives the wrong size.")
def wrong_payload_size(context: FaultContext) -> Place:
    size = context.unique_payload().stat().st_size - 1
    return context.expect("payload.size", context.find("tool_payload").edit(full__bytes=size, admitted__bytes=size))


@fault("violation", "A reference names a store that is not its stream's.")
def foreign_store(context: FaultContext) -> Place:
    payload = context.unique_payload()
    store = payload.parent.with_name(context.generator.clock.new_id())
    make_directory(store)
    payload.rename(store / payload.name)
    recorded = context.generator.recorded(store)
    line = context.find("tool_payload").edit(full__store=recorded, admitted__store=recorded)
    return context.expect("payload.foreign-store", line)


def _log_expiry(context: FaultContext, payload: Path, *statuses: str) -> Line:
    """Append an expiry run's records. The real `audit_payload_expire` goes by the real clock, which no seed repeats."""
    run = context.generator.spawn(layout.MAINTENANCE)
    fields = {"store": context.generator.recorded(payload.parent), "hash": payload.name, "reason": "expiry"}
    for status in statuses:
        run.writer.stream.append("payload_expiry", {**fields, "status": status})
    if "removed" in statuses:
        payload.unlink()
        context.expect("payload.expired", context.find("tool_payload"))
    return run.buffer.lines[-1]


@fault("honest", "A payload was expired, on record.")
def expired_payload(context: FaultContext) -> Place:
    return _log_expiry(context, context.unique_payload(), "intent", "removed")


@fault("honest", "An expiry run dies after it has logged an intent.")
def unresolved_expiry(context: FaultContext) -> Place:
    return context.expect("expiry.unresolved", _log_expiry(context, context.unique_payload(), "intent"))


@fault("violation", "A payload is expired with no intent on record.")
def expiry_without_intent(context: FaultContext) -> Place:
    return context.expect("expiry.paired", _log_expiry(context, context.unique_payload(), "removed"))


@fault("violation", "A pinned payload is expired.")
def expired_pin(context: FaultContext) -> Place:
    payload = context.unique_payload()
    write_file(payload.with_suffix(layout.PIN_SUFFIX), f"{context.session.writer.runtime.timestamp()} \n".encode())
    return context.expect("expiry.pinned", _log_expiry(context, payload, "intent", "removed"))
