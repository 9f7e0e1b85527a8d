"""Plays a scenario's steps against fresh adapter processes, and keeps what happened. It judges nothing."""

from __future__ import annotations

import os
import site
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from msgspec import Struct, field, structs

from ..adapter.protocol import Hello
from ..evidence.conversation import Conversation, Exchange, belongs_to_host
from ..evidence.observation import Notices, Observation
from ..evidence.snapshot import Snapshot, restore_snapshot, take_snapshot
from ..faults.handle import Handle
from ..sweep.crashes import Camera
from . import tampering
from .model import Age, Arm, Damage, Kill, Lift, Plant, Restart, Scenario, Send, Step, Together
from .placeholders import Values
from .process import Process
from .rig import Rig


class Playthrough(Struct, kw_only=True):
    acts: list[Observation] = field(default_factory=list)
    faults: list[Handle] = field(default_factory=list)
    logs: dict[str, bytes] = field(default_factory=dict)  # each process's conversation and stderr
    crash_points: dict[int, Snapshot] = field(default_factory=dict)  # the disk before each traced call, on request


def greet(rig: Rig) -> Hello:
    """Start the adapter just to hear who it is. Raises AdapterError."""
    with _scratch() as scratch, ExitStack() as cleanup:
        process = Process(rig, Path(scratch, "audit"), cleanup)
        hello = process.greet()
        process.finish()
        return hello


def play(
    scenario: Scenario,
    rig: Rig,
    into: Playthrough,
    *,
    measured: Mapping[str, int],
    leftovers: Snapshot | None = None,
    keep_crash_points: bool = False,
) -> Playthrough:
    """Raises AdapterError, and then `into` holds the logs so far."""
    with _scratch() as scratch:
        root = Path(scratch).resolve() / "audit"
        restore_snapshot(leftovers or {}, root)
        values = Values(root, measured)
        for is_restart, steps in groupby(scenario.steps, lambda step: isinstance(step, Restart)):
            if not is_restart:
                _Stage(rig, root, values, scenario, into, keep_crash_points).play(list(steps))
    return into


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="corteza-run-", ignore_cleanup_errors=True)


