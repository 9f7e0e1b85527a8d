"""One call by the host: a logical request, and the turn that it gets if the host has none open."""

import weakref

from ..audit.conditions import Condition
from ..audit.turn import Turn
from ..audit.writer import Writer
from ..providers.endpoints import Endpoint
from ..providers.reply import Reply


class Call:
    def __init__(self, endpoint: Endpoint, hosts_turn: Turn | None, writer: Writer) -> None:
        self.endpoint = endpoint
        if hosts_turn is None:
            self.turn = writer.turn(provider=endpoint.provider, model=endpoint.model)
        else:
            self.turn = hosts_turn if hosts_turn.is_open else hosts_turn.follow_up(endpoint.provider, endpoint.model)
        self.owns_turn = self.turn is not hosts_turn
        self.request = self.turn.request(provider=endpoint.provider, model=endpoint.model, wire=endpoint.wire)
        self._may_be_retried = False
        self._redirected = False
        self._give_up: weakref.finalize[[Condition], Call] | None = None

    def continues(self, endpoint: Endpoint, *, is_retry: bool) -> bool:
        """Whether the request about to be sent is this call's next attempt. If so, the call goes on."""
        expected = self._may_be_retried and (is_retry or self._redirected) and self.turn.is_open
        if not expected or (endpoint.wire, endpoint.model) != (self.endpoint.wire, self.endpoint.model):
            return False
        self._may_be_retried = False
        if self._give_up:
            self._give_up.detach()
        return True

    def answered(self, reply: Reply, *, cancelled: bool) -> None:
        if not self.owns_turn:
            return
        if cancelled:
            self.turn.end("cancelled", reason="cancelled")
        elif reply.finish_reason == "length":
            self.turn.end("incomplete", reason=reply.stop_reason)
        else:
            self.turn.end()

    def failed(self, condition: Condition, *, may_be_retried: bool, redirected: bool) -> None:
        self._may_be_retried, self._redirected = may_be_retried, redirected
        if not self.owns_turn:
            return
        # A transport cannot see the SDK run out of retries. So the turn waits for the next call in this thread or
        # task, the end of that thread or task, the closing of the client or the exit of the process.
        self._give_up = weakref.finalize(self, self.turn.fail, condition)
        if not may_be_retried:
            self.settle()

    def interrupted(self, interrupt: BaseException) -> None:
        """The host's exception came in the middle of recording, and the call's own turn has no block to end it."""
        if self.owns_turn:
            self.turn.fail(interrupt)

    def settle(self) -> None:
        """No further attempt will come."""
        if self._give_up:
            self._give_up()
