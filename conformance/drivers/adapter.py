"""Plays a scenario's steps against fresh adapter processes, and keeps what happened."""

from __future__ import annotations

import os
import re
import site
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path

from msgspec import structs

from ..adapter.client import AdapterError
from ..adapter.protocol import Hello
from ..adapter.watchers import watcher
from ..engine.driver import Recording
from ..engine.snapshots import CallFilter, SnapshotRecorder
from ..evidence.conversation import Conversation, Exchange, belongs_to_host
from ..evidence.observation import Notices, Observation
from ..evidence.snapshot import Snapshot, restore_snapshot
from ..faults.model import Fault, FileCall
from ..scenarios.model import (
    Age,
    Arm,
    Damage,
    Kill,
    Lift,
    Pause,
    Pin,
    Plant,
    Restart,
    Scenario,
    Send,
    Step,
    Together,
    Values,
    without_faults,
)
from ..scenarios.steps import open_writer, scenario, whole_turn
from . import clock_since, tampering, zone_variables
from .adapter_process import AdapterConfig, AdapterProcess

_AFTER_A_RESTART = scenario("restart", "One turn.", open_writer(), whole_turn("t1"))


class UnsuitedError(Exception):
    """The scenario can say nothing of this adapter's writer. The message says why."""


def greet(config: AdapterConfig) -> Hello:
    """Start the adapter just to hear who it is. Raises AdapterError."""
    with _scratch() as scratch, ExitStack() as cleanup:
        process = AdapterProcess(config, Path(scratch, "audit"), cleanup)
        hello = process.greet()
        process.finish()
        return hello


class AdapterDriver:
    """Its methods raise UnsuitedError or AdapterError, and `latest` then holds the logs so far."""

    def __init__(self, config: AdapterConfig, scenario: Scenario) -> None:
        self.latest = Recording()
        self.measured: Mapping[str, int] = {}  # the sizes that the scenario's placeholders ask for
        self._config = config
        self._scenario = scenario

    def run_clean(self, snapshot_before: CallFilter | None = None) -> Recording:
        return self.play(without_faults(self._scenario), snapshot_before)

    def run_faulted(self, faults: Sequence[Fault], snapshot_before: CallFilter | None = None) -> Recording:
        steps = (*map(Arm, faults), *self._scenario.steps)
        return self.play(structs.replace(self._scenario, steps=steps), snapshot_before, judged=True)

    def restart(self, leftovers: Snapshot) -> Recording:
        return self.play(_AFTER_A_RESTART, leftovers=leftovers, judged=True)

    def play(
        self,
        scenario: Scenario,
        snapshot_before: CallFilter | None = None,
        leftovers: Snapshot | None = None,
        *,
        judged: bool = False,
    ) -> Recording:
        watcher().begins(scenario.id, judged=judged)
        self.latest = Recording()
        with _scratch() as scratch:
            root = Path(scratch).resolve() / "audit"
            restore_snapshot(leftovers or {}, root)
            values = Values(root, self.measured)
            for is_restart, steps in groupby(scenario.steps, lambda step: isinstance(step, Restart)):
                if not is_restart:
                    _Segment(self._config, scenario, values, self.latest, snapshot_before).play(list(steps))
        return self.latest


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="corteza-run-", ignore_cleanup_errors=True)