class _Stage:
    """One act."""

    def __init__(
        self, rig: Rig, root: Path, values: Values, scenario: Scenario, into: Playthrough, keep_crash_points: bool
    ) -> None:
        self._rig = rig
        self._root = root
        self._values = values
        self._umask = scenario.umask
        # Some scenarios move HOME, which must not hide what `pip install --user` put there.
        env = {"PYTHONUSERBASE": site.getuserbase(), **os.environ, **values.fill(scenario.env)}
        self._env = {name: value for name, value in env.items() if value is not None}
        self._minds_ages = any(isinstance(step, Age) for step in scenario.steps)
        self._into = into
        self._keep_crash_points = keep_crash_points
        self._cleanup = ExitStack()
        self._processes: dict[str, Process] = {}
        self._exchanges: list[Exchange] = []
        self._before: Snapshot = {}
        self._states: list[Snapshot] = []
        self._planted: set[str] = set()

    def play(self, steps: Sequence[Step]) -> None:
        try:
            with self._cleanup:
                for step in steps:
                    self._take(step)
                for process in self._processes.values():
                    process.finish()
                self._into.acts.append(self._act())
        finally:
            self._keep_logs()

    def _take(self, step: Step) -> None:
        match step:
            case Send():
                self._keep_states(self._send(step))
            case Together():
                self._send_together(step.lanes)
            case Arm() if (process := self._process(step.process)).alive:
                self._into.faults.append(process.subject.arm(step.fault))
            case Lift():
                self._process(step.process).subject.lift()
            case Kill():
                self._process(step.process).kill()
            case Plant():
                tampering.plant(self._root, step)
                self._planted.add(step.path)
            case Damage():
                self._planted.update(tampering.damage(self._root, step))
            case Age():
                tampering.age(self._root, step)

    def _process(self, name: str) -> Process:
        if name not in self._processes:
            self._start(name).greet()
        return self._processes[name]

    def _start(self, name: str) -> Process:
        if not self._processes:
            self._before, self._planted = take_snapshot(self._root), set()
        camera = Camera(self._root) if self._keep_crash_points else None
        if camera:
            self._into.crash_points = camera.states
        self._processes[name] = Process(self._rig, self._root, self._cleanup, self._umask, camera, self._env)
        return self._processes[name]

    def _send(self, step: Send) -> Exchange | None:
        process = self._process(step.process)
        if not process.alive:
            return None
        effects = tuple(structs.replace(each, outcome=self._values.fill(each.outcome)) for each in step.effects)
        ages = self._ages()
        exchange = process.exchange(step.process, self._values.fill(step.command), effects)
        exchange.expected, exchange.ages_before, exchange.ages_after = step.expect, ages, self._ages()
        self._exchanges.append(exchange)
        if step.keep:
            self._values.kept[step.keep] = exchange.result
        return exchange

    def _send_together(self, lanes: Sequence[Sequence[Send]]) -> None:
        """No states are kept meanwhile: a directory that others are writing cannot be read at one instant."""
        names = dict.fromkeys(step.process for lane in lanes for step in lane)
        for process in [self._start(name) for name in names if name not in self._processes]:
            process.greet()
        pool = ThreadPoolExecutor(len(lanes))
        try:
            list(pool.map(lambda lane: [self._send(step) for step in lane], lanes))
        finally:
            pool.shutdown(wait=False)  # after a failure, the other lanes end when their processes are killed

    def _keep_states(self, exchange: Exchange | None) -> None:
        if exchange is None:
            return
        for state in (*(effect.disk for effect in exchange.performed), exchange.after):
            if self._states[-1:] != [state]:
                self._states.append(state)

    def _ages(self) -> dict[str, float]:
        return tampering.payload_ages(self._root) if self._minds_ages else {}

    def _act(self) -> Observation:
        processes = list(self._processes.values())
        subjects = [process.subject for process in processes]
        traces = [subject.trace for subject in subjects if subject.trace is not None]
        deaths = [process.death for process in processes if process.death]
        killed = bool(deaths) or any(subject.killed for subject in subjects)
        disk = take_snapshot(self._root)
        calls = [mutation for trace in traces for mutation in trace]
        outcomes = [effect.outcome for exchange in self._exchanges for effect in exchange.performed]
        observation = Observation(
            before=_audit_files(self._before),
            after=_audit_files(disk),
            states=[_audit_files(state) for state in self._states],
            trace=[call for call in calls if not belongs_to_host(call.path)] if traces else None,
            faulted={place for subject in subjects for place in subject.faulted},
            planted=self._planted,
            unbuildable=sum(bool(outcome.get("unserialisable")) for outcome in outcomes),
            killed=killed,
            lifted=not any(process.ended_under_fault for process in processes),
            recovered=not killed and _every_writer_went_on(self._exchanges),
            processes=len(processes),
            stderr="\n".join(process.client.stderr for process in processes),
            notices=self._rig.hello.notices if self._rig.hello else Notices(),
        )
        observation.conversation = Conversation(
            root=str(self._root),
            exchanges=self._exchanges,
            deaths=deaths,
            host_files={path: entry for path, entry in disk.items() if belongs_to_host(path)},
            host_calls=[call for call in calls if belongs_to_host(call.path)],
        )
        return observation

    def _keep_logs(self) -> None:
        prefix = f"start-{1 + len({name.partition('/')[0] for name in self._into.logs})}"
        for name, process in self._processes.items():
            self._into.logs[f"{prefix}/{name}.conversation.txt"] = b"\n".join(process.client.conversation) + b"\n"
            self._into.logs[f"{prefix}/{name}.stderr.txt"] = process.client.stderr[-65536:].encode()


def _audit_files(disk: Snapshot) -> Snapshot:
    return {path: entry for path, entry in disk.items() if not belongs_to_host(path)}


def _every_writer_went_on(exchanges: Sequence[Exchange]) -> bool:
    """Whether each writer began or ended a turn after the last fault of its process."""
    writer_of: dict[tuple[str, str], str] = {}
    went_on: dict[tuple[str, str], bool] = {}
    for exchange in exchanges:
        command, process = exchange.command, exchange.process
        if "writer" in command:
            went_on.setdefault((process, command["writer"]), False)
            writer_of[process, command.get("turn", "")] = command["writer"]
        if exchange.faulted or exchange.excused:
            went_on.update({key: False for key in went_on if key[0] == process})
        elif exchange.name in ("begin_turn", "end_turn") and (process, command["turn"]) in writer_of:
            went_on[process, writer_of[process, command["turn"]]] = True
    return all(went_on.values())
