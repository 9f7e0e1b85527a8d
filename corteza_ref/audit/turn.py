"""A turn: one piece of model work, and the only place where usage is charged."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

from ..interrupts import ignoring
from .captures import Captures
from .conditions import Condition, condition_fields
from .current import CurrentTurn
from .encoding import JsonObject, as_text, optional_text, sha256, to_json
from .host_objects import DETAILS, ROUTE, SETTINGS, conform, without_nulls
from .lineage import Context, TurnRef, TurnResult
from .requests import Request
from .span import Build, Note, Span
from .tools import ToolCall
from .usage import Canonical, Ledger, clean_usage

if TYPE_CHECKING:
    from .writer import Writer

Status = Literal["done", "incomplete", "cancelled", "error", "interrupted", "unknown"]
Metadata = Callable[[], Mapping[str, object] | None]

_RETURNED = ("done", "incomplete", "cancelled")


class Turn(Span):
    """Made by `Writer.turn`. Threads and tasks may share one."""

    def __init__(self, writer: "Writer", turn_id: str, start: JsonObject, has_request_callback: bool) -> None:
        super().__init__(writer)
        self.id = turn_id
        self.place = TurnRef(writer.runtime.recorded_path(writer.stream.path), turn_id)
        self.role: str = start["role"]
        self.job_id: str | None = start["job_id"]
        self.session_id: str | None = start["session_id"]
        self.captures = Captures(writer, turn_id, writer.limits.turn_bytes)
        self.ledger = Ledger(has_request_callback)
        self.credentials: frozenset[str] = frozenset()
        self.has_started = False
        self._start = start
        self._before_ending: list[Callable[[], object]] = []
        self._request_numbers = itertools.count(1)
        self._call_numbers = itertools.count(1)
        self._blocks: list[CurrentTurn] = []
        self._was_record_interrupted = False
        self._reported: JsonObject | None = None
        self._result: TurnResult | None = None

    @property
    def ref(self) -> TurnRef | None:
        return self.place if self.writer.enabled else None

    @property
    def result(self) -> TurnResult:
        """What `end` or `fail` returned, for use after the `with` block."""
        if self._result is None:
            raise RuntimeError("the turn has no result until it ends")
        return self._result

    def configure(self, settings: Mapping[str, object], *, system: object = None, tools: object = None) -> None:
        """Record the effective settings, and fingerprints of the system prompt and tool schemas."""
        self.record(
            "turn_config",
            lambda: {
                "turn_id": self.id,
                "job_id": self.job_id,
                "settings": without_nulls(conform(settings, SETTINGS)),
                "system_hash": sha256(to_json(system)),
                "tools_hash": sha256(to_json(tools)),
            },
        )

    def request(self, *, provider: str, model: str | None, wire: str) -> Request:
        """Begin a logical request. Nothing is written until its first attempt."""
        return Request(self, f"{self.id}:r{next(self._request_numbers)}", provider, model, wire)

    def tool_call(self, tool: str, arguments: object = None) -> ToolCall:
        """Call this as soon as the model asks for a tool, before policy has ruled."""
        return ToolCall(self, f"{self.id}:c{next(self._call_numbers)}", tool, arguments)

    def checkpoint(self, usage: Mapping[str, object]) -> None:
        """Add what one step used. The sum stands in if the turn ends with no better total."""
        if step := clean_usage(usage):
            self.ledger.checkpoint(step)

    def report(self, usage: Mapping[str, object] | None) -> None:
        """Set the total that the model client reported for the whole turn."""
        self._reported = clean_usage(usage)

    def context(self) -> Context:
        """What to hand to a child process."""
        return replace(self.writer.context(), turn=self.ref, job_id=self.job_id, session_id=self.session_id)

    def end(
        self,
        status: Status = "done",
        *,
        reason: str | None = None,
        usage: Mapping[str, object] | None = None,
        route: Mapping[str, object] | None = None,
    ) -> TurnResult:
        """End the turn. `usage` is the client's reported total. Ending it again only returns the same result."""
        if usage is not None:
            self.report(usage)
        return self._finish(as_text(status) if status in get_args(Status) else "unknown", reason, None, route)

    def fail(self, error: BaseException | Condition) -> TurnResult:
        condition = Condition.of(error)
        return self._finish(condition.status, next(iter(condition.classes), None), condition, None)

    def before_ending(self, callback: Callable[[], object]) -> None:
        """Have `callback` called just before the turn ends, to finish what the host left open."""
        self._before_ending.append(callback)

    def as_current(self) -> CurrentTurn:
        """For `with` or `async with`: calls in the block join this turn, and leaving the block does not end it."""
        return CurrentTurn(self)

    def follow_up(self, provider: str | None, model: str | None) -> "Turn":
        """Start a turn for work that has outlived this one. It has this one's labels, and names it as its parent."""
        labels = {name: label for name, label in self._start.items() if name not in ("origin", "provider", "model")}
        origin = {"kind": "follow_up"}
        turn = self.writer.turn(parent=self.context(), origin=origin, provider=provider, model=model, **labels)
        turn.credentials = self.credentials
        return turn

    def record(self, event_type: str, build: Build, note: Note | None = None) -> bool:
        """Write one of this turn's records. Nothing may follow the ending, so a later one is counted as lost."""
        with self.writer.stream.lock:
            if not self.is_open:
                self.writer.count_lost()
                return False
            try:
                return self._record(event_type, build, note)
            except BaseException:
                self._was_record_interrupted = True
                raise

    def record_start(self) -> None:
        self._record_here("turn_start", lambda: {"turn_id": self.id, **self._start}, self._note_start)

    def record_metadata(self, metadata: Metadata | None) -> None:
        details = self._try_details(metadata) if self.writer.enabled else None
        fields = {"turn_id": self.id, "complete": details is not None, "details": details}
        self.record("turn_metadata", lambda: fields)

    def _note_start(self, written: bool) -> None:
        self.has_started = True

    def _enter(self) -> None:
        self._blocks.append(block := CurrentTurn(self))
        block.__enter__()

    def _leave(self, error: BaseException | Condition | None) -> None:
        try:
            super()._leave(error)
        finally:
            for block in self._blocks:
                block.__exit__(None, None, None)
            self._blocks = []

    def _stream_changed(self) -> None:
        self.place = TurnRef(self._runtime.recorded_path(self.writer.stream.path), self.id)
        if self._records_in_stream:
            self.ledger.stream_changed()

    def _try_details(self, metadata: Metadata | None) -> JsonObject | None:
        with ignoring(Exception):
            return self._details(metadata)
        return None

    def _details(self, metadata: Metadata | None) -> JsonObject:
        supplied = conform(metadata() if metadata else None, DETAILS)
        return {
            "corteza_version": self._runtime.version,
            "settings": {},
            **without_nulls(supplied),
            "journal": self.writer.journal_position(),
            "request_coverage": "available" if self.ledger.has_request_callback else "unavailable",
            "audit_limits": dict(vars(self.writer.limits)),
            "pricing_version": self._runtime.prices.version,
            "pricing_digest": self._runtime.prices.fingerprints,
        }

    def _finish(self, status: str, reason: str | None, condition: Condition | None, route: object) -> TurnResult:
        def write_ending() -> None:
            if self._is_ending_noted:
                return
            self._follow_stream()
            if self._was_record_interrupted and self.captures.met_turn_limit:
                self.writer.count_lost()  # that record's payloads used up allowance, and nothing else explains where
            self._reported = self._reported or self.ledger.usage_across_streams()
            self._result = self._make_result(status)
            build = partial(self._ending_fields, status, reason, condition, route)
            self._record_here("turn_end", build, self._note_ending)

        try:
            while self._before_ending and self.is_open:
                with ignoring(Exception):
                    self._before_ending.pop()()
        finally:
            self._end_once(write_ending)
        if self._result is None:  # a forked child writes no ending
            self._result = self._make_result(status)
        return self._result

    def _make_result(self, status: str) -> TurnResult:
        coverage = self.ledger.request_coverage() if self.ledger.saw_request else None
        usage = self.ledger.usage_for_caller(self._reported)
        return TurnResult(self.ref, status, usage, coverage, self._canonical(status).usage)

    def _canonical(self, status: str) -> Canonical:
        return self.ledger.canonical(self._reported, returned=status in _RETURNED)

    def _ending_fields(self, status: str, reason: str | None, condition: Condition | None, route: object) -> JsonObject:
        canonical = self._canonical(status)
        return {
            "turn_id": self.id,
            "job_id": self.job_id,
            "role": self.role,
            "termination": {"status": status, "reason": optional_text(reason)},
            **condition_fields(condition, self.credentials),
            "usage": canonical.usage,
            "usage_source": "canonical",
            "usage_basis": canonical.basis,
            "reported_usage": self._reported,
            "request_usage": self.ledger.request_usage(),
            "usage_coverage": canonical.coverage,
            "route": conform(route, ROUTE) or None,
            "request_coverage": self.ledger.request_coverage(),
            "request_ids": list(self.ledger.request_ids),
            "attempt_ids": list(self.ledger.attempt_ids),
            "journal": self.writer.journal_position(),
            "elapsed_ms": self._elapsed_ms(),
        }
