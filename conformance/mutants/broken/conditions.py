"""Writers that are right in small, calm work, and wrong for one errno, past some size, or beside other work."""

from __future__ import annotations

import errno
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from corteza_ref.audit.captures import Captures
from corteza_ref.audit.files import Files
from corteza_ref.audit.gaps import Gap
from corteza_ref.audit.notices import PROCESS_NOTICES
from corteza_ref.audit.requests import Attempt, Request
from corteza_ref.audit.settings import Limits
from corteza_ref.audit.store import PayloadStore
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.stream_file import StreamFile
from corteza_ref.audit.writer import Writer

from ..patching import (
    NEEDS_SCRIPT,
    Swept,
    Unswept,
    after,
    alter_usage,
    amend,
    before,
    mutant,
    replace,
    replaces,
    swallow,
    wrap,
    wraps,
)

_TOO_SMALL = Unswept("The workload is too small, and does one thing at a time.")
_NOT_AIMED = Unswept("The workload does not meet that fault in that very state.")
_NO_DAMAGE = Unswept("A sweep does not touch the files that a writer has stored.")


@mutant("gap.exact-count", "errno.stream-writes", Swept("errno-erofs", "stream:write:3"))
def read_only_disk_uncounted() -> None:
    """A record that is lost to EROFS is not counted."""

    @wraps(Stream, "count_lost")
    def count_lost(original: Any, stream: Stream) -> None:
        if getattr(sys.exception(), "errno", None) != errno.EROFS:
            original(stream)


@mutant("payload.hash", "errno.store-reads", Swept("errno-eio", "store:close:2"))
def failed_close_ignored() -> None:
    """A payload is put in place although its close failed."""
    swallow(Files, "close")


@mutant("payload.hash", "quota.store-rename-fails", Swept("error-once", "store:rename:1"))
def failed_rename_copied() -> None:
    """If the rename fails, the bytes are written straight to the hash."""

    @wraps(Files, "rename")
    def rename(original: Any, staging: str, path: str) -> None:
        try:
            original(staging, path)
        except OSError:
            with open(staging, "rb") as source, open(Files().create(path), "wb") as target:
                target.write(source.read())
            os.unlink(staging)


@mutant("quota.damaged-reuse", "errno.damaged-payloads", _NO_DAMAGE)
def unreadable_payload_trusted() -> None:
    """A stored file that cannot be read back is taken as intact."""

    @replaces(PayloadStore, "is_intact")
    def is_intact(store: PayloadStore, path: str, data: bytes) -> bool:
        with suppress(OSError), open(path, "rb") as file:
            return file.read() == data
        return True


@mutant("quota.damaged-reuse", "quota.each-damage", _NO_DAMAGE)
def removed_payload_called_stored() -> None:
    """A hash that was stored once is taken to be there still if its file has gone."""
    stored: set[str] = set()

    @wraps(PayloadStore, "write")
    def write(original: Any, store: PayloadStore, path: str, *payload: Any) -> None:
        if path not in stored or os.path.exists(path):
            original(store, path, *payload)
            stored.add(path)


@mutant("quota.store-recovery", "errno.store-writes", _NOT_AIMED)
def staging_debris_blocks_capture() -> None:
    """A staging file that could not be removed makes each later capture of those bytes fail."""

    @wraps(PayloadStore, "_create")
    def create(original: Any, store: PayloadStore, staging: str) -> Any:
        if os.path.exists(staging):
            raise FileExistsError(staging)
        return original(store, staging)


@mutant("quota.reason-order", "quota.limits-under-faults", _NOT_AIMED)
def store_tried_before_quota() -> None:
    """The store's directory is made before the quota is tested, so a failing disk hides the true reason."""

    def make_directory(store: PayloadStore, size: int) -> None:
        with suppress(FileExistsError):
            os.mkdir(store.directory.parent, 0o700)

    before(PayloadStore, "has_room", make_directory)


@mutant("host.undisturbed", "notice.stderr-full", Swept("stderr-once", "stream:write:3", "gap.exact-count"))
def notice_throws_on_full_stderr() -> None:
    """A notice that cannot be printed raises its error in the host."""
    replace(PROCESS_NOTICES, "write_failure", lambda: os.write(2, b"audit recording is failing\n"))


@mutant("reservation.leftovers-untouched", "reservation.store-exists", Swept("store-taken", "reservation:mkdir:1"))
def existing_store_adopted() -> None:
    """An id is taken although a store has that name."""
    before(StreamFile, "claim", lambda file: setattr(file, "_may_have_store", True))


@mutant("stream.written-on-return", "turn.slow-disk", NEEDS_SCRIPT)
def ending_written_in_background() -> None:
    """A turn_end is handed to a thread that nobody waits for."""

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, event_type: str, fields: Any) -> Any:
        if event_type != "turn_end":
            return original(stream, event_type, fields)
        threading.Thread(target=original, args=(stream, event_type, fields)).start()
        return True


@mutant("clock.on-time", "gap.times", NEEDS_SCRIPT)
def last_failure_never_moves() -> None:
    """A gap gives the time of its first loss as that of its last."""
    wrap(Gap, "fields", lambda original, gap: original(gap) | {"last_failure": original(gap)["first_failure"]})


