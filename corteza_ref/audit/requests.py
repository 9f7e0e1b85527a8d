"""Provider requests and their transport attempts."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict, Unpack

from ..interrupts import ignoring, raise_if_interrupt
from ..providers.prices import estimate_cost
from ..providers.reply import Billing
from ..providers.usage import normalise_usage
from .conditions import Condition, condition_fields, credentials_in
from .encoding import JsonObject, as_text, optional_text, plain_object
from .manifest import as_sent, capture_manifest
from .span import Span

if TYPE_CHECKING:
    from .turn import Status, Turn

Body = str | bytes | Mapping[str, object]

_KEPT_HEADERS = frozenset({"request-id", "x-request-id", "openai-request-id"})
_TURN_STATUS: dict[str, "Status"] = {"complete": "done", "cancelled": "cancelled", "error": "error"}


class Reply(TypedDict, total=False):
    """What is known of a provider's answer."""

    raw_usage: object
    billing: Billing | None
    reported_model: str | None
    response_id: str | None
    stop_reason: str | None
    http_status: int | None
    response_headers: Mapping[str, str] | None


class Request:
    """One logical request. A retry is another attempt of it; a fallback to another model is a new request."""

    def __init__(self, turn: "Turn", request_id: str, provider: str, model: str | None, wire: str) -> None:
        self.turn = turn
        self.id = request_id
        self.provider = as_text(provider)
        self.model = optional_text(model)
        self.wire = as_text(wire)
        self._numbers = itertools.count(1)

    def attempt(self, body: Body, *, headers: Mapping[str, str] | None = None) -> "Attempt":
        """Call this just before sending. The `headers` are never stored: they are scrubbed from error messages."""
        if headers:
            with ignoring(Exception):
                self.turn.credentials |= credentials_in(headers)
        return Attempt(self, next(self._numbers), body)


