"""Mistakes in putting a payload on the disk."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from corteza_ref.audit.captures import Captures
from corteza_ref.audit.files import Files
from corteza_ref.audit.store import PayloadStore
from corteza_ref.audit.stream import Stream
from corteza_ref.format import layout

from ..patching import Swept, Unswept, after, mutant, replace, skip, swallow, wrap, wraps

_FIRST_WRITE = Swept("error-once", "store:write:1")


@mutant("payload.hash", "quota.store-short-write", Swept("short-write", "store:write:1"))
def truncated_payload_committed() -> None:
    """A payload that was written short is renamed into place under the whole one's hash, as in Corteza 0.8.1."""
    replace(PayloadStore, "write_all", lambda store, descriptor, data: os.write(descriptor, data))


@mutant("payload.hash", "quota.killed-in-capture", Swept("crash"))
def payload_written_in_place() -> None:
    """A payload is written under its final name, so a crash leaves part of it there."""
    replace(layout, "staging_path", layout.payload_path)


@mutant("quota.capture-failure", "quota.store-unusable", _FIRST_WRITE)
def failed_capture_called_stored() -> None:
    """An error in the store is swallowed, and the reference says `stored`."""
    swallow(PayloadStore, "write")


@mutant("quota.capture-failure", "quota.store-rename-fails", Swept("error-once", "store:rename:1"))
def rename_result_ignored() -> None:
    """A rename that fails is taken for one that worked, as where it returns false rather than raise."""
    swallow(Files, "rename")


@mutant("quota.capture-failure", "quota.store-unusable", Swept("error-once", "store:write:2"))
def failed_capture_remembered_as_stored() -> None:
    """A hash is noted as stored before it is written, so after a failure the same bytes are never tried again."""

    @wraps(Captures, "_is_captured")
    def is_captured(original: Any, captures: Captures, store: PayloadStore, digest: str) -> Any:
        known = original(captures, store, digest)
        captures._captured[digest] = store
        return known


@mutant("quota.capture-failure", "quota.store-unusable", Swept("error-once", "store:write:1", "quota.reason-justified"))
def full_disk_called_quota() -> None:
    """A capture that the disk refuses is omitted for `quota`."""
    wrap(PayloadStore, "put", lambda original, *payload: original(*payload) and "quota")


@mutant("quota.capture-failure", "quota.store-unusable", _FIRST_WRITE)
def failed_capture_costs_its_record() -> None:
    """A capture that fails takes its whole record with it, which is counted as lost."""
    replace(PayloadStore, "put", PayloadStore.put_or_raise)


@mutant("quota.store-recovery", "quota.store-unusable", _FIRST_WRITE)
def store_off_for_good() -> None:
    """After one failed capture, the store is never tried again."""
    _never_retry(lambda store, digest: store)


@mutant("quota.store-recovery", "quota.store-unusable", _FIRST_WRITE)
def failed_hash_never_retried() -> None:
    """The outcome for each hash is remembered for good, a failure too."""
    _never_retry(lambda store, digest: digest)


def _never_retry(key: Callable[[PayloadStore, str], object]) -> None:
    failed: set[object] = set()

    @wraps(PayloadStore, "put")
    def put(original: Any, store: PayloadStore, digest: str, data: bytes) -> Any:
        reason = "capture_failure" if key(store, digest) in failed else original(store, digest, data)
        if reason == "capture_failure":
            failed.add(key(store, digest))
        return reason


@mutant("quota.capture-failure", "usage.complete", Swept())
def payload_after_its_record() -> None:
    """Payloads are written after the record that calls them stored, so a crash leaves its references dangling."""
    write = PayloadStore.write
    waiting: list[Any] = []

    def catch_up(*record: Any) -> None:
        while waiting:
            with suppress(OSError):
                write(*waiting.pop())

    replace(PayloadStore, "write", lambda *payload: waiting.append(payload))
    after(Stream, "append", catch_up)


@mutant("quota.staging-removed", "quota.store-torn", _FIRST_WRITE)
def staging_file_left_behind() -> None:
    """A failed capture leaves its staging file, on a disk that is full already."""
    wrap(layout, "staging_path", lambda original, store, digest: original(store, f"{digest}.{os.urandom(4).hex()}"))
    skip(Files, "unlink")


@mutant("quota.damaged-reuse", "quota.damaged-reuse", Unswept("A sweep fails calls, and damages no file."))
def damaged_payload_reused() -> None:
    """A stored file of the right size is relied on without being read."""
    replace(PayloadStore, "is_intact", lambda store, path, data: os.path.getsize(path) == len(data))


@mutant("payload.size", "usage.complete", Swept())
def size_in_characters() -> None:
    """A reference gives its payload's length in characters."""
    wrap(Captures, "put", lambda original, *payload: original(*payload) | {"bytes": len(payload[-1].decode())})


@mutant("stream.named", "reservation.clean-start", Unswept("Only `run` judges the paths that records give."))
def store_path_relative() -> None:
    """References name their store by a relative path."""

    @wraps(PayloadStore, "__init__")
    def start(original: Any, store: PayloadStore, *arguments: Any) -> None:
        original(store, *arguments)
        store.recorded_directory = f"{layout.PAYLOADS}/{store.directory.name}"


@mutant("quota.store-recovery", "quota.store-removed", Unswept("A sweep fails calls, and removes no directory."))
def store_made_only_once() -> None:
    """A store's directory is remembered as made, so nothing is stored once it has been removed."""
    replace(Files, "ensure_directory", cache(Files.ensure_directory))


@mutant("quota.per-store", "quota.each-damage", Unswept("A sweep fails calls, and pins no file."))
def pins_charged_to_quota() -> None:
    """When the store is measured, every file in it counts, and not only those named by a hash."""
    replace(PayloadStore, "_sizes_on_disk", lambda store: [path.stat().st_size for path in store.directory.iterdir()])
