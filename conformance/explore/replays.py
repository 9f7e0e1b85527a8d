"""Replay files: one concrete scenario, which means the same whatever Hypothesis would now make of its seed."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from ..evidence.schemas import violation
from ..evidence.served import json_object
from ..faults.abilities import flaw_in
from ..gate.selection import SettingsError
from ..rules.catalogue import current_id
from ..scenarios.library import LIBRARY
from ..scenarios.model import HANDLE_MADE_BY, PLACEHOLDER, Arm, Restart, Scenario, Send
from ..scenarios.steps import AUDIT_DIR
from ..small_files import read_small_file

VERSION = 1

_PROFILE_OF = {"tool_call": "tools", "policy": "tools", "approval": "tools", "tool": "tools"}


class ReplayError(SettingsError):
    """The file is no replay file. The message says why."""


def save_replay(folder: Path, scenario: Scenario, *, rule: str, seed: int) -> Path:
    """Write a new file, named for the rule. An earlier one is never overwritten."""
    document = {"version": VERSION, "rule": rule, "seed": seed, "scenario": msgspec.to_builtins(scenario)}
    content = json.dumps(document, indent=2).encode() + b"\n"
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"replay-{rule}{'' if number == 1 else f'-{number}'}.json" for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    path.write_bytes(content)
    return path


def load_replay(path: Path) -> tuple[Scenario, str | None]:
    """The scenario, and the rule that it broke when it was saved. The `scenario.json` of evidence names no rule."""
    try:
        document = json.loads(read_small_file(path))
        if isinstance(document, dict) and "steps" in document:
            return _kept_in_evidence(document), None
        version = document.get("version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise ReplayError(f"it has format version {version}, and this release reads up to {VERSION}")
        scenario = _validated(document)
    except OSError as error:
        raise ReplayError(f"cannot read {path}: {error.strerror}") from None
    except (ReplayError, ValueError, RecursionError) as error:
        raise ReplayError(f"{path} is not a replay file that can be played: {error}") from None
    return scenario, current_id(document["rule"])


def _kept_in_evidence(document: dict[str, Any]) -> Scenario:
    """The suite's own scenarios may plant files and set variables, which is not allowed to any other."""
    own: Scenario | None = LIBRARY.get(str(document.get("id")))
    if own and document == json.loads(msgspec.json.encode(own)):
        return own
    try:
        return _validated({"version": VERSION, "rule": "none", "seed": 0, "scenario": document})
    except ReplayError as error:
        if own is None:
            raise
        raise ReplayError(f"{error}. It differs from this release's scenario; use `run --scenario {own.id}`") from None


def _validated(document: Any) -> Scenario:
    if flaw := violation("replay.json", document):
        raise ReplayError(flaw.message)
    scenario = msgspec.json.decode(msgspec.json.encode(document["scenario"]), type=Scenario)
    if problem := next(_flaws(scenario), None):
        raise ReplayError(problem)
    return scenario


def _flaws(scenario: Scenario) -> Iterator[str]:
    """A file may have been edited. Steps that make no sense would be blamed on the writer."""
    handles: set[tuple[str, str]] = set()
    for number, step in enumerate(scenario.steps, 1):
        if isinstance(step, Restart):
            handles.clear()
        elif isinstance(step, Arm) and (flaw := flaw_in(step.fault)):
            yield f"the fault of step {number} is not valid: {flaw}"
        elif isinstance(step, Send):
            yield from (f"step {number}: {flaw}" for flaw in _flaws_of_command(step, handles))


def _flaws_of_command(step: Send, handles: set[tuple[str, str]]) -> Iterator[str]:
    command, name = dict(step.command), step.command["cmd"]
    if name == "open":
        if command.get("dir") != AUDIT_DIR:
            yield f"`dir` must be {json.dumps(AUDIT_DIR)}, the runner's scratch directory"
        command["dir"] = "/"
    shapes = [(name, name, command), *((each.name, f"{each.name}.outcome", each.outcome) for each in step.effects)]
    for kind, shape, value in shapes:
        if f'"{PLACEHOLDER}":' in json.dumps(value):
            yield f"`{PLACEHOLDER}` is only for `dir`"
        if flaw := violation(f"adapter/{_PROFILE_OF.get(kind, 'core')}.json#/$defs/{shape}", value):
            yield flaw.message
    made = HANDLE_MADE_BY.get(name)
    for key in sorted(command.keys() & {"writer", "turn"}):
        if ((key, command[key]) in handles) == (key == made):
            yield f"the {key} {command[key]!r} is {'already' if key == made else 'not'} open"
    if made:
        handles.add((made, command[made]))
    elif name == "end_turn":
        handles.remove(("turn", command["turn"]))
    if [effect.name for effect in step.effects] != _effects_due(name, [effect.outcome for effect in step.effects]):
        yield f"these are not the effects that `{name}` would ask for"
    if name == "request" and not _is_request_body(command["body"]):
        yield "`body` must be a JSON object whose `messages` are objects"


def _effects_due(command: str, outcomes: list[dict[str, Any]]) -> list[str]:
    if command == "request":
        return ["provider"] * (1 + next((at for at, each in enumerate([*outcomes, {}]) if not each.get("retry"))))
    if command != "tool_call":
        return []
    ruling, answer, *_ = outcomes + [{}] * 2
    approval = ruling.get("decision", {}).get("approval")
    runs = approval == "allow" or (approval == "ask" and answer.get("approved"))
    return ["policy", *["approval"] * (approval == "ask"), *["tool"] * bool(runs)]


def _is_request_body(body: str) -> bool:
    messages = (json_object(body) or {}).get("messages")
    return isinstance(messages, list) and bool(messages) and all(isinstance(each, dict) for each in messages)