class Attempt(Span):
    """One that is open when its turn ends, or begins after that, is recorded in a follow-up turn of its own."""

    def __init__(self, request: Request, number: int, body: Body) -> None:
        self._request = request
        self._number = number
        self._body: object = body
        self._reply: Reply = {}
        self._recorded_usage: JsonObject | None = None
        self._continues: str | None = None
        self._is_started = False
        self._has_own_turn = False
        self.id = f"{request.id}:{number}"
        self._is_observed = request.turn.writer.enabled and request.turn.ledger.has_request_callback
        if self._is_observed:
            with request.turn.writer.stream.lock:
                self._start_in_open_turn()
        super().__init__(request.turn.writer)

    @property
    def _turn(self) -> "Turn":
        return self._request.turn

    def observe(self, **reply: Unpack[Reply]) -> None:
        """Note what has arrived so far, so that it is recorded even if the rest never does."""
        if unknown := reply.keys() - Reply.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        self._reply.update(reply)

    def end(self, *, cancelled: bool = False, **reply: Unpack[Reply]) -> None:
        """The provider answered. An HTTP status of 400 or more makes this a `request_error`."""
        self.observe(**reply)
        if (self._http_status() or 0) >= 400:
            self._finish("error", None)
        else:
            self._finish("cancelled" if cancelled else "complete", None)

    def fail(self, error: BaseException | Condition, **reply: Unpack[Reply]) -> None:
        self.observe(**reply)
        condition = Condition.of(error)
        self._finish(condition.status, condition)

    def _start_in_open_turn(self) -> None:
        if self._turn.has_ended:
            old, follow_up = self._request, self._turn.follow_up(self._request.provider, self._request.model)
            request = follow_up.request(provider=old.provider, model=old.model, wire=old.wire)
            self._continues, self._has_own_turn = self.id if self._is_started else None, True
            self._request, self._number, self.id, self._is_started = request, 1, f"{request.id}:1", False
        if not self._is_started:
            self._record_start()
            self._is_started = True  # also when a fork inherited the turn, which counts the start as lost

    def _record_start(self) -> None:
        self._turn.record("request_start", self._start_fields, self._note_start)

    def _note_start(self, written: bool) -> None:
        self._is_started = True
        self._turn.ledger.attempt_due(self.id)
        if written:
            self._turn.ledger.start_written(self._request.id, self.id)
        else:
            self._turn.ledger.record_lost()

    def _finish(self, status: str, condition: Condition | None) -> None:
        phase = "end" if status in ("complete", "cancelled") else "error"

        def note(written: bool) -> None:
            self._note_ending(written)
            if written:
                self._turn.ledger.ending_written(self._request.id, self.id, status, self._recorded_usage)
            else:
                self._turn.ledger.record_lost()

        def build() -> JsonObject:
            fields = self._ending_fields(phase, status, condition)
            self._recorded_usage = fields.get("usage")
            return fields

        def write_ending() -> None:
            if self._is_observed and not self._is_ending_noted:
                self._start_in_open_turn()
                self._turn.record(f"request_{phase}", build, note)
            if self._has_own_turn:
                self._end_follow_up(status, condition)
            self._body = None

        self._end_once(write_ending)

    def _end_follow_up(self, status: str, condition: Condition | None) -> None:
        if condition:
            self._turn.fail(condition)
        else:
            self._turn.end(_TURN_STATUS[status])

    def _common_fields(self, phase: str) -> JsonObject:
        return {
            "turn_id": self._turn.id,
            "job_id": self._turn.job_id,
            "usage_source": "breakdown",
            "phase": phase,
            "request_id": self._request.id,
            "attempt": self._number,
            "attempt_id": self.id,
            "provider": self._request.provider,
            "wire": self._request.wire,
            "requested_model": self._request.model,
            "request_ts": self._turn.writer.runtime.timestamp(),
        }

    def _start_fields(self) -> JsonObject:
        self._body = as_sent(self._body)
        return {
            **self._common_fields("start"),
            **({"continues_attempt": self._continues} if self._continues else {}),
            "manifest": capture_manifest(self._turn.captures, self._body),
            "journal": self._turn.writer.journal_position(),
        }

    def _ending_fields(self, phase: str, status: str, condition: Condition | None) -> JsonObject:
        raw_usage = plain_object(self._reply.get("raw_usage"))
        reported_model = optional_text(self._reply.get("reported_model"))
        fields = {
            **self._common_fields(phase),
            "status": status,
            "elapsed_ms": self._elapsed_ms(),
            **condition_fields(condition, self._turn.credentials),
            "raw_usage": raw_usage,
            "reported_model": reported_model,
            "response_id": optional_text(self._reply.get("response_id")),
            "stop_reason": optional_text(self._reply.get("stop_reason")),
            "request_headers": self._kept_headers(self._reply.get("response_headers") or {}),
            "http_status": self._http_status(),
            "cancelled": status == "cancelled",
        }
        if raw_usage:
            fields["usage"] = self._usage(raw_usage, reported_model or self._request.model)
        return fields

    def _http_status(self) -> int | None:
        status = self._reply.get("http_status")
        return int(status) if isinstance(status, int) and 100 <= status <= 599 else None

    def _kept_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        lowered = ((as_text(name).lower(), value) for name, value in dict(headers).items())
        return {name: as_text(value) for name, value in lowered if name in _KEPT_HEADERS}

    def _usage(self, raw_usage: JsonObject, model: str | None) -> JsonObject:
        if self._request.wire == "embeddings" and "prompt_tokens" in raw_usage:
            raw_usage = {"completion_tokens": 0, **raw_usage}  # it has no output, so the count is not unknown
        return {**normalise_usage(raw_usage), "cost": self._cost(raw_usage, model)}

    def _cost(self, raw_usage: JsonObject, model: str | None) -> float | None:
        counts = normalise_usage(raw_usage)
        if counts["input_tokens"] is None or counts["output_tokens"] is None:
            return None  # the format allows no cost then, even a stated one
        try:
            return estimate_cost(
                self._runtime.prices,
                raw_usage,
                model,
                self._request.provider,
                self._runtime.now(),
                requested_model=self._request.model,
                billing=self._reply.get("billing"),
            )
        except Exception as error:
            raise_if_interrupt(error)
            return None  # broken prices are no reason to lose the counts
