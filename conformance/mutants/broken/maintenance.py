"""Pins and expiry that take too much, or too quietly."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from corteza_ref.audit.files import Files
from corteza_ref.audit.store import PayloadStore
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.turn import Turn

from ..patching import Unswept, after, amend, before, mutant, replace, wraps

_UNSWEPT = Unswept("The workload pins and expires nothing.")


@mutant("pin.counted", "pin.counts-toward-quota", _UNSWEPT)
def pinned_bytes_free() -> None:
    """Pinned payloads do not count toward the quota."""

    @wraps(PayloadStore, "fits")
    def fits(original: Any, store: PayloadStore, size: int) -> Any:
        return original(store, size - sum(pin.with_suffix("").stat().st_size for pin in store.directory.glob("*.pin")))


@mutant("expiry.preview", "expiry.preview-then-remove", _UNSWEPT)
def expires_by_default() -> None:
    """Expiry removes payloads unless it is asked for a dry run."""
    from corteza_ref.housekeeping.expiry import DEFAULT_DAYS, audit_payload_expire

    replace(audit_payload_expire, "__defaults__", (DEFAULT_DAYS, False))


@mutant("expiry.eligible", "expiry.preview-then-remove", _UNSWEPT)
def pins_expire_too() -> None:
    """Expiry takes no notice of pins."""
    from corteza_ref.housekeeping import expiry

    replace(expiry, "is_pinned", lambda store, digest: False)


@mutant("expiry.eligible", "expiry.symbolic-links", _UNSWEPT)
def expiry_follows_links() -> None:
    """Expiry removes the file that a link in the store leads to."""
    from corteza_ref.housekeeping import expiry

    def follow(store: Any, digest: str, cutoff: float) -> None:
        if (store / digest).is_symlink():
            (store / digest).resolve().unlink(missing_ok=True)

    before(expiry, "_if_due", follow)


@mutant("expiry.on-request", "expiry.never-asked", _UNSWEPT)
def expires_unasked() -> None:
    """Each turn's end expires the old payloads of its writer, on record."""
    from corteza_ref.housekeeping.expiry import audit_payload_expire

    def expire(turn: Turn, *ending: object) -> None:
        if turn.writer.store.directory.exists():
            audit_payload_expire(turn.writer.store.directory, dry_run=False)

    after(Turn, "end", expire)


@mutant("expiry.last-capture", "expiry.beside-a-writer", _UNSWEPT)
def ages_from_first_capture() -> None:
    """Capturing a payload again does not make it younger."""
    replace(PayloadStore, "refresh", lambda store, path, digest: os.path.exists(path))


@mutant("expiry.last-capture", "quota.reuse-refreshes", _UNSWEPT)
def reuse_dated_in_the_future() -> None:
    """A reused payload is given a time far ahead, as by milliseconds taken for seconds, so it never expires."""
    replace(Files, "touch", lambda *arguments: os.utime(arguments[-1], (2**32, 2**32)))


@mutant("expiry.logged", "expiry.torn-intent", _UNSWEPT)
def removed_without_intent() -> None:
    """Expiry goes on when its intent could not be written."""

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, kind: str, fields: Any) -> Any:
        return original(stream, kind, fields) or kind == "payload_expiry"


@mutant("expiry.logged", "expiry.preview-then-remove", _UNSWEPT)
def intent_logged_after_removal() -> None:
    """The intent and the result are both written once the payload has gone."""

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, kind: str, fields: Any) -> Any:
        if kind != "payload_expiry":
            return original(stream, kind, fields)
        if fields["status"] == "intent":
            return True
        return original(stream, kind, fields | {"status": "intent"}) and original(stream, kind, fields)


@mutant("expiry.logged", "expiry.removal-fails", _UNSWEPT)
def failed_removal_called_removed() -> None:
    """The result says `removed` whether or not the payload went."""
    amend("payload_expiry", lambda fields: {"status": fields["status"].replace("failed", "removed")})


@mutant("expiry.live-writer", "expiry.beside-a-writer", _UNSWEPT)
def stored_once_for_ever() -> None:
    """A writer believes that what it once stored is still there."""
    stored: set[Path] = set()

    @wraps(PayloadStore, "put")
    def put(original: Any, store: PayloadStore, digest: str, data: bytes) -> Any:
        if (path := store.directory / digest) in stored and not os.path.lexists(path):
            return None
        if (reason := original(store, digest, data)) is None:
            stored.add(path)
        return reason
