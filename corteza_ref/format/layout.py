"""The names of everything under an audit root."""

from pathlib import Path

STREAM_SUFFIX = ".jsonl"
RESERVATION_SUFFIX = ".writer"
PIN_SUFFIX = ".pin"
LOCK_SUFFIX = ".lock"
STAGING_SUFFIX = ".tmp"

PAYLOADS = "payloads"
TOOL_WORKERS = "tool-workers"
MAINTENANCE = "maintenance"

# How the `._NAME` file begins that macOS puts beside each file in a tar archive, or on a foreign disk.
APPLE_DOUBLE_MAGIC = b"\x00\x05\x16\x07"

_HEX_DIGITS = frozenset("0123456789abcdef")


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
