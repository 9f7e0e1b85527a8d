"""Whole files that are misnamed, misplaced, too open or of the wrong kind."""

from __future__ import annotations

import os
from pathlib import Path

from corteza_ref.audit.encoding import to_json
from corteza_ref.required.transcripts import TRANSCRIPT_VERSION

from ..disk import write_file
from ..scene import Place, Scene
from ..shape import GenerateError
from ..world import AUDIT
from .registry import fault


def _new_path(scene: Scene, pattern: str) -> Path:
    return scene.world.folder / AUDIT / pattern.format(scene.world.clock.new_id())


def _short_stream(scene: Scene) -> Path:
    """Play a turn with no payloads, in a stream of its own."""
    path = scene.own_process().writer.stream.path
    scene.plain_turn(observed=False)
    return path


@fault("damage", "A stream's file is not named after its id.")
def renamed_stream(scene: Scene) -> Place:
    path = _short_stream(scene)
    scene.tape.path = scene.world.relative(path.rename(path.with_stem(f"{path.stem}-old")))
    return scene.expect("stream.renamed", scene.find("turn_start"))


@fault("damage", "A stream is in the tree twice. Its records count twice, and its turn once.")
def copied_stream(scene: Scene) -> Place:
    path = _short_stream(scene)
    copy, tape = path.parent / "backup" / path.name, scene.tape
    write_file(copy, b"".join(line.data for line in tape.lines))
    world = scene.world
    world.on_settling.append(lambda: world.answers.stream(tape.reading() | {"path": world.relative(copy)}))
    return scene.expect_at("stream.copied", copy)


@fault("violation", "A stream is readable by everyone.", portable=False)
def loose_mode(scene: Scene) -> Place:
    _short_stream(scene).chmod(0o644)
    return scene.expect_at("privacy.loose-mode", scene.tape)


@fault("damage", "A `.jsonl` file in the tree is no audit stream.", turns=0)
def foreign_file(scene: Scene) -> Place:
    path = _new_path(scene, "notes/{}.jsonl")
    write_file(path, to_json({"question": scene.session.voice.sentences(1), "score": 3}) + b"\n")
    return scene.expect_at("layout.foreign-file", path)


@fault("violation", "A transcript in the tree gives usage without marking it as derived.")
def unmarked_transcript(scene: Scene) -> Place:
    act, path = scene.plain_turn(), _new_path(scene, "sessions/{}.jsonl")
    began = scene.find("turn_start").read()["ts"]
    header = {"type": "session", "version": TRANSCRIPT_VERSION, "id": path.stem, "timestamp": began, "cwd": "/srv"}
    content = [{"type": "text", "text": scene.session.voice.sentences(1)}]
    message = {"role": "assistant", "content": content, "usage": act.billed[0].fields()}
    write_file(path, to_json(header) + b"\n" + to_json(message) + b"\n")
    return scene.expect_at("transcript.schema", path, 2)


@fault("violation", "A job's outcome in the tree gives usage without marking it as derived.")
def unmarked_outcome(scene: Scene) -> Place:
    path = _new_path(scene, "jobs/{}/outcome.json")
    act = scene.plain_turn(role="doer", origin={"kind": "job", "job_id": path.parent.name})
    write_file(path, to_json({"status": "done", "usage": act.billed[0].fields()}) + b"\n")
    return scene.expect_at("outcome.schema", path)


@fault("damage", "A FIFO is named like a stream. Opening it blocks.", turns=0, hazard=True)
def fifo(scene: Scene) -> Place:
    path = _new_path(scene, "{}.jsonl")
    os.mkfifo(path, 0o600)
    return scene.expect_at("layout.irregular-file", path)


@fault("damage", "A payload has mode 0, so `check` cannot finish judging.", hazard=True)
def unreadable_payload(scene: Scene) -> Place:
    payload = scene.unique_payload()
    payload.chmod(0)
    if os.access(payload, os.R_OK):
        raise GenerateError("unreadable-payload cannot occur for this user, who can read a file of any mode")
    return scene.expect_at("layout.unreadable", payload)
