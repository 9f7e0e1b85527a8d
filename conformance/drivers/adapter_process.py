"""One adapter process in a scenario: its commands, its faults and its end."""

from __future__ import annotations

import shlex
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..adapter.client import AdapterError, Client
from ..adapter.protocol import REFERENCE_ADAPTER, Hello, Message
from ..adapter.watchers import watcher
from ..engine.snapshots import SnapshotRecorder
from ..evidence.conversation import Exchange, Performed
from ..faults.errnos import TRANSIENT
from ..faults.handle import Handle
from ..faults.model import Fault, LaunchError, Place, Tier
from ..faults.subject import Subject
from ..faults.tiers import best_tier
from ..faults.wording import describe
from ..rules.host import PATIENCE_SECONDS, SPARE_DESCRIPTORS
from ..scenarios.model import Effect

START_TIMEOUT = 30.0
STEP_TIMEOUT = 20.0

_ENDLESS_RETRIES = 10_000  # so many calls that fail or write nothing, and past the host's patience, are a hang
_CLOSING_SECONDS = 0.2  # for descriptors that close in the background
_RUNTIME_DESCRIPTORS = 24  # what a runtime may open for itself after its hello


class AdapterConfig(Struct, frozen=True, kw_only=True):
    """The adapter under test. This crosses to other machines, so None names the reference and the best tier."""

    command: tuple[str, ...] | None = None
    tier: Tier | None = None
    start_timeout: float = START_TIMEOUT
    step_timeout: float = STEP_TIMEOUT
    keep_evidence: bool = False
    hello: Hello | None = None

    @property
    def adapter(self) -> tuple[str, ...]:
        return self.command or REFERENCE_ADAPTER

    def command_line(self, *arguments: str) -> str:
        """A `corteza-conformance` command that aims at this adapter."""
        return shlex.join(["corteza-conformance", *arguments, *(("--", *self.command) if self.command else ())])


