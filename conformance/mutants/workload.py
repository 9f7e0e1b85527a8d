"""A small host with no adapter, for `sweep`. Every call that it adds makes each sweep some twenty runs longer."""

from __future__ import annotations

import os
import sys

from corteza_ref import Limits, Runtime, Turn, Writer
from corteza_ref.audit.requests import Request
from corteza_ref.audit.settings import DIRECTORY_VARIABLE
from corteza_ref.providers.prices import PriceTable, Rate

_BODY = '{"é":1}'
_LONG_BODY = '{"é":1}'.ljust(80)
_WIDE_TEXT = "校閲者" * 30  # so long that a cut in the middle of its record falls inside it
_REPORTED = {"input_tokens": 900, "output_tokens": 70}
_CHAT_USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}


def work() -> None:
    if not os.environ.get(DIRECTORY_VARIABLE):
        sys.exit(f"This workload writes made-up records. Run it under `sweep`, or set {DIRECTORY_VARIABLE}.")
    runtime = Runtime(prices=PriceTable({"priced": Rate(3, 15, cache_read=0.3)}))
    with (
        Writer(limits=Limits(result_bytes=40, turn_bytes=60), runtime=runtime) as roomy,
        Writer(limits=Limits(quota_bytes=0), runtime=runtime) as full,
    ):
        for task, writer in ((_converse, roomy), (_overflow, full), (_struggle, roomy), (_fork, roomy)):
            task(writer)
            print(task.__doc__, flush=True)


def _converse(writer: Writer) -> None:
    """Two requests succeed."""
    with writer.turn(role=_WIDE_TEXT) as turn:
        _request(turn).attempt(_BODY).end(raw_usage={"input_tokens": 7, "output_tokens": 0})
        _request(turn).attempt(_BODY).end(raw_usage=_CHAT_USAGE)
        turn.end(usage=_REPORTED)


def _overflow(writer: Writer) -> None:
    """A tool is denied, and the store has no room for either payload."""
    with writer.turn() as turn:
        turn.tool_call("clock", "UTC").end("Denied.", outcome="deny")


def _struggle(writer: Writer) -> None:
    """Payloads pass two limits, and a request needs three attempts."""
    with writer.turn() as turn:
        with turn.tool_call("read") as call:
            call.policy({"approval": "allow"})
            call.start()
            call.output("é" * 21, "null")
        request = _request(turn)
        request.attempt(_LONG_BODY).fail(TimeoutError("no reply"))
        request.attempt(_BODY).fail(TimeoutError("half a reply"), raw_usage={"input_tokens": 7})
        request.attempt(_BODY).end(raw_usage={"input_tokens": 7, "output_tokens": 3})
        turn.end(usage=_REPORTED)


def _fork(writer: Writer) -> None:
    """A child is forked in mid-turn, and makes a turn of its own."""
    with writer.turn():
        if (child := os.fork()) == 0:
            try:
                writer.turn().end()
            finally:
                os._exit(0)
        os.waitpid(child, 0)


def _request(turn: Turn) -> Request:
    return turn.request(provider="anthropic", model="priced", wire="messages")
