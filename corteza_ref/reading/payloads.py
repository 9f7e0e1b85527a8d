"""Reading a payload by its reference."""

import hashlib
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from ..format import layout
from ..format.documents import read_chunks
from ..format.inventory import take_inventory
from ..format.layout import ARCHIVED_SUFFIX
from ..format.lines import MalformedError, open_regular, parse_json
from ..format.redaction import Redactor
from ..format.tree import Disk, Node, describe, find_stores, given, walk
from .sources import Streams
from .streams import RecordLine, view_lines

Ref = Mapping[str, Any]
Root = str | os.PathLike[str] | None


class PayloadError(Exception):
    """A payload cannot be read. Subclasses say why."""


class PayloadOmittedError(PayloadError):
    """The writer never stored it."""


class InvalidReferenceError(PayloadError):
    """The value is not a payload reference."""


class PayloadMissingError(PayloadError):
    """It was stored and is gone."""


class PayloadExpiredError(PayloadMissingError):
    """It is gone, and its expiry is on record."""


class PayloadDamagedError(PayloadError):
    """The file does not hold the bytes that its name promises."""


def audit_payload_read(ref: Ref, redact: bool = True, secrets: Iterable[str] = (), *, root: Root = None) -> Any:
    """Verify a payload and return it: a string for `text`, the decoded value for `json`.

    For a tree that was copied or moved, pass it as `root`: the store is then found there by stream id,
    and the recorded path is not used.
    """
    data = payload_bytes(ref, root)
    if ref.get("format") != "json":
        value = data.decode("utf-8", "surrogateescape")
    else:
        try:
            value = parse_json(data, any_size=True)
        except MalformedError as error:
            raise PayloadError(f"Audit payload {ref['hash']} is intact, but cannot be decoded: {error}") from None
    return Redactor(secrets).value(value) if redact else value


def payload_bytes(ref: Ref, root: Root = None) -> bytes:
    """The exact, verified bytes, from the store or else from the pack that it was archived into."""
    try:
        return _stored_bytes(ref, root)
    except PayloadExpiredError:
        raise
    except PayloadMissingError:
        if (data := _packed_bytes(ref, root)) is None:
            raise
    return data


def _packed_bytes(ref: Ref, root: Root) -> bytes | None:
    stream_id, digest = store_id(ref["store"]), ref["hash"]
    nodes = _beside(Path(ref["store"])) if root is None else _under(root)
    own = [node for node in nodes if node.named or node.name.startswith(f"{stream_id}.")]
    with Disk() as disk:
        found = take_inventory(disk, [node for node in own if node.is_pack or node.name.endswith(ARCHIVED_SUFFIX)])
        for store in (store for store in found.stores if store.name == stream_id):
            for node in (node for node in disk.children(store) if node.name == digest):
                try:
                    data = b"".join(read_chunks(disk, node))
                except OSError as error:
                    raise PayloadError(f"Audit payload cannot be read: {node.path}: {describe(error)}") from error
                _require_hash(hashlib.sha256(data).hexdigest(), Path(store.path), digest)
                return data
    for path, reason in found.unreadable:
        raise PayloadError(f"Audit payload cannot be read: {path}: {reason}")
    for trace in found.archived:
        pack = trace.pack or "a pack elsewhere"
        raise PayloadMissingError(f"Audit payload missing or expired: stream {stream_id} was archived to {pack}")
    return None


def _under(root: str | os.PathLike[str]) -> Iterable[Node]:
    return [given(root)] if os.path.isfile(root) else walk(root, lambda _: None, into_stores=False)


def _beside(store: Path) -> Iterator[Node]:
    """Where `archive` leaves a store's pack or trace. A recorded path may be any, so it is not searched at large."""
    home = store.parent.parent
    if os.path.isfile(trace := home / f"{store.name}{ARCHIVED_SUFFIX}"):
        yield given(trace)
    yield from _under((home.parent if home.name == layout.TOOL_WORKERS else home) / layout.ARCHIVE)


def _stored_bytes(ref: Ref, root: Root) -> bytes:
    store, digest = locate(ref, root)
    with _opened(store, digest) as file:
        # A file of the wrong size may be of any size, so hash it before holding it.
        if os.fstat(file.fileno()).st_size != ref.get("bytes"):
            _require_hash(file_hash(file), store, digest)
            file.seek(0)
        data = file.read()
    _require_hash(hashlib.sha256(data).hexdigest(), store, digest)
    return data


