"""Recording that gets in the host's way, or lags behind it."""

from __future__ import annotations

import os
from threading import Lock
from typing import Any

from corteza_ref.audit.notices import PROCESS_NOTICES, WRITE_FAILURE
from corteza_ref.audit.requests import Attempt
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.stream_file import StreamFile
from corteza_ref.audit.turn import Turn

from ...adapter.reference import core
from ..patching import A_WRITE, Swept, Unswept, before, mutant, replace, replaces, retry_failed_calls, skip, wrap, wraps

_HOST_FALLS = Swept("error-once", A_WRITE, "host.exit-status")
_EFFECTS_UNSEEN = Unswept("A sweep sees no effects: only the runner plays the provider.")


@mutant("host.undisturbed", "gap.one-record", _HOST_FALLS)
def error_thrown_at_host() -> None:
    """A failed write reaches the host as an exception."""

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, *record: Any) -> bool:
        if not original(stream, *record):
            raise OSError("the audit record could not be written")
        return True


@mutant("host.undisturbed", "tool.outage", _HOST_FALLS)
def error_kills_host() -> None:
    """A failed write ends the process, as an unhandled error event does in Node."""
    replace(Stream, "write_failed", lambda stream, error: os._exit(1))


@mutant("host.exit-status", None, Swept("error-lasting", A_WRITE))
def error_at_close_escapes() -> None:
    """Closing the writer raises if the gap that it owes cannot be written."""
    before(Stream, "close", lambda stream: stream.gap.lost_records and stream.write_gap(stream.runtime.timestamp()))


@mutant("host.finishes", None, Swept("error-once", A_WRITE))
def lock_kept_after_error() -> None:
    """A failed write leaves a lock held, and the next record waits for it forever."""
    lock = Lock()

    @wraps(Stream, "write_record")
    def write_record(original: Any, *arguments: Any) -> None:
        lock.acquire()
        original(*arguments)
        lock.release()


@mutant("host.finishes", "gap.one-record", Swept("error-lasting", A_WRITE))
def retries_until_success() -> None:
    """A call that fails is made again until it succeeds, so a disk that stays full hangs the host."""
    retry_failed_calls(None)


@mutant("host.finishes", "usage.complete", Unswept("A sweep needs a program that finishes without a fault."))
def every_name_looks_taken() -> None:
    """The test of whether a name is free is the wrong way round, so the writer reserves and releases for ever."""

    @wraps(StreamFile, "reserve")
    def reserve(original: Any, file: StreamFile) -> None:
        while True:
            original(file)
            file.release_reservation()


@mutant("host.not-held-up", "gap.one-record", Swept("error-thrice", A_WRITE))
def retries_for_three_seconds() -> None:
    """A call that fails is made again three times, a second apart, while the host waits."""
    retry_failed_calls(3, pause=1)


@mutant("host.descriptors", "gap.repeated-outages", Swept())
def descriptor_leaked_for_each_record() -> None:
    """Each record opens the stream twice more, and closes neither."""
    before(Stream, "write_record", lambda stream, *record: [os.dup(stream.file.open()) for _ in range(2)])


@mutant("host.output", None, Swept("error-once", A_WRITE))
def notice_on_stdout() -> None:
    """The write-failure notice is printed in the middle of the host's output."""
    wrap(PROCESS_NOTICES, "_show", lambda original, text: print(text) if text == WRITE_FAILURE else original(text))


@mutant("host.effects-once", "usage.lost-ending", _EFFECTS_UNSEEN)
def request_repeated_for_its_record() -> None:
    """A request whose record was lost is sent to the provider again."""

    @wraps(core, "request")
    def request(original: Any, host: Any, command: Any) -> None:
        original(host, command)
        if host.turns[command["turn"]].writer.stream.gap.lost_records:
            original(host, command)


@mutant("effect.announced", "usage.complete", _EFFECTS_UNSEEN)
def start_recorded_after_request() -> None:
    """A request_start is written only when the reply has come, so a crash in between leaves no sign of it."""
    record_start = Attempt._record_start
    skip(Attempt, "_record_start")
    before(Attempt, "_finish", lambda attempt, *ending: attempt.is_open and record_start(attempt))


@mutant("stream.written-on-return", "usage.complete", Swept(rule="turn.started-once"))
def records_buffered() -> None:
    """Records wait in memory until a turn ends, so a crash loses them and a forked child writes them again."""
    append = Stream.append
    waiting: list[Any] = []

    @replaces(Stream, "append")
    def buffer(stream: Stream, event_type: str, fields: Any) -> bool:
        waiting.append((stream, event_type, fields))
        while event_type == "turn_end" and waiting:
            append(*waiting.pop(0))
        return True


@mutant("turn.metadata-failure", "turn.metadata-fails", Unswept("A sweep cannot make the metadata step fail."))
def failed_metadata_called_complete() -> None:
    """When gathering metadata fails, the defaults are recorded as if they were all of it."""
    wrap(Turn, "_try_details", lambda original, turn, metadata: original(turn, metadata) or original(turn, None))
