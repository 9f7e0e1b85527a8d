"""An observation, sorted into what the writer did and what was done to it, beside what its clean runs showed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct, structs

from corteza_ref.format import layout
from corteza_ref.format.events import EVENTS, types_of

from ..faults.model import WATCHABLE, FileCall, Place
from ..faults.occupation import stream_named_by
from ..faults.places import place_of
from . import records
from .observation import Observation
from .printed import Printed, learn_printed
from .served import UsualCalls, learn_calls
from .snapshot import Snapshot
from .streams import AnyLine, parsed_streams
from .written import TracedCall, WrittenStream, failed

OWN_CALL = frozenset(name for name, event in EVENTS.items() if event.own_call)
ATTEMPT_TYPES = types_of("attempt")
_ONCE_A_TURN = (*types_of("turn"), "turn_metadata", "turn_config")

_MAX_DECLARED = 100_000  # a clean run that claims to have lost more teaches nothing


class ExpectedStream(Struct, frozen=True):
    types: tuple[str | None, ...]  # None is a record that even the clean run declared lost
    requests: tuple[int, ...]  # the request records of each turn, in the order that the turns end
    overlapping: bool  # two turns were open at once, so another run may end them in another order
    is_ordered: bool = True  # whether `types` is in the order of writing, or only says how many there are of each
    is_exact: bool = True  # or else there may have been more


class ExpectedRecords(Struct, frozen=True):
    streams: tuple[ExpectedStream, ...]  # none if the amount of work varies from run to run
    in_every_turn: frozenset[str]  # the types of which each turn has exactly one record
    omissions: frozenset[str]  # the reasons for which the clean runs omitted payloads
    batches: bool  # one write carried several records, so one failed open may cost several


class Expected(Struct, frozen=True, kw_only=True):
    """What a writer's clean runs agree on. None stands for what they do not."""

    records: ExpectedRecords | None = None
    stdout: Printed | None = None
    calls: UsualCalls | None = None  # to the provider
    maintains: bool = False  # the program pins or expires payloads


class Activity:
    def __init__(self, observation: Observation, clean: Expected | None = None) -> None:
        is_other_work = any(call.faulted for call in observation.served)  # the host may rightly retry, or give up
        self.clean = Expected() if clean is None or is_other_work else clean
        # A swept writer that finds its id taken must leave those files alone, and may report its records as lost.
        self.expected = None if observation.occupied and observation.program else self.clean.records
        self.seen = observation
        self.traced = observation.trace is not None
        self.calls = [TracedCall(*pair) for pair in enumerate(observation.trace or ())]
        self.failures = [traced for traced in self.calls if failed(traced.call)]
        self.faulted: set[Place] = (
            {call.place for _, call in self.failures} if self.traced else set(observation.faulted)
        )
        self.occupied = {call.path for _, call in self.calls if call.injected == "occupy"} | observation.occupied
        self.history: list[Snapshot] = [*observation.states, observation.after]
        self.calls_by_path: defaultdict[str, list[TracedCall]] = defaultdict(list)
        for traced in self.calls:
            self.calls_by_path[traced.call.path].append(traced)

    def is_own(self, path: str) -> bool:
        return path not in self.seen.before and path not in self.occupied

    def is_writers(self, path: str) -> bool:
        """Whether the writer answers for what this file holds."""
        return self.is_own(path) and path not in self.seen.planted

    @cached_property
    def lines(self) -> dict[str, list[AnyLine]]:
        """Those of each stream that the writer made."""
        files = self.seen.after.items()
        return parsed_streams({path: entry for path, entry in files if entry.content is None or self.is_own(path)})

    @property
    def accountable(self) -> list[WrittenStream]:
        """The streams whose losses must be declared."""
        return [stream for stream in self.streams if stream.records and not is_maintenance(stream.path)]

    def was_tampered_with(self, path: str) -> bool:
        """Whether the runner changed this path, or a directory above it."""
        return any(path == planted or path.startswith(f"{planted}/") for planted in self.seen.planted)

    @cached_property
    def streams(self) -> list[WrittenStream]:
        """The writer's own streams, oldest first where a trace tells."""
        paths = [path for path in self.lines if place_of(path) == "stream"]
        paths.sort(key=lambda path: next((call.at for call in self.calls_by_path[path]), 0))
        return [self._read(path) for path in paths]

    @cached_property
    def absent_stream(self) -> WrittenStream:
        """Stands for a stream that was owed and never got a record."""
        return WrittenStream("", b"", [], (), self._obstacles() if self.traced else None)

    @cached_property
    def refs(self) -> list[tuple[WrittenStream, AnyLine, records.PayloadRef]]:
        return [(stream, line, ref) for stream in self.streams for line in stream.records for ref in line.refs]

    def omitted(self, *reasons: str) -> list[tuple[WrittenStream, AnyLine, records.PayloadRef]]:
        return [found for found in self.refs if found[2].reason in reasons]

    @property
    def obstructed(self) -> bool:
        """Whether a fault can have kept a record from a stream."""
        return bool(self._obstacles() if self.traced else self.faulted - {"store"})

    @cached_property
    def captures_at_risk(self) -> bool:
        """A store is named after its stream, so whatever keeps a writer from claiming that name can fail captures."""
        return (
            "store" in self.faulted
            or (self.obstructed and bool(self.omitted("capture_failure")))
            or any(call.operation in ("mkdir", "open") and not call.existed for _, call in self.failures)
        )

    def _read(self, path: str) -> WrittenStream:
        calls = self.calls_by_path[path]
        stream = WrittenStream(
            path,
            self.seen.after[path].content or b"",
            self.lines[path],
            calls,
            self._obstacles(path) if self.traced else None,
        )
        if not stream.traced and self.obstructed:
            stream.doubt_by_states([state[path].content or b"" for state in self.history if path in state])
        return stream

    def _obstacles(self, path: str | None = None) -> list[TracedCall]:
        """Failures on the way to one stream, or to any. Those of an abandoned name count for every stream."""
        return [
            each for each in self.failures if self._is_obstacle(each.call) and not self._is_elsewhere(each.call, path)
        ]

    def _is_obstacle(self, call: FileCall) -> bool:
        if call.place != "store":
            return call.place == "stream" or call.operation == "mkdir" or call.operation in WATCHABLE
        # Before it uses an id, a writer looks whether a store has that name already.
        looks = call.operation in ("stat", "list", "read-open") and layout.PAYLOADS in call.path.split("/")[-2:]
        return looks and not (call.existed and call.path.split("/")[-1] != layout.PAYLOADS)

    def _is_elsewhere(self, call: FileCall, path: str | None) -> bool:
        target = counterpart(call.path, "stream") if call.place == "reservation" else call.path
        entry = self.seen.after.get(target)
        return path not in (None, target) and entry is not None and bool(entry.content)


