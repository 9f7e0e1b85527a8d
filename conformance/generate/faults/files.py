"""Whole files that are misnamed, misplaced, too open or of the wrong kind."""

from __future__ import annotations

import os
from pathlib import Path

from corteza_ref.audit.encoding import to_json
from corteza_ref.format.layout import ARCHIVED_SUFFIX, PACK_SUFFIX
from corteza_ref.required.transcripts import TRANSCRIPT_VERSION

from ..disk import write_file
from ..fault_context import FaultContext, Place, fault
from ..generator import AUDIT, GenerateError


def _new_path(context: FaultContext, pattern: str) -> Path:
    return context.generator.folder / AUDIT / pattern.format(context.generator.clock.new_id())


def _short_stream(context: FaultContext) -> Path:
    """Play a turn with no payloads, in a stream of its own."""
    path = context.own_process().writer.stream.path
    context.plain_turn(observed=False)
    return path


@fault("damage", "A stream's file is not named after its id.")
def renamed_stream(context: FaultContext) -> Place:
    path = _short_stream(context)
    context.buffer.path = context.generator.relative(path.rename(path.with_stem(f"{path.stem}-old")))
    return context.expect("stream.renamed", context.find("turn_start"))


@fault("damage", "A stream is in the tree twice. Its records count twice, and its turn once.")
def copied_stream(context: FaultContext) -> Place:
    path = _short_stream(context)
    copy, buffer = path.parent / "backup" / path.name, context.buffer
    write_file(copy, b"".join(line.data for line in buffer.lines))
    generator = context.generator
    generator.on_settling.append(
        lambda: generator.answers.stream(buffer.reading() | {"path": generator.relative(copy)})
    )
    return context.expect("stream.copied", copy)


@fault("violation", "A stream is readable by everyone.", portable=False)
def loose_mode(context: FaultContext) -> Place:
    _short_stream(context).chmod(0o644)
    return context.expect("privacy.loose-mode", context.buffer)


@fault("damage", "A `.jsonl` file in the tree is no audit stream.", turns=0)
def foreign_file(context: FaultContext) -> Place:
    path = _new_path(context, "notes/{}.jsonl")
    write_file(path, to_json({"question": context.session.voice.sentences(1), "score": 3}) + b"\n")
    return context.expect("layout.foreign-file", path)


@fault("damage", "A stream was archived elsewhere, and only its trace is in the tree.", turns=0)
def archived_elsewhere(context: FaultContext) -> Place:
    path = _new_path(context, "{}" + ARCHIVED_SUFFIX)
    name = path.name.removesuffix(ARCHIVED_SUFFIX)
    trace = {"version": 1, "stream_id": name, "pack": f"/cold/{name}{PACK_SUFFIX}"}
    write_file(path, to_json(trace | {"archived_at": "2027-01-01T00:00:00.000Z"}) + b"\n")
    return context.expect("layout.moved-away", path)


def _transcript(context: FaultContext, **marks: str) -> Path:
    turn, path = context.plain_turn(), _new_path(context, "sessions/{}.jsonl")
    began = context.find("turn_start").read()["ts"]
    header = {"type": "session", "version": TRANSCRIPT_VERSION, "id": path.stem, "timestamp": began, "cwd": "/srv"}
    content = [{"type": "text", "text": context.session.voice.sentences(1)}]
    message = {"role": "assistant", "content": content, "usage": turn.billed[0].fields()}
    write_file(path, to_json(header) + b"\n" + to_json(message | marks) + b"\n")
    return path


@fault("damage", "A transcript in the tree is from before usage was marked as derived.")
def older_transcript(context: FaultContext) -> Place:
    return context.expect("transcript.older", _transcript(context), 2)


@fault("violation", "A transcript in the tree gives usage without marking it as derived.")
def unmarked_transcript(context: FaultContext) -> Place:
    return context.expect("transcript.schema", _transcript(context, usage_format="llm.api"), 2)


@fault("violation", "A job's outcome in the tree gives usage without marking it as derived.")
def unmarked_outcome(context: FaultContext) -> Place:
    path = _new_path(context, "jobs/{}/outcome.json")
    turn = context.plain_turn(role="doer", origin={"kind": "job", "job_id": path.parent.name})
    write_file(path, to_json({"status": "done", "usage": turn.billed[0].fields()}) + b"\n")
    return context.expect("outcome.schema", path)


@fault("damage", "A FIFO is named like a stream. Opening it blocks.", turns=0, hazard=True)
def fifo(context: FaultContext) -> Place:
    path = _new_path(context, "{}.jsonl")
    os.mkfifo(path, 0o600)
    return context.expect("layout.irregular-file", path)


@fault("damage", "A payload has mode 0, so `check` cannot finish judging.", hazard=True)
def unreadable_payload(context: FaultContext) -> Place:
    payload = context.unique_payload()
    payload.chmod(0)
    if os.access(payload, os.R_OK):
        raise GenerateError("unreadable-payload cannot occur for this user, who can read a file of any mode")
    return context.expect("layout.unreadable", payload)
