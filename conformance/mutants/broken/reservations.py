"""Mistakes in claiming a stream."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from corteza_ref.audit.files import Files
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.stream_file import StreamFile
from corteza_ref.audit.writer import Writer
from corteza_ref.format import layout

from ..patching import Swept, Unswept, after, before, mutant, replace, skip, wrap, wraps

_WRITERS_UNSEEN = Unswept("A sweep cannot tell which writer of a process made a record.")
_FIRST_WRITE = Swept("error-once", "stream:write:turn_start:1")
_RESERVATIONS = f".*{layout.RESERVATION_SUFFIX}"


def _tidy(pattern: str, action: Callable[..., object]) -> None:
    """Have a writer do this to each such path in its root, before it reserves a name."""
    before(StreamFile, "reserve", lambda file: list(map(action, file.root.glob(pattern))))


@mutant("reservation.before-stream", "reservation.clean-start", Swept())
def no_reservation() -> None:
    """The stream is created with no reservation at all."""
    skip(StreamFile, "reserve")


@mutant("reservation.before-stream", "reservation.clean-start", Swept())
def stream_before_reservation() -> None:
    """The reservation is made just after the stream file."""
    after(StreamFile, "create", StreamFile.reserve)
    skip(StreamFile, "reserve")


@mutant("reservation.before-stream", "reservation.refused", Swept("error-once", "reservation:mkdir:1"))
def reservation_failure_ignored() -> None:
    """When the disk refuses the reservation, the stream is created without one."""

    @wraps(StreamFile, "reserve")
    def reserve(original: Any, file: StreamFile) -> None:
        try:
            original(file)
        except OSError as error:
            if isinstance(error, FileExistsError):
                raise


@mutant("reservation.exclusive", "reservation.name-taken", Swept("name-taken"))
def reservation_not_exclusive() -> None:
    """The reservation is made as by `mkdir -p`, which succeeds on another writer's."""
    replace(Files, "make_directory", lambda files, path: path.mkdir(0o700, exist_ok=True))


@mutant("reservation.exclusive", "reservation.name-taken", Swept("name-taken"))
def taken_id_kept() -> None:
    """A writer whose name is taken never picks another, and so records nothing, as in Corteza 0.8.1."""
    skip(StreamFile, "give_up_name")


@mutant("reservation.exclusive", "reservation.name-taken", Swept("name-taken"))
def rival_reservation_removed() -> None:
    """A writer that gives up a taken name removes the reservation, which is not its own."""
    before(StreamFile, "give_up_name", lambda file: setattr(file, "reserved", True))


@mutant("reservation.kept-until-written", "reservation.clean-start", Swept())
def reservation_released_at_open() -> None:
    """The reservation goes as soon as the stream is open."""
    after(StreamFile, "claim", lambda file: file.release_reservation())


@mutant("reservation.kept-until-written", "reservation.first-write-fails", _FIRST_WRITE)
def reservation_released_after_failure() -> None:
    """The reservation goes after the first write, even one that failed."""
    wrap(Stream, "write_failed", lambda original, stream, error: stream.file.release_reservation())


@mutant("reservation.removed", "reservation.clean-start", Swept())
def reservation_never_removed() -> None:
    """The reservation stays for good."""
    skip(StreamFile, "release_reservation")


@mutant("reservation.removed", "gap.whole-turn", Swept())
def reservation_kept_until_close() -> None:
    """The reservation goes only when the writer is closed, so any crash leaves it behind."""
    after(StreamFile, "close", StreamFile.release_reservation)
    skip(StreamFile, "release_reservation")


@mutant("reservation.removed", "reservation.first-write-fails", _FIRST_WRITE)
def reservation_forgotten_after_failure() -> None:
    """Only the very first write can remove the reservation, so it stays if that one fails."""
    wrap(Stream, "write_failed", lambda original, stream, error: setattr(stream.file, "reserved", False))


@mutant("reservation.leftovers-untouched", "reservation.killed-before-stream", Swept("crash"))
def old_reservations_cleared() -> None:
    """A new writer tidies away the reservations that it finds."""
    _tidy(_RESERVATIONS, Path.rmdir)


@mutant("reservation.leftovers-untouched", "reservation.among-leftovers", Unswept("A sweep's leftovers are new."))
def stale_reservations_cleared() -> None:
    """A new writer tidies away only the reservations that are over a day old."""
    _tidy(_RESERVATIONS, lambda path: time.time() - path.stat().st_mtime > 86_400 and path.rmdir())


@mutant("reservation.leftovers-untouched", "tail.left-torn", Swept("crash"))
def old_tails_mended() -> None:
    """A new writer adds the missing LF to the torn streams that it finds."""

    def mend(path: Path) -> None:
        if path.read_bytes()[-1:] not in b"\n":
            with path.open("ab") as stream:
                stream.write(b"\n")

    _tidy(f"*{layout.STREAM_SUFFIX}", mend)


@mutant("reservation.leftovers-untouched", "reservation.among-leftovers", Swept("crash"))
def old_staging_files_cleared() -> None:
    """A new writer deletes the staging files in other writers' stores, where a capture may be under way."""
    _tidy(f"{layout.PAYLOADS}/*/*{layout.STAGING_SUFFIX}", Path.unlink)


@mutant("reservation.own-stream", "reservation.many-writers", _WRITERS_UNSEEN)
def stream_named_by_pid() -> None:
    """The stream id is the process id, and a file of that name is appended to, so two writers share it."""
    wrap(Writer, "_next_turn_id", lambda original, writer: f"{original(writer)}-{os.urandom(4).hex()}")

    @wraps(StreamFile, "take_new_name")
    def take_new_name(original: Any, file: StreamFile) -> None:
        original(file)
        file.id = f"process-{os.getpid()}"
        file.path = layout.stream_path(file.root, file.id)

    @wraps(Files, "create")
    def create(original: Any, files: Files, path: Any) -> Any:
        with suppress(FileExistsError):
            return original(files, path)
        return files.reopen(path)


@mutant("reservation.own-stream", "turn.every-ending", _WRITERS_UNSEEN)
def stream_for_each_turn() -> None:
    """Each turn starts another stream."""
    before(Writer, "_next_turn_id", lambda writer: writer.stream.after_fork())


@mutant("turn.started-once", None, Swept())
def fork_shares_stream() -> None:
    """A forked child goes on with its parent's stream, and repeats its ids."""
    skip(Stream, "after_fork")
