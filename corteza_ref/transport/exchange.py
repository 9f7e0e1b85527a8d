"""One HTTP attempt, from its start record to its ending. Shared by the sync and async transports; no network I/O."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ..audit.conditions import Condition
from ..audit.requests import Attempt
from ..providers.endpoints import SIDE_WIRES, UNMETERED, Endpoint
from ..providers.parser import ReplyParser
from ..providers.reply import Reply
from .call import Call

_REDIRECTS = (307, 308)
_RETRIED = (401, 408, 409, 429)  # and 500 up; a 401 is retried with refreshed credentials
_CUT = Condition(("IncompleteReply",), "the reply ended early or could not be read")


class Exchange:
    def __init__(
        self, call: Call, attempt: Attempt, count: Callable[[Endpoint, Reply], None], region: str | None
    ) -> None:
        self._call = call
        self._attempt = attempt
        self._count = count
        self._parser = ReplyParser(keep_text=False)
        self._parser.reply.billing.note_terms(region=region)
        self._status: int | None = None
        self._retry_invited = False
        self._is_readable = True
        self._ended = False
        self._pid = os.getpid()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Record whatever the network raises in this block, and let it through."""
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException as error:
            # Past the end marker the reply is whole, and the SDK is only draining the connection.
            self._end(None if self._parser.reply.saw_end_marker else Condition.of(error))
            raise

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._retry_invited = headers.get("x-should-retry") == "true"
        self._is_readable = _may_hold_usage(self._call.endpoint.wire, headers.get("content-type", ""))
        self._attempt.observe(http_status=status, response_headers=headers)
        if not self._call.owns_turn:
            self._call.turn.before_ending(self._outlived_its_turn)

    def received(self, chunk: bytes) -> None:
        if self._is_readable:
            self._parser.feed(chunk)

    def exhausted(self) -> None:
        """The server sent no more."""
        self._parser.feed(b"", final=True)
        self._end(None if self._parser.whole or not self._is_readable or self._is_refusal() else _CUT)

    def closed(self) -> None:
        """The host read no more. The SDKs also stop at a stream's last event, which is no cancellation."""
        if not self._ended:
            self._parser.feed(b"", final=True)
            self._end(None, cancelled=not self._parser.whole)

    def _outlived_its_turn(self) -> None:
        """A reply that has arrived whole ends with its turn. Any other ends later, in a follow-up turn."""
        if not self._ended and self._parser.reply.saw_end_marker:
            self._record(self._reported_failure(), cancelled=False)

    def _end(self, raised: Condition | None, *, cancelled: bool = False) -> None:
        if self._ended or self._pid != os.getpid():
            return
        self._ended = True
        try:
            self._conclude(raised, cancelled=cancelled)
        except BaseException as interrupt:
            self._record(Condition.of(interrupt), cancelled=False)
            self._call.interrupted(interrupt)
            raise

    def _conclude(self, raised: Condition | None, *, cancelled: bool) -> None:
        reply = self._parser.reply
        failure = raised or self._reported_failure()
        self._record(failure, cancelled=cancelled)
        if failure is None and self._is_refusal():
            failure = Condition(("HTTPError",), f"HTTP {self._status}")
        if failure is None:
            self._call.answered(reply, cancelled=cancelled)
        else:
            reply.error = reply.error or (None if failure.interrupted else failure.classes[0])
            may_be_retried = not failure.interrupted and self._may_be_retried(raised)
            self._call.failed(failure, may_be_retried=may_be_retried, redirected=self._status in _REDIRECTS)
        self._count(self._call.endpoint, reply)

    def _record(self, failure: Condition | None, *, cancelled: bool) -> None:
        reply = self._parser.reply
        self._attempt.observe(
            raw_usage=reply.raw_usage,
            billing=reply.billing,
            reported_model=reply.model,
            response_id=reply.response_id,
            stop_reason=reply.stop_reason,
        )
        if failure is None:
            self._attempt.end(cancelled=cancelled)
        else:
            self._attempt.fail(failure)

    def _reported_failure(self) -> Condition | None:
        """A failure that the status does not already tell. Only its code is kept: its text can quote a key."""
        if self._is_refusal():
            return None
        if (self._status or 0) >= 300:
            return Condition(("Redirect",), f"HTTP {self._status}")
        error = self._parser.reply.error
        return Condition(("ProviderError",), error) if error else None

    def _is_refusal(self) -> bool:
        return (self._status or 0) >= 400

    def _may_be_retried(self, raised: Condition | None) -> bool:
        if self._status is None or self._retry_invited or self._status in _RETRIED + _REDIRECTS or self._status >= 500:
            return True
        # A broken connection is retried too, unless part of a stream has been handed to the host.
        return raised not in (None, _CUT) and not self._parser.is_event_stream


def _may_hold_usage(wire: str, content_type: str) -> bool:
    """Speech and subtitles hold none. Nor is the usage of a batch or session, so far, what this request will cost."""
    return wire != UNMETERED and (wire not in SIDE_WIRES or "json" in content_type or "event-stream" in content_type)
