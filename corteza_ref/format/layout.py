"""The names of everything under an audit root."""

import re
from pathlib import Path
from typing import NamedTuple

STREAM_SUFFIX = ".jsonl"
RESERVATION_SUFFIX = ".writer"
PIN_SUFFIX = ".pin"
LOCK_SUFFIX = ".lock"
STAGING_SUFFIX = ".tmp"
PACK_SUFFIX = ".pack.zip"
ARCHIVED_SUFFIX = ".archived.json"  # Left where a stream was, when its pack lies elsewhere.

PAYLOADS = "payloads"
TOOL_WORKERS = "tool-workers"
MAINTENANCE = "maintenance"
ARCHIVE = "archive"  # Where packs go unless another folder is named.
OUTCOME = "outcome.json"
PACKED_FILES = "files"  # The folder in a pack that stands for the audit root.

# How the `._NAME` file begins that macOS puts beside each file in a tar archive, or on a foreign disk.
APPLE_DOUBLE_MAGIC = b"\x00\x05\x16\x07"

_HEX_DIGITS = frozenset("0123456789abcdef")
_ROTATION = r"[-._][0-9][-0-9._:TZ]*"
_STREAM_NAME = re.compile(rf"(.*)\.jsonl({_ROTATION})?(?:\.(?:gz|zstd?|xz|bz2))?", re.IGNORECASE | re.DOTALL)


class StreamName(NamedTuple):
    stem: str
    rotation: str  # What a log rotator added, such as `.1` or `-20270102`.


def parse_stream_name(name: str) -> StreamName | None:
    """Take apart the name of a stream's file, which may be rotated, compressed or both."""
    match = _STREAM_NAME.fullmatch(name)
    return match and StreamName(match[1], match[2] or "")


def stream_stem(name: str) -> str:
    """The stream id that a file's name claims."""
    parsed = parse_stream_name(name)
    return parsed.stem if parsed else name


def is_hash(name: object) -> bool:
    """Whether this is a SHA-256 in lower-case hex, which is what names a payload."""
    return isinstance(name, str) and len(name) == 64 and _HEX_DIGITS.issuperset(name)


def stream_path(root: Path, stream_id: str) -> Path:
    return root / f"{stream_id}{STREAM_SUFFIX}"


def reservation_path(root: Path, stream_id: str) -> Path:
    return root / f".{stream_id}{RESERVATION_SUFFIX}"


def store_path(root: Path, stream_id: str) -> Path:
    return root / PAYLOADS / stream_id


def maintenance_root(store: Path) -> Path:
    """Where the expiry of a store is logged: beside the `payloads/` that holds it."""
    return store.parent.parent / MAINTENANCE


# These four are plain strings, because the writer builds them for every payload and pathlib is slow.


def payload_path(store: str | Path, digest: str) -> str:
    return f"{store}/{digest}"


def pin_path(store: str | Path, digest: str) -> str:
    return f"{store}/{digest}{PIN_SUFFIX}"


def lock_path(store: str | Path, digest: str) -> str:
    return f"{store}/{digest}{LOCK_SUFFIX}"


def staging_path(store: str | Path, digest: str) -> str:
    return f"{store}/{digest}{STAGING_SUFFIX}"