def verify(store: Path, digest: str) -> None:
    with _opened(store, digest) as file:
        _require_hash(file_hash(file), store, digest)


def has_content(path: Path, digest: str | None) -> bool:
    """Whether this is a regular file, and not a link to one, whose SHA-256 is `digest`."""
    if path.is_symlink() or not path.is_file():
        return False
    with open_regular(path) as file:
        return file_hash(file) == digest


def file_hash(file: BinaryIO) -> str:
    return hashlib.file_digest(cast(io.RawIOBase, file), "sha256").hexdigest()


def locate(ref: Ref, root: Root = None) -> tuple[Path, str]:
    """Return the store that should hold a payload, and its hash."""
    if not isinstance(ref, Mapping):
        raise InvalidReferenceError(f"Invalid audit payload reference: expected an object, not {type(ref).__name__}")
    if ref.get("status") == "omitted":
        raise PayloadOmittedError(f"Audit payload omitted: {ref.get('reason')}")
    if not layout.is_hash(ref.get("hash")):
        raise InvalidReferenceError("Invalid audit payload reference: `hash` is not a SHA-256 in lower-case hex")
    stream_id = store_id(ref.get("store"))
    if stream_id is None:
        raise InvalidReferenceError("Invalid audit payload reference: `store` is not the path of a store")
    digest = ref["hash"]
    if root is None:
        return Path(ref["store"]), digest
    first = None
    for store in _stores_named(stream_id, Path(root)):
        if os.path.lexists(layout.payload_path(store, digest)):
            return store, digest
        first = first or store
    if first is None:
        raise PayloadMissingError(f"Audit payload missing or expired: {root} has no store for stream {stream_id}")
    return first, digest


def store_id(recorded: object) -> str | None:
    """The stream id that ends a recorded store path, on whichever system it was written."""
    if not isinstance(recorded, str | os.PathLike):
        return None
    path = os.fspath(recorded)
    name = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
    return None if name in ("", ".", "..") or re.search(r"[\x00\ud800-\udc7f\udd00-\udfff]", path) else name


def _stores_named(stream_id: str, root: Path) -> Iterator[Path]:
    # The two usual places first, which saves listing a large tree.
    for parts in ((layout.PAYLOADS, stream_id), (layout.TOOL_WORKERS, layout.PAYLOADS, stream_id)):
        steps = [root.joinpath(*parts[: length + 1]) for length in range(len(parts))]
        if all(not os.path.islink(step) and os.path.isdir(step) for step in steps):
            yield steps[-1]
    yield from (store for store in find_stores(root, on_error=lambda _: None) if store.name == stream_id)


@contextmanager
def _opened(store: Path, digest: str) -> Iterator[BinaryIO]:
    path = layout.payload_path(store, digest)
    try:
        with open_regular(path) as file:
            yield file
    except (FileNotFoundError, NotADirectoryError):
        if when := _expiry_time(store, digest):
            raise PayloadExpiredError(f"Audit payload missing or expired: {path} was expired at {when}") from None
        raise PayloadMissingError(
            f"Audit payload missing or expired: {path} is gone, with no expiry on record"
        ) from None
    except OSError as error:
        reason = "a symbolic link, not followed" if os.path.islink(path) else describe(error)
        raise PayloadError(f"Audit payload cannot be read: {path}: {reason}") from error


def _require_hash(found: str, store: Path, digest: str) -> None:
    if found != digest:
        raise PayloadDamagedError(f"Audit payload content hash mismatch: {layout.payload_path(store, digest)}")


def _expiry_time(store: Path, digest: str) -> str | None:
    logs = layout.maintenance_root(store)
    if os.path.islink(logs) or not os.path.isdir(logs):
        return None
    when = None
    for _, batches in Streams([logs]):
        for line in view_lines((batch for batch in batches if digest.encode() in batch.block), None):
            record = line.record if isinstance(line, RecordLine) else {}
            about = (record.get("type"), record.get("hash"), store_id(record.get("store")))
            if about == ("payload_expiry", digest, store.name):
                when = None if record.get("status") == "failed" else str(record.get("ts"))
    return when
