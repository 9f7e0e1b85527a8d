"""An observation, sorted into what the writer did and what was done to it."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from corteza_ref.format import layout

from ...evidence.observation import Observation
from ...evidence.snapshot import Snapshot
from ...evidence.streams import parsed_streams
from ...faults.model import FileCall, Place
from ...faults.places import place_of
from .records import payload_refs
from .stream import Call, Line, Stream, failed


class Life:
    def __init__(self, observation: Observation) -> None:
        self.seen = observation
        self.traced = observation.trace is not None
        self.calls = [Call(*pair) for pair in enumerate(observation.trace or ())]
        self.failures = [call for call in self.calls if failed(call.mutation)]
        self.faulted: set[Place] = (
            {call.mutation.place for call in self.failures} if self.traced else set(observation.faulted)
        )
        self.occupied = {call.mutation.path for call in self.calls if call.mutation.injected == "occupy"}
        self.history: list[Snapshot] = [*observation.states, observation.after]
        self.calls_by_path: defaultdict[str, list[Call]] = defaultdict(list)
        for call in self.calls:
            self.calls_by_path[call.mutation.path].append(call)

    def is_own(self, path: str) -> bool:
        return path not in self.seen.before and path not in self.occupied

    def was_tampered_with(self, path: str) -> bool:
        """Whether the runner changed this path, or a directory above it."""
        return any(path == planted or path.startswith(f"{planted}/") for planted in self.seen.planted)

    @cached_property
    def streams(self) -> list[Stream]:
        """The writer's own streams, oldest first where a trace tells."""
        own = {path: entry for path, entry in self.seen.after.items() if entry.content is None or self.is_own(path)}
        paths = [path for path in parsed_streams(own) if place_of(path) == "stream"]
        paths.sort(key=lambda path: next((call.at for call in self.calls_by_path[path]), 0))
        return [self._read(path) for path in paths]

    @cached_property
    def absent_stream(self) -> Stream:
        """Stands for a stream that was owed and never got a record."""
        return Stream("", b"", (), self._obstacles() if self.traced else None)

    @cached_property
    def refs(self) -> list[tuple[Stream, Line, dict[str, Any]]]:
        return [
            (stream, line, ref)
            for stream in self.streams
            for line in stream.records
            for ref in payload_refs(line.record)
        ]

    @property
    def obstructed(self) -> bool:
        """Whether a fault can have kept a record from a stream."""
        return bool(self._obstacles() if self.traced else self.faulted - {"store"})

    @cached_property
    def captures_at_risk(self) -> bool:
        """A store is named after its stream, so whatever keeps a writer from claiming that name can fail captures."""
        return (
            "store" in self.faulted
            or (self.obstructed and any(ref.get("reason") == "capture_failure" for *_, ref in self.refs))
            or any(call.operation in ("mkdir", "open") and not call.existed for _, call in self.failures)
        )

    def _read(self, path: str) -> Stream:
        calls = self.calls_by_path[path]
        stream = Stream(
            path, self.seen.after[path].content or b"", calls, self._obstacles(path) if self.traced else None
        )
        if not stream.traced and self.obstructed:
            stream.doubt_by_states([state[path].content or b"" for state in self.history if path in state])
        return stream

    def _obstacles(self, path: str | None = None) -> list[Call]:
        """Failures on the way to one stream, or to any. Those of an abandoned name count for every stream."""
        return [call for call in self.failures if _is_obstacle(call.mutation) and not self._is_elsewhere(call, path)]

    def _is_elsewhere(self, call: Call, path: str | None) -> bool:
        target = call.mutation.path
        if call.mutation.place == "reservation":
            target = stream_reserved_by(target)
        entry = self.seen.after.get(target)
        return path not in (None, target) and entry is not None and bool(entry.content)


def _is_obstacle(mutation: FileCall) -> bool:
    return mutation.place == "stream" or (mutation.place != "store" and mutation.operation == "mkdir")


def reservation_of(stream: str) -> str:
    path = PurePosixPath(stream)
    return str(path.with_name(f".{path.name.removesuffix(layout.STREAM_SUFFIX)}{layout.RESERVATION_SUFFIX}"))


def stream_reserved_by(reservation: str) -> str:
    path = PurePosixPath(reservation)
    return str(path.with_name(f"{path.name[1:].removesuffix(layout.RESERVATION_SUFFIX)}{layout.STREAM_SUFFIX}"))


def is_maintenance(path: str) -> bool:
    """Expiry may fail visibly and stop, so what it logs is owed to nobody."""
    return PurePosixPath(path).parent.name == layout.MAINTENANCE