class _Segment:
    """The steps between two restarts, which make one observation."""

    def __init__(
        self, config: AdapterConfig, scenario: Scenario, values: Values, into: Recording, wanted: CallFilter | None
    ) -> None:
        self._config, self._values, self._into = config, values, into
        self._root = values.root
        self._recorder = SnapshotRecorder(self._root, wanted)
        # Some scenarios move HOME, which must not hide what `pip install --user` put there.
        env = {"PYTHONUSERBASE": site.getuserbase(), **os.environ, **zone_variables(), **values.fill(scenario.env)}
        self._options = {
            "env": {name: value for name, value in env.items() if value is not None},
            "umask": scenario.umask,
            "write_delay": scenario.write_delay,
            "watch": {call for step in scenario.steps if isinstance(step, Arm) for call in step.fault.watches},
            "on_mutation": self._on_call if wanted else None,
        }
        self._minds_ages = any(isinstance(step, Age) for step in scenario.steps)
        self._began = time.time()
        self._cleanup = ExitStack()
        self._processes: dict[str, AdapterProcess] = {}
        self._exchanges: list[Exchange] = []
        self._before: Snapshot = {}
        self._planted: set[str] = set()

    def play(self, steps: Sequence[Step]) -> None:
        try:
            with self._cleanup:
                for step in steps:
                    self._take(step)
                for process in self._processes.values():
                    process.finish()
                self._record()
        finally:
            self._keep_logs()

    def _take(self, step: Step) -> None:
        match step:
            case Send(may_be_refused=True):
                self._offer(step)
            case Send():
                self._send(step, alone=True)
            case Together():
                self._send_together(step.lanes)
            case Arm() if (process := self._process(step.process)).alive:
                process.arm(step.fault)
            case Lift():
                self._process(step.process).lift()
            case Kill():
                self._process(step.process).kill()
            case Pause():
                time.sleep(step.seconds)
            case Plant():
                tampering.plant(self._root, step)
                self._planted.add(step.path)
            case Damage():
                self._planted.update(tampering.damage(self._root, step))
            case Pin():
                self._planted.update(tampering.pin(self._root, step))
            case Age():
                tampering.age(self._root, step)

    def _process(self, name: str) -> AdapterProcess:
        if name not in self._processes:
            self._start(name).greet()
        return self._processes[name]

    def _start(self, name: str) -> AdapterProcess:
        if not self._processes:
            self._before, self._planted = self._recorder.take(), set()
        self._processes[name] = AdapterProcess(self._config, self._root, self._cleanup, **self._options)
        return self._processes[name]

    def _on_call(self, call: FileCall) -> None:
        if not belongs_to_host(call.path):
            self._recorder.on_call(call)

    def _send(self, step: Send, *, alone: bool) -> None:
        process = self._process(step.process)
        if not process.alive:
            return
        effects = tuple(structs.replace(each, outcome=self._values.fill(each.outcome)) for each in step.effects)
        ages = self._ages()
        exchange = process.exchange(step.process, self._values.fill(step.command), effects, self._recorder, alone=alone)
        exchange.expected, exchange.ages_before, exchange.ages_after = step.expect, ages, self._ages()
        self._exchanges.append(exchange)
        if step.keep:
            self._values.kept[step.keep] = exchange.result

    def _offer(self, step: Send) -> None:
        self._process(step.process)
        with suppress(AdapterError):
            self._send(step, alone=True)
            if self._exchanges[-1].error is None:
                return
        raise UnsuitedError(f"the adapter refused this `{step.command['cmd']}`, as the protocol lets it")

    def _send_together(self, lanes: Sequence[Sequence[Send]]) -> None:
        names = dict.fromkeys(step.process for lane in lanes for step in lane)
        for process in [self._start(name) for name in names if name not in self._processes]:
            process.greet()
        pool = ThreadPoolExecutor(len(lanes))
        try:
            list(pool.map(self._send_lane, lanes))
        finally:
            pool.shutdown(wait=False)  # after a failure, the other lanes end when their processes are killed

    def _send_lane(self, lane: Sequence[Send]) -> None:
        for step in lane:
            self._send(step, alone=False)

    def _ages(self) -> dict[str, float]:
        return tampering.payload_ages(self._root) if self._minds_ages else {}

    def _record(self) -> None:
        processes = list(self._processes.values())
        notices = self._config.hello.notices if self._config.hello else Notices()
        self._exchanges = [part for exchange in self._exchanges for part in _parts_of(exchange)]
        subjects = [process.subject for process in processes]
        refused = [data.decode(errors="replace") for subject in subjects for data in subject.refused_stderr]
        if refused and not any(re.search(pattern, refused[0]) for pattern in structs.astuple(notices)):
            raise UnsuitedError("the adapter prints more than the notices on stderr, so a failure there is its own")
        traces = [subject.trace for subject in subjects if subject.trace is not None]
        deaths = [process.death for process in processes if process.death]
        killed = bool(deaths) or any(subject.killed for subject in subjects)
        disk = self._recorder.take_final()
        calls = [call for trace in traces for call in trace]
        outcomes = [effect.outcome for exchange in self._exchanges for effect in exchange.performed]
        handles = [handle for subject in subjects for handle in subject.armed]
        counted = [process.descriptors for process in processes if process.descriptors is not None]
        met_a_fault = any(exchange.faulted for exchange in self._exchanges)
        observation = Observation(
            occupied={each.occupied for each in handles if each.occupied and each.fault.at_first_sight},
            refused_stderr="\n".join(refused),
            descriptors=max(counted, default=None),
            longest_wait=max(process.longest_wait for process in processes) if met_a_fault else None,
            before=_audit_files(self._before),
            after=_audit_files(disk),
            states=[_audit_files(state) for state in self._recorder.states],
            trace=[call for call in calls if not belongs_to_host(call.path)] if traces else None,
            faulted={place for subject in subjects for place in subject.faulted},
            planted=self._planted,
            unbuildable=sum(bool(outcome.get("unserialisable")) for outcome in outcomes),
            killed=killed,
            lifted=not any(process.ended_under_fault for process in processes),
            recovered=not killed and _every_writer_went_on(self._exchanges),
            processes=len(processes),
            stderr="\n".join(process.client.stderr for process in processes),
            notices=notices,
            clock=clock_since(self._began),
        )
        observation.conversation = Conversation(
            root=str(self._root),
            exchanges=self._exchanges,
            deaths=deaths,
            hangs=[process.hang for process in processes if process.hang],
            host_files={path: entry for path, entry in disk.items() if belongs_to_host(path)},
            host_calls=[call for call in calls if belongs_to_host(call.path)],
        )
        self._into.observations.append(observation)
        self._into.snapshots = self._recorder.before_calls
        self._into.fired += [handle.fault for handle in handles if handle.fired]
        self._into.unfired += [handle.fault for handle in handles if not handle.fired]
        if not (self._planted or self._minds_ages):  # otherwise the runner changed files too
            for subject in subjects:
                self._into.unexplained |= subject.unexplained(*(other for other in subjects if other is not subject))

    def _keep_logs(self) -> None:
        prefix = f"start-{1 + len({name.partition('/')[0] for name in self._into.logs})}"
        for name, process in self._processes.items():
            self._into.logs[f"{prefix}/{name}.conversation.txt"] = b"\n".join(process.client.conversation) + b"\n"
            self._into.logs[f"{prefix}/{name}.stderr.txt"] = process.client.stderr[-65536:].encode()


def _parts_of(exchange: Exchange) -> Iterator[Exchange]:
    """The commands that `together` carried are judged as if each had been sent by itself, all at the same time."""
    if exchange.name != "together" or exchange.result is None:
        yield exchange
        return
    for lane, results in zip(exchange.command["lanes"], exchange.result["results"], strict=True):
        for command, result in zip(lane, results, strict=True):
            yield structs.replace(exchange, command=command, result=result)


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
