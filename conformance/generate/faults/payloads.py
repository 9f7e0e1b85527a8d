"""Payloads that are omitted, expired, damaged or wrongly described."""

from __future__ import annotations

from pathlib import Path

from corteza_ref.audit.settings import Limits
from corteza_ref.format import layout
from corteza_ref.private_files import make_directory

from ..disk import write_file
from ..scene import Place, Scene
from ..tape import Line
from .registry import fault

LIMIT = 60_000  # more than all else that a first turn captures


def _omit_by_limit(scene: Scene, limits: Limits) -> Line:
    scene.own_process(limits)
    scene.tool_turn(scene.unique_output(LIMIT + 100))
    return scene.expect("quota.omitted", scene.find("payload_omitted"))


def _fail_capture(scene: Scene) -> Line:
    output = scene.unique_output(2000)  # long enough for its preview to be another payload
    scene.session.disk.refused_payload = output.encode()
    scene.tool_turn(output)
    return scene.find("payload_omitted")


@fault("honest", "A tool's output is larger than `result_bytes`.")
def omitted_per_result(scene: Scene) -> Place:
    return _omit_by_limit(scene, Limits(result_bytes=LIMIT))


@fault("honest", "A tool's output would take its turn past `turn_bytes`.")
def omitted_per_turn(scene: Scene) -> Place:
    return _omit_by_limit(scene, Limits(turn_bytes=LIMIT))


@fault("honest", "A tool's output would take the store past `quota_bytes`.")
def omitted_quota(scene: Scene) -> Place:
    return _omit_by_limit(scene, Limits(quota_bytes=LIMIT))


@fault("honest", "The disk refuses a tool's output.")
def omitted_capture_failure(scene: Scene) -> Place:
    return scene.expect("quota.omitted", _fail_capture(scene))


@fault("violation", "A reference is omitted, with no `payload_omitted` before it.")
def unrecorded_omission(scene: Scene) -> Place:
    return scene.expect("quota.omission-recorded", scene.tape.drop(_fail_capture(scene)))


@fault("violation", "An omitted reference gives another size than its `payload_omitted`.")
def omission_disagrees(scene: Scene) -> Place:
    scene.expect("quota.omitted", _fail_capture(scene))
    return scene.expect("quota.omission-agrees", scene.find("tool_payload").edit(full__bytes=0))


@fault("violation", "A small output is omitted as `per_result`.")
def needless_omission(scene: Scene) -> Place:
    line = scene.expect("quota.omitted", _fail_capture(scene).edit(reason="per_result", payload__reason="per_result"))
    scene.find("tool_payload").edit(full__reason="per_result")
    return scene.expect("quota.reason-justified", line)


@fault("violation", "An output is stored although it passes the turn's declared `result_bytes`.")
def ignored_limit(scene: Scene) -> Place:
    scene.tool_turn()
    scene.find("turn_metadata").edit(details__audit_limits__result_bytes=1)
    return scene.expect("quota.within-limits", scene.find("tool_payload"))


@fault("damage", "One bit of a payload is flipped.")
def damaged_payload(scene: Scene) -> Place:
    payload = scene.unique_payload()
    data = bytearray(payload.read_bytes())
    data[scene.dice.between(0, len(data) - 1)] ^= 1
    payload.write_bytes(data)
    return scene.expect_at("payload.hash", payload)


@fault("damage", "Part of a payload stands under the hash of the whole.")
def truncated_payload(scene: Scene) -> Place:
    payload = scene.unique_payload()
    payload.write_bytes(scene.tear(payload.read_bytes()))
    return scene.expect_at("payload.hash", payload)


@fault("damage", "A payload is gone, with no expiry on record.")
def missing_payload(scene: Scene) -> Place:
    payload = scene.unique_payload()
    payload.unlink()
    scene.expect("payload.missing", scene.find("tool_payload"))
    return payload


@fault("damage", "A directory stands in a payload's place.")
def directory_as_payload(scene: Scene) -> Place:
    payload = scene.unique_payload()
    payload.unlink()
    make_directory(payload)
    return scene.expect_at("layout.irregular-file", payload)


@fault("violation", "A reference gives the wrong size.")
def wrong_payload_size(scene: Scene) -> Place:
    size = scene.unique_payload().stat().st_size - 1
    return scene.expect("payload.size", scene.find("tool_payload").edit(full__bytes=size, admitted__bytes=size))


@fault("violation", "A reference names a store that is not its stream's.")
def foreign_store(scene: Scene) -> Place:
    payload = scene.unique_payload()
    store = payload.parent.with_name(scene.world.clock.new_id())
    make_directory(store)
    payload.rename(store / payload.name)
    recorded = scene.world.recorded(store)
    line = scene.find("tool_payload").edit(full__store=recorded, admitted__store=recorded)
    return scene.expect("payload.foreign-store", line)


def _log_expiry(scene: Scene, payload: Path, *statuses: str) -> Line:
    """Append an expiry run's records. The real `audit_payload_expire` goes by the real clock, which no seed repeats."""
    run = scene.world.spawn(layout.MAINTENANCE)
    fields = {"store": scene.world.recorded(payload.parent), "hash": payload.name, "reason": "expiry"}
    for status in statuses:
        run.writer.stream.append("payload_expiry", {**fields, "status": status})
    if "removed" in statuses:
        payload.unlink()
        scene.expect("payload.expired", scene.find("tool_payload"))
    return run.tape.lines[-1]


@fault("honest", "A payload was expired, on record.")
def expired_payload(scene: Scene) -> Place:
    return _log_expiry(scene, scene.unique_payload(), "intent", "removed")


@fault("honest", "An expiry run dies after it has logged an intent.")
def unresolved_expiry(scene: Scene) -> Place:
    return scene.expect("expiry.unresolved", _log_expiry(scene, scene.unique_payload(), "intent"))


@fault("violation", "A payload is expired with no intent on record.")
def expiry_without_intent(scene: Scene) -> Place:
    return scene.expect("expiry.paired", _log_expiry(scene, scene.unique_payload(), "removed"))


@fault("violation", "A pinned payload is expired.")
def expired_pin(scene: Scene) -> Place:
    payload = scene.unique_payload()
    write_file(payload.with_suffix(layout.PIN_SUFFIX), f"{scene.session.writer.runtime.timestamp()} \n".encode())
    return scene.expect("expiry.pinned", _log_expiry(scene, payload, "intent", "removed"))
