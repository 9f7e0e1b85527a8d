"""A turn: one piece of model work, and the only place where usage is charged."""

import itertools
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar, Token
from dataclasses import replace
from types import TracebackType
from typing import TYPE_CHECKING, Literal, Self, get_args

from .captures import Captures
from .conditions import Condition, condition_fields
from .encoding import JsonObject, as_text, optional_text, sha256, to_json
from .host_objects import DETAILS, ROUTE, SETTINGS, conform, without_nulls
from .lineage import Context, TurnRef, TurnResult
from .requests import Request
from .span import Span
from .tools import ToolCall
from .usage import Canonical, Ledger, clean_usage

if TYPE_CHECKING:
    from .writer import Writer

Status = Literal["done", "incomplete", "cancelled", "error", "interrupted", "unknown"]
Metadata = Callable[[], Mapping[str, object] | None]

_RETURNED = ("done", "incomplete", "cancelled")
_current: ContextVar["Turn | None"] = ContextVar("corteza_turn", default=None)


def current_turn() -> "Turn | None":
    """The open turn whose `with` block this thread or task is in."""
    turn = _current.get()
    return turn if turn is not None and turn.is_open else None


class Turn(Span):
    """Made by `Writer.turn`. Threads and tasks may share one."""

    def __init__(self, writer: "Writer", turn_id: str, start: JsonObject, has_request_callback: bool) -> None:
        super().__init__(writer.runtime)
        self.writer = writer
        self.id = turn_id
        self.ref = TurnRef(writer.runtime.recorded_path(writer.stream.path), turn_id) if writer.enabled else None
        self.role: str = start["role"]
        self.job_id: str | None = start["job_id"]
        self.session_id: str | None = start["session_id"]
        self.captures = Captures(writer, turn_id, writer.limits.turn_bytes)
        self.ledger = Ledger(has_request_callback)
        self.credentials: frozenset[str] = frozenset()
        self._before_ending: list[Callable[[], object]] = []
        self._request_numbers = itertools.count(1)
        self._call_numbers = itertools.count(1)
        self._tokens: list[Token[Turn | None]] = []
        self._reported: JsonObject | None = None
        self._result: TurnResult | None = None
        self.record("turn_start", lambda: {"turn_id": turn_id, **start})

    def __enter__(self) -> Self:
        self._tokens.append(_current.set(self))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        with suppress(ValueError, IndexError):  # an async generator can be closed from another context
            _current.reset(self._tokens.pop())
        super().__exit__(kind, error, traceback)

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

    def record(self, event_type: str, build: Callable[[], JsonObject]) -> bool:
        """Write one of this turn's records. Nothing may follow the ending, so a later one is counted as lost."""
        with self.writer.stream.lock:
            if self.is_open:
                return self.writer.record(event_type, build)
        self.writer.count_lost()
        return False

    def record_metadata(self, metadata: Metadata | None) -> None:
        try:
            details = self._try_details(metadata) if self.writer.enabled else None
        except BaseException as interrupt:  # the host has no turn to end yet
            self.fail(interrupt)
            raise
        self.record("turn_metadata", lambda: {"turn_id": self.id, "complete": details is not None, "details": details})

    def _try_details(self, metadata: Metadata | None) -> JsonObject | None:
        try:
            return self._details(metadata)
        except Exception:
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
        while self._before_ending and self.is_open:
            with suppress(Exception):
                self._before_ending.pop()()
        with self.writer.stream.lock:
            is_first = self._take_ending()
            if self._result is None:
                self._result = self._make_result(status)
            if is_first:
                self.writer.record("turn_end", lambda: self._ending_fields(status, reason, condition, route))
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
            "attempt_ids": self.ledger.attempt_ids,
            "journal": self.writer.journal_position(),
            "elapsed_ms": self._elapsed_ms(),
        }