class AdapterProcess:
    """`options` are those of `Subject`."""

    def __init__(self, config: AdapterConfig, root: Path, cleanup: ExitStack, **options: Any) -> None:
        self.alive = True
        self.death: str | None = None  # how a fault ended it, if that was no kill
        self.hang: str | None = None  # how it kept the host waiting after a fault, if it had to be killed for that
        self.descriptors: int | None = None  # what it held after its last command
        self.longest_wait = 0.0  # for one message, once a fault had fired
        self.ended_under_fault = False
        self._earlier_failures = 0
        self._config = config
        self._in_force: list[tuple[Exchange, list[Handle]]] = []
        own_limit = self._limit_file_size if config.hello and config.hello.can_limit_file_size else None
        tier = config.tier or best_tier()
        try:
            subject = Subject(config.adapter, root, tier, set_size_limit=own_limit, **options)
            self.subject = cleanup.enter_context(subject)
        except LaunchError as error:
            raise AdapterError("adapter-not-started", str(error)) from None
        self.client = Client(self.subject, config.step_timeout, self._on_silence)
        cleanup.callback(self._clean_up)

    def greet(self) -> Hello:
        hello = self.client.greet(self._config.start_timeout)
        watcher().greeted(self.subject.pid)
        self._first_descriptors = self.subject.descriptors()
        return hello

    def arm(self, fault: Fault) -> None:
        """A lasting fault holds until the scenario lifts it, unless it is one that runtimes retry without limit."""
        watcher().note(self.subject.pid, f"armed: {describe(fault)}")
        self.subject.arm(fault).gives_way &= fault.errno in TRANSIENT

    def lift(self) -> None:
        watcher().note(self.subject.pid, "faults lifted")
        self.subject.lift()

    def exchange(
        self, name: str, command: Message, effects: tuple[Effect, ...], recorder: SnapshotRecorder, *, alone: bool
    ) -> Exchange:
        """States are kept only if it is `alone`: a directory that others are writing cannot be read at one instant."""
        scripted = tuple(effect.name for effect in effects)
        exchange = Exchange(
            process=name, command=command, scripted=scripted, before=recorder.take(), sent_at=time.time()
        )
        unspent = [handle for handle in self.subject.armed if handle.active]
        self._earlier_failures = self._failures()

        def perform(asked: str) -> Message:
            answer, disk = _next_effect(asked, effects, exchange.performed), recorder.take(keep=alone)
            if answer.seconds:
                time.sleep(answer.seconds)
            exchange.performed.append(Performed(asked, answer.outcome, disk, time.time()))
            if any(effect.fatal and effect.name == asked for effect in effects):
                self.kill()
            return answer.outcome

        try:
            answer = self.client.call(command, perform)
            exchange.result, exchange.error = answer.get("result"), answer.get("error")
        except AdapterError as error:
            self._account_for(error)
        exchange.after = recorder.take(keep=alone)
        exchange.answered_at = time.time()
        self._in_force.append((exchange, [handle for handle in unspent if handle.fired or handle.inferred]))
        return exchange

    def kill(self) -> None:
        watcher().note(self.subject.pid, "killed")
        self.alive = False
        self.subject.kill()

    def _clean_up(self) -> None:
        """End whatever is left of it, without recording that as a kill in the scenario."""
        if self.subject.returncode is None:
            self.subject.kill()
        self.client.drain()

    def finish(self) -> None:
        """Let it exit, and settle which faults were in force for each command: a weak tier knows only now."""
        self.ended_under_fault = any(handle.active for handle in self.subject.armed)
        if self.alive:
            self._earlier_failures = self._failures()
            if (self._count_descriptors() or 0) > SPARE_DESCRIPTORS:
                time.sleep(_CLOSING_SECONDS)
                self._count_descriptors()
            try:
                self.client.finish()
            except AdapterError as error:
                self._account_for(error)
        self.alive = False
        self.subject.lift()
        self.client.drain()
        for exchange, handles in self._in_force:
            exchange.faulted = {place for handle in handles if handle.fired for place in _reach(handle)}
            exchange.outlasted = any(handle.gave_way for handle in handles)

    def _count_descriptors(self) -> int | None:
        """Those on the audit directory, or all that are new since the hello if that is far more."""
        if (now := self.subject.descriptors()) and self._first_descriptors:
            self.descriptors = max(now.audit, now.total - self._first_descriptors.total - _RUNTIME_DESCRIPTORS)
        return self.descriptors

    def _failures(self) -> int:
        return sum(handle.failures for handle in self.subject.armed)

    def _on_silence(self, seconds: float) -> None:
        failures = self._failures() - self._earlier_failures
        if failures:
            self.longest_wait = max(self.longest_wait, seconds)
        if failures >= _ENDLESS_RETRIES and seconds > PATIENCE_SECONDS:
            raise AdapterError(
                "adapter-hang", f"It had made over {_ENDLESS_RETRIES:,} failing calls, and went on trying."
            )
        if seconds > PATIENCE_SECONDS and self._is_looping():
            message = f"Its last {_ENDLESS_RETRIES:,} calls on the audit directory wrote nothing, and it went on."
            raise AdapterError("adapter-hang", message)

    def _is_looping(self) -> bool:
        """An adapter makes no call on the audit directory, so such a loop is the writer's, fault or no fault."""
        latest = (self.subject.trace or [])[-_ENDLESS_RETRIES:]
        return len(latest) == _ENDLESS_RETRIES and all(call.operation != "write" for call in latest)

    def _account_for(self, error: AdapterError) -> None:
        """A death or a hang is the adapter's own fault, unless it was killed, a fault had fired or the writer loops."""
        faulted = any(handle.fired or handle.inferred for handle in self.subject.armed)
        if error.problem.code == "adapter-hang" and (faulted or self._is_looping()):
            self.hang, self.longest_wait = error.problem.message, 0.0
            self.kill()
        elif error.problem.code != "adapter-exited" or not (self.subject.killed or faulted):
            raise error
        self.alive = False
        if not self.subject.killed:
            self.death = f"{error.problem.message}\n{error.problem.detail}".strip()

    def _limit_file_size(self, size: int | None) -> None:
        if self.alive and "error" in (answer := self.client.call({"cmd": "limit_file_size", "bytes": size})):
            raise AdapterError("adapter-bad-message", f"The adapter refused `limit_file_size`: {answer['error']}")


def _next_effect(asked: str, effects: tuple[Effect, ...], performed: list[Performed]) -> Effect:
    """The next scripted one of that name. An effect too many gets an outcome that ends the command soonest."""
    scripted = [effect for effect in effects if effect.name == asked]
    done = sum(effect.name == asked for effect in performed)
    if done < len(scripted):
        return scripted[done]
    return Effect(asked, {**scripted[-1].outcome, "retry": False} if scripted else {})


def _reach(handle: Handle) -> set[Place]:
    return {*handle.places, *handle.fault.places, *handle.fault.later_places}
