"""The writer: one stream and one payload store, and the starting point for everything recorded in them."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from ..format import layout
from ..interrupts import raise_if_interrupt
from ..journal import Journal
from .deliveries import Delivery, text_hashes
from .derived import derived_usage
from .dispatch import Dispatch
from .encoding import JsonObject, as_text, optional_text
from .evaluator import Evaluation
from .forks import reset_after_fork
from .host_objects import ORIGIN, conform
from .lineage import Context, TurnRef, TurnResult, ref_fields
from .runtime import Runtime
from .settings import AuditConfig, Limits, resolve_root
from .span import Build, Note
from .store import PayloadStore
from .stream import Stream
from .turn import Metadata, Turn


class Writer:
    """Observes a host and never gets in its way: no failure to record is raised, and nothing is retried for it.

    Nothing is created on disk until the first record. Threads and tasks may share a writer, and in a forked child
    it carries on with a stream of its own.
    """

    def __init__(
        self,
        directory: str | Path | None = None,
        *,
        enabled: bool = True,
        limits: Limits | None = None,
        journal: Journal | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        self.root = resolve_root(directory, journal.directory if journal else None)
        self.has_default_root = not directory
        self.enabled = enabled
        self.limits = limits or Limits()
        self.journal = journal
        self.runtime = runtime or Runtime()
        self.stream = Stream(self.root, self.runtime)
        self.after_fork()
        reset_after_fork(self)

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], *, journal_directory: str | Path | None = None, runtime: Runtime | None = None
    ) -> Self:
        """Follow `journal_enabled`, `audit.enabled`, `audit.dir` and `audit.limits.*` in a host's configuration."""
        parsed = AuditConfig.parse(config)
        journal = Journal(journal_directory) if journal_directory and parsed.journal_enabled else None
        return cls(parsed.directory, enabled=parsed.enabled, limits=parsed.limits, journal=journal, runtime=runtime)

    @classmethod
    def for_child(cls, parent: Context, *, runtime: Runtime | None = None) -> Self:
        """A child process's writer: its parent's directory and settings, and a stream of its own."""
        return cls(parent.root, enabled=parent.enabled, limits=parent.limits, runtime=runtime)

    @classmethod
    def for_evaluator(cls, parent: Context, *, runtime: Runtime | None = None) -> Self:
        """A supervised evaluator's writer, in the nested root. A warm evaluator keeps it across calls."""
        root = Path(parent.root, layout.TOOL_WORKERS)
        return cls(root, enabled=parent.enabled, limits=parent.limits, runtime=runtime)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Write any gap still owed and release the stream's descriptor, without waiting for the process to exit."""
        self.stream.close()

    def turn(
        self,
        *,
        role: str | None = None,
        provider: str | None = None,
        model: str | None = None,
        parent: Turn | Context | None = None,
        origin: Mapping[str, object] | None = None,
        job_id: str | None = None,
        session_id: str | None = None,
        session_key: str | None = None,
        owner: str | None = None,
        auto_run_id: str | None = None,
        channel: str | None = None,
        request_callback: bool = True,
        metadata: Metadata | None = None,
    ) -> Turn:
        """Start a turn.

        `parent` is a turn for an in-process auxiliary, and a context in a child process. `request_callback=False`
        says that the model client cannot report its requests. `metadata` returns more details, and may raise.
        """
        inherited = self._context_of(parent)
        given_origin = conform(origin, ORIGIN)
        role = optional_text(role or given_origin.get("role") or inherited.role)
        is_auxiliary = isinstance(parent, Turn) or inherited.dispatch_id is not None
        if isinstance(parent, Turn):
            role = role or "auxiliary"
        labels = {
            "role": role or "direct",
            "session_id": session_id or inherited.session_id,
            "owner": owner,
            "session_key": session_key,
            "job_id": job_id or given_origin.get("job_id") or inherited.job_id,
            "auto_run_id": auto_run_id,
            "channel": channel or ("auxiliary" if is_auxiliary else None),
            "provider": provider,
            "model": model,
        }
        implied_origin = inherited.origin(role) if parent else {"kind": "unknown"}
        start = {
            "origin": implied_origin | given_origin | {"kind": given_origin.get("kind") or implied_origin["kind"]},
            **{name: optional_text(label) for name, label in labels.items()},
        }
        turn = None
        try:
            with self.stream.lock:
                turn = Turn(self, self._next_turn_id(), start, request_callback)
                turn.record_start()
            turn.record_metadata(metadata)
            if isinstance(parent, Turn):
                self._link_auxiliary(parent, turn)
        except BaseException as interrupt:
            if turn is not None and turn.has_started:  # the host has no turn to end yet
                turn.fail(interrupt)
            raise
        return turn

    def deliver(
        self,
        room: str,
        text: str,
        *,
        turn: Turn | TurnRef | None = None,
        thread: str | None = None,
        replaces: str | None = None,
        generated: str | None = None,
        rich: str | None = None,
    ) -> Delivery:
        """Start a delivery of `text`. `replaces` makes it an edit; `generated` is the text before any filter."""
        self._prepare()
        return Delivery(
            self,
            lambda: {
                "turn": ref_fields(turn.ref if isinstance(turn, Turn) else turn),
                "room": as_text(room),
                "thread": optional_text(thread),
                "operation": "send" if replaces is None else "edit",
                "replaces": optional_text(replaces),
                **text_hashes(text, generated, rich),
                "attachment": None,
            },
        )

    def dispatch(self, role: str, *, timeout_seconds: float, parent: Turn | Context | None = None) -> Dispatch:
        """Start auxiliary work in a model subprocess. The parent turn need not be open."""
        self._prepare()
        return Dispatch(self, role, self._context_of(parent), timeout_seconds)

    def evaluate(self, call: Context) -> Evaluation:
        """In a supervised evaluator, start on the call that `ToolCall.context` describes."""
        if call.call_id is None:
            raise ValueError("evaluate() needs the context of a tool call, from ToolCall.context()")
        self._prepare()
        return Evaluation(self, call)

    def monitor_verdict(
        self,
        approval_request_id: str,
        verdict: Literal["approve", "escalate", "refuse"],
        *,
        turns: Sequence[TurnResult] = (),
        job_id: str | None = None,
    ) -> None:
        """Record a monitor's ruling on an approval request, and the turns that it took to reach."""
        self._prepare()
        self.record(
            "monitor_verdict",
            lambda: {
                "approval_request_id": as_text(approval_request_id),
                "job_id": optional_text(job_id) or None,
                "verdict": as_text(verdict),
                **derived_usage(turns),
            },
        )

    def context(self) -> Context:
        """What to hand to a child process that belongs to no turn."""
        return Context(root=str(self.root), enabled=self.enabled, limits=self.limits)

    def record(self, event_type: str, build: Build, note: Note | None = None) -> bool:
        """Write one record, and say whether it reached the stream. One that cannot be built counts as lost.

        One that an interrupt stops is not lost: the call that made it due raises, and so has not happened.
        """
        if not self.enabled:
            return False
        stream = self.stream
        with stream.lock:
            # A signal handler that records must not hide from the record under it that it was written.
            outer, fields, written = stream.last_written, None, None
            try:
                fields = self._try_build(build)
                written = fields is not None and stream.append(event_type, fields)
                if note:
                    note(written)
                return written
            except BaseException:
                if note and (written is not None or (fields is not None and stream.last_written is fields)):
                    note(written is not False)
                raise
            finally:
                stream.last_written = outer

    def count_lost(self) -> None:
        """Account for a record that never got as far as the stream."""
        if self.enabled:
            self.stream.count_lost()

    @property
    def store(self) -> PayloadStore:
        """The store of the current stream."""
        stream_id = self.stream.id
        if stream_id not in self._stores:
            store = PayloadStore(layout.store_path(self.root, stream_id), self.limits.quota_bytes, self.runtime)
            self._stores.setdefault(stream_id, store)  # atomic, so racing threads agree on one
        return self._stores[stream_id]

    def journal_position(self) -> JsonObject:
        if self.journal is None:
            return {"dir": None, "seq": None, "length": 0}
        directory = self.runtime.recorded_path(self.journal.directory)
        return {"dir": directory, "seq": self.journal.seq, "length": len(self.journal.messages)}

    def after_fork(self) -> None:
        self._stores: dict[str, PayloadStore] = {}
        self._turn_numbers = itertools.count(1)

    def _try_build(self, build: Build) -> JsonObject | None:
        try:
            return build()
        except Exception as error:
            raise_if_interrupt(error)
            self.count_lost()
            return None

    def _prepare(self) -> None:
        if self.enabled:
            self.stream.prepare()

    def _next_turn_id(self) -> str:
        self._prepare()
        return f"{self.stream.id}:t{next(self._turn_numbers)}"

    def _context_of(self, parent: Turn | Context | None) -> Context:
        return parent.context() if isinstance(parent, Turn) else parent or self.context()

    def _link_auxiliary(self, parent: Turn, child: Turn) -> None:
        with self.stream.lock:
            if parent.is_open and parent.writer is self:
                link = {"turn_id": parent.id, "child": ref_fields(child.ref), "role": child.role}
                parent.record("auxiliary_turn", lambda: link)