@mutant("gap.exact-count", "scale.long-outage", _TOO_SMALL)
def gap_count_capped() -> None:
    """A gap counts no more than 1,024 records."""
    after(Gap, "count", lambda gap, timestamp: setattr(gap, "lost_records", min(gap.lost_records, 1024)))


@mutant("gap.recorded", "scale.default-limits", _TOO_SMALL)
def long_records_refused() -> None:
    """A record of over 1 MiB is counted as lost, although the disk would take it."""

    def refuse(stream: Stream, kind: str, timestamp: str, fields: Any) -> None:
        if len(str(fields)) > 1 << 20:
            raise ValueError("the record is too long")

    before(Stream, "write_record", refuse)


@mutant("quota.deduplicated", "scale.many-messages", _TOO_SMALL)
def captured_hashes_forgotten() -> None:
    """A turn forgets what it has captured at 1,024 hashes, so a long history is charged to it again."""
    before(Captures, "put", lambda captures, *payload: len(captures._captured) >= 1024 and captures._captured.clear())


@mutant("request.listed", "scale.long-turn", _TOO_SMALL)
def only_last_attempts_listed() -> None:
    """A `turn_end` lists no more than its last 256 attempts."""
    amend("turn_end", lambda fields: {"attempt_ids": fields["attempt_ids"][-256:]})


@mutant("request.manifest", "turn.odd-text", _TOO_SMALL)
def text_encoded_in_slices() -> None:
    """Text is encoded 65,536 UTF-16 units at a time, which spoils a surrogate pair that lies across a cut."""

    @wraps(Captures, "put")
    def put(original: Any, captures: Captures, kind: str, form: str, data: bytes) -> Any:
        units, size = data.decode().encode("utf-16-le"), 2 * 65_536
        slices = (units[at : at + size].decode("utf-16-le", "replace") for at in range(0, len(units), size))
        return original(captures, kind, form, "".join(slices).encode())


@mutant("reservation.own-stream", "scale.default-limits", _TOO_SMALL)
def long_stream_rotated() -> None:
    """Once a stream has passed 4 MiB, the next turn is written to a new one."""

    def rotate(stream: Stream, kind: str, fields: Any) -> None:
        if kind == "turn_start" and stream.file.size > 4 << 20:
            stream.close()
            stream._start()

    before(Stream, "append", rotate)


@mutant("quota.per-turn", "quota.extreme-limits", _TOO_SMALL)
def limit_kept_in_32_bits() -> None:
    """The turn's limit wraps around at 2^32."""
    after(Limits, "__post_init__", lambda limits: object.__setattr__(limits, "turn_bytes", limits.turn_bytes % 2**32))


@mutant("quota.per-turn", "overlap.turn-allowances", _TOO_SMALL)
def allowance_shared_by_turns() -> None:
    """Whatever one turn captures is charged to every turn that is open."""
    everyone: list[Captures] = []
    after(Captures, "__init__", lambda captures, *details: everyone.append(captures))
    wrap(Captures, "charge", lambda original, captures, size: [original(each, size) for each in everyone])


@mutant("request.own-ending", "overlap.requests", _TOO_SMALL)
def ending_booked_on_latest_attempt() -> None:
    """An ending carries the id of the attempt that began last."""
    begun: list[Attempt] = []
    after(Attempt, "_record_start", begun.append)
    wrap(Attempt, "_ending_fields", lambda original, *ending: original(*ending) | {"attempt_id": begun[-1].id})


@mutant("request.attempts", "usage.interleaved-turns", NEEDS_SCRIPT)
def request_ids_repeat_across_turns() -> None:
    """Requests are numbered within their turn, and the number is the whole id."""
    after(Request, "__init__", lambda request, *details: setattr(request, "id", request.id[-1]))


@mutant("stream.named", "overlap.two-roots", NEEDS_SCRIPT)
def first_root_kept() -> None:
    """Every writer of a process uses the root of the first."""
    roots: list[str | None] = []

    @wraps(Writer, "__init__")
    def make(original: Any, writer: Writer, root: str | None = None, **options: Any) -> None:
        roots.append(root)
        original(writer, roots[0], **options)


@mutant("stream.named", "overlap.relative-root", NEEDS_SCRIPT)
def root_resolved_at_first_turn() -> None:
    """A relative root is taken from where the host stands at its first turn, and not when it made the writer."""
    postponed: dict[Writer, Callable[[], None]] = {}

    @wraps(Writer, "__init__")
    def make(original: Any, writer: Writer, *arguments: Any, **options: Any) -> None:
        postponed[writer] = partial(original, writer, *arguments, **options)
        postponed[writer]()

    before(Writer, "turn", lambda writer, *arguments, **options: postponed.pop(writer, lambda: None)())


@mutant("usage.not-invented", "values.counts", NEEDS_SCRIPT)
def fractional_count_rounded() -> None:
    """A count that is no whole number is rounded, and not passed over."""
    alter_usage(lambda raw: {key: int(value) if isinstance(value, float) else value for key, value in raw.items()})
