"""Races at writing: events, payloads, crash states and fixtures."""

import hashlib
import json
import random
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import structlog
from flat_schemas import Schema, event_schemas
from inputs import Inputs
from jsf import JSF
from timing import Race, Side

from corteza_conformance.drivers.program import Program, ProgramDriver
from corteza_conformance.engine.crashes import CrashState, crash_states
from corteza_conformance.engine.judging import judge_crash
from corteza_conformance.engine.points import points_of
from corteza_conformance.generate import generate
from corteza_ref import Runtime
from corteza_ref.audit.encoding import sha256
from corteza_ref.audit.store import PayloadStore
from corteza_ref.audit.stream import Stream

HOSTS = {
    "Python host": (sys.executable, str(Path(__file__).with_name("host.py"))),
    "Node.js host": ("node", str(Path(__file__).parents[1] / "examples/node-writer/host.js"), "{dir}"),
}
EVENTS = 50_000
PAYLOADS = 100
GENERATED_TURNS = 1000
TIMEOUT = 300

Event = tuple[str, dict[str, Any]]


def _lines_in(path: Path) -> int:
    lines = path.read_bytes().count(b"\n")
    path.unlink()
    return lines


def _append(events: list[Event]) -> Path:
    stream = Stream(Path("appended").absolute())
    for event_type, fields in events:
        stream.append(event_type, fields)
    stream.close()
    return stream.path


def _log(events: list[Event]) -> Path:
    """structlog without the standard library's logging, and with no processor that the job does not need."""
    with open("logged.jsonl", "wb") as file:
        log = structlog.wrap_logger(
            structlog.BytesLogger(file),
            [structlog.processors.TimeStamper("iso", key="ts"), structlog.processors.JSONRenderer(orjson.dumps)],
            structlog.make_filtering_bound_logger("info"),
        ).bind(version=1, stream_id="20270101T000000-1f2e-1-a1b2c3")
        for event_type, fields in events:
            log.info(event_type, **fields)
    return Path(file.name)


def append(inputs: Inputs) -> Iterator[Race]:
    envelope = ("version", "type", "ts", "stream_id")
    every = [
        (record["type"], {key: value for key, value in record.items() if key not in envelope})
        for record in inputs["tiny"].records
    ]
    for label, sample in (("`turn_start`", [event for event in every if event[0] == "turn_start"]), ("all", every)):
        events = random.Random(inputs.seed).choices(sample, k=EVENTS)
        ours, theirs = (Side(partial(write, events), EVENTS, _lines_in) for write in (_append, _log))
        yield Race("Append an event", f"{label} records", "structlog with orjson", ours, theirs, (EVENTS, "events"))


def store(inputs: Inputs) -> Iterator[Race]:
    dice, folder = random.Random(inputs.seed), Path("stored").absolute()
    payloads = [dice.randbytes(1_000_000) for _ in range(PAYLOADS)]

    def put() -> None:
        payload_store = PayloadStore(folder, None, Runtime())
        for payload in payloads:
            payload_store.put(sha256(payload), payload)

    def hash_alone() -> set[str]:
        return {hashlib.sha256(payload).hexdigest() for payload in payloads}

    def stored(_: None) -> set[str]:
        names = {file.name for file in folder.iterdir() if file.stat().st_size == 1_000_000}
        shutil.rmtree(folder)
        return names

    ours, theirs = Side(put, hash_alone(), stored), Side(hash_alone, hash_alone())
    yield Race("Store a payload", "1 MB each", "hashlib alone", ours, theirs, (PAYLOADS, "MB"))


def crashes(inputs: Inputs) -> Iterator[Race]:
    """Both sides judge the same states by the same rules."""
    scratch = Path("crashed").absolute()
    scratch.mkdir()
    for label, command in HOSTS.items():
        yield _crash_race(label, Program(command=command), scratch)


def _crash_race(label: str, program: Program, scratch: Path) -> Race:
    driver = ProgramDriver(program, scratch, TIMEOUT)

    def judge_snapshots() -> list[CrashState]:
        run = driver.run_clean(lambda index, call: True)
        states = list(crash_states(points_of(run.trace), run.snapshots, run.final))
        for state in states:
            judge_crash(state.snapshot, run.observations[0])
        return states

    kills = [state.fault for state in judge_snapshots()]
    sample = kills[::10]

    def kill_at_each() -> int:
        killed = 0
        for kill in sample:
            run = driver.run_faulted([kill])
            judge_crash(run.final, run.observations[0])
            killed += len(run.fired)
        return killed

    ours = Side(lambda: len(judge_snapshots()), len(kills))
    theirs, work = Side(kill_at_each, len(sample), share=len(sample) / len(kills)), (len(kills), "states")
    return Race("Judge crash states", f"{label}, {len(kills)} states", "one kill for each", ours, theirs, work)


def generation(inputs: Inputs) -> Iterator[Race]:
    fakers = {name: JSF(_for_jsf(schema)) for name, schema in event_schemas().items()}
    types = random.Random(inputs.seed).choices(list(inputs.mix), list(inputs.mix.values()), k=500)

    def fake() -> Path:
        with open("faked.jsonl", "w") as file:
            file.writelines(json.dumps(fakers[name].generate()) + "\n" for name in types)
        return Path(file.name)

    def generated(_: object) -> int:
        lines = sum(map(_lines_in, list(Path("generated").rglob("*.jsonl"))))
        shutil.rmtree("generated")
        return lines

    summary = generate("generated", seed=inputs.seed, turns=GENERATED_TURNS)
    shutil.rmtree("generated")
    ours = Side(partial(generate, "generated", seed=inputs.seed, turns=summary.turns), summary.records, generated)
    theirs = Side(fake, len(types), _lines_in, share=len(types) / summary.records)
    yield Race("`generate`", f"{summary.turns:,} turns", "jsf", ours, theirs, (summary.records, "records"))


def _for_jsf(schema: Any) -> Schema:
    """jsf needs a type for every value and knows no conditionals, so it is let off those."""
    schema = {key: value for key, value in schema.items() if key != "allOf"} or {"type": "string"}
    if schema.get("type") == "array":
        schema["items"] = _for_jsf(schema.get("items", {}))
    if "properties" in schema:
        schema["properties"] = {key: _for_jsf(value) for key, value in schema["properties"].items()}
    if "anyOf" in schema:
        schema["anyOf"] = list(map(_for_jsf, schema["anyOf"]))
    return schema
