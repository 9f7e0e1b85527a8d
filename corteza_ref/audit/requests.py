"""Provider requests and their transport attempts."""

import itertools
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict, Unpack

from ..providers.prices import estimate_cost
from ..providers.reply import Billing
from ..providers.usage import normalise_usage
from .conditions import Condition, condition_fields, credentials_in
from .encoding import JsonObject, as_text, optional_text, plain_object
from .manifest import capture_manifest
from .span import Span

if TYPE_CHECKING:
    from .turn import Turn

Body = str | bytes | Mapping[str, object]

_KEPT_HEADERS = frozenset({"request-id", "x-request-id", "openai-request-id"})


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
            with suppress(Exception):
                self.turn.credentials |= credentials_in(headers)
        return Attempt(self, next(self._numbers), body)


class Attempt(Span):
    def __init__(self, request: Request, number: int, body: Body) -> None:
        self._request = request
        self._turn = request.turn
        self._ledger = request.turn.ledger
        self._number = number
        self._reply: Reply = {}
        self.id = f"{request.id}:{number}"
        self._is_observed = self._turn.writer.enabled and self._ledger.has_request_callback
        if self._is_observed:
            self._record_start(body)
        super().__init__(self._turn.writer.runtime)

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

    def _record_start(self, body: Body) -> None:
        with self._turn.writer.stream.lock:
            self._ledger.attempt_due(self.id)
            if self._turn.record("request_start", lambda: self._start_fields(body)):
                self._ledger.start_written(self._request.id, self.id)
            else:
                self._ledger.record_lost()

    def _finish(self, status: str, condition: Condition | None) -> None:
        if not self._take_ending() or not self._is_observed:
            return
        phase = "end" if status in ("complete", "cancelled") else "error"
        fields: JsonObject = {}

        def build() -> JsonObject:
            fields.update(self._ending_fields(phase, status, condition))
            return fields

        with self._turn.writer.stream.lock:
            if not self._turn.is_open:
                return  # the turn's ending has already declared this attempt unresolved
            if self._turn.record(f"request_{phase}", build):
                self._ledger.ending_written(self._request.id, self.id, status, fields.get("usage"))
            else:
                self._ledger.record_lost()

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

    def _start_fields(self, body: Body) -> JsonObject:
        return {
            **self._common_fields("start"),
            "manifest": capture_manifest(self._turn.captures, body),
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
        except Exception:
            return None  # broken prices are no reason to lose the counts