def learn(clean: Sequence[Observation]) -> Expected:
    """Takes one or more runs of the same work."""
    outputs = [each.program.stdout for each in clean if each.program]
    return Expected(
        records=_learn_records([Activity(each) for each in clean]),
        stdout=learn_printed(outputs) if outputs else None,
        calls=learn_calls(each.served for each in clean),
        maintains=any(map(is_maintenance_call, clean[0].trace or ())),
    )


def _learn_records(runs: list[Activity]) -> ExpectedRecords | None:
    """None if the runs do different work, and there is no trace to show what each of them does."""
    streams = [stream for run in runs for stream in run.streams]
    if sum(line.declared_lost for stream in streams for line in stream.records) > _MAX_DECLARED:
        return None
    agreed = _agreed_streams(runs, own_events=True) or _agreed_streams(runs, own_events=False)
    if not agreed and any(run.accountable for run in runs) and not all(stream.traced for stream in streams):
        return None
    turns: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line in (line for stream in streams for line in stream.records if line.type in _ONCE_A_TURN):
        turns[line.turn_id][line.type] += 1
    return ExpectedRecords(
        streams=agreed,
        in_every_turn=frozenset(kind for kind in _ONCE_A_TURN if {each[kind] for each in turns.values()} == {1}),
        omissions=frozenset(ref.reason for run in runs for *_, ref in run.refs if ref.reason),
        batches=any(call.data.strip().count(b"\n") for stream in streams for _, call in stream.calls),
    )


def _agreed_streams(runs: list[Activity], *, own_events: bool) -> tuple[ExpectedStream, ...]:
    """Empty unless each stream has as many records of each type in every run, in whatever order the streams began."""
    first, *others = ([_learn_stream(stream, own_events) for stream in run.accountable] for run in runs)

    def agree(view: Callable[[tuple[str | None, ...]], object]) -> bool:
        views = [Counter(view(each.types) for each in run) for run in (first, *others)]
        return all(each == views[0] for each in views)

    if not agree(lambda types: frozenset(Counter(types).items())):
        return ()
    # A program whose turns overlap may have threads, which two runs can schedule alike by chance.
    is_ordered = agree(tuple) and not (runs[0].seen.program and any(each.overlapping for each in first))
    return tuple(
        structs.replace(each, is_ordered=is_ordered, overlapping=each.overlapping or not is_ordered) for each in first
    )


def _learn_stream(stream: WrittenStream, own_events: bool) -> ExpectedStream:
    types: list[str | None] = []
    requests: list[int] = []
    open_turns: Counter[str] = Counter()
    overlapping = False
    for line in (line for line in stream.records if own_events or line.type in EVENTS):
        types += [None] * line.declared_lost if line.type == "gap" else [line.type]
        turn = line.turn_id
        if line.type == "turn_start":
            overlapping |= bool(open_turns)
            open_turns[turn] = 0
        elif line.type in ATTEMPT_TYPES:
            open_turns[turn] += 1
        elif line.type == "turn_end":
            requests.append(open_turns.pop(turn, 0))
    return ExpectedStream(tuple(types), tuple(requests), overlapping)


def counterpart(path: str, place: Place) -> str:
    """The stream, reservation or store that has the same stream id as this one."""
    name = stream_named_by(path)
    assert name
    return name.path_in(place)


def is_maintenance(path: str) -> bool:
    """Expiry may fail visibly and stop, so what it logs is owed to nobody."""
    return PurePosixPath(path).parent.name == layout.MAINTENANCE


def is_maintenance_call(call: FileCall) -> bool:
    return layout.PIN_SUFFIX in call.path or layout.MAINTENANCE in call.path.split("/")
