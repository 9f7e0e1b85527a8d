"""The SQLite file behind the store: private, versioned, and safe across threads, processes and forks.

It uses a rollback journal, so between transactions the one file is the whole store, and reading it writes nothing.
Release 0.1.0 used a write-ahead log. Such a store is converted by the first write that finds no one else using it.
"""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec

from ..private_files import create_file, ensure_directory

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"CzTm")
_PATIENCE_SECONDS = 30
_TABLES = (
    "counters (family TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "current (route TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "drift (id INTEGER PRIMARY KEY CHECK (id = 1), value TEXT NOT NULL)",
    "spend (route TEXT, minute INTEGER, cost REAL NOT NULL, unpriced_calls INTEGER NOT NULL,"
    " PRIMARY KEY (route, minute)) WITHOUT ROWID",
)

# Held for as long as a connection is open. A child that inherited one would believe that it held the file's locks.
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class TelemetryError(Exception):
    """The store could not be opened, read or written."""


@contextmanager
def transaction(path: Path, *, write: bool, sync: bool = False) -> Iterator[sqlite3.Connection]:
    """All or nothing. A writer takes the file's lock before it reads, so that no update is lost.

    Every commit survives the death of the process. With `sync` it also waits for the disk.
    """
    try:
        with _lock, ExitStack() as stack:
            _ensure_file(path)
            with _begin_writing(path, stack, sync) if write else _begin_reading(path, stack) as connection:
                yield connection
    except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
        raise TelemetryError(f"cannot use the telemetry store {path}: {error}") from error


def _ensure_file(path: Path) -> None:
    if path.is_file():
        return
    ensure_directory(path.parent)
    with suppress(FileExistsError):
        os.close(create_file(path))  # SQLite gives its journal the mode and the owner of this file.
    if not path.is_file():
        raise OSError("not a regular file")


def _connect(path: Path | str, stack: ExitStack) -> sqlite3.Connection:
    return stack.enter_context(closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)))


def _begin_writing(path: Path, stack: ExitStack, sync: bool) -> sqlite3.Connection:
    connection = _connect(path, stack)
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if sync else 'OFF'}")
    if _has_write_ahead_log(connection) and not _is_blank(connection, path):
        with suppress(sqlite3.OperationalError):  # Another process has it open.
            connection.execute("PRAGMA journal_mode = DELETE").fetchone()
    connection.execute("BEGIN IMMEDIATE")
    return _with_tables(connection) if _is_blank(connection, path) else connection


def _begin_reading(path: Path, stack: ExitStack) -> sqlite3.Connection:
    connection = _connect(path, stack)
    connection.execute("BEGIN")
    try:
        is_blank = _is_blank(connection, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise
        # To read a write-ahead log, or undo a crashed write, SQLite needs a folder that it may write to.
        connection = _connect(_copy(path, stack.enter_context(tempfile.TemporaryDirectory())), stack)
        is_blank = _is_blank(connection, path)
    return _with_tables(_connect(":memory:", stack)) if is_blank else connection


def _copy(path: Path, folder: str) -> str:
    for suffix in ("-wal", "-journal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path.resolve()}{suffix}", f"{folder}/store{suffix}")
    return shutil.copyfile(path, f"{folder}/store")


def _with_tables(connection: sqlite3.Connection) -> sqlite3.Connection:
    for table in _TABLES:
        connection.execute(f"CREATE TABLE {table}")
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    return connection


def _has_write_ahead_log(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal")


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """Refuses, before anything is written, a file that is neither blank nor a store of this version."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, tables) == (0, 0):
        if _has_write_ahead_log(connection):
            raise TelemetryError(
                f"{path} is an incomplete copy of a telemetry store: its counts are in the -wal file "
                "beside the original. Copy that too, or delete this file to start again"
            )
        return True
    if application != _APPLICATION_ID:
        raise TelemetryError(f"{path} is a SQLite database, but not a telemetry store")
    if version != VERSION:
        raise TelemetryError(
            f"{path} is a telemetry store of version {version}, and this release reads version {VERSION}"
        )
    return False
