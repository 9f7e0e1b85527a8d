"""One adapter process in a scenario: its commands, its faults and its end."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from ..adapter.client import Client
from ..adapter.diagnoses import AdapterError
from ..adapter.protocol import Hello, Message
from ..evidence.conversation import Exchange, Performed
from ..evidence.snapshot import Snapshot, take_snapshot
from ..faults.handle import Handle
from ..faults.model import FileCall, LaunchError, Place
from ..faults.subject import Subject
from ..faults.tiers import best_tier
from .model import Effect
from .rig import Rig


class Process:
    def __init__(
        self,
        rig: Rig,
        root: Path,
        cleanup: ExitStack,
        umask: int = 0o022,
        on_mutation: Callable[[FileCall], object] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.alive = True
        self.death: str | None = None  # how a fault ended it, if that was no kill
        self.ended_under_fault = False
        self._rig = rig
        self._root = root
        self._in_force: list[tuple[Exchange, list[Handle]]] = []
        own_limit = self._limit_file_size if rig.hello and rig.hello.can_limit_file_size else None
        tier = rig.tier or best_tier()
        try:
            self.subject = cleanup.enter_context(
                Subject(
                    rig.adapter, root, tier, env=env, umask=umask, on_mutation=on_mutation, set_size_limit=own_limit
                )
            )
        except LaunchError as error:
            raise AdapterError("adapter-not-started", str(error)) from None
        self.client = Client(self.subject, rig.step_timeout)
        cleanup.callback(self.kill_quietly)

    def greet(self) -> Hello:
        return self.client.greet(self._rig.start_timeout)

    def exchange(self, name: str, command: Message, effects: tuple[Effect, ...]) -> Exchange:
        scripted = tuple(effect.name for effect in effects)
        exchange = Exchange(process=name, command=command, scripted=scripted, before=self._disk())
        unspent = [handle for handle in self.subject.armed if handle.active]

        def perform(asked: str) -> Message:
            outcome = _outcome(asked, effects, exchange.performed)
            exchange.performed.append(Performed(asked, outcome, self._disk()))
            if any(effect.fatal and effect.name == asked for effect in effects):
                self.kill()
            return outcome

        try:
            answer = self.client.call(command, perform)
            exchange.result, exchange.error = answer.get("result"), answer.get("error")
        except AdapterError as error:
            self._account_for(error)
        exchange.after = self._disk()
        self._in_force.append((exchange, [handle for handle in unspent if handle.fired or handle.inferred]))
        return exchange

    def kill(self) -> None:
        self.alive = False
        self.subject.kill()

    def kill_quietly(self) -> None:
        """End whatever is left of it, without making that part of the story."""
        if self.subject.returncode is None:
            self.subject.kill()
        self.client.drain()

    def finish(self) -> None:
        """Let it exit, and settle which faults were in force for each command: a weak tier knows only now."""
        self.ended_under_fault = any(handle.active for handle in self.subject.armed)
        if self.alive:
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

    def _account_for(self, error: AdapterError) -> None:
        """A death is the adapter's own fault, unless the runner killed it or a fault had fired."""
        faulted = any(handle.fired or handle.inferred for handle in self.subject.armed)
        if error.problem.code != "adapter-exited" or not (self.subject.killed or faulted):
            raise error
        self.alive = False
        if not self.subject.killed:
            self.death = f"{error.problem.message}\n{error.problem.detail}".strip()

    def _limit_file_size(self, size: int | None) -> None:
        if self.alive and "error" in (answer := self.client.call({"cmd": "limit_file_size", "bytes": size})):
            raise AdapterError("adapter-bad-message", f"The adapter refused `limit_file_size`: {answer['error']}")

    def _disk(self) -> Snapshot:
        return take_snapshot(self._root)


def _outcome(asked: str, effects: tuple[Effect, ...], performed: list[Performed]) -> Message:
    """The next scripted outcome of that name. An effect too many gets one that ends the command soonest."""
    scripted = [effect.outcome for effect in effects if effect.name == asked]
    done = sum(effect.name == asked for effect in performed)
    if done < len(scripted):
        return scripted[done]
    return {**scripted[-1], "retry": False} if scripted else {}


def _reach(handle: Handle) -> set[Place]:
    return {*handle.places, *handle.fault.places, *handle.fault.later_places}
